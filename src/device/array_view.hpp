// Strided arrays in the buffers that a run is given.
#pragma once

#include <cstddef>
#include <span>

#include "core/layout.hpp"

namespace dfft {

// A place in one of the buffers that a run is given, so that a plan outlives any of them.
struct Address {
  int buffer = 0;
  Index offset = 0;  // bytes

  auto operator<=>(const Address&) const = default;
};

using Buffers = std::span<std::byte* const>;

inline std::byte* locate(Buffers buffers, Address address) {
  return buffers[address.buffer] + address.offset;
}

// Element i lies sum(i * strides) bytes from `first`. Elements need only
// the alignment of a real number.
struct Operand {
  DType dtype;
  Address first;
  Dims strides;

  bool operator==(const Operand&) const = default;
};

// What a copy does to complex numbers.
enum class ImaginaryPart { kept, negated, zeroed };

// An Operand that knows which Box of an array it holds. `first` is the address of box.lower.
struct ArrayView : Operand {
  Box box;
  // What happens to a number on its way in or out.
  ImaginaryPart imaginary = ImaginaryPart::kept;

  static ArrayView of(const Layout& layout, Address first);
  // Axes lie in `order`, outermost first. With `staggered`, no stride is a large power of two,
  // which would send the elements of a line to the same few sets of a cache.
  static ArrayView packed(Box box, DType dtype, Address first, const Dims& order,
                          bool staggered = false);

  // `region` lies in the box, or is empty.
  ArrayView part(Box region) const;
  // What it holds of any region.
  ArrayView within(const Box& region) const { return part(intersection(box, region)); }
  // Only those axes, in that order.
  ArrayView along(const Dims& axes) const;

  // From the first element to the end of the last, for strides that are not negative.
  Index bytes() const;
  // Whether the strides are those, wherever one is taken.
  bool has_strides(const Dims& others) const;
  // Whether its bytes are those of packed(..., order).
  bool is_packed(const Dims& order) const;
  // As reals, with a last axis of the real and the imaginary part. A real element is there twice.
  ArrayView parts() const;
  // Whether a Transform can use it where it lies.
  bool has_layout() const;
  Layout layout() const;

  bool operator==(const ArrayView&) const = default;
};

}  // namespace dfft
