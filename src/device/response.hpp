// The arithmetic of a response that is made of several terms, which kernels share with the host.
#pragma once

#include "device/stage_values.hpp"

namespace dfft {

constexpr int kMaxResponseTerms = 4;

// How terms make one factor: as their product, or as the reciprocal of their sum.
struct TermCombination {
  bool reciprocal = false;
  double at_zero = 0;  // the factor where that sum is zero

  constexpr bool operator==(const TermCombination&) const = default;
};

template <class T>
struct ComplexFactor {
  T re;
  T im;
};

// term(i) gives the address of each of `count` terms, which are complex or real.
template <class T, class Term>
DFFT_ANYWHERE ComplexFactor<T> combine_terms(const TermCombination& how, int count, bool complex,
                                             const Term& term) {
  ComplexFactor<T> z{term(0)[0], complex ? term(0)[1] : 0};
  for (int i = 1; i < kMaxResponseTerms && i < count; ++i) {
    const T re = term(i)[0];
    const T im = complex ? term(i)[1] : 0;
    z = how.reciprocal ? ComplexFactor<T>{z.re + re, z.im + im}
        : complex      ? ComplexFactor<T>{z.re * re - z.im * im, z.re * im + z.im * re}
                       : ComplexFactor<T>{z.re * re, 0};
  }
  if (!how.reciprocal) return z;
  if (z.im == 0) return {z.re == 0 ? static_cast<T>(how.at_zero) : 1 / z.re, 0};
  // Dividing by a norm first keeps the squares within range.
  const T norm = (z.re < 0 ? -z.re : z.re) + (z.im < 0 ? -z.im : z.im);
  const T re = z.re / norm;
  const T im = z.im / norm;
  const T scale = 1 / (re * re + im * im) / norm;
  return {re * scale, -im * scale};
}

// The sums of a pair's spectra X and Y that each bin keeps, in double precision.
enum CrossSum : int { kPowerOfFirst, kPowerOfSecond, kCrossReal, kCrossImaginary, kCrossSums };

// |X|^2, |Y|^2 and conj(X) Y.
DFFT_ANYWHERE inline void add_cross_terms(double (&sums)[kCrossSums], double x_re, double x_im,
                                          double y_re, double y_im) {
  sums[kPowerOfFirst] += x_re * x_re + x_im * x_im;
  sums[kPowerOfSecond] += y_re * y_re + y_im * y_im;
  sums[kCrossReal] += x_re * y_re + x_im * y_im;
  sums[kCrossImaginary] += x_re * y_im - x_im * y_re;
}

// Writes their coherence, which is real, or their cross spectrum times `weight`.
template <class T>
DFFT_ANYWHERE void finish_cross_sums(const double* sums, bool coherence, double weight, T* out) {
  const double re = sums[kCrossReal];
  const double im = sums[kCrossImaginary];
  const double first = sums[kPowerOfFirst];
  const double second = sums[kPowerOfSecond];
  if (coherence) {
    out[0] = static_cast<T>(re / first * (re / second) + im / first * (im / second));
  } else {
    out[0] = static_cast<T>(re * weight);
    out[1] = static_cast<T>(im * weight);
  }
}

}  // namespace dfft
