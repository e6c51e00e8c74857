// Ranges of indices, and rectangular parts of row-major arrays.
#pragma once

#include <algorithm>
#include <dfft/dfft.hpp>
#include <numeric>

namespace dfft::cli {

using Index = std::int64_t;

constexpr Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }

// The number of elements along the axes from `first` up to `last`.
inline Index product(const Shape& shape, Index first, Index last) {
  return std::accumulate(shape.begin() + first, shape.begin() + last, Index{1}, std::multiplies());
}
inline Index product(const Shape& shape) { return product(shape, 0, std::ssize(shape)); }

inline Shape strides_of(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), Index{1}, std::multiplies());
  return strides;
}

// The axes of an array of `ndim` but those `left_out`, from the last, which counts fastest.
inline Shape fastest_first(Index ndim, const Shape& left_out = {}) {
  Shape axes;
  for (Index axis = ndim - 1; axis >= 0; --axis) {
    if (std::ranges::count(left_out, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

// Half-open.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }

  Range within(Range bounds) const {
    return {std::clamp(begin, bounds.begin, bounds.end), std::clamp(end, bounds.begin, bounds.end)};
  }

  // Calls `visit` with consecutive pieces of at most `step` indices, and at least one.
  void in_pieces(Index step, const auto& visit) const {
    step = std::max<Index>(step, 1);
    for (Index first = begin; first < end; first += step) {
      visit(Range{first, std::min(first + step, end)});
    }
  }
};

struct Box {
  Shape lower;
  Shape extent;

  static Box whole(const Shape& shape) { return {Shape(shape.size()), shape}; }

  Index ndim() const { return std::ssize(extent); }
  Index size() const { return product(extent); }
  Range along(Index axis) const { return {lower[axis], lower[axis] + extent[axis]}; }
  Range last() const { return along(ndim() - 1); }

  Box with(Index axis, Range range) const {
    Box changed = *this;
    changed.lower[axis] = range.begin;
    changed.extent[axis] = range.size();
    return changed;
  }
  Box with_last(Range range) const { return with(ndim() - 1, range); }

  Box moved_by(Shape offsets) const {
    std::ranges::transform(lower, offsets, offsets.begin(), std::plus());
    return {offsets, extent};
  }

  // The box of one element, by its row-major number within this one.
  Box element(Index index) const {
    Box one{lower, Shape(extent.size(), 1)};
    for (Index axis = ndim() - 1; axis >= 0; index /= extent[axis--]) {
      one.lower[axis] += index % extent[axis];
    }
    return one;
  }

  // Where the box's element `index` lies in an array that has these `strides`.
  Index position(Index index, const Shape& strides) const {
    Index found = 0;
    for (Index axis = ndim() - 1; axis >= 0; index /= extent[axis--]) {
      found += (lower[axis] + index % extent[axis]) * strides[axis];
    }
    return found;
  }

  // Calls visit(run, index) for each longest run of the box's elements that is contiguous in an
  // array of `shape`. `index` is that of the run's first element within the box.
  void for_each_run(const Shape& shape, const auto& visit) const {
    Index axis = ndim() - 1;
    while (axis > 0 && extent[axis] == shape[axis]) --axis;
    const Shape strides = strides_of(shape);
    Range{0, size()}.in_pieces(product(extent, axis, ndim()), [&](Range run) {
      const Index first = position(run.begin, strides);
      visit(Range{first, first + run.size()}, run.begin);
    });
  }
};

inline Box box_of(Range range) { return {{range.begin}, {range.size()}}; }
inline Box box_of(Range rows, Range columns) {
  return {{rows.begin, columns.begin}, {rows.size(), columns.size()}};
}

}  // namespace dfft::cli
