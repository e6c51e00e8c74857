// The CosineKernels. For kernel sources only.
#pragma once

#include "cpu/simd/cover.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/memory_streams.hpp"
#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu::DFFT_ISA {

// Real parts go upwards from `low`, and imaginary parts downwards from `high`.
template <class T>
HWY_INLINE void store_apart(Complex<T> value, T* low, T* high) {
  value = reordered(value);
  store(value.re, low);
  store(hn::Reverse(Tag<T>{}, value.im), high - (kLanes<T> - 1));
}

template <class T>
HWY_INLINE Complex<T> load_apart(const T* low, const T* high) {
  return reordered<T>({load(low), hn::Reverse(Tag<T>{}, load(high - (kLanes<T> - 1)))});
}

template <class T>
HWY_INLINE Complex<T> swapped_if(bool swaps, Complex<T> value) {
  return swaps ? Complex<T>{value.im, value.re} : value;
}

template <class T>
void unfold_samples(const T* samples, T* to, Index half, T sign, MemoryStreams* traffic) {
  cover({0, half}, kLanes<T>, [&](Index j) DFFT_INLINE {
    carry(traffic, 1);
    const Complex<T> pair = load_interleaved(samples + 2 * j);
    store_apart<T>({pair.re, hn::Mul(pair.im, splat(sign))}, to + j, to + 2 * half - 1 - j);
  });
}

template <class T>
void fold_samples(const T* from, T* samples, Index half, T sign, MemoryStreams* traffic) {
  cover({0, half}, kLanes<T>, [&](Index j) DFFT_INLINE {
    carry(traffic, 1);
    const Complex<T> pair = load_apart(from + j, from + 2 * half - 1 - j);
    store_interleaved<false, T>({pair.re, hn::Mul(pair.im, splat(sign))}, samples + 2 * j);
  });
}

// Reversed, y[k] and y[n - k] lie at n - 1 - k and k - 1.
template <class T>
void split_bins(const T* spectrum, const T* factors, T* to, Index half, bool reversed,
                MemoryStreams* traffic) {
  with_flag(reversed, [&](auto swaps) DFFT_INLINE {
    cover({1, half + 1}, kLanes<T>, [&](Index k) DFFT_INLINE {
      carry(traffic, 1);
      Complex<T> y = times(load_interleaved(spectrum + 2 * k), load_interleaved(factors + 2 * k));
      y.im = hn::Neg(y.im);
      store_apart(swapped_if(swaps, y), to + k - swaps, to + 2 * half - k - swaps);
    });
  });
}

template <class T>
void join_bins(const T* from, const T* factors, T* spectrum, Index half, bool reversed,
               MemoryStreams* traffic) {
  with_flag(reversed, [&](auto swaps) DFFT_INLINE {
    cover({1, half + 1}, kLanes<T>, [&](Index k) DFFT_INLINE {
      carry(traffic, 1);
      Complex<T> y = swapped_if(swaps, load_apart(from + k - swaps, from + 2 * half - k - swaps));
      y.im = hn::Neg(y.im);
      store_interleaved(times<true>(y, load_interleaved(factors + 2 * k)), spectrum + 2 * k);
    });
  });
}

// What a term of weight zero would read may be anything.
template <class T>
void combine_vectors(ContiguousRows<const T> from, const GatherTerm<T>* terms, Index count,
                     ContiguousRows<T> to, Index strips) {
  for (; strips > 0; --strips, from.data += from.pitch, to.data += to.pitch) {
    for (Index i = 0; i < count; ++i) {
      Vec<T> sum = splat<T>(0);
      for (const int side : {0, 1}) {
        if (terms[i].weight[side] == 0) continue;
        sum = hn::MulAdd(splat(terms[i].weight[side]),
                         load(from.data + terms[i].index[side] * kLanes<T>), sum);
      }
      store(sum, to.data + i * kLanes<T>);
    }
  }
}

template <class T>
constexpr CosineKernels<T> kCosineKernels = {unfold_samples<T>, fold_samples<T>, split_bins<T>,
                                             join_bins<T>, combine_vectors<T>};

}  // namespace dfft::cpu::DFFT_ISA
