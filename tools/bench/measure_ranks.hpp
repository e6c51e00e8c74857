// What the benchmarks on the ranks of MPI share.
#pragma once

#include <mpi.h>

#include "measure.hpp"

namespace dfft::bench {

inline double over_ranks(double value, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
  return value;
}

template <class Work>
Contender on_all_ranks(const Work& work) {
  return [run = timed(work)](std::int64_t calls) {
    MPI_Barrier(MPI_COMM_WORLD);
    return over_ranks(run(calls), MPI_MAX);
  };
}

// In [-0.5, 0.5), and the same on every rank.
inline double noise(std::uint64_t index) {
  index = (index + 1) * 0x9e3779b97f4a7c15;
  index = (index ^ index >> 31) * 0xbf58476d1ce4e5b9;
  return static_cast<double>(index >> 11) * 0x1p-53 - 0.5;
}

}  // namespace dfft::bench
