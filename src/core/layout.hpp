// How a Box lies in memory.
#pragma once

#include "core/box.hpp"
#include "core/dtype.hpp"

namespace dfft {

// A Box in memory: element i lies sum((i - lower) * strides) elements from the first one.
struct Layout {
  DType dtype;
  Box box;
  Dims strides;

  // The bytes touched, relative to the first element. Fails if they overflow.
  Range byte_range() const;
  bool operator==(const Layout&) const = default;
};

// Row-major strides without gaps. Fails if they overflow.
Dims packed_strides(const Dims& extent);
// The same with the axes in another order, given outermost first.
Dims strides_in_order(const Dims& extent, const Dims& order);
// The order in which a Layout has its axes, outermost first.
Dims axes_by_stride(const Layout& layout);
// What its elements take without gaps.
Index packed_bytes(const Layout& layout);

}  // namespace dfft
