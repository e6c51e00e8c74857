// Forward transforms of a few points in registers, for any vector width and precision. Radix 2,
// radix 4 and the odd primes are written out; every other radix is composed from them at compile
// time. For kernel sources only.
#pragma once

#include <numeric>

#include "cpu/simd/vector.hpp"

namespace dfft::cpu::DFFT_ISA {

// cos(2 pi k / n), by Taylor's series on an angle within the first quadrant.
constexpr long double cos_turn(int k, int n) {
  k = (k % n + n) % n;
  if (2 * k > n) return cos_turn(n - k, n);
  if (4 * k == n) return 0;
  if (4 * k > n) return -cos_turn(n - 2 * k, 2 * n);
  const long double angle = 6.28318530717958647692528676655900577L * k / n;
  long double sum = 1;
  for (int i = 40; i > 0; i -= 2) sum = 1 - sum * angle * angle / (i * (i - 1));
  return sum;
}

constexpr long double sin_turn(int k, int n) { return cos_turn(4 * k - n, 4 * n); }

// exp(-2 pi i kTurn / kOf) = kScale * (1 + i t) or kScale * (t + i), whichever has |t| <= 1.
// Applying the bracket takes two operations, and the next butterfly's additions absorb kScale.
template <int kTurn, int kOf>
struct ConstantRoot {
  static constexpr long double kRe = cos_turn(kTurn, kOf);
  static constexpr long double kIm = -sin_turn(kTurn, kOf);
  static constexpr bool kMostlyReal = kRe * kRe >= kIm * kIm;
  static constexpr long double kScale = kMostlyReal ? kRe : kIm;

  template <class T>
  static HWY_INLINE Complex<T> unscaled_product(Complex<T> x) {
    if constexpr (kIm == 0) {
      return x;
    } else if constexpr (kRe == 0) {
      return {hn::Neg(x.im), x.re};
    } else if constexpr (kMostlyReal) {
      const Vec<T> t = splat(static_cast<T>(kIm / kScale));
      return {hn::NegMulAdd(t, x.im, x.re), hn::MulAdd(t, x.re, x.im)};
    } else {
      const Vec<T> t = splat(static_cast<T>(kRe / kScale));
      return {hn::MulSub(t, x.re, x.im), hn::MulAdd(t, x.im, x.re)};
    }
  }
};

template <class T>
struct SumAndDifference {
  Complex<T> plus;
  Complex<T> minus;
};

// a + s b and a - s b, or with kTimesMinusI a - i s b and a + i s b, for s = Scale{}().
template <bool kTimesMinusI = false, class T, class Scale>
HWY_INLINE SumAndDifference<T> plus_minus(Complex<T> a, Complex<T> b, Scale /*scale*/) {
  constexpr auto kFactor = static_cast<T>(Scale{}());
  const auto add = [](Vec<T> x, Vec<T> y) DFFT_INLINE {
    if constexpr (kFactor == 1) return hn::Add(x, y);
    if constexpr (kFactor == -1) return hn::Sub(x, y);
    return hn::MulAdd(splat(kFactor), y, x);
  };
  const auto subtract = [](Vec<T> x, Vec<T> y) DFFT_INLINE {
    if constexpr (kFactor == 1) return hn::Sub(x, y);
    if constexpr (kFactor == -1) return hn::Add(x, y);
    return hn::NegMulAdd(splat(kFactor), y, x);
  };
  if constexpr (kTimesMinusI) {
    return {{add(a.re, b.im), subtract(a.im, b.re)}, {subtract(a.re, b.im), add(a.im, b.re)}};
  }
  return {{add(a.re, b.re), add(a.im, b.im)}, {subtract(a.re, b.re), subtract(a.im, b.im)}};
}

// Each butterfly transforms x[t] * exp(-2 pi i t kTurn / kOf) in place.

template <int kTurn, int kOf, class T>
HWY_INLINE void butterfly_2(Complex<T> (&x)[2]) {
  using W = ConstantRoot<kTurn, kOf>;
  const SumAndDifference<T> y =
      plus_minus(x[0], W::unscaled_product(x[1]), [] { return W::kScale; });
  x[0] = y.plus;
  x[1] = y.minus;
}

template <int kTurn, int kOf, class T>
HWY_INLINE void butterfly_4(Complex<T> (&x)[4]) {
  using W1 = ConstantRoot<kTurn, kOf>;
  using W2 = ConstantRoot<2 * kTurn, kOf>;
  using W3 = ConstantRoot<3 * kTurn, kOf>;
  const SumAndDifference<T> even =
      plus_minus(x[0], W2::unscaled_product(x[2]), [] { return W2::kScale; });
  const SumAndDifference<T> odd = plus_minus(W1::unscaled_product(x[1]), W3::unscaled_product(x[3]),
                                             [] { return W3::kScale / W1::kScale; });
  const SumAndDifference<T> y02 = plus_minus(even.plus, odd.plus, [] { return W1::kScale; });
  const SumAndDifference<T> y13 =
      plus_minus<true>(even.minus, odd.minus, [] { return W1::kScale; });
  x[0] = y02.plus;
  x[1] = y13.plus;
  x[2] = y02.minus;
  x[3] = y13.minus;
}

// X[k] and X[p - k] = x[0] + sum cos(jk) (x[j] + x[p - j]) -+ i sum sin(jk) (x[j] - x[p - j]).
template <int kTurn, int kOf, class T, int kPrime>
HWY_INLINE void butterfly_odd(Complex<T> (&x)[kPrime]) {
  constexpr int kHalf = kPrime / 2;
  if constexpr (kTurn != 0) {
    unroll<kPrime - 1>([&]<int kT>(CompileTimeInt<kT>) DFFT_INLINE {
      using W = ConstantRoot<(kT + 1) * kTurn, kOf>;
      x[kT + 1] = times(x[kT + 1], {splat(static_cast<T>(W::kRe)), splat(static_cast<T>(W::kIm))});
    });
  }
  const Complex<T> first = x[0];
  SumAndDifference<T> pairs[kHalf];
  unroll<kHalf>([&](auto j) DFFT_INLINE {
    pairs[j] = {x[j + 1] + x[kPrime - 1 - j], x[j + 1] - x[kPrime - 1 - j]};
    x[0] = x[0] + pairs[j].plus;
  });
  unroll<kHalf>([&]<int kK>(CompileTimeInt<kK>) DFFT_INLINE {
    // The first sine is factored out of its sum, for the last additions to absorb.
    using W1 = ConstantRoot<kK + 1, kPrime>;
    Complex<T> cosines = first;
    Complex<T> sines = pairs[0].minus;
    unroll<kHalf>([&]<int kJ>(CompileTimeInt<kJ>) DFFT_INLINE {
      using W = ConstantRoot<(kJ + 1) * (kK + 1), kPrime>;
      cosines = add_scaled(cosines, splat(static_cast<T>(W::kRe)), pairs[kJ].plus);
      if constexpr (kJ > 0) {
        sines = add_scaled(sines, splat(static_cast<T>(W::kIm / W1::kIm)), pairs[kJ].minus);
      }
    });
    const SumAndDifference<T> y = plus_minus<true>(cosines, sines, [] { return -W1::kIm; });
    x[kK + 1] = y.plus;
    x[kPrime - 1 - kK] = y.minus;
  });
}

template <int kTurn, int kOf, class T, int kRadix>
HWY_INLINE void butterfly(Complex<T> (&x)[kRadix]) {
  if constexpr (kRadix == 2) {
    butterfly_2<kTurn, kOf>(x);
  } else if constexpr (kRadix == 4) {
    butterfly_4<kTurn, kOf>(x);
  } else if constexpr (kRadix > 1) {
    butterfly_odd<kTurn, kOf>(x);
  }
}

// The radix of the last layer of a composed transform.
constexpr int outer_radix(int points) {
  if (points % 4 == 0) return 4;
  for (int prime = 2; prime < points; ++prime) {
    if (points % prime == 0) return prime;
  }
  return points;
}

// Where outputs in_a and in_b of a transform of a * b points meet. For coprime a and b, it is the k
// with k % a == in_a and k % b == in_b.
constexpr int output_index(int in_a, int a, int in_b, int b) {
  if (std::gcd(a, b) != 1) return in_a + in_b * a;
  while (in_a % b != in_b) in_a += a;
  return in_a;
}

// Transforms input(CompileTimeInt<t>{}) into output(CompileTimeInt<k>{}, value). Every input is
// read before the first output is written, and each as late as possible, which keeps registers
// free.
template <int kPoints, class T, class Input, class Output>
HWY_INLINE void transform_points(const Input& input, const Output& output) {
  constexpr int kOuter = outer_radix(kPoints);
  constexpr int kInner = kPoints / kOuter;
  // Coprime factors need no twiddles between them (Good and Thomas).
  constexpr bool kCoprime = std::gcd(kInner, kOuter) == 1;
  Complex<T> x[kInner][kOuter];
  unroll<kOuter>([&]<int kB>(CompileTimeInt<kB>) DFFT_INLINE {
    if constexpr (kInner == 1) {
      x[0][kB] = input(CompileTimeInt<kB>{});
    } else {
      transform_points<kInner, T>(
          [&]<int kA>(CompileTimeInt<kA>) DFFT_INLINE {
            return input(CompileTimeInt<(kA * kOuter + kB * (kCoprime ? kInner : 1)) % kPoints>{});
          },
          [&](auto a, Complex<T> value) DFFT_INLINE { x[a][kB] = value; });
    }
  });
  unroll<kInner>([&]<int kA>(CompileTimeInt<kA>) DFFT_INLINE {
    butterfly<kCoprime ? 0 : kA, kPoints>(x[kA]);
    unroll<kOuter>([&]<int kB>(CompileTimeInt<kB>) DFFT_INLINE {
      output(CompileTimeInt<output_index(kA, kInner, kB, kOuter)>{}, x[kA][kB]);
    });
  });
}

}  // namespace dfft::cpu::DFFT_ISA
