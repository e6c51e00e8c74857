/* FFTW-MPI's entry points. */
#include <stdlib.h>
#include <string.h>

#include "mpi_layout.h"
#include "mpi_ranks.h"
#include "precision.h"

/* Defines a function that takes a communicator, and its twin for Fortran 2003, which takes the
 * integer handle. The parameters that come before and after it are in parentheses. */
#define WITHOUT_PARENTHESES(...) __VA_ARGS__
#define WITH_COMM(Result, name, before, after, result)                                           \
  Result API(mpi_##name)(WITHOUT_PARENTHESES before, MPI_Comm comm, WITHOUT_PARENTHESES after) { \
    return result;                                                                               \
  }                                                                                              \
  DFFT_API Result API(mpi_##name##_f03)(WITHOUT_PARENTHESES before, MPI_Fint handle,             \
                                        WITHOUT_PARENTHESES after) {                             \
    MPI_Comm comm = MPI_Comm_f2c(handle);                                                        \
    return result;                                                                               \
  }

typedef ptrdiff_t Size;

/* Arrays of single elements, in default blocks. */
#define ARRAY(rank, n) ((Tuples){rank, n, 1, {0, 0}})
#define ARRAY_2D ARRAY(2, ((Size[]){n0, n1}))
#define ARRAY_3D ARRAY(3, ((Size[]){n0, n1, n2}))
#define TUPLES(rank, n) ((Tuples){rank, n, howmany, {block0, block1}})
#define TUPLE_SIZES int rank, const Size *n, Size howmany, Size block0, Size block1

void API(mpi_init)(void) { dfft_fftw_note_library(PRECISION, kMpiLibrary); }

void API(mpi_cleanup)(void) {
  forget_ranks();
  dfft_fftw_clean_up(PRECISION);
}

/* ---- Local sizes. They have room for the transposed block too, as FFTW's do. ---- */

#define BLOCK Size *count0, Size *first0
#define BLOCKS BLOCK, Size *count1, Size *first1

static Size sizes(Tuples array, MPI_Comm comm, BLOCKS) {
  return local_size(array, array.rank > 1, comm, (Size*[]){count0, count1},
                    (Size*[]){first0, first1});
}

#define SIZE(array) sizes(array, comm, count0, first0, NULL, NULL)
#define SIZES(array) sizes(array, comm, count0, first0, count1, first1)

WITH_COMM(Size, local_size_1d, (Size n0), (int sign, unsigned flags, BLOCKS), SIZES(ARRAY(1, &n0)))
WITH_COMM(Size, local_size_many_1d, (Size n0, Size howmany), (int sign, unsigned flags, BLOCKS),
          SIZES(((Tuples){1, &n0, howmany, {0, 0}})))
WITH_COMM(Size, local_size_2d, (Size n0, Size n1), (BLOCK), SIZE(ARRAY_2D))
WITH_COMM(Size, local_size_3d, (Size n0, Size n1, Size n2), (BLOCK), SIZE(ARRAY_3D))
WITH_COMM(Size, local_size, (int rank, const Size* n), (BLOCK), SIZE(ARRAY(rank, n)))
WITH_COMM(Size, local_size_many, (int rank, const Size* n, Size howmany, Size block0), (BLOCK),
          SIZE(((Tuples){rank, n, howmany, {block0, 0}})))
WITH_COMM(Size, local_size_2d_transposed, (Size n0, Size n1), (BLOCKS), SIZES(ARRAY_2D))
WITH_COMM(Size, local_size_3d_transposed, (Size n0, Size n1, Size n2), (BLOCKS), SIZES(ARRAY_3D))
WITH_COMM(Size, local_size_transposed, (int rank, const Size* n), (BLOCKS), SIZES(ARRAY(rank, n)))
WITH_COMM(Size, local_size_many_transposed, (TUPLE_SIZES), (BLOCKS), SIZES(TUPLES(rank, n)))

/* ---- Plans ---- */

#define PLAN(call, array) plan_slabs(call, array, false, comm, flags)

WITH_COMM(Plan, plan_dft_1d, (Size n0, Complex* in, Complex* out), (int sign, unsigned flags),
          PLAN(dft(in, out, sign), ARRAY(1, &n0)))
WITH_COMM(Plan, plan_dft_2d, (Size n0, Size n1, Complex* in, Complex* out),
          (int sign, unsigned flags), PLAN(dft(in, out, sign), ARRAY_2D))
WITH_COMM(Plan, plan_dft_3d, (Size n0, Size n1, Size n2, Complex* in, Complex* out),
          (int sign, unsigned flags), PLAN(dft(in, out, sign), ARRAY_3D))
WITH_COMM(Plan, plan_dft, (int rank, const Size* n, Complex* in, Complex* out),
          (int sign, unsigned flags), PLAN(dft(in, out, sign), ARRAY(rank, n)))
WITH_COMM(Plan, plan_many_dft, (TUPLE_SIZES, Complex* in, Complex* out), (int sign, unsigned flags),
          PLAN(dft(in, out, sign), TUPLES(rank, n)))

WITH_COMM(Plan, plan_dft_r2c_2d, (Size n0, Size n1, Real* in, Complex* out), (unsigned flags),
          PLAN(r2c(in, out), ARRAY_2D))
WITH_COMM(Plan, plan_dft_r2c_3d, (Size n0, Size n1, Size n2, Real* in, Complex* out),
          (unsigned flags), PLAN(r2c(in, out), ARRAY_3D))
WITH_COMM(Plan, plan_dft_r2c, (int rank, const Size* n, Real* in, Complex* out), (unsigned flags),
          PLAN(r2c(in, out), ARRAY(rank, n)))
WITH_COMM(Plan, plan_many_dft_r2c, (TUPLE_SIZES, Real* in, Complex* out), (unsigned flags),
          PLAN(r2c(in, out), TUPLES(rank, n)))

WITH_COMM(Plan, plan_dft_c2r_2d, (Size n0, Size n1, Complex* in, Real* out), (unsigned flags),
          PLAN(c2r(in, out), ARRAY_2D))
WITH_COMM(Plan, plan_dft_c2r_3d, (Size n0, Size n1, Size n2, Complex* in, Real* out),
          (unsigned flags), PLAN(c2r(in, out), ARRAY_3D))
WITH_COMM(Plan, plan_dft_c2r, (int rank, const Size* n, Complex* in, Real* out), (unsigned flags),
          PLAN(c2r(in, out), ARRAY(rank, n)))
WITH_COMM(Plan, plan_many_dft_c2r, (TUPLE_SIZES, Complex* in, Real* out), (unsigned flags),
          PLAN(c2r(in, out), TUPLES(rank, n)))

WITH_COMM(Plan, plan_r2r_2d, (Size n0, Size n1, Real* in, Real* out),
          (Kind kind0, Kind kind1, unsigned flags),
          PLAN(r2r(in, out, (Kind[]){kind0, kind1}), ARRAY_2D))
WITH_COMM(Plan, plan_r2r_3d, (Size n0, Size n1, Size n2, Real* in, Real* out),
          (Kind kind0, Kind kind1, Kind kind2, unsigned flags),
          PLAN(r2r(in, out, (Kind[]){kind0, kind1, kind2}), ARRAY_3D))
WITH_COMM(Plan, plan_r2r, (int rank, const Size* n, Real* in, Real* out),
          (const Kind* kind, unsigned flags), PLAN(r2r(in, out, kind), ARRAY(rank, n)))
WITH_COMM(Plan, plan_many_r2r, (TUPLE_SIZES, Real* in, Real* out),
          (const Kind* kind, unsigned flags), PLAN(r2r(in, out, kind), TUPLES(rank, n)))

WITH_COMM(Plan, plan_transpose, (Size n0, Size n1, Real* in, Real* out), (unsigned flags),
          plan_slabs(r2r(in, out, NULL), ARRAY_2D, true, comm, flags))
WITH_COMM(Plan, plan_many_transpose,
          (Size n0, Size n1, Size howmany, Size block0, Size block1, Real* in, Real* out),
          (unsigned flags),
          plan_slabs(r2r(in, out, NULL), TUPLES(2, ((Size[]){n0, n1})), true, comm, flags))

static void execute_on(Plan p, void* in, void* out) {
  dfft_fftw_execute(p, &(Arrays){in, NULL, out, NULL});
}

void API(mpi_execute_dft)(Plan p, Complex* in, Complex* out) { execute_on(p, in, out); }
void API(mpi_execute_dft_r2c)(Plan p, Real* in, Complex* out) { execute_on(p, in, out); }
void API(mpi_execute_dft_c2r)(Plan p, Complex* in, Real* out) { execute_on(p, in, out); }
void API(mpi_execute_r2r)(Plan p, Real* in, Real* out) { execute_on(p, in, out); }

/* ---- Wisdom ---- */

/* Returns memory, or ends the job: the other ranks already wait for this one. */
static void* required(void* memory, MPI_Comm comm) {
  if (memory != NULL) return memory;
  fputs("dfft fftw: no memory is left for wisdom\n", stderr);
  MPI_Abort(comm, EXIT_FAILURE);
  abort();
}

void API(mpi_broadcast_wisdom)(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  char* text = rank == 0 ? required(dfft_fftw_export_wisdom(PRECISION), comm) : NULL;
  int bytes = rank == 0 ? (int)strlen(text) + 1 : 0;
  MPI_Bcast(&bytes, 1, MPI_INT, 0, comm);
  if (rank != 0) text = required(malloc(bytes), comm);
  MPI_Bcast(text, bytes, MPI_CHAR, 0, comm);
  dfft_fftw_import_text(PRECISION, text);
  free(text);
}

/* Up a binomial tree, on a duplicate that no receive of the program's can match. */
void API(mpi_gather_wisdom)(MPI_Comm comm) {
  int rank = 0, size = 1;
  MPI_Comm_dup(comm, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (int step = 1; (rank & step) == 0 && rank + step < size; step *= 2) {
    MPI_Status status;
    int bytes = 0;
    MPI_Probe(rank + step, 0, comm, &status);
    MPI_Get_count(&status, MPI_CHAR, &bytes);
    char* text = required(malloc(bytes), comm);
    MPI_Recv(text, bytes, MPI_CHAR, rank + step, 0, comm, MPI_STATUS_IGNORE);
    dfft_fftw_import_text(PRECISION, text);
    free(text);
  }
  if (rank != 0) {
    char* text = required(dfft_fftw_export_wisdom(PRECISION), comm);
    MPI_Send(text, (int)strlen(text) + 1, MPI_CHAR, rank & (rank - 1), 0, comm);
    free(text);
  }
  MPI_Comm_free(&comm);
}

DFFT_API void API(mpi_broadcast_wisdom_f03)(MPI_Fint handle) {
  API(mpi_broadcast_wisdom)(MPI_Comm_f2c(handle));
}
DFFT_API void API(mpi_gather_wisdom_f03)(MPI_Fint handle) {
  API(mpi_gather_wisdom)(MPI_Comm_f2c(handle));
}
