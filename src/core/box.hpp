// Regions of an N-dimensional array.
#pragma once

#include <string>
#include <vector>

#include "core/index.hpp"

namespace dfft {

// One number for each axis.
using Dims = std::vector<Index>;

// The half-open region [lower, lower + extent) of a global array. An empty Box is ordinary.
struct Box {
  Dims lower;
  Dims extent;

  static Box whole(const Dims& shape) { return {Dims(shape.size(), 0), shape}; }

  bool empty() const;
  auto operator<=>(const Box&) const = default;  // NOLINT(modernize-use-nullptr)
};

// 0, 1, ... up to ndim - 1.
Dims all_axes(std::size_t ndim);
// Those of them that are not listed.
Dims other_axes(std::size_t ndim, const Dims& axes);
bool is_listed(const Dims& axes, Index axis);

inline Range range_of(const Box& box, Index axis) {
  return {box.lower[axis], box.lower[axis] + box.extent[axis]};
}
Box with_range(Box box, Index axis, Range range);
// All of `shape` along `axes`. An empty Box stays empty.
Box stretched(Box box, const Dims& axes, const Dims& shape);

Index product_of(const Dims& extent);
inline Index volume(const Box& box) { return product_of(box.extent); }
bool intersects(const Box& a, const Box& b);
Box intersection(Box a, const Box& b);
// Any Box contains an empty one.
bool contains(const Box& outer, const Box& inner);
// "[0, 4) x [2, 3)"
std::string describe(const Box& box);

}  // namespace dfft
