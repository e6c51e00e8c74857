// Element-wise arithmetic on several arrays, as collectives need it.
#pragma once

#include "core/dtype.hpp"

namespace dfft {

enum class Op : dfft_op {
  sum = DFFT_SUM,
  prod = DFFT_PROD,
  min = DFFT_MIN,
  max = DFFT_MAX,
  mean = DFFT_MEAN,  // a sum, to which the Reduction's divisor applies
};

// (((a op b) op c) ...) / divisor * factor, from left to right. Half types are widened to float32
// and rounded once, integers wrap around, and min and max pass a NaN on. Complex numbers have no
// min or max, and integers no divisor or factor.
struct Reduction {
  DType dtype = DType::uint8;
  Op op = Op::sum;
  double divisor = 1;
  double factor = 1;

  bool scales() const { return divisor != 1 || factor != 1; }
  // For the steps before the last.
  Reduction unscaled() const { return {dtype, op}; }
};

// Streaming stores go around the caches, for output that is too large to stay in them.
enum class StoreMode { cached, streaming };
constexpr Index kStreamedBytes = 8 * kMiB;  // from which an array is that large

}  // namespace dfft
