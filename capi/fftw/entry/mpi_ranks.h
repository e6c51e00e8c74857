/* The context of a communicator. */
#ifndef DFFT_FFTW_MPI_RANKS_H
#define DFFT_FFTW_MPI_RANKS_H

#include <mpi.h>

#include "../core/core.h"

/* As Distribution::join, for the address of an MPI_Comm. */
Ranks* join_ranks(void* communicator, int threads);
/* Lets go of the contexts that no plan uses. */
void forget_ranks(void);

#endif /* DFFT_FFTW_MPI_RANKS_H */
