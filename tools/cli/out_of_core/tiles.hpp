// Work on an array of any size: cut into tiles that fit in memory, which the ranks share.
#pragma once

#include "input/input_file.hpp"

namespace dfft::cli {

class TileGrid {
 public:
  // Tiles are whole along all axes but `cut`. They grow from `smallest` along those, in that order,
  // to at most `cells` indices of them, but not so far that any of the `ranks` has none.
  TileGrid(const Shape& shape, const Shape& cut, Index cells, Index ranks, Shape smallest = {});

  Index count() const { return product(counts_); }
  const Shape& extent() const { return extent_; }
  Box at(Index tile) const;

 private:
  Shape shape_;
  Shape extent_;
  Shape counts_;
};

// Tiles of `shape`, whose `time` axis may be cut down to `shortest`, and whose `whole` axes may
// not. One index of the other axes and of time stands for `cell_bytes` of input and output.
TileGrid tiles_in_time(const InputFile& input, const Shape& shape, Index time, const Shape& whole,
                       Index cell_bytes, Index shortest);

// The input and output of a plan, whose memory serves one tile after another.
class PlanBuffers {
 public:
  // Reads the plan's input, whose index 0 lies at `origin` in `source`.
  void load(const Plan& plan, const SignalArray& source, const Shape& origin,
            Direction direction = Direction::forward);

  // Loads the input, and returns the output.
  void* run(const Plan& plan, const SignalArray& source, const Shape& origin,
            Direction direction = Direction::forward) {
    load(plan, source, origin, direction);
    plan.exec(direction, in, out);
    return out.data();
  }

  Span in;
  Span out;

 private:
  AlignedBuffer in_memory_;
  AlignedBuffer out_memory_;
};

// Collective. Computes each tile of `out` from its own stretch of the input. `batch` are the axes
// that the two have in common, and `make_plan` takes the shape of a signal.
void compute_tiles(const InputFile& input, const Shape& batch, const TileGrid& tiles,
                   const NamedValues& options, const SignalArray& out,
                   const std::function<Plan(const Shape&, const Options&)>& make_plan);

// Copies a transposed array, in tiles that are long along the fastest axes of both files.
void copy_array(const SignalArray& in, const SignalArray& out);
constexpr Index kCopyTileBytes = 2 * kMiB;

// For a plan that this rank runs alone.
inline Options local_options(const NamedValues& given) {
  return to_options(given, {{"distribution", "local"}});
}

inline NamedValues at_rate(const NamedValues& options, std::optional<double> sample_rate) {
  return sample_rate ? options.with("sample_rate", to_text(*sample_rate)) : options;
}

}  // namespace dfft::cli
