// Arithmetic on Boxes, and on the sets of them that ranks hold. Pure functions.
#pragma once

#include <string>
#include <vector>

#include "core/layout.hpp"

namespace dfft {

// One Box for each rank.
using Partition = std::vector<Box>;

struct RankAndSize {
  int rank = 0;
  int size = 1;
};

// 0, 1, ... up to ndim - 1.
Dims all_axes(std::size_t ndim);
bool is_listed(const Dims& axes, Index axis);

inline Range range_of(const Box& box, Index axis) {
  return {box.lower[axis], box.lower[axis] + box.extent[axis]};
}
Box with_range(Box box, Index axis, Range range);
// All of `shape` along `axes`. An empty Box stays empty.
Box stretched(Box box, const Dims& axes, const Dims& shape);

Index volume(const Box& box);
Index largest_volume(const Partition& boxes);
bool intersects(const Box& a, const Box& b);
Box intersection(const Box& a, const Box& b);
// Any Box contains an empty one.
bool contains(const Box& outer, const Box& inner);
// "[0, 4) x [2, 3)"
std::string describe(const Box& box);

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
