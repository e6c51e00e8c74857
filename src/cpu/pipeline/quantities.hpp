// Magnitude, phase and logarithm of vectors. Lanes outside the range of the vector code (zero,
// subnormal, infinite or NaN) are redone one by one. For kernel sources only.
#pragma once

#include <limits>

#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu::DFFT_ISA {

template <class T>
HWY_INLINE auto is_normal(Vec<T> positive) {
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kMost = std::numeric_limits<T>::max();
  return hn::And(hn::Ge(positive, splat(kLeast)), hn::Le(positive, splat(kMost)));
}

template <class T>
HWY_INLINE bool all_normal(Vec<T> positive) {
  return hn::AllTrue(Tag<T>{}, is_normal<T>(positive));
}

// Which lanes have no bit set.
template <class T>
HWY_INLINE auto is_zero(Vec<T> bits) {
  const hn::RebindToUnsigned<Tag<T>> words;
  return hn::RebindMask(Tag<T>{}, hn::Eq(hn::BitCast(words, bits), hn::Zero(words)));
}

// Passes NaN on.
template <class T>
HWY_INLINE Vec<T> at_least(Vec<T> value, Vec<T> floor) {
  return hn::IfThenElse(hn::Lt(value, floor), floor, value);
}

// Replaces the lanes whose `test` is not normal by exact(a, b). Silence is common, so lanes in
// which both are +0 share one call.
template <class T, class Exact>
HWY_NOINLINE Vec<T> corrected(Vec<T> result, Vec<T> test, Vec<T> a, Vec<T> b, const Exact& exact) {
  const auto silent = is_zero<T>(hn::Or(a, b));
  result = hn::IfThenElse(hn::AndNot(is_normal<T>(test), silent),
                          splat(static_cast<T>(exact(0.0, 0.0))), result);
  const auto good = hn::Or(silent, is_normal<T>(test));
  if (hn::AllTrue(Tag<T>{}, good)) return result;
  T first[kLanes<T>];
  T second[kLanes<T>];
  store(a, first);
  store(b, second);
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    first[lane] = static_cast<T>(exact(first[lane], second[lane]));
  }
  return hn::IfThenElse(good, result, load(first));
}

// s becomes s + s z / 3 + s z^2 / 5 + ...: atanh(s) for z = s^2, and atan(s) for z = -s^2.
template <int kTerms, class T, int kCount>
HWY_INLINE void odd_series(Vec<T> (&s)[kCount], const Vec<T> (&z)[kCount]) {
  Vec<T> sum[kCount];
  unroll<kCount>([&](auto i) DFFT_INLINE { sum[i] = splat(T{1} / (2 * kTerms - 1)); });
  unroll<kTerms - 2>([&]<int kStep>(CompileTimeInt<kStep>) DFFT_INLINE {
    const Vec<T> factor = splat(T{1} / (2 * (kTerms - kStep) - 3));
    unroll<kCount>([&](auto i) DFFT_INLINE { sum[i] = hn::MulAdd(sum[i], z[i], factor); });
  });
  unroll<kCount>([&](auto i) DFFT_INLINE { s[i] = hn::MulAdd(hn::Mul(s[i], z[i]), sum[i], s[i]); });
}

// Half the logarithm of a normal number 2^e m, with m within a factor of sqrt 2 of 1, is
// e ln(2) / 2 + atanh((m - 1) / (m + 1)). Taking several vectors in step hides the long chain.
template <class T, int kCount>
HWY_INLINE void take_half_logs(Vec<T> (&x)[kCount]) {
  const Tag<T> reals;
  const hn::RebindToUnsigned<Tag<T>> words;
  using Word = hn::TFromD<decltype(words)>;
  constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  constexpr T kWhole = static_cast<T>(Word{1} << kFraction);  // its last bit counts 1
  constexpr T kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr auto kRootHalf = __builtin_bit_cast(Word, static_cast<T>(0.7071067811865476));
  constexpr auto kOne = __builtin_bit_cast(Word, T{1});

  Vec<T> s[kCount];
  Vec<T> z[kCount];
  unroll<kCount>([&](auto i) DFFT_INLINE {
    const auto bits = hn::Add(hn::BitCast(words, x[i]), hn::Set(words, kOne - kRootHalf));
    const auto fraction = hn::And(bits, hn::Set(words, (Word{1} << kFraction) - 1));
    const Vec<T> m = hn::BitCast(reals, hn::Add(fraction, hn::Set(words, kRootHalf)));
    s[i] = hn::Div(hn::Sub(m, splat(T{1})), hn::Add(m, splat(T{1})));
    x[i] = hn::Sub(hn::Or(hn::BitCast(reals, hn::ShiftRight<kFraction>(bits)), splat(kWhole)),
                   splat(kWhole + kBias));
  });
  unroll<kCount>([&](auto i) DFFT_INLINE { z[i] = hn::Mul(s[i], s[i]); });
  odd_series<sizeof(T) == 4 ? 4 : 10, T>(s, z);
  const Vec<T> half_ln2 = splat(static_cast<T>(0.34657359027997264));
  unroll<kCount>([&](auto i) DFFT_INLINE { x[i] = hn::MulAdd(x[i], half_ln2, s[i]); });
}

template <class T>
HWY_INLINE Vec<T> half_log(Vec<T> x) {
  Vec<T> alone[1] = {x};
  take_half_logs<T>(alone);
  return alone[0];
}

// The same of any number.
template <class T>
HWY_NOINLINE Vec<T> any_half_log(Vec<T> x) {
  return corrected<T>(half_log<T>(x), x, x, x,
                      [](double a, double /*same*/) { return __builtin_log(a) / 2; });
}

template <class T>
HWY_INLINE Vec<T> power_of(Complex<T> z) {
  return hn::MulAdd(z.re, z.re, hn::Mul(z.im, z.im));
}

template <class T>
HWY_INLINE Vec<T> magnitude_of(Complex<T> z) {
  const Vec<T> power = power_of(z);
  const Vec<T> result = hn::Sqrt(power);
  if (HWY_LIKELY(all_normal<T>(power))) return result;
  return corrected<T>(result, power, z.re, z.im,
                      [](double re, double im) { return __builtin_hypot(re, im); });
}

// ln(max(|z|, floor)) of any z; `power` is the square of that maximum, as far as T can hold it.
template <class T>
HWY_NOINLINE Vec<T> any_log_magnitude(Vec<T> re, Vec<T> im, Vec<T> power, T floor) {
  return corrected<T>(half_log<T>(power), power, re, im, [floor](double x, double y) {
    const double magnitude = __builtin_hypot(x, y);
    return __builtin_log(magnitude < floor ? floor : magnitude);
  });
}

// From the order in which load_interleaved() leaves numbers to that of memory.
template <class T>
HWY_INLINE Vec<T> in_order(Vec<T> value) {
  return reordered(Complex<T>{value, value}).re;
}

// By symmetry the angle is within an eighth of a turn, and then within a sixteenth of one end.
template <class T>
HWY_INLINE Vec<T> phase_of(Complex<T> z) {
  constexpr T kPi = static_cast<T>(3.141592653589793);
  const Vec<T> x = hn::Abs(z.re);
  const Vec<T> y = hn::Abs(z.im);
  const Vec<T> low = hn::Min(x, y);
  const Vec<T> high = hn::Max(x, y);
  const auto far = hn::Gt(low, hn::Mul(high, splat(static_cast<T>(0.41421356237309503))));
  Vec<T> s[1] = {hn::Div(hn::Sub(low, hn::IfThenElseZero(far, high)),
                         hn::Add(high, hn::IfThenElseZero(far, low)))};
  odd_series<sizeof(T) == 4 ? 9 : 20, T>(s, {hn::Neg(hn::Mul(s[0], s[0]))});
  Vec<T> angle = hn::Add(s[0], hn::IfThenElseZero(far, splat(kPi / 4)));
  angle = hn::IfThenElse(hn::Gt(y, x), hn::Sub(splat(kPi / 2), angle), angle);
  angle = hn::IfThenElse(hn::Lt(z.re, splat(T{0})), hn::Sub(splat(kPi), angle), angle);
  angle = hn::CopySign(angle, z.im);
  const Vec<T> power = power_of(z);
  if (HWY_LIKELY(all_normal<T>(power))) return angle;
  return corrected<T>(angle, power, z.re, z.im,
                      [](double re, double im) { return __builtin_atan2(im, re); });
}

}  // namespace dfft::cpu::DFFT_ISA
