// Where each axis of a distributed transform is done. Pure functions.
#pragma once

#include <vector>

#include "plan/geometry/partition.hpp"
#include "plan/problem.hpp"

namespace dfft {

struct FftPhase {
  Dims axes;  // for a real signal, the first phase's last is the halved one
  // Whole along `axes`, in the shape `after`. None for one axis that has too few lines for the
  // ranks, so that they must share each.
  Partition regions;
  Dims before;  // the array's shape, going forward
  Dims after;

  bool splits_axis() const { return regions.empty(); }
};

// In forward order, with as few exchanges as keep the ranks busy. Without `spectrum`, the last
// phase is wherever that leads. Neither side is empty.
std::vector<FftPhase> find_phases(const FftProblem& problem, const Partition& signal,
                                  const Partition* spectrum);

}  // namespace dfft
