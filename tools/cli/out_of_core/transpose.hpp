// Copies of an array with its axes in another order. Lines that run against the order of a file
// would otherwise take a pass over it for each, or a system call for every few elements.
#pragma once

#include "input/file_array.hpp"
#include "out_of_core/tiles.hpp"

namespace dfft::cli {

// Element i of the result is element order[i] of `values`.
Shape permuted(const Shape& values, const Shape& order);

// Axis i of `out` is axis order[i] of `in`. The tiles are long along the fastest axes of both.
class Transposition {
 public:
  Transposition(SignalArray& in, Shape order, const FileArray& out);

  Index tiles() const { return tiling_.count(); }
  void copy(Index tile);

  static constexpr Index kTileBytes = 2 * kMiB;

 private:
  SignalArray& in_;
  Shape order_;
  const FileArray& out_;
  TileGrid tiling_;
  AlignedBuffer read_;
  AlignedBuffer moved_;
};

// The same signals. If they are many, long and interleaved, the first read copies them into rows.
std::unique_ptr<SignalArray> row_major(std::unique_ptr<SignalArray> signals);

}  // namespace dfft::cli
