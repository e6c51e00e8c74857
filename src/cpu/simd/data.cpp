// The kernels around the passes: scaled copies, pointwise products and streamed copies.
#include <hwy/cache_control.h>

#include "cpu/simd/butterfly.hpp"
#include "cpu/simd/cosine.hpp"
#include "cpu/simd/cover.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/memory_streams.hpp"
#include "cpu/simd/shuffle.hpp"
#include "cpu/simd/strided_lines.hpp"
#include "cpu/simd/turn.hpp"

namespace dfft::cpu {
namespace DFFT_ISA {
namespace {

template <class T>
void scale_in_panel(T* panel, Index elements, T scale) {
  for (T* at = panel; at != panel + elements * kElement<T>; at += kElement<T>) {
    store_split(scaled(load_split(at), splat(scale)), at);
  }
}

template <bool kConjugate, class T>
HWY_INLINE Complex<T> scaled_or_conjugate(Complex<T> value, T scale) {
  return {hn::Mul(value.re, splat(scale)), hn::Mul(value.im, splat(kConjugate ? -scale : scale))};
}

// Where one of `count` strips lies within a row of them.
template <bool kMirrored, class T>
HWY_INLINE Index offset_of(const Strips<T>& strips, Index strip, Index count) {
  const Index offset = lesser(strip * strips.step, strips.last);
  return kMirrored ? offset_of<false>(strips, count - 1, count) - offset : offset;
}

template <class T>
void scale_from_interleaved(const Strips<const T>& strips, const PanelRows<T>& panel, T scale,
                            MemoryStreams* traffic) {
  with_flag(panel.mirrored, [from = strips, to = panel, scale, traffic](auto mirrored) DFFT_INLINE {
    for (Index row = 0; row < to.rows; ++row) {
      carry(traffic, to.strips);
      for (Index strip = 0; strip < to.strips; ++strip) {
        const Complex<T> value = load_interleaved<mirrored>(
            from.data + row * from.stride + offset_of<mirrored>(from, strip, to.strips));
        store_split(scaled_or_conjugate<mirrored>(value, scale),
                    to.data + strip * to.strip_pitch + row * kElement<T>);
      }
    }
  });
}

template <class T>
HWY_INLINE void interleave_row(const PanelRows<const T>& from, Index row, const Strips<T>& strips,
                               T* to, T scale) {
  with_flag(from.mirrored, [&](auto mirrored) DFFT_INLINE {
    for (Index strip = 0; strip < from.strips; ++strip) {
      const Complex<T> value = load_split(from.data + strip * from.strip_pitch + row * kElement<T>);
      store_interleaved<mirrored>(scaled_or_conjugate<mirrored>(value, scale),
                                  to + offset_of<mirrored>(strips, strip, from.strips));
    }
  });
}

template <class T>
void scale_to_interleaved(const PanelRows<const T>& panel, const Strips<T>& strips, T scale,
                          MemoryStreams* traffic) {
  const PanelRows<const T> from = panel;
  const Strips<T> to = strips;
  for (Index row = 0; row < from.rows; ++row) {
    carry(traffic, from.strips);
    interleave_row(from, row, to, to.data + row * to.stride, scale);
  }
}

template <class T>
void multiply(const T* from, const T* factors, T* to, Range range, bool conjugate, T scale,
              MemoryStreams* traffic) {
  with_flag(conjugate, [&](auto conjugated) {
    cover(range, kLanes<T>, [&](Index i) DFFT_INLINE {
      carry(traffic, 1);
      const Complex<T> product =
          times<conjugated>(load_interleaved(from + 2 * i), load_interleaved(factors + 2 * i));
      store_interleaved(scaled(product, splat(scale)), to + 2 * i);
    });
  });
}

// As combine_terms.
template <class T>
void scale_by_terms(const T* from, const RealTerms<T>& terms, T* to, Index count) {
  const bool sums = terms.combination.reciprocal;
  const Vec<T> at_zero = splat(static_cast<T>(terms.combination.at_zero));
  for (Index i = 0; i < count; i += kLanes<T>) {
    const auto term = [&](int k) DFFT_INLINE {
      return terms.varies[k] ? load(terms.first[k] + i) : splat(*terms.first[k]);
    };
    Vec<T> factor = term(0);
    for (int k = 1; k < terms.count; ++k)
      factor = sums ? hn::Add(factor, term(k)) : hn::Mul(factor, term(k));
    if (sums) {
      const auto zero = hn::Eq(factor, splat(T{0}));
      factor = hn::Div(hn::IfThenElse(zero, at_zero, splat(T{1})),
                       hn::IfThenElse(zero, splat(T{1}), factor));
    }
    store_interleaved(scaled(load_interleaved(from + 2 * i), reordered<T>({factor, factor}).re),
                      to + 2 * i);
  }
}

template <class T>
void twiddle(T* row, const T* factors, T common_re, T common_im, Index count) {
  const Complex<T> common = {splat(common_re), splat(common_im)};
  for (Index i = 0; i < count; i += kLanes<T>) {
    const Complex<T> factor = times(load_interleaved(factors + 2 * i), common);
    store_interleaved(times(load_interleaved(row + 2 * i), factor), row + 2 * i);
  }
}

// With c = conj(high) and t = factor * (low - c): low becomes c + t, and high conj(low - t).
template <bool kInverse, class T>
HWY_INLINE void untangle(Complex<T>& low, Complex<T>& high, Complex<T> factor) {
  const Complex<T> t =
      times<kInverse>(Complex<T>{hn::Sub(low.re, high.re), hn::Add(low.im, high.im)}, factor);
  const Complex<T> old = low;
  low = {hn::Add(t.re, high.re), hn::Sub(t.im, high.im)};
  high = {hn::Sub(old.re, t.re), hn::Sub(t.im, old.im)};
}

// The last vector may overlap the one before it, so it is read first and written last.
template <class T>
void untangle_row(const T* from, const T* factors, T* to, Index half, Range range, bool inverse,
                  MemoryStreams* traffic) {
  const auto mirror = [half](Index k) DFFT_INLINE { return 2 * (half - k - (kLanes<T> - 1)); };
  with_flag(inverse, [&](auto inverted) DFFT_INLINE {
    const auto read = [&](Index k) DFFT_INLINE {
      SumAndDifference<T> pair = {load_interleaved(from + 2 * k),
                                  load_interleaved<true>(from + mirror(k))};
      const T* factor = factors + k - 1;
      untangle<inverted>(pair.plus, pair.minus,
                         reordered<T>({load(factor), load(factor + half / 2)}));
      return pair;
    };
    const auto write = [&](Index k, const SumAndDifference<T>& pair) DFFT_INLINE {
      store_interleaved<true>(pair.minus, to + mirror(k));
      store_interleaved(pair.plus, to + 2 * k);
    };
    const Index last = range.end - kLanes<T>;
    const SumAndDifference<T> tail = read(last);
    Index k = range.begin;
    for (; k + kLanes<T> < last; k += 2 * kLanes<T>) {
      carry(traffic, 4);
      const SumAndDifference<T> first = read(k);
      const SumAndDifference<T> second = read(k + kLanes<T>);
      write(k, first);
      write(k + kLanes<T>, second);
    }
    if (k < last) write(k, read(k));
    write(last, tail);
  });
}

template <class T>
void untangle_strips(ContiguousRows<const T> from, const T* factors, ContiguousRows<T> to,
                     Index strips, Index half, bool inverse) {
  with_flag(inverse, [&](auto inverted) DFFT_INLINE {
    for (; strips > 0; --strips, from.data += from.pitch, to.data += to.pitch) {
      const Complex<T> first = load_split(from.data);
      if constexpr (inverted) {
        const Vec<T> last = load(from.data + half * kElement<T>);
        store_split(scaled<T>({hn::Add(first.re, last), hn::Sub(first.re, last)}, splat<T>(0.5)),
                    to.data);
      } else {
        store_split<T>({hn::Add(first.re, first.im), splat<T>(0)}, to.data);
        store_split<T>({hn::Sub(first.re, first.im), splat<T>(0)}, to.data + half * kElement<T>);
      }
      for (Index k = 1; k <= half / 2; ++k) {
        Complex<T> low = load_split(from.data + k * kElement<T>);
        Complex<T> high = load_split(from.data + (half - k) * kElement<T>);
        untangle<inverted>(low, high, {splat(factors[k - 1]), splat(factors[half / 2 + k - 1])});
        store_split(high, to.data + (half - k) * kElement<T>);
        store_split(low, to.data + k * kElement<T>);
      }
    }
  });
}

HWY_INLINE void finish_traffic(MemoryStreams& traffic) {
  if (traffic.destination != nullptr) stream_lines(traffic, traffic.output.lines);
}

void fence() { hwy::FlushStream(); }

HWY_INLINE void stream_run(const std::byte* from, std::byte* to, Index bytes) {
  const Index head =
      lesser(bytes, static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % kCacheLineBytes));
  MemoryStreams traffic{{}, {from + head, (bytes - head) / kCacheLineBytes}, to + head};
  const Index done = head + traffic.output.lines * kCacheLineBytes;
  if (head > 0) __builtin_memcpy(to, from, head);
  finish_traffic(traffic);
  if (done < bytes) __builtin_memcpy(to + done, from + done, bytes - done);
}

// A row's run is put together in the L1 cache, and copied out while the next is.
template <class T>
void stream_to_interleaved(const PanelRows<const T>& panel, const Strips<T>& strips, T scale,
                           MemoryStreams* traffic) {
  constexpr Index kRowsAhead = 8;
  const PanelRows<const T> from = panel;
  const Strips<T> to = strips;
  alignas(kCacheLineBytes) T runs[2][kMostStreamedStrips * kElement<T>];
  const Index reals = offset_of<false>(to, from.strips - 1, from.strips) + kElement<T>;
  for (Index row = 0; row <= from.rows; ++row) {
    carry(traffic, from.strips);
    if (row < from.rows) interleave_row(from, row, to, runs[row % 2], scale);
    // This finds the page, and the line that an unaligned run shares with the next panel.
    __builtin_prefetch(to.data + (row + kRowsAhead) * to.stride + (from.mirrored ? -1 : reals), 1,
                       2);
    if (row == 0) continue;
    stream_run(reinterpret_cast<const std::byte*>(runs[(row - 1) % 2]),
               reinterpret_cast<std::byte*>(to.data + (row - 1) * to.stride), reals * sizeof(T));
  }
  fence();
}

// The hardware sees no pattern in short runs that lie far apart, so they are prefetched.
void copy_runs(const ByteRuns& runs, bool streamed) {
  constexpr Index kAheadBytes = 4 * kKiB;
  const Index ahead = runs.bytes <= kAheadBytes ? ceil_div(kAheadBytes, runs.bytes) : runs.count;
  for (Index run = 0; run < runs.count; ++run) {
    const std::byte* from = runs.from + run * runs.from_pitch;
    std::byte* to = runs.to + run * runs.to_pitch;
    for (Index at = 0; run + ahead < runs.count && at < runs.bytes; at += kCacheLineBytes) {
      __builtin_prefetch(from + ahead * runs.from_pitch + at, 0, 2);
      if (!streamed) __builtin_prefetch(to + ahead * runs.to_pitch + at, 1, 2);
    }
    if (streamed) {
      stream_run(from, to, runs.bytes);
    } else {
      __builtin_memcpy(to, from, runs.bytes);
    }
  }
  if (streamed) fence();
}

template <class T>
constexpr DataKernels<T> kKernels = {kLanes<T>,
                                     number_in<T>,
                                     turn<T>,
                                     turn_pairs<T>,
                                     turn_to_pairs<T>,
                                     pack_columns<T>,
                                     gather<T>,
                                     scatter<T>,
                                     scale_in_panel<T>,
                                     scale_from_interleaved<T>,
                                     scale_to_interleaved<T>,
                                     stream_to_interleaved<T>,
                                     multiply<T>,
                                     scale_by_terms<T>,
                                     twiddle<T>,
                                     untangle_row<T>,
                                     untangle_strips<T>,
                                     kCosineKernels<T>,
                                     copy_runs,
                                     finish_traffic,
                                     fence};

}  // namespace
}  // namespace DFFT_ISA

template <>
const DataKernels<float>& KernelsOf<Isa::DFFT_ISA>::data(float /*precision*/) {
  return DFFT_ISA::kKernels<float>;
}

template <>
const DataKernels<double>& KernelsOf<Isa::DFFT_ISA>::data(double /*precision*/) {
  return DFFT_ISA::kKernels<double>;
}

}  // namespace dfft::cpu
