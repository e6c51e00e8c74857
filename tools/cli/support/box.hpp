// Rectangular parts of row-major arrays.
#pragma once

#include "support/array.hpp"

namespace dfft::cli {

// The number of elements along the axes from `first` up to `last`.
inline Index product(const Shape& shape, Index first, Index last) {
  Index count = 1;
  for (Index axis = first; axis < last; ++axis) count *= shape[axis];
  return count;
}

inline Index product(const Shape& shape) { return product(shape, 0, std::ssize(shape)); }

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

  Box moved_by(const Shape& offsets) const {
    Box moved = *this;
    for (Index axis = 0; axis < ndim(); ++axis) moved.lower[axis] += offsets[axis];
    return moved;
  }

  Box without_last() const {
    return {{lower.begin(), lower.end() - 1}, {extent.begin(), extent.end() - 1}};
  }
  Box then(Range range) const {
    Box longer = *this;
    longer.lower.push_back(range.begin);
    longer.extent.push_back(range.size());
    return longer;
  }

  // The box of one element, by its row-major number within this one.
  Box element(Index index) const {
    Box one{lower, Shape(extent.size(), 1)};
    for (Index axis = ndim() - 1; axis >= 0; index /= extent[axis--]) {
      one.lower[axis] += index % extent[axis];
    }
    return one;
  }

  // Where the box's element `index` lies in an array of `shape`.
  Index position(Index index, const Shape& shape) const {
    Index found = 0;
    for (Index axis = ndim() - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
      found += (lower[axis] + index % extent[axis]) * stride;
      index /= extent[axis];
    }
    return found;
  }

  // Calls visit(run, index) for each longest run of the box's elements that is contiguous in an
  // array of `shape`. `index` is that of the run's first element within the box.
  void for_each_run(const Shape& shape, const auto& visit) const {
    Index run = 1;
    for (Index axis = ndim() - 1; axis >= 0; --axis) {
      run *= extent[axis];
      if (extent[axis] != shape[axis]) break;
    }
    for (Index index = 0, count = size(); index < count; index += run) {
      const Index first = position(index, shape);
      visit(Range{first, first + run}, index);
    }
  }
};

}  // namespace dfft::cli
