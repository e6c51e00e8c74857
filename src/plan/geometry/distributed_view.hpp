// An array as it lies across ranks, and other ways of indexing the same memory. Pure functions.
#pragma once

#include <span>
#include <vector>

#include "device/kernel.hpp"
#include "plan/geometry/partition.hpp"

namespace dfft {

// Parts of one array, which may lie anywhere.
using Pieces = std::vector<ArrayView>;

// Without any that would be empty.
Pieces pieces_within(std::span<const ArrayView> pieces, const Box& region);

// Adds the copies that move `region` from the pieces that hold it to those that want it.
void add_copies(Copies& copies, std::span<const ArrayView> from, std::span<const ArrayView> to,
                const Box& region, StoreMode store = StoreMode::cached);

struct DistributedView {
  DType dtype;
  std::vector<Partition> layers;  // a rank holds its Box of each
  std::vector<ArrayView> own;     // they fill this rank's Boxes

  static DistributedView of(const Partition& partition, std::vector<ArrayView> own);

  // Those that are not empty.
  std::vector<Box> boxes_of(int rank) const;
  DistributedView within(const Box& region) const;
  // Takes in the elements of another, which holds none of the same.
  void add(const DistributedView& other);
};

// An axis seen as a matrix, with a new last axis: index i is (i / width, i % width) if `by_rows`,
// and otherwise (i % width, i / width).
struct AxisAsMatrix {
  Index axis;
  Index width;
  bool by_rows;
};
DistributedView folded(const DistributedView& view, AxisAsMatrix matrix);
std::vector<Box> folded(const Box& box, AxisAsMatrix matrix);

// From the half spectrum of a real signal of `length` points along `axis`: that half, with DC and
// Nyquist taken to be real; and the other, X[k] = conj X[length - k].
DistributedView lower_half(const DistributedView& spectrum, Index axis, Index length);
DistributedView upper_half(const DistributedView& spectrum, Index axis, Index length);

}  // namespace dfft
