// Cutting a Box into the shares of ranks, or into tiles. Pure functions.
#pragma once

#include <vector>

#include "core/box.hpp"

namespace dfft {

// One Box for each rank.
using Partition = std::vector<Box>;

struct RankAndSize {
  int rank = 0;
  int size = 1;
};

Index largest_volume(const Partition& boxes);

// Cuts `box` into grid[i] balanced parts along axes[i], in row-major order.
Partition split(const Box& box, const Dims& axes, const Dims& grid);

// How a Box is cut into tiles of about `elements` elements, in row-major order.
class BoxTiling {
 public:
  // Cuts along `axes` only, which are listed outermost first, and along the first ones first.
  // Where it cuts the last, it does so at multiples of `granule`.
  BoxTiling(Box box, Dims axes, Index elements, Index granule = 1);

  Index count() const { return count_; }
  // Empty from count() on.
  Box operator[](Index tile) const;

 private:
  Box box_;
  Dims axes_;
  Dims steps_;
  Index count_;
};

}  // namespace dfft
