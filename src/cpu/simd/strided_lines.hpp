// Gathers strided lines into the lanes of strips, and scatters them back. For kernel sources only.
#pragma once

#include "cpu/simd/cover.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/memory_streams.hpp"
#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu::DFFT_ISA {

// How lines lie in memory decides how they reach the lanes.
enum class LineLayout { rows, adjacent_reals, adjacent_pairs, scattered_pairs, scattered };

template <class T>
HWY_INLINE LineLayout arrangement_of(const StridedLines<T>& lines) {
  constexpr int kCount = kLanes<std::remove_const_t<T>>;
  if (lines.pair_stride == 2 && lines.odd_offset == 1 && lines.reals >= kCount && lines.count > 1) {
    return LineLayout::rows;
  }
  if (lines.count >= kCount && lines.pitch == 1) return LineLayout::adjacent_reals;
  if (lines.odd_offset != 1 || lines.reals % 2 != 0) return LineLayout::scattered;
  return lines.count >= kCount && lines.pitch == 2 ? LineLayout::adjacent_pairs
                                                   : LineLayout::scattered_pairs;
}

// A vector of the complex numbers at from + offsets[i]. Put together in memory, it could be loaded
// only once the stores of its parts had retired.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_pairs(D tag, const T* from, const Index* offsets) {
  if constexpr (hn::MaxLanes(D{}) <= 2) {
    return hn::LoadU(tag, from + offsets[0]);
  } else {
    constexpr hn::Half<D> kHalf;
    return Combine(tag, load_pairs(kHalf, from, offsets + hn::MaxLanes(kHalf) / 2),
                   load_pairs(kHalf, from, offsets));
  }
}

// Interleaved number i goes with the line that lies offsets[i] from the first.
template <class T>
HWY_INLINE void find_lines(Index count, Index pitch, Index (&offsets)[kLanes<T>]) {
  for (int i = 0; i < kLanes<T>; ++i) offsets[i] = lesser(number_in<T>(i), count - 1) * pitch;
}

template <class T>
HWY_INLINE void gather_pairs(const StridedLines<const T> from, const SplitVectors<T> to,
                             Index strips) {
  Index offsets[kLanes<T>];
  find_lines<T>(lesser(from.count, kLanes<T>), from.pitch, offsets);
  for (Index strip = 0; strip < strips; ++strip) {
    const T* source = from.data + strip * kLanes<T> * from.pitch;
    T* target = to.data + strip * to.pitch;
    for (Index pair = 0; pair < from.reals / 2; ++pair) {
      const T* first = source + pair * from.pair_stride;
      T numbers[kElement<T>];
      store(load_pairs(Tag<T>{}, first, offsets), numbers);
      store(load_pairs(Tag<T>{}, first + (kLanes<T> == 1 ? 1 : 0), offsets + kLanes<T> / 2),
            numbers + kLanes<T>);
      const Complex<T> value = load_interleaved(numbers);
      store(value.re, target + 2 * pair * to.step);
      store(value.im, target + (2 * pair + 1) * to.step);
    }
  }
}

template <class T>
HWY_INLINE void scatter_pairs(const SplitVectors<const T> from, const StridedLines<T> to,
                              Index strips, T scale) {
  Index offsets[kLanes<T>];
  find_lines<T>(lesser(to.count, kLanes<T>), to.pitch, offsets);
  for (Index strip = 0; strip < strips; ++strip) {
    const T* source = from.data + strip * from.pitch;
    T* target = to.data + strip * kLanes<T> * to.pitch;
    for (Index pair = 0; pair < to.reals / 2; ++pair) {
      const Complex<T> value = {load(source + 2 * pair * from.step),
                                load(source + (2 * pair + 1) * from.step)};
      T numbers[kElement<T>];
      store_interleaved(scaled(value, splat(scale)), numbers);
      unroll<kLanes<T>>([&](auto i) DFFT_INLINE {
        if (number_in<T>(i) < to.count)
          __builtin_memcpy(target + pair * to.pair_stride + offsets[i], numbers + 2 * i,
                           2 * sizeof(T));
      });
    }
  }
}

// move(lines, vectors, strips) for the full strips, and then for the lines that are left.
template <class T, class Other, class Move>
HWY_INLINE void in_strips(StridedLines<T> lines, SplitVectors<Other> vectors, const Move& move) {
  constexpr int kCount = kLanes<std::remove_const_t<T>>;
  for (Index left = lines.count; left > 0; left -= lines.count) {
    const Index strips = left < kCount ? 1 : left / kCount;
    lines.count = lesser(left, strips * kCount);
    move(lines, vectors, strips);
    lines.data += lines.count * lines.pitch;
    vectors.data += strips * vectors.pitch;
  }
}

template <class T>
HWY_INLINE T* real_at(const StridedLines<T>& lines, Index real) {
  return lines.data + (real >> 1) * lines.pair_stride + (real & 1) * lines.odd_offset;
}

// Lanes beyond the last line repeat it. Adjacent strips are the inner loop: they share pages.
template <class T>
HWY_INLINE void gather_strips(const StridedLines<const T>& from, const SplitVectors<T>& to,
                              Index strips, MemoryStreams* traffic) {
  const Index next_strip = kLanes<T> * from.pitch;
  const Index count = lesser(from.count, kLanes<T>);
  switch (arrangement_of(from)) {
    case LineLayout::rows: {
      Index rows[kLanes<T>];
      for (int lane = 0; lane < kLanes<T>; ++lane)
        rows[lane] = lesser(lane, count - 1) * from.pitch;
      for (Index strip = 0; strip < strips; ++strip) {
        cover({0, from.reals}, kGroup<T>, [&](Index real) DFFT_INLINE {
          carry(traffic, (kGroup<T> + 1) / 2);
          const T* source = from.data + strip * next_strip + real;
          T* target = to.data + strip * to.pitch + real * to.step;
          Vec<T> columns[kGroup<T>];
          load_transposed<T>([&](int lane) DFFT_INLINE { return source + rows[lane]; }, columns);
          unroll<kGroup<T>>([&](auto c) DFFT_INLINE { store(columns[c], target + c * to.step); });
        });
      }
      return;
    }
    case LineLayout::adjacent_reals:
      for (Index real = 0; real < from.reals; ++real) {
        for (Index strip = 0; strip < strips; ++strip) {
          store(load(real_at(from, real) + strip * next_strip),
                to.data + strip * to.pitch + real * to.step);
        }
      }
      return;
    case LineLayout::adjacent_pairs:
      for (Index real = 0; real < from.reals; real += 2) {
        for (Index strip = 0; strip < strips; ++strip) {
          const Complex<T> pair =
              reordered(load_interleaved(real_at(from, real) + strip * next_strip));
          T* target = to.data + strip * to.pitch + real * to.step;
          store(pair.re, target);
          store(pair.im, target + to.step);
        }
      }
      return;
    case LineLayout::scattered_pairs:
      return gather_pairs(from, to, strips);
    case LineLayout::scattered:
      for (Index strip = 0; strip < strips; ++strip) {
        for (Index real = 0; real < from.reals; ++real) {
          const T* source = real_at(from, real) + strip * next_strip;
          T* vector = to.data + strip * to.pitch + real * to.step;
          store(splat(*source), vector);
          for (Index lane = 1; lane < count; ++lane) vector[lane] = source[lane * from.pitch];
        }
      }
  }
}

template <class T>
void gather(const StridedLines<const T>& lines, const SplitVectors<T>& vectors,
            MemoryStreams* traffic) {
  if (lines.count == 1 && lines.pair_stride == 2 && lines.odd_offset == 1) {
    const SplitVectors<T> to = vectors;
    const T* const row = lines.data;
    for (Index real = 0, end = lines.reals; real < end; ++real)
      store(splat(row[real]), to.data + real * to.step);
    return;
  }
  in_strips(lines, vectors, [&](const auto& from, const auto& to, Index strips) DFFT_INLINE {
    gather_strips(from, to, strips, traffic);
  });
}

template <class T>
HWY_INLINE void scatter_strips(const SplitVectors<const T>& from, const StridedLines<T>& to,
                               Index strips, T scale, MemoryStreams* traffic) {
  const Vec<T> factor = splat(scale);
  const Index next_strip = kLanes<T> * to.pitch;
  const Index count = lesser(to.count, kLanes<T>);
  switch (arrangement_of(to)) {
    case LineLayout::rows:
      return with_flag(count == kLanes<T>, [&](auto full) DFFT_INLINE {
        for (Index strip = 0; strip < strips; ++strip) {
          cover({0, to.reals}, kLanes<T>, [&](Index real) DFFT_INLINE {
            carry(traffic, (kLanes<T> + 1) / 2);
            const T* corner = from.data + strip * from.pitch + real * from.step;
            T* target = to.data + strip * next_strip + real;
            unroll<kLanes<T> / kGroup<T>>([&](auto part) DFFT_INLINE {
              Vec<T> rows[kGroup<T>];
              load_transposed<T>(
                  [&](int r) DFFT_INLINE { return corner + part * kGroup<T> + r * from.step; },
                  rows);
              unroll<kGroup<T>>([&](auto r) DFFT_INLINE {
                const int line = part * kGroup<T> + r;
                if (full || line < count) store(hn::Mul(rows[r], factor), target + line * to.pitch);
              });
            });
          });
        }
      });
    case LineLayout::adjacent_reals:
      for (Index real = 0; real < to.reals; ++real) {
        for (Index strip = 0; strip < strips; ++strip) {
          store(hn::Mul(load(from.data + strip * from.pitch + real * from.step), factor),
                real_at(to, real) + strip * next_strip);
        }
      }
      return;
    case LineLayout::adjacent_pairs:
      for (Index real = 0; real < to.reals; real += 2) {
        for (Index strip = 0; strip < strips; ++strip) {
          const T* source = from.data + strip * from.pitch + real * from.step;
          const Complex<T> pair = {load(source), load(source + from.step)};
          store_interleaved(reordered(scaled(pair, factor)),
                            real_at(to, real) + strip * next_strip);
        }
      }
      return;
    case LineLayout::scattered_pairs:
      return scatter_pairs(from, to, strips, scale);
    case LineLayout::scattered:
      for (Index strip = 0; strip < strips; ++strip) {
        for (Index real = 0; real < to.reals; ++real) {
          T* target = real_at(to, real) + strip * next_strip;
          const T* vector = from.data + strip * from.pitch + real * from.step;
          for (Index lane = 0; lane < count; ++lane) target[lane * to.pitch] = vector[lane] * scale;
        }
      }
  }
}

template <class T>
void scatter(const SplitVectors<const T>& vectors, const StridedLines<T>& lines, T scale,
             MemoryStreams* traffic) {
  if (lines.count == 1 && lines.pair_stride == 2 && lines.odd_offset == 1) {
    const SplitVectors<const T> from = vectors;
    T* const row = lines.data;
    for (Index real = 0, end = lines.reals; real < end; ++real)
      row[real] = from.data[real * from.step] * scale;
    return;
  }
  in_strips(lines, vectors, [&](const auto& to, const auto& from, Index strips) DFFT_INLINE {
    scatter_strips(from, to, strips, scale, traffic);
  });
}

}  // namespace dfft::cpu::DFFT_ISA
