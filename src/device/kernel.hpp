// The element-wise operations that plans put around transforms: a closed set of descriptors, which
// each Device turns into Kernels.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "device/array_view.hpp"
#include "device/reduction.hpp"
#include "device/response.hpp"

namespace dfft {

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

// Of a whole array to one of the same extent; none if that is empty.
inline Copies copy_of(const ArrayView& from, const ArrayView& to,
                      StoreMode store = StoreMode::cached) {
  return to.box.empty() ? Copies{} : Copies{{to.box.extent, from, to, from.imaginary, store}};
}

// to = from * factors * scale. A real `from` has no imaginary part, and a real `to` takes the real
// part. `from` and `to` are the same, or apart.
struct Product {
  Dims extent;
  Operand from;
  Operand factors;
  Operand to;
  bool conjugate = false;  // the factors
  double scale = 1;
  // With these, of the same type, `factors` is the first term of a combination.
  std::vector<Operand> other_terms = {};
  TermCombination combination = {};
};

// Multiplies each complex element by exp(-2 pi i a b / length), where a and b are its
// global indices along two axes and a * b < length. Needs no table of that length.
struct Twiddle {
  ArrayView data;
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
