// Which part of each side the ranks hold, and how this rank's lies in memory. Pure functions.
#pragma once

#include <optional>

#include "plan/geometry/fft_phases.hpp"
#include "plan/geometry/partition.hpp"
#include "plan/problem.hpp"

namespace dfft {

// The boxes that the callers gave, by rank.
struct GivenBoxes {
  std::optional<Partition> signal;
  std::optional<Partition> spectrum;
};

struct SideDistribution {
  Partition boxes;
  Layout layout;  // this rank's
};

struct Decomposition {
  SideDistribution signal;
  SideDistribution spectrum;
  bool is_local = true;               // each rank transforms its own part by itself
  std::vector<FftPhase> phases = {};  // otherwise; none if a side is empty
};

// The same cuts, moved in proportion along the axes whose extent changes.
Box split_alike(Box box, const Dims& from, const Dims& to);
Partition split_alike(const Partition& boxes, const Dims& from, const Dims& to);

// The axes that the option distribution splits, and the ranks along each.
struct ProcessGrid {
  Dims axes;
  Dims sides;
};
// `transformed` are the axes that are no batch.
ProcessGrid choose_grid(const ArrayProblem& problem, const Dims& transformed, int ranks);

// The given boxes are valid.
Decomposition decompose(const FftProblem& problem, RankAndSize placement, const GivenBoxes& given);

}  // namespace dfft
