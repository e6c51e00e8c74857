// Cutting a Box into the shares of ranks, or into tiles. Pure functions.
#pragma once

#include <iterator>
#include <memory>
#include <vector>

#include "core/box.hpp"
#include "core/function_ref.hpp"

namespace dfft {

// One Box for each rank. A plan for 100,000 ranks has several Partitions and reads them often, so
// the numbers lie in one array that copies share, and a loop over the Boxes allocates nothing.
class Partition {
 public:
  // Boxes that are not set are empty.
  class Builder {
   public:
    Builder(int size, std::size_t ndim) : size_(size), ndim_(ndim), ranges_(size * ndim) {}

    void set(int rank, const Box& box);
    Partition finish() &&;

   private:
    int size_;
    std::size_t ndim_;
    std::vector<Range> ranges_;
  };

  // Its Box lasts until it moves on.
  class Iterator {
   public:
    using value_type = Box;
    using difference_type = int;

    explicit Iterator(const Partition& boxes) : boxes_(&boxes) { ++*this; }

    const Box& operator*() const { return box_; }
    Iterator& operator++() {
      if (++rank_ < boxes_->size()) boxes_->read(rank_, box_);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return rank_ == boxes_->size(); }

   private:
    const Partition* boxes_;
    int rank_ = -1;
    Box box_;
  };

  Partition() = default;
  // The same Box for each.
  Partition(int size, const Box& box);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Box operator[](int rank) const;
  void read(int rank, Box& box) const;
  Iterator begin() const { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

  // With change(box, rank) in place of each Box. All must get the same number of axes.
  Partition with_each(const FunctionRef<Box(Box, int)>& change) const;
  // In order.
  std::vector<int> ranks_meeting(const Box& box) const;
  // Whether each Box contains the other's of the same rank.
  bool contains_each(const Partition& other) const;
  // Empty Boxes are all alike.
  bool operator==(const Partition& other) const {
    return contains_each(other) && other.contains_each(*this);
  }

 private:
  int size_ = 0;
  std::size_t ndim_ = 0;
  std::shared_ptr<const std::vector<Range>> ranges_;  // by rank and axis
};

struct RankAndSize {
  int rank = 0;
  int size = 1;
};

Index largest_volume(const Partition& boxes);
// Whether each Box is empty, or has all of `shape` along `axes`.
bool are_whole(const Partition& boxes, const Dims& shape, const Dims& axes);

// Each Box as the function of that name makes it.
Partition stretched(const Partition& boxes, const Dims& axes, const Dims& shape);
Partition intersection(const Partition& boxes, const Box& region);

// Cuts `box` into grid[i] balanced parts along axes[i], in row-major order.
Partition split(const Box& box, const Dims& axes, const Dims& grid);
// One of those parts.
Box part_of(Box box, const Dims& axes, const Dims& grid, Index part);

// How a Box is cut into tiles of about `elements` elements, in row-major order.
class BoxTiling {
 public:
  // Cuts along `axes` only, which are listed outermost first, and along the first ones first.
  // Where it cuts the last, it does so at multiples of `granule`.
  BoxTiling(Box box, Dims axes, Index elements, Index granule = 1);

  Index count() const { return count_; }
  // Empty from count() on.
  Box operator[](Index tile) const;

 private:
  Box box_;
  Dims axes_;
  Dims steps_;
  Index count_;
};

}  // namespace dfft
