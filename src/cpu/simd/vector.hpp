// Vectors of complex numbers with split parts, and their arithmetic. For kernel sources only.
#pragma once

#include <hwy/highway.h>

#include <type_traits>
#include <utility>

#include "core/index.hpp"

#define DFFT_INLINE __attribute__((always_inline))

namespace dfft::cpu::DFFT_ISA {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;

template <class T>
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag<T>{}));
// The reals in one element of a strip.
template <class T>
constexpr Index kElement = 2 * kLanes<T>;

constexpr int kVectorBytes = kLanes<float> * sizeof(float);
constexpr bool kHas32Registers =
    HWY_TARGET != HWY_SCALAR && (kVectorBytes == 64 || HWY_ARCH_ARM_A64);

template <int kValue>
using CompileTimeInt = std::integral_constant<int, kValue>;

template <class Body, int... kIndex>
HWY_INLINE void unroll_over(const Body& body, std::integer_sequence<int, kIndex...> /*indices*/) {
  (body(CompileTimeInt<kIndex>{}), ...);
}

// body(CompileTimeInt<0>{}), ..., body(CompileTimeInt<kCount - 1>{})
template <int kCount, class Body>
HWY_INLINE void unroll(const Body& body) {
  unroll_over(body, std::make_integer_sequence<int, kCount>{});
}

HWY_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>{}, value);
}

template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>{}, from);
}

template <class T>
HWY_INLINE void store(Vec<T> value, T* to) {
  hn::StoreU(value, Tag<T>{}, to);
}

template <class T>
struct Complex {
  Vec<T> re;
  Vec<T> im;
};

template <class T>
HWY_INLINE Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

template <class T>
HWY_INLINE Complex<T> operator-(Complex<T> a, Complex<T> b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

template <class T>
HWY_INLINE Complex<T> scaled(Complex<T> a, Vec<T> factor) {
  return {hn::Mul(a.re, factor), hn::Mul(a.im, factor)};
}

// a + factor * b
template <class T>
HWY_INLINE Complex<T> add_scaled(Complex<T> a, Vec<T> factor, Complex<T> b) {
  return {hn::MulAdd(factor, b.re, a.re), hn::MulAdd(factor, b.im, a.im)};
}

// a * w, or a * conj(w)
template <bool kConjugate = false, class T>
HWY_INLINE Complex<T> times(Complex<T> a, Complex<T> w) {
  const Vec<T> re = hn::Mul(a.re, w.re);
  const Vec<T> im = hn::Mul(a.im, w.re);
  if constexpr (kConjugate) return {hn::MulAdd(a.im, w.im, re), hn::NegMulAdd(a.re, w.im, im)};
  return {hn::NegMulAdd(a.im, w.im, re), hn::MulAdd(a.re, w.im, im)};
}

// One interleaved number in every lane.
template <class T>
HWY_INLINE Complex<T> splat_complex(const T* number) {
  return {splat(number[0]), splat(number[1])};
}

template <class T>
HWY_INLINE Complex<T> load_split(const T* from) {
  return {load(from), load(from + kLanes<T>)};
}

template <class T>
HWY_INLINE void store_split(Complex<T> value, T* to) {
  store(value.re, to);
  store(value.im, to + kLanes<T>);
}

// Calls body(std::true_type{}) or body(std::false_type{}), to keep a flag out of an inner loop.
template <class Body>
HWY_INLINE void with_flag(bool flag, const Body& body) {
  if (flag) {
    body(std::true_type{});
  } else {
    body(std::false_type{});
  }
}

}  // namespace dfft::cpu::DFFT_ISA
