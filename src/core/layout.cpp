#include "core/layout.hpp"

#include <algorithm>

#include "core/checked.hpp"

namespace dfft {

Range Layout::byte_range() const {
  if (box.empty()) return {};
  constexpr std::string_view kWhat = "the array's size in bytes, from its shape and strides,";
  const Index element = bytes_of(dtype);
  Range bytes{0, element};
  Index size = element;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const Index steps = checked_multiply(box.extent[axis] - 1, strides[axis], kWhat);
    const Index reach = checked_multiply(steps, element, kWhat);
    size = checked_add(size, checked_multiply(reach, reach < 0 ? -1 : 1, kWhat), kWhat);
    (reach < 0 ? bytes.begin : bytes.end) += reach;
  }
  return bytes;
}

Dims packed_strides(const Dims& extent) {
  Dims strides(extent.size());
  Index stride = 1;
  for (std::size_t axis = extent.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = checked_multiply(stride, std::max<Index>(extent[axis], 1), "the product of the shape");
  }
  return strides;
}

Dims strides_in_order(const Dims& extent, const Dims& order) {
  Dims ordered(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) ordered[i] = extent[order[i]];
  const Dims packed = packed_strides(ordered);
  for (std::size_t i = 0; i < order.size(); ++i) ordered[order[i]] = packed[i];
  return ordered;
}

Dims axes_by_stride(const Layout& layout) {
  Dims axes = all_axes(layout.strides.size());
  std::ranges::stable_sort(axes, {}, [&](Index axis) {
    return layout.strides[axis] < 0 ? layout.strides[axis] : -layout.strides[axis];
  });
  return axes;
}

Index packed_bytes(const Layout& layout) {
  return Layout{layout.dtype, layout.box, packed_strides(layout.box.extent)}.byte_range().size();
}

}  // namespace dfft
