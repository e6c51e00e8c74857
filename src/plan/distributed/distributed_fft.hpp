// The Reshapes of a transform that spans ranks, and where its array lies between them.
#pragma once

#include "plan/distributed/reshape.hpp"
#include "plan/distributed/split_axis_fft.hpp"

namespace dfft {

// One trip through the axes of a phase: forward, inverse, or both.
struct DistributedFftPass {
  const FftPhase* phase;
  TileFormat in;
  TileFormat out;
  std::function<void(const ArrayView& from, const ArrayView& to)> work;  // on one tile
  // These two as in Reshape.
  bool work_needs_no_tiles = false;
  std::function<bool(const Pieces& from, const Pieces& to)> work_on_pieces = {};
  // In place of `work`, if the phase splits its axis.
  const SplitAxisFft* split_axis = nullptr;
  Direction direction = Direction::forward;
  double scale = 1;
};

struct SideInBuffer {
  const SideDistribution& side;
  int buffer;
};

void add_passes(Program& program, const FftProblem& problem, const PlanningContext& context,
                const std::vector<DistributedFftPass>& passes, SideInBuffer input,
                SideInBuffer output);

}  // namespace dfft
