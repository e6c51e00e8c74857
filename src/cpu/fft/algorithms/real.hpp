// Real transforms through complex ones.
//
// An even length n = 2h is read as h complex pairs z[j] = x[2j] + i x[2j + 1]. With Z their
// transform, Z[h] = Z[0], and w = exp(-2 pi i / n):
//   X[k] = conj Z[h - k] + (1 - i w^k) / 2 * (Z[k] - conj Z[h - k]).
// The same step with the factor conjugated leads from X back to Z, whose inverse transform is half
// of the real one.
//
// Long rows and most odd ones take the real four-step instead, and primes Rader's method. Any other
// odd length is transformed as complex: pairing two rows instead
// would let one row's rounding, or its NaN, into the other. Its inverse is x[j] = 2 Re(X[0] / 2 +
// sum of X[k] w^-jk) over the half spectrum, so the upper half stays zero.
#pragma once

#include "core/roots.hpp"
#include "cpu/fft/algorithms/table.hpp"

namespace dfft::cpu {

constexpr Index complex_points(Index length, bool real) {
  return real && length % 2 == 0 ? length / 2 : length;
}

// (1 - i w^k) / 2 for k from 1 to h / 2: the real parts, and then the imaginary ones.
template <class T>
AlignedTable<T> untangling_factors(Index length) {
  const Index count = length / 4;
  const RootsOfUnity<T> roots(length);
  AlignedTable<T> table(2 * count);
  for (Index k = 0; k < count; ++k) {
    const auto root = roots(k + 1);
    table.data()[k] = (1 + root.im) / 2;
    table.data()[count + k] = -root.re / 2;
  }
  return table;
}

}  // namespace dfft::cpu
