// The element-wise operations that plans put around transforms: a closed set of descriptors, which
// each Device turns into Kernels.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/layout.hpp"
#include "device/reduction.hpp"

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

// Element i of an operation's extent lies sum(i * strides) bytes from `first`. Elements need only
// the alignment of a real number.
struct Operand {
  DType dtype;
  Address first;
  Dims strides;

  bool operator==(const Operand&) const = default;
};

// An array that starts a buffer. An axis of one element may have any stride, and gets 0.
inline Operand operand_of(const Layout& layout, int buffer) {
  Operand operand{layout.dtype, {buffer}, Dims(layout.strides.size())};
  for (std::size_t axis = 0; axis < layout.strides.size() && !layout.box.empty(); ++axis) {
    if (layout.box.extent[axis] > 1)
      operand.strides[axis] = layout.strides[axis] * bytes_of(layout.dtype);
  }
  return operand;
}

// What a copy does to complex numbers.
enum class ImaginaryPart { kept, negated, zeroed };

// Both operands have one type, and do not overlap.
struct Copy {
  Dims extent;
  std::optional<Operand> from;  // none for zeros
  Operand to;
  ImaginaryPart imaginary = ImaginaryPart::kept;
  StoreMode store = StoreMode::cached;
};

// No copy writes what another touches, so they may run in any order.
using Copies = std::vector<Copy>;

// to = from * factors * scale. The factors are complex; a real `from` has no imaginary part, and a
// real `to` takes the real part. `from` and `to` are the same, or apart.
struct Product {
  Dims extent;
  Operand from;
  Operand factors;
  Operand to;
  bool conjugate = false;  // the factors
  double scale = 1;
};

// Multiplies each complex element of a box by exp(-2 pi i a b / length), where a and b are its
// global indices along two axes and a * b < length. Needs no table of that length.
struct Twiddle {
  Box box;
  Operand data;
  Index line_axis;  // b, along which elements are best contiguous
  Index other_axis;
  Index length;
  bool conjugate = false;
};

// No extent is empty.
using Operation = std::variant<Copies, Product, Twiddle>;

// Immutable, so several threads may run it at once.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual void run(Buffers buffers) const = 0;
  // On a GPU.
  virtual Index launches() const { return 0; }
};

}  // namespace dfft
