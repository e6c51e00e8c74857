// An array as it lies across ranks, and other ways of indexing the same memory. Pure functions.
#pragma once

#include <span>
#include <vector>

#include "device/kernel.hpp"
#include "plan/geometry/boxes.hpp"

namespace dfft {

// A Box in this rank's memory.
struct BoxView {
  Box box;
  Operand data;
  // What happens to a number on its way in or out.
  ImaginaryPart imaginary = ImaginaryPart::kept;

  static BoxView of(const Layout& layout, int buffer);
  // Axes lie in `order`, outermost first. With `staggered`, no stride is a large power of two,
  // which would send the elements of a line to the same few sets of a cache.
  static BoxView packed(Box box, DType dtype, Address first, const Dims& order,
                        bool staggered = false);

  // What it holds of `region`.
  BoxView within(const Box& region) const;
  // From the first element to the end of the last, for strides that are not negative.
  Index bytes() const;
  // Whether its bytes are those of packed(..., order).
  bool is_packed(const Dims& order) const;
  // Whether a Transform can use it where it lies.
  bool has_layout() const;
  Layout layout() const;
};

// Adds the copies that move `region` from the pieces that hold it to those that want it.
void add_copies(Copies& copies, std::span<const BoxView> from, std::span<const BoxView> to,
                const Box& region, StoreMode store = StoreMode::cached);

struct DistributedView {
  DType dtype;
  std::vector<std::vector<Box>> boxes;  // by rank; none is empty
  std::vector<BoxView> own;             // they fill this rank's boxes

  static DistributedView of(const Partition& partition, std::vector<BoxView> own);

  DistributedView within(const Box& region) const;
  // Takes in the elements of another, which holds none of the same.
  void add(const DistributedView& other);
};

// An axis seen as a matrix, with a new last axis: index i is (i / width, i % width) if `by_rows`,
// and otherwise (i % width, i / width).
struct AxisFolding {
  Index axis;
  Index width;
  bool by_rows;
};
DistributedView folded(const DistributedView& view, AxisFolding folding);
std::vector<Box> folded(const Box& box, AxisFolding folding);

// From the half spectrum of a real signal of `length` points along `axis`: that half, with DC and
// Nyquist taken to be real; and the other, X[k] = conj X[length - k].
DistributedView lower_half(const DistributedView& spectrum, Index axis, Index length);
DistributedView upper_half(const DistributedView& spectrum, Index axis, Index length);

}  // namespace dfft
