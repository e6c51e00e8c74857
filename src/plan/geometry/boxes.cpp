#include "plan/geometry/boxes.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"

namespace dfft {

Dims all_axes(std::size_t ndim) {
  Dims axes(ndim);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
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

Index volume(const Box& box) {
  return std::accumulate(box.extent.begin(), box.extent.end(), Index{1}, std::multiplies{});
}

Index largest_volume(const Partition& boxes) {
  Index largest = 0;
  for (const Box& box : boxes) largest = std::max(largest, volume(box));
  return largest;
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

Box intersection(const Box& a, const Box& b) {
  Box common = a;
  for (Index axis = 0; axis < std::ssize(a.lower); ++axis) {
    common = with_range(std::move(common), axis, common_range(a, b, axis));
  }
  return common;
}

bool contains(const Box& outer, const Box& inner) {
  return inner.empty() || intersection(outer, inner) == inner;
}

std::string describe(const Box& box) {
  std::vector<std::string> ranges(box.lower.size());
  for (Index axis = 0; axis < std::ssize(ranges); ++axis) {
    ranges[axis] = concat("[", box.lower[axis], ", ", range_of(box, axis).end, ")");
  }
  return join(ranges, " x ");
}

Partition split(const Box& box, const Dims& axes, const Dims& grid) {
  Partition parts(volume(Box::whole(grid)), box);
  for (Index part = 0; part < std::ssize(parts); ++part) {
    Index rest = part;
    for (std::size_t i = axes.size(); i-- > 0; rest /= grid[i]) {
      const Range share = balanced_share(box.extent[axes[i]], grid[i], rest % grid[i]);
      parts[part].lower[axes[i]] += share.begin;
      parts[part].extent[axes[i]] = share.size();
    }
  }
  return parts;
}

BoxTiling::BoxTiling(Box box, Dims axes, Index elements, Index granule)
    : box_(std::move(box)), axes_(std::move(axes)), steps_(axes_.size()), count_(!box_.empty()) {
  if (box_.empty()) return;
  Index taken = volume(box_);
  for (const Index axis : axes_) taken /= box_.extent[axis];
  for (std::size_t i = axes_.size(); i-- > 0; granule = 1) {
    const Index extent = box_.extent[axes_[i]];
    const Index room = std::max(granule, elements / taken);
    const Index pieces = std::max<Index>(1, (extent + room / 2) / room);
    steps_[i] = std::min(extent, round_up(ceil_div(extent, pieces), granule));
    taken *= steps_[i];
    count_ *= ceil_div(extent, steps_[i]);
  }
}

Box BoxTiling::operator[](Index tile) const {
  if (tile >= count_) return {box_.lower, Dims(box_.lower.size(), 0)};
  Box part = box_;
  for (std::size_t i = axes_.size(); i-- > 0;) {
    const Index axis = axes_[i];
    const Index pieces = ceil_div(box_.extent[axis], steps_[i]);
    const Index skipped = tile % pieces * steps_[i];
    part.lower[axis] += skipped;
    part.extent[axis] = std::min(steps_[i], box_.extent[axis] - skipped);
    tile /= pieces;
  }
  return part;
}

}  // namespace dfft
