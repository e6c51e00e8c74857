// Moving numbers between lanes: interleaving and transposing. For kernel sources only.
#pragma once

#include "cpu/simd/vector.hpp"

namespace dfft::cpu::DFFT_ISA {

// Which of kLanes interleaved numbers a lane gets, and the other way round. AVX2 would pay double
// to keep them in order, so it swaps the two middle quarters.
template <class T>
constexpr int number_in(int lane) {
  constexpr int kQuarter = kLanes<T> / 4;
  if constexpr (HWY_TARGET == HWY_AVX2) {
    if (lane >= kQuarter && lane < 3 * kQuarter) return lane ^ (3 * kQuarter);
  }
  return lane;
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// Lane i of the result is lane pattern(i) of the concatenation of a and b. Every pattern here is
// one instruction, for which Highway 1.0 has no operation.
template <class T, class Pattern, int... kLane>
HWY_INLINE Vec<T> pick_lanes(Vec<T> a, Vec<T> b, std::integer_sequence<int, kLane...> /*lanes*/) {
  return {__builtin_shufflevector(a.raw, b.raw, CompileTimeInt<Pattern{}(kLane)>::value...)};
}

template <class T, class Pattern>
HWY_INLINE Vec<T> pick(Vec<T> a, Vec<T> b, Pattern /*pattern*/) {
  return pick_lanes<T, Pattern>(a, b, std::make_integer_sequence<int, kLanes<T>>{});
}

// To reverse numbers, AVX2 moves the halves of a vector first. Lane i is then at i ^ kCrossing.
template <bool kReversed, class T>
constexpr int kCrossing = kReversed&& HWY_TARGET == HWY_AVX2 ? kLanes<T> / 2 : 0;

template <bool kReversed, class T>
HWY_INLINE Vec<T> crossed(Vec<T> value) {
  if constexpr (kCrossing<kReversed, T> != 0) return hn::ConcatLowerUpper(Tag<T>{}, value, value);
  return value;
}

// With kReversed, the numbers count from the last.
template <bool kReversed = false, class T>
HWY_INLINE Complex<T> load_interleaved(const T* from) {
  constexpr int kFlip = 2 * (kReversed ? kLanes<T> - 1 : 0) ^ kCrossing<kReversed, T>;
  const Vec<T> low = crossed<kReversed, T>(load(from));
  const Vec<T> high = crossed<kReversed, T>(load(from + kLanes<T>));
  return {pick<T>(low, high, [](int lane) { return 2 * number_in<T>(lane) ^ kFlip; }),
          pick<T>(low, high, [](int lane) { return (2 * number_in<T>(lane) ^ kFlip) + 1; })};
}

template <bool kReversed = false, class T>
HWY_INLINE void store_interleaved(Complex<T> value, T* to) {
  constexpr int kFlip = 2 * (kReversed ? kLanes<T> - 1 : 0) ^ kCrossing<kReversed, T>;
  unroll<2>([&]<int kHalf>(CompileTimeInt<kHalf>) DFFT_INLINE {
    const auto pattern = [](int lane) {
      return number_in<T>(((kHalf * kLanes<T> + lane) ^ kFlip) / 2) + lane % 2 * kLanes<T>;
    };
    store(crossed<kReversed, T>(pick<T>(value.re, value.im, pattern)), to + kHalf * kLanes<T>);
  });
}

// Between the order of number_in() and that of the lanes, either way.
template <class T>
HWY_INLINE Complex<T> reordered(Complex<T> value) {
  const auto pattern = [](int lane) { return number_in<T>(lane); };
  return {pick<T>(value.re, value.re, pattern), pick<T>(value.im, value.im, pattern)};
}

// Interleaves the lower (0) or upper (1) quarters of a and b, within each half of the vector.
template <int kPart, class T>
HWY_INLINE Vec<T> zip_groups(Vec<T> a, Vec<T> b) {
  constexpr int kGroup = kLanes<T> / 2;
  return pick<T>(a, b, [](int lane) {
    return lane / kGroup * kGroup + (kPart * kGroup + lane % kGroup) / 2 + lane % 2 * kLanes<T>;
  });
}

#else

template <class T>
HWY_INLINE Complex<T> reordered(Complex<T> value) {
  return value;
}

template <bool kReversed, class T>
HWY_INLINE Complex<T> reversed_if(Complex<T> value) {
  if constexpr (kReversed)
    return {hn::Reverse(Tag<T>{}, value.re), hn::Reverse(Tag<T>{}, value.im)};
  return value;
}

template <bool kReversed = false, class T>
HWY_INLINE Complex<T> load_interleaved(const T* from) {
  Complex<T> value;
  hn::LoadInterleaved2(Tag<T>{}, from, value.re, value.im);
  return reversed_if<kReversed>(value);
}

template <bool kReversed = false, class T>
HWY_INLINE void store_interleaved(Complex<T> value, T* to) {
  value = reversed_if<kReversed>(value);
  hn::StoreInterleaved2(value.re, value.im, Tag<T>{}, to);
}

// Interleaves the lower (0) or upper (1) halves of a and b, within each 16 bytes.
template <int kPart, class T>
HWY_INLINE Vec<T> zip_groups(Vec<T> a, [[maybe_unused]] Vec<T> b) {
#if HWY_TARGET == HWY_SCALAR
  return a;
#else
  return kPart == 0 ? hn::InterleaveLower(Tag<T>{}, a, b) : hn::InterleaveUpper(Tag<T>{}, a, b);
#endif
}

#endif

// A square block is transposed kGroup columns at a time. Wide vectors are loaded as halves of two
// rows, which leaves one round of the transpose to the load ports.
template <class T>
constexpr int kGroup = kVectorBytes > 16 ? kLanes<T> / 2 : kLanes<T>;

// columns[c], lane r = row(r)[c], for kGroup columns and kLanes rows.
template <class T, class Row>
HWY_INLINE void load_transposed(const Row& row, Vec<T> (&columns)[kGroup<T>]) {
  constexpr int kSize = kGroup<T>;
  unroll<kSize>([&](auto r) DFFT_INLINE {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    const hn::Half<Tag<T>> half;
    columns[r] = hn::Combine(Tag<T>{}, hn::LoadU(half, row(r + kSize)), hn::LoadU(half, row(r)));
#else
    columns[r] = load<T>(row(r));
#endif
  });
  // A perfect shuffle rotates the bits of (row, column) by one, so log2(size) of them swap the two.
  constexpr int kRounds = __builtin_ctz(kSize);
  unroll<kRounds>([&](auto /*round*/) DFFT_INLINE {
    Vec<T> next[kSize];
    unroll<kSize>([&]<int kRow>(CompileTimeInt<kRow>) DFFT_INLINE {
      next[kRow] = zip_groups<kRow % 2, T>(columns[kRow / 2], columns[kRow / 2 + kSize / 2]);
    });
    unroll<kSize>([&](auto r) DFFT_INLINE { columns[r] = next[r]; });
  });
}

// Of a square block of split elements at row(0), row(1) and so on, the columns in lanes `first` and
// on, as elements themselves. Their lanes are in the order of number_in().
template <class T, class Row>
HWY_INLINE void load_turned_rows(const Row& row, int first, Complex<T> (&columns)[kGroup<T>]) {
  Vec<T> parts[2][kGroup<T>];
  unroll<2>([&](auto part) DFFT_INLINE {
    const int lane = first + part * kLanes<T>;
    load_transposed<T>([&](int r) DFFT_INLINE { return row(number_in<T>(r)) + lane; }, parts[part]);
  });
  unroll<kGroup<T>>([&](auto c) DFFT_INLINE { columns[c] = {parts[0][c], parts[1][c]}; });
}

// The same for consecutive elements.
template <class T>
HWY_INLINE void load_turned(const T* block, int first, Complex<T> (&columns)[kGroup<T>]) {
  load_turned_rows([block](int r) DFFT_INLINE { return block + r * kElement<T>; }, first, columns);
}

}  // namespace dfft::cpu::DFFT_ISA
