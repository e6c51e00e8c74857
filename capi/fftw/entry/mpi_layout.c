/* FFTW-MPI's layouts. An array is cut into blocks along its first axis, or if it is transposed
 * along its second, which then comes first in memory. */
#include "mpi_layout.h"

#include "mpi_ranks.h"

static ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static int size_of(MPI_Comm comm) {
  int size = 1;
  MPI_Comm_size(comm, &size);
  return size;
}

static ptrdiff_t least_block(ptrdiff_t n, MPI_Comm comm) { return (n - 1) / size_of(comm) + 1; }

static Slab slab_of(int axis, ptrdiff_t n, ptrdiff_t block, MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  block = block > 0 ? least(block, n) : least_block(n, comm);
  const ptrdiff_t first = least(rank * block, n);
  return (Slab){axis, first, least(block, n - first)};
}

ptrdiff_t local_size(Tuples array, int second_axis, MPI_Comm comm, ptrdiff_t* const counts[2],
                     ptrdiff_t* const firsts[2]) {
  ptrdiff_t most = 1;
  for (int side = 0; side < 2 && array.rank > 0; ++side) {
    const int axis = side == 0 ? 0 : second_axis;
    const Slab slab = slab_of(axis, array.n[axis], array.blocks[side], comm);
    ptrdiff_t elements = array.howmany;
    for (int i = 0; i < array.rank; ++i) elements *= i == axis ? slab.count : array.n[i];
    if (elements > most) most = elements;
    if (counts[side] == NULL) continue;
    *counts[side] = slab.count;
    *firsts[side] = slab.count > 0 ? slab.first : 0;
  }
  return most;
}

/* Sets one side's strides in `axes`, which end with the tuple's. `extent` is the whole array's, and
 * `outer` the axis that is slowest in memory. */
static void lay_out(Axis* axes, bool input, int rank, const ptrdiff_t* extent, Slab slab,
                    int outer) {
  size_t step = 1; /* wraps around for an array that dfft then refuses */
  for (int place = rank; place >= 0; --place) {
    const int axis = outer == 1 && place < 2 ? 1 - place : place;
    *(input ? &axes[axis].is : &axes[axis].os) = (ptrdiff_t)step;
    step *= axis == slab.axis ? slab.count : extent[axis];
  }
}

void* plan_slabs(Call call, Tuples array, bool transposes, MPI_Comm comm, unsigned flags) {
  const int rank = array.rank;
  const bool halves = call.family == kRealToComplex || call.family == kComplexToReal;
  if (rank < (halves ? 2 : 1) || rank >= DFFT_MAX_DIMS)
    return dfft_fftw_refuse("an MPI plan takes from 1 to 31 axes, and a real DFT at least 2");
  Axis axes[DFFT_MAX_DIMS];
  ptrdiff_t extent[DFFT_MAX_DIMS];
  for (int i = 0; i <= rank; ++i) {
    axes[i].n = extent[i] = i < rank ? array.n[i] : array.howmany;
    if (extent[i] < (i < rank ? 1 : 0)) return dfft_fftw_refuse("an extent is less than 1");
  }
  Slab slabs[2];
  for (int side = 0; side < 2; ++side) {
    const bool is_real = call.family == (side == 0 ? kRealToComplex : kComplexToReal);
    const bool flagged =
        rank > 1 && (flags & (side == 0 ? FFTW_MPI_TRANSPOSED_IN : FFTW_MPI_TRANSPOSED_OUT)) != 0;
    /* For a transpose, a flag swaps the axes of this rank's block only. */
    const int axis = transposes ? side : flagged;
    const int outer = transposes ? side != flagged : flagged;
    if (halves) extent[rank - 1] = (is_real ? 2 : 1) * (array.n[rank - 1] / 2 + 1);
    const ptrdiff_t n = is_real ? array.n[axis] : extent[axis];
    const ptrdiff_t block = array.blocks[side];
    if (block != FFTW_MPI_DEFAULT_BLOCK && block < least_block(n, comm))
      return dfft_fftw_refuse("a block size is too small for the ranks to hold the array");
    slabs[side] = slab_of(axis, n, block, comm);
    lay_out(axes, side == 0, rank, extent, slabs[side], outer);
  }
  const Distribution distribution = {slabs[0], slabs[1], join_ranks, (void*)&comm};
  const int transformed = transposes ? 0 : rank;
  return dfft_fftw_plan_guru64(call, transformed, axes, rank + 1 - transformed, axes + transformed,
                               size_of(comm) > 1 ? &distribution : NULL);
}
