// Takes units (frames, or whole transforms) through stages and transforms a tile at a time, so that
// the tile stays in cache. The lanes of the device take a task of one or more tiles each.
#pragma once

#include <array>
#include <functional>

#include "device/device.hpp"
#include "device/tables.hpp"

namespace dfft {

// An array with the loop's units along axis 0. In a lane it starts at a tile's first unit.
struct Units : ArrayView {
  ArrayView batch = {};  // of an array that is in no lane: where each unit starts

  // The same units, whatever `region` has along axis 0.
  Units part(const Box& region) const {
    return {ArrayView::part(with_range(region, 0, range_of(box, 0))), batch};
  }
  // The first elements of each.
  Units rows(const Dims& extent) const;
};

// A tile may have only units that are equally spaced, as each run of so many is.
Index equally_spaced_rows(const Lines& lines);
Units units_of(const Lines& lines);
// The rows along its last axis, which are equally spaced.
Tile tile_of(const ArrayView& units);

class TileLoop final : public PipelineKernel {
 public:
  // The loop's own buffers follow the pipeline's. Each lane has a kLane, and each task a kSlot.
  enum Buffer : int { kTables = RowPipeline::kBuffers, kWorkspace, kLane, kSlot, kBuffers };

  // So many units use up the cache lines and pages of an array in which they lie side by side.
  static constexpr Index kAcrossUnits = 32;

  struct Shape {
    Index signals;
    Index frames;       // units in each
    Index unit_bytes;   // of all tiles together
    Index granule = 1;  // transforms run on multiples of so many units
    Index overlap = 0;  // units that a tile shares with the one before
    // If not 0, each signal's units are cut into chunks, whatever the number of lanes, and one task
    // has all of a chunk. Tasks of the same chunk number share a slot of this size.
    Index slot_bytes = 0;
    Index wanted_tile = 1;        // units, if they take no great memory; see kAcrossUnits
    bool within_signals = false;  // no tile has units of two
  };

  TileLoop(Device& device, const Shape& shape);

  // A tile with a unit after each other; or with the units adjacent, for one axis.
  ArrayView rows(DType dtype, const Dims& extent);
  ArrayView columns(DType dtype, Index count);
  // They follow one another.
  const std::vector<Address>& slots() const { return slots_; }
  // Of all units together; 0 for a tile.
  Index whole_bytes(const Units& array) const;
  TableBuilder& tables() { return host_tables_; }

  void add(const TileStage& stage, const RowJob& job, Index rows_per_unit = 1);
  // Its rows are numbered from the tile's first.
  void add_within_tile(const TileStage& stage, DType precision);
  // By default along all axes of a unit. In place if both start at one address.
  void add(const Fft& fft, const Units& from, const Units& to, Dims axes = {});
  // `data` starts at index `lower` of the terms' rows, by default their first.
  void add(const Multiply& multiply, const Units& data, const Dims& lower = {});
  // What `describe` makes of one tile's part of each operand.
  void add(const std::vector<Units>& operands,
           const std::function<Operation(const std::vector<ArrayView>&)>& describe);
  // Runs at the end of each task, on all its units.
  void add_closing(const TileStage& stage, const RowJob& job);
  // These run once, before and after all tasks.
  void add_before(std::unique_ptr<Kernel> kernel) { before_.push_back(std::move(kernel)); }
  void add_after(std::unique_ptr<Kernel> kernel) { after_.push_back(std::move(kernel)); }
  // Nothing is added after this. `remark` ends the description.
  void seal(std::string_view remark);

  void run(Buffers buffers, std::byte* workspace) const override;
  Index workspace_bytes() const override { return workspace_bytes_; }
  Index table_bytes() const override { return table_bytes_; }
  Index launches() const override;
  std::string describe() const override { return description_; }

 private:
  struct Tasks {
    Index units;
    Index frames;
    Index tile;  // units
    Index overlap;
    Index size;        // units from one task to the next
    Index chunks = 1;  // tasks for each signal; if 1, a task may span signals
    bool within_signals = false;

    Index count() const;
    Range operator[](Index task) const;
  };
  struct TileStep {
    std::function<void(Buffers, Range units)> run;
    std::function<Index(Range units)> launches;
  };

  static Tasks cut(const Shape& shape, const TileResources& lanes);
  Address lane_scratch(Index bytes) { return take_scratch(kLane, lane_bytes_, bytes); }
  TileStep step_of(const TileStage& stage, const RowJob& job, Index rows_per_unit) const;
  void add_end_weights(const Fft& fft, Units ends, Index axis);
  // make(units) for each size of tile, and a function that finds the one for a range.
  template <class Make>
  auto for_each_size(const Make& make) const;
  // visit(TileStep, units) for all that a task does, in order.
  template <class Visit>
  void for_each_step(Index task, const Visit& visit) const;

  Device& device_;
  Shape shape_;
  Tasks tasks_;
  std::vector<Address> slots_;
  std::vector<TileStep> steps_;
  std::vector<TileStep> closing_;
  std::vector<std::unique_ptr<Kernel>> before_;
  std::vector<std::unique_ptr<Kernel>> after_;
  TableBuilder host_tables_{kTables};
  std::shared_ptr<std::byte> tables_;
  int lanes_ = 1;
  Index lane_bytes_ = 0;
  Index slots_bytes_ = 0;
  Index workspace_bytes_ = 0;
  Index table_bytes_ = 0;
  std::string description_;
};

}  // namespace dfft
