// What a planner is given, and what it gives back. A planner is a pure function from a problem and
// a PlanningContext to a PlanDraft.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "device/time_axis.hpp"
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
  bool streams_host_arrays = false;  // see Device
  Index plane_bytes = 0;             // see TileResources
  Index longest_fused_row = 0;       // see Device; for the problem's type, if that has transforms
  std::function<bool(RowPipeline)> fuses = {};  // see Device; not set if it fuses nothing
  // Every rank's GPU has room for several copies of a share of this size. 0 on the CPU.
  Index ample_share_bytes = 0;
  // Such a share is then cut by this size alone, if it is not 0.
  Index unbounded_tile_bytes = 0;

  std::optional<Index> ample_tile_bytes(Index share_bytes) const {
    if (unbounded_tile_bytes == 0 || share_bytes > ample_share_bytes) return std::nullopt;
    return unbounded_tile_bytes;
  }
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

// One direction of a plan, on a stretch of time.
struct TimeTiles {
  TimeAxis axis = {};
  // The arrays have the indices of the whole along time, and start at 0 along the batch.
  std::function<void(Program&, Range part, const ArrayView& in, const ArrayView& out)> write = {};
  // If set, what is left to do on the host once all the tiles have run. It finds their sums one
  // after another in buffer::kIn.
  std::function<void(Program&, Index tiles, const ArrayView& out)> finish = {};
};

// How a plan that involves no other rank can be cut into tiles, each with a Program of its own.
struct PlanTiles {
  Dims uncut_axes = {};  // besides those that it transforms
  // If not empty, the bytes by which each index of the batch moves the operand.
  Dims operand_strides = {};
  std::vector<SignalSize> default_operand = {};
  std::array<std::optional<TimeTiles>, 2> by_time = {};  // forward and inverse

  // The Planner adds these two. The second writes the plan for other layouts with fewer signals, if
  // this rank has them whole.
  Dims batch = {};
  std::function<Program(Direction, const Layout& signal, const Layout& spectrum)> write = {};

  bool can_cut(Direction direction) const { return write || time(direction); }
  const std::optional<TimeTiles>& time(Direction direction) const {
    return by_time[direction == Direction::forward ? 0 : 1];
  }
};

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
  PlanTiles tiles = {};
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
