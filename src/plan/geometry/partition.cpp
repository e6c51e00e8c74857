#include "plan/geometry/partition.hpp"

#include <algorithm>
#include <optional>

namespace dfft {

void Partition::Builder::set(int rank, const Box& box) {
  for (std::size_t axis = 0; axis < ndim_; ++axis)
    ranges_[rank * ndim_ + axis] = range_of(box, static_cast<Index>(axis));
}

Partition Partition::Builder::finish() && {
  Partition boxes;
  boxes.size_ = size_;
  boxes.ndim_ = ndim_;
  boxes.ranges_ = std::make_shared<const std::vector<Range>>(std::move(ranges_));
  return boxes;
}

Partition::Partition(int size, const Box& box) {
  Builder all(size, box.lower.size());
  for (int rank = 0; rank < size; ++rank) all.set(rank, box);
  *this = std::move(all).finish();
}

Box Partition::operator[](int rank) const {
  Box box;
  read(rank, box);
  return box;
}

void Partition::read(int rank, Box& box) const {
  box.lower.resize(ndim_);
  box.extent.resize(ndim_);
  for (std::size_t axis = 0; axis < ndim_; ++axis) {
    const Range range = (*ranges_)[rank * ndim_ + axis];
    box.lower[axis] = range.begin;
    box.extent[axis] = range.size();
  }
}

Partition Partition::with_each(const FunctionRef<Box(Box, int)>& change) const {
  std::optional<Builder> changed;  // from the first Box that differs on
  Box before;
  Box after;
  for (int rank = 0; rank < size_; ++rank) {
    read(rank, before);
    after = before;
    after = change(std::move(after), rank);
    if (!changed && after != before) {
      changed.emplace(size_, after.lower.size());
      for (int earlier = 0; earlier < rank; ++earlier) {
        read(earlier, before);
        changed->set(earlier, before);
      }
    }
    if (changed) changed->set(rank, after);
  }
  return changed ? std::move(*changed).finish() : *this;
}

std::vector<int> Partition::ranks_meeting(const Box& box) const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size_; ++rank) {
    bool meets = true;
    for (std::size_t axis = 0; meets && axis < ndim_; ++axis) {
      const Range own = (*ranges_)[rank * ndim_ + axis];
      const Range other = range_of(box, static_cast<Index>(axis));
      meets = std::max(own.begin, other.begin) < std::min(own.end, other.end);
    }
    if (meets) ranks.push_back(rank);
  }
  return ranks;
}

bool Partition::contains_each(const Partition& other) const {
  return ranges_ == other.ranges_ || std::ranges::equal(*this, other, contains);
}

Index largest_volume(const Partition& boxes) {
  Index largest = 0;
  for (const Box& box : boxes) largest = std::max(largest, volume(box));
  return largest;
}

bool are_whole(const Partition& boxes, const Dims& shape, const Dims& axes) {
  return std::ranges::all_of(boxes, [&](const Box& box) {
    const auto is_whole = [&](Index axis) { return range_of(box, axis) == Range{0, shape[axis]}; };
    return box.empty() || std::ranges::all_of(axes, is_whole);
  });
}

Partition stretched(const Partition& boxes, const Dims& axes, const Dims& shape) {
  return boxes.with_each([&](Box box, int) { return stretched(std::move(box), axes, shape); });
}

Partition intersection(const Partition& boxes, const Box& region) {
  return boxes.with_each([&](Box box, int) { return intersection(std::move(box), region); });
}

Box part_of(Box box, const Dims& axes, const Dims& grid, Index part) {
  for (std::size_t i = axes.size(); i-- > 0; part /= grid[i]) {
    const Range share = balanced_share(box.extent[axes[i]], grid[i], part % grid[i]);
    box.lower[axes[i]] += share.begin;
    box.extent[axes[i]] = share.size();
  }
  return box;
}

Partition split(const Box& box, const Dims& axes, const Dims& grid) {
  const auto size = static_cast<int>(product_of(grid));
  Partition::Builder parts(size, box.lower.size());
  Box part;
  for (int rank = 0; rank < size; ++rank) {
    part = box;
    part = part_of(std::move(part), axes, grid, rank);
    parts.set(rank, part);
  }
  return std::move(parts).finish();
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
