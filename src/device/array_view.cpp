#include "device/array_view.hpp"

#include <algorithm>

#include "core/checked.hpp"

namespace dfft {

ArrayView ArrayView::of(const Layout& layout, Address first) {
  ArrayView view{{layout.dtype, first, layout.strides}, layout.box};
  // A stride that is never taken may be anything, even too large to count in bytes.
  constexpr Index kSafeStride = Index{1} << 40;
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    Index& stride = view.strides[axis];
    const bool taken = layout.box.extent[axis] > 1 && !layout.box.empty();
    stride *= taken || (stride > -kSafeStride && stride < kSafeStride) ? bytes_of(view.dtype) : 0;
  }
  return view;
}

ArrayView ArrayView::packed(Box box, DType dtype, Address first, const Dims& order,
                            bool staggered) {
  Dims strides(order.size());
  Index stride = bytes_of(dtype);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (staggered && box.extent[*axis] > 1 && stride % kKiB == 0) stride += kCacheLineBytes;
    strides[*axis] = stride;
    stride = checked_multiply(stride, std::max<Index>(box.extent[*axis], 1), "the plan's scratch");
  }
  return {{dtype, first, std::move(strides)}, std::move(box)};
}

ArrayView ArrayView::part(Box region) const {
  ArrayView view{Operand{*this}, std::move(region), imaginary};
  if (view.box.empty()) return view;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    view.first.offset += (view.box.lower[axis] - box.lower[axis]) * strides[axis];
  }
  return view;
}

ArrayView ArrayView::along(const Dims& axes) const {
  ArrayView view{Operand{dtype, first, {}}, {}, imaginary};
  for (const Index axis : axes) {
    view.strides.push_back(strides[axis]);
    view.box.lower.push_back(box.lower[axis]);
    view.box.extent.push_back(box.extent[axis]);
  }
  return view;
}

Index ArrayView::bytes() const {
  if (box.empty()) return 0;
  Index reach = bytes_of(dtype);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    reach += (box.extent[axis] - 1) * strides[axis];
  }
  return reach;
}

bool ArrayView::has_strides(const Dims& others) const {
  return std::ranges::all_of(all_axes(strides.size()), [&](Index axis) {
    return box.extent[axis] == 1 || strides[axis] == others[axis];
  });
}

bool ArrayView::is_packed(const Dims& order) const {
  return imaginary == ImaginaryPart::kept && has_strides(packed(box, dtype, {}, order).strides);
}

ArrayView ArrayView::parts() const {
  ArrayView view = *this;
  view.dtype = real_type(dtype);
  view.box.lower.push_back(0);
  view.box.extent.push_back(2);
  view.strides.push_back(bytes_of(dtype) - bytes_of(view.dtype));
  return view;
}

bool ArrayView::has_layout() const {
  const auto is_whole = [this](Index stride) { return stride % bytes_of(dtype) == 0; };
  return imaginary == ImaginaryPart::kept && std::ranges::all_of(strides, is_whole);
}

Layout ArrayView::layout() const {
  Layout result{dtype, Box::whole(box.extent), strides};
  for (Index& stride : result.strides) stride /= bytes_of(dtype);
  return result;
}

}  // namespace dfft
