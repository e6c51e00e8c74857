#include "core/box.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/text.hpp"

namespace dfft {

bool Box::empty() const { return std::ranges::find(extent, 0) != extent.end(); }

Dims all_axes(std::size_t ndim) {
  Dims axes(ndim);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims other_axes(std::size_t ndim, const Dims& axes) {
  Dims others = all_axes(ndim);
  std::erase_if(others, [&](Index axis) { return is_listed(axes, axis); });
  return others;
}

bool is_listed(const Dims& axes, Index axis) { return std::ranges::find(axes, axis) != axes.end(); }

Box with_range(Box box, Index axis, Range range) {
  box.lower[axis] = range.begin;
  box.extent[axis] = std::max<Index>(range.size(), 0);
  return box;
}

Box stretched(Box box, const Dims& axes, const Dims& shape) {
  if (box.empty()) return box;
  for (const Index axis : axes) box = with_range(std::move(box), axis, {0, shape[axis]});
  return box;
}

Index product_of(const Dims& extent) {
  return std::accumulate(extent.begin(), extent.end(), Index{1}, std::multiplies{});
}

namespace {

Range common_range(const Box& a, const Box& b, Index axis) {
  return {std::max(a.lower[axis], b.lower[axis]),
          std::min(range_of(a, axis).end, range_of(b, axis).end)};
}

}  // namespace

bool intersects(const Box& a, const Box& b) {
  for (Index axis = 0; axis < std::ssize(a.lower); ++axis) {
    if (common_range(a, b, axis).size() <= 0) return false;
  }
  return true;
}

Box intersection(Box a, const Box& b) {
  for (Index axis = 0; axis < std::ssize(a.lower); ++axis) {
    const Range common = common_range(a, b, axis);
    a = with_range(std::move(a), axis, common);
  }
  return a;
}

bool contains(const Box& outer, const Box& inner) {
  for (Index axis = 0; axis < std::ssize(outer.lower); ++axis) {
    if (common_range(outer, inner, axis) != range_of(inner, axis)) return inner.empty();
  }
  return true;
}

std::string describe(const Box& box) {
  std::vector<std::string> ranges(box.lower.size());
  for (Index axis = 0; axis < std::ssize(ranges); ++axis) {
    ranges[axis] = concat("[", box.lower[axis], ", ", range_of(box, axis).end, ")");
  }
  return join(ranges, " x ");
}

}  // namespace dfft
