// The middle of a four-step transform, where lanes go from columns to rows. For kernel sources
// only.
#pragma once

#include <algorithm>

#include "cpu/simd/kernels.hpp"
#include "cpu/simd/memory_streams.hpp"
#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu::DFFT_ISA {

template <class T>
HWY_INLINE void store_turned(Complex<T> value, T* to, bool streamed) {
  if (!streamed) return store_split(value, to);
  hn::Stream(value.re, Tag<T>{}, to);
  hn::Stream(value.im, Tag<T>{}, to + kLanes<T>);
}

template <bool kInverse, bool kFactored, bool kScaled, class T>
HWY_INLINE void turn_block(const T* from, const T* twiddles, const T* coarse, T scale, T* to,
                           bool streamed, MemoryStreams* traffic) {
  unroll<kLanes<T> / kGroup<T>>([&]<int kPart>(CompileTimeInt<kPart>) DFFT_INLINE {
    carry(traffic, kGroup<T>);
    Complex<T> columns[kGroup<T>];
    load_turned(from, kPart * kGroup<T>, columns);
    Complex<T> factor{};
    if constexpr (kFactored) factor = load_split(coarse);
    unroll<kGroup<T>>([&]<int kC>(CompileTimeInt<kC>) DFFT_INLINE {
      constexpr Index kAt = number_in<T>(kPart * kGroup<T> + kC) * kElement<T>;
      Complex<T> twiddle = load_split(twiddles + kAt);
      if constexpr (kFactored) twiddle = times(twiddle, factor);
      if constexpr (kScaled) twiddle = scaled(twiddle, splat(scale));
      store_turned(times<kInverse>(columns[kC], twiddle), to + kAt, streamed);
    });
  });
}

template <bool kInverse, bool kFactored, bool kScaled, class T>
HWY_NOINLINE void turn_blocks(const TwiddleTranspose<T>& turn, const T* panel, T* to, Range strips,
                              T scale, MemoryStreams* traffic) {
  constexpr Index kBlock = kLanes<T> * kElement<T>;
  const Index height = turn.height;
  const Index width = turn.width;
  const Index blocks = turn.blocks;
  const bool streamed = turn.streamed;
  for (Index strip = strips.begin; strip < strips.end; ++strip, panel += height * kElement<T>) {
    T* target = to + lesser(strip * kLanes<T>, width - kLanes<T>) * kElement<T>;
    const T* twiddles = turn.twiddles + (kFactored ? 0 : strip * blocks * kBlock);
    for (Index block = 0; block < blocks; ++block) {
      turn_block<kInverse, kFactored, kScaled>(
          panel + lesser(block * kLanes<T>, height - kLanes<T>) * kElement<T>,
          twiddles + block * kBlock,
          kFactored ? turn.coarse + (strip * blocks + block) * kElement<T> : nullptr, scale,
          target + block * width * kElement<T>, streamed, traffic);
    }
  }
}

template <class T>
void turn(const TwiddleTranspose<T>& turn, const T* panel, T* to, Range strips, bool inverse,
          T scale, MemoryStreams* traffic) {
  with_flag(inverse, [&](auto inverted) DFFT_INLINE {
    with_flag(turn.coarse != nullptr, [&](auto factored) DFFT_INLINE {
      with_flag(scale != 1, [&](auto scales) DFFT_INLINE {
        turn_blocks<inverted, factored, scales>(turn, panel, to, strips, scale, traffic);
      });
    });
  });
}

// Where a strip of column pairs meets a block of rows.
template <bool kFactored, class T>
struct PairBlock {
  static constexpr Index kColumns = 2 * kLanes<T>;

  HWY_INLINE PairBlock(const TwiddleTranspose<T>& turn, Index strip, Index block)
      : left(lesser(strip * kColumns, turn.width - kColumns)),
        top(lesser(block * kLanes<T>, turn.height / 2 + 1 - kLanes<T>)),
        top_mirror(top == 0 ? 0 : turn.height - top),
        twiddles(turn.twiddles +
                 ((kFactored ? 0 : strip * turn.blocks) + block) * kColumns * kElement<T>),
        coarse(kFactored ? turn.coarse + (strip * turn.blocks + block) * kElement<T> : nullptr) {}

  HWY_INLINE Complex<T> twiddle(int column) const {
    const Complex<T> tabled = load_split(twiddles + column * kElement<T>);
    if constexpr (kFactored) return times(tabled, load_split(coarse));
    return tabled;
  }

  Index left;
  Index top;
  Index top_mirror;  // -top mod height
  const T* twiddles;
  const T* coarse;
};

// With d and m the rows k and -k of a pair, twice its columns are d + conj m and -i (d - conj m).
template <class T>
void turn_pairs(const TwiddleTranspose<T>& shared, const T* panel, T* to, Range strips,
                MemoryStreams* traffic) {
  const TwiddleTranspose<T> turn = shared;
  with_flag(turn.coarse != nullptr, [&](auto factored) DFFT_INLINE {
    for (Index strip = strips.begin; strip < strips.end;
         ++strip, panel += turn.height * kElement<T>) {
      for (Index block = 0; block < turn.blocks; ++block) {
        const PairBlock<factored, T> at(turn, strip, block);
        T* target = to + (block * turn.width + at.left) * kElement<T>;
        const auto mirror = [&](int r) DFFT_INLINE {
          return panel + (r == 0 ? at.top_mirror : turn.height - at.top - r) * kElement<T>;
        };
        unroll<kLanes<T> / kGroup<T>>([&]<int kPart>(CompileTimeInt<kPart>) DFFT_INLINE {
          Complex<T> d[kGroup<T>], m[kGroup<T>];
          carry(traffic, kGroup<T>);
          load_turned(panel + at.top * kElement<T>, kPart * kGroup<T>, d);
          carry(traffic, kGroup<T>);
          load_turned_rows(mirror, kPart * kGroup<T>, m);
          unroll<kGroup<T>>([&]<int kC>(CompileTimeInt<kC>) DFFT_INLINE {
            constexpr int kEven = 2 * number_in<T>(kPart * kGroup<T> + kC);
            const Complex<T> pair[2] = {{hn::Add(d[kC].re, m[kC].re), hn::Sub(d[kC].im, m[kC].im)},
                                        {hn::Add(d[kC].im, m[kC].im), hn::Sub(m[kC].re, d[kC].re)}};
            unroll<2>([&](auto odd) DFFT_INLINE {
              store_turned(times(pair[odd], at.twiddle(kEven + odd)),
                           target + (kEven + odd) * kElement<T>, turn.streamed);
            });
          });
        });
      }
    }
  });
}

// With e and o the columns of a pair in row k, its rows k and -k are e + i o and conj(e - i o).
template <class T>
void turn_to_pairs(const TwiddleTranspose<T>& shared, const T* panel, T* to, Range blocks,
                   MemoryStreams* traffic) {
  const TwiddleTranspose<T> turn = shared;
  alignas(kCacheLineBytes) T sides[2][kLanes<T> * kElement<T>];
  with_flag(turn.coarse != nullptr, [&](auto factored) DFFT_INLINE {
    for (Index block = blocks.begin; block < blocks.end;
         ++block, panel += turn.width * kElement<T>) {
      for (Index strip = 0; strip * kElement<T> < turn.width; ++strip) {
        const PairBlock<factored, T> at(turn, strip, block);
        const auto column = [&](int c) DFFT_INLINE {
          return times<true>(load_split(panel + (at.left + c) * kElement<T>), at.twiddle(c));
        };
        for (int pair = 0; pair < kLanes<T>; ++pair) {
          const Complex<T> e = column(2 * pair), o = column(2 * pair + 1);
          store_split<T>({hn::Sub(e.re, o.im), hn::Add(e.im, o.re)}, sides[0] + pair * kElement<T>);
          store_split<T>({hn::Add(e.re, o.im), hn::Sub(o.re, e.im)}, sides[1] + pair * kElement<T>);
        }
        T* target = to + strip * turn.height * kElement<T>;
        unroll<2>([&](auto mirrored) DFFT_INLINE {
          unroll<kLanes<T> / kGroup<T>>([&]<int kPart>(CompileTimeInt<kPart>) DFFT_INLINE {
            carry(traffic, kGroup<T>);
            Complex<T> rows[kGroup<T>];
            load_turned(sides[mirrored], kPart * kGroup<T>, rows);
            unroll<kGroup<T>>([&]<int kC>(CompileTimeInt<kC>) DFFT_INLINE {
              constexpr int kR = number_in<T>(kPart * kGroup<T> + kC);
              const Index row = !mirrored ? at.top + kR
                                : kR == 0 ? at.top_mirror
                                          : turn.height - at.top - kR;
              store_turned(rows[kC], target + row * kElement<T>, turn.streamed);
            });
          });
        });
      }
    }
  });
}

template <class T, int kColumns = std::max(1, kLanes<T> / 2)>
void pack_columns(const T* const* matrices, Index stride, Index height, Index columns, T* to) {
  if constexpr (kColumns > 2) {
    if (columns < kColumns)
      return pack_columns<T, kColumns / 2>(matrices, stride, height, columns, to);
  }
  const T* from[kLanes<T> / kColumns];
  unroll<kLanes<T> / kColumns>([&](auto i) DFFT_INLINE { from[i] = matrices[i]; });
  for (Index row = 0; row < height; ++row, to += kElement<T>) {
    unroll<kLanes<T> / kColumns>([&](auto i) DFFT_INLINE {
      __builtin_memcpy(to + 2 * kColumns * i, from[i] + row * stride, 2 * kColumns * sizeof(T));
    });
  }
}

}  // namespace dfft::cpu::DFFT_ISA
