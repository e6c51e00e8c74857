// What a planner is given, and what it gives back. A planner is a pure function from a problem and
// a PlanningContext to a PlanDraft.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "plan/geometry/decomposition.hpp"
#include "program/program.hpp"

namespace dfft {

// What all ranks have settled on, besides the problem itself.
struct PlanningContext {
  RankAndSize placement = {};
  GivenBoxes boxes = {};
  std::uint64_t digest = 0;  // of all ranks' boxes
  Index tile_bytes = 0;
  bool shared = false;               // tiles lie in windows, and no messages are sent
  bool takes_split_complex = false;  // see Device
  Index plane_bytes = 0;             // see TileResources
  Index longest_fused_row = 0;       // see Device; for the problem's type, if that has transforms
};

// One side's global array, and this rank's part of it.
struct PlanArray {
  PlanArray(Dims global_shape, Layout own);

  Dims shape;
  Layout layout;
  Range touched;  // bytes, relative to the first element
  bool aliased;   // some elements share an address, so the side can only be read
};

// The answers of dfft_plan_query, by key.
using PlanFacts = std::map<std::string, double, std::less<>>;

// A plan that is not yet compiled.
struct PlanDraft {
  PlanArray signal;
  PlanArray spectrum;
  std::string no_inverse = {};  // why there is none, if so
  PlanFacts facts = {};
  std::string title = {};           // a name, and "key=value" words
  std::string warning = {};         // for the log
  bool writes_all = true;           // the elements of its output
  std::vector<AxisSpec> axes = {};  // of the spectrum, or of the response
  // What an execution gives in buffer::kOperand: a response of so many bytes, or else perhaps the
  // table that this makes of the option signal_lengths.
  std::optional<PlanArray> response = {};
  Index response_bytes = 0;
  bool only_inverse_takes_response = false;
  std::function<std::vector<SignalSize>(const Dims&)> signal_sizes = {};
  Program forward = {};
  std::optional<Program> inverse = {};

  // For the inverse, a new one.
  Program& program_for(Direction direction) {
    return direction == Direction::forward
               ? forward
               : inverse.emplace(
                     Program{.tables = forward.tables, .default_operand = forward.default_operand});
  }
  ArrayView input(Direction direction) const {
    return ArrayView::of((direction == Direction::forward ? signal : spectrum).layout,
                         {buffer::kIn});
  }
  ArrayView output(Direction direction) const {
    return ArrayView::of((direction == Direction::forward ? spectrum : signal).layout,
                         {buffer::kOut});
  }
};

}  // namespace dfft
