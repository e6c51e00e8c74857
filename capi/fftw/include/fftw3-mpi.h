/* dfft's declarations of the MPI interface of FFTW 3.3. FFTW's manual describes the functions.
 *
 * SPDX-License-Identifier: BSD-3-Clause
 */
#ifndef FFTW3_MPI_H
#define FFTW3_MPI_H

#include <mpi.h>

#include "fftw3.h"

#define FFTW_MPI_DEFAULT_BLOCK 0

#define FFTW_MPI_SCRAMBLED_IN 0x8000000u
#define FFTW_MPI_SCRAMBLED_OUT 0x10000000u
#define FFTW_MPI_TRANSPOSED_IN 0x20000000u
#define FFTW_MPI_TRANSPOSED_OUT 0x40000000u

#define DFFT_FFTW_DECLARATIONS "fftw3-mpi.inc"
#include "fftw3-precisions.inc"

#endif /* FFTW3_MPI_H */
