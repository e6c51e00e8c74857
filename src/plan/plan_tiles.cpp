#include "plan/plan_tiles.hpp"

#include <algorithm>

namespace dfft {
namespace {

bool has_whole_signals(const PlanArray& side, const Dims& batch) {
  return std::ranges::all_of(other_axes(side.shape.size(), batch), [&](Index axis) {
    return side.layout.box.extent[axis] == side.shape[axis];
  });
}

// Only the writers of parts of time know where this rank's part lies.
void keep_own_time(PlanDraft& draft) {
  for (std::optional<TimeTiles>& time : draft.tiles.by_time) {
    if (time && time->finish) time.reset();
    if (!time) continue;
    const PlanArray& output = &time == &draft.tiles.by_time[0] ? draft.spectrum : draft.signal;
    time->axis.range = range_of(output.layout.box, time->axis.output_axis);
    time->axis.is_partial = true;
  }
}

FftProblem problem_of_tile(FftProblem problem, const Dims& batch, const Layout& signal,
                           const Layout& spectrum) {
  for (const Index axis : batch) problem.shape[axis] = signal.box.extent[axis];
  problem.signal = {{}, {}, signal.strides};
  problem.spectrum = {{}, {}, spectrum.strides};
  problem.in_place = false;
  problem.distribution = Distribution::local;
  problem.grid = {};
  return problem;
}

Program one_direction(PlanDraft draft, Direction direction) {
  Program program =
      std::move(direction == Direction::forward ? draft.forward : draft.inverse.value());
  for (Program::Step& step : program.steps) {
    if (auto* transform = std::get_if<TransformStep>(&step))
      transform->spec.only = transform->direction;
  }
  return program;
}

}  // namespace

void complete_tiles(PlanDraft& draft, const FftProblem& problem, const PlanningContext& context,
                    const PlanWriter& write) {
  PlanTiles& tiles = draft.tiles;
  tiles.batch = other_axes(problem.shape.size(), problem.axes);
  std::erase_if(tiles.batch, [&](Index axis) { return is_listed(tiles.uncut_axes, axis); });
  const auto is_alike = [&](Index axis) {
    return range_of(draft.signal.layout.box, axis) == range_of(draft.spectrum.layout.box, axis);
  };
  if (!context.streams_host_arrays || draft.forward.collective ||
      (draft.inverse && draft.inverse->collective) || !std::ranges::all_of(tiles.batch, is_alike)) {
    tiles = {};
    return;
  }
  if (!has_whole_signals(draft.signal, tiles.batch) ||
      !has_whole_signals(draft.spectrum, tiles.batch))
    return keep_own_time(draft);
  const PlanningContext alone{.takes_split_complex = context.takes_split_complex,
                              .plane_bytes = context.plane_bytes,
                              .longest_fused_row = context.longest_fused_row};
  tiles.write = [=, batch = tiles.batch](Direction direction, const Layout& signal,
                                         const Layout& spectrum) {
    return one_direction(write(problem_of_tile(problem, batch, signal, spectrum), alone),
                         direction);
  };
}

}  // namespace dfft
