#include "plan/geometry/partition.hpp"

#include <algorithm>

namespace dfft {

Index largest_volume(const Partition& boxes) {
  Index largest = 0;
  for (const Box& box : boxes) largest = std::max(largest, volume(box));
  return largest;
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
