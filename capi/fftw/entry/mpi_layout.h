/* Which part of an array each rank holds, and plans on those parts. */
#ifndef DFFT_FFTW_MPI_LAYOUT_H
#define DFFT_FFTW_MPI_LAYOUT_H

#include <fftw3-mpi.h>

#include "../core/core.h"

/* An array of tuples, with the block sizes of the input and the output. */
typedef struct {
  int rank;
  const ptrdiff_t* n;
  ptrdiff_t howmany;
  ptrdiff_t blocks[2];
} Tuples;

/* Writes this rank's block of axis 0 and, unless the pointers are NULL, that of `second_axis`.
 * Returns the elements of the larger. */
ptrdiff_t local_size(Tuples array, int second_axis, MPI_Comm comm, ptrdiff_t* const counts[2],
                     ptrdiff_t* const firsts[2]);

/* A transform, or with `transposes` the transpose of a matrix. Scrambled order is natural order. */
void* plan_slabs(Call call, Tuples array, bool transposes, MPI_Comm comm, unsigned flags);

#endif /* DFFT_FFTW_MPI_LAYOUT_H */
