// The kernel of a GatherStage. For kernel sources only.
//
// The terms of a cosine transform walk through a line in steps of at most two, so those of one
// vector of results nearly always read from two adjacent vectors. Permutations then do the work.
// An addend of weight zero is +0 whatever it would read, so both ways give the same bits.
#pragma once

#include "cpu/pipeline/lines.hpp"
#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu::DFFT_ISA {

template <class V>
HWY_INLINE V weighted(V weight, V value) {
  return hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(hn::DFromV<V>{})), hn::Mul(weight, value));
}

// One of the two addends of a vector of terms.
template <class T>
struct GatherWindow {
  using Lane = hwy::MakeSigned<T>;
  static constexpr hn::RebindToSigned<Tag<T>> kSigned{};
  using Indices = hn::Vec<decltype(kSigned)>;

  // Tells whether the terms fit a window that ends within `reach`.
  HWY_INLINE bool set(Indices indices, Indices weight_bits, Index reach) {
    const Vec<T> weight = hn::BitCast(Tag<T>{}, weight_bits);
    const auto unused = hn::RebindMask(kSigned, hn::Eq(weight, splat(T{0})));
    const Indices latest = hn::Set(kSigned, static_cast<Lane>(reach - 2 * kLanes<T>));
    const Indices least =
        hn::MinOfLanes(kSigned, hn::IfThenElse(unused, latest, hn::Min(indices, latest)));
    const Indices within = hn::IfThenZeroElse(unused, hn::Sub(indices, least));
    store(weight, weights);
    hn::StoreU(within, kSigned, lanes);
    first = hn::GetLane(least);
    is_zero = hn::AllTrue(kSigned, unused);
    return first >= 0 && hn::AllTrue(kSigned, hn::Lt(within, hn::Set(kSigned, 2 * kLanes<T>)));
  }

  HWY_INLINE Vec<T> addend(const T* line) const {
    const auto wanted = hn::LoadU(kSigned, lanes);
    const auto last = hn::Set(kSigned, kLanes<T> - 1);
    const auto within = hn::IndicesFromVec(Tag<T>{}, hn::And(wanted, last));
    const Vec<T> chosen =
        hn::IfThenElse(hn::RebindMask(Tag<T>{}, hn::Gt(wanted, last)),
                       hn::TableLookupLanes(load(line + first + kLanes<T>), within),
                       hn::TableLookupLanes(load(line + first), within));
    return weighted(load(weights), chosen);
  }

  T weights[kLanes<T>];
  Lane lanes[kLanes<T>];
  Index first;
  bool is_zero;
};

// Of both addends of one vector of terms. In double precision, two indices share a lane.
template <class T>
HWY_INLINE bool set_windows(const GatherTerm<T>* terms, Index reach, GatherWindow<T> (&both)[2]) {
  using Window = GatherWindow<T>;
  constexpr auto kSigned = Window::kSigned;
  const auto* words = reinterpret_cast<const typename Window::Lane*>(terms);
  typename Window::Indices indices[2];
  typename Window::Indices weights[2];
  if constexpr (sizeof(T) == 4) {
    hn::LoadInterleaved4(kSigned, words, indices[0], indices[1], weights[0], weights[1]);
  } else {
    hn::LoadInterleaved3(kSigned, words, indices[0], weights[0], weights[1]);
    indices[1] = hn::ShiftRight<32>(indices[0]);
    indices[0] = hn::And(indices[0], hn::Set(kSigned, 0xffffffff));
  }
  const bool fits = both[0].set(indices[0], weights[0], reach);
  return both[1].set(indices[1], weights[1], reach) && fits;
}

template <class T>
HWY_INLINE Vec<T> gather_vector(const GatherWindow<T> (&both)[2], const T* line) {
  return hn::Add(both[0].addend(line), both[1].is_zero ? splat(T{0}) : both[1].addend(line));
}

// Several lines at once share the reading of a term, and the cache lines of a strided array.
template <int kLines, class T>
HWY_INLINE void gather_scalars(const GatherTerm<T>* terms, Index begin, Index end,
                               const TargetLines<T> from, const TargetLines<T> to, Index line) {
  for (Index i = begin; i < end; ++i) {
    const GatherTerm<T> term = terms[i];
    const T* first = from.data + line * from.pitch + term.index[0] * from.step;
    const T* second = from.data + line * from.pitch + term.index[1] * from.step;
    T* const out = to.data + line * to.pitch + i * to.step;
    constexpr hn::CappedTag<T, 1> kOne;
    const auto addend = [&](int side, const T* value) DFFT_INLINE {
      return weighted(hn::Set(kOne, term.weight[side]), hn::LoadU(kOne, value));
    };
    unroll<kLines>([&](auto k) DFFT_INLINE {
      hn::StoreU(hn::Add(addend(0, first + k * from.pitch), addend(1, second + k * from.pitch)),
                 kOne, out + k * to.pitch);
    });
  }
}

// The first `count` terms, a multiple of the lanes, of lines that are contiguous on both sides.
template <class T>
HWY_INLINE void gather_rows(const GatherTerm<T>* terms, Index count, Index reach,
                            const TargetLines<T> from, const TargetLines<T> to, Index lines) {
  constexpr Index kVectors = 32;
  for (Index begin = 0; begin < count; begin += kVectors * kLanes<T>) {
    const Index vectors = lesser(kVectors, (count - begin) / kLanes<T>);
    GatherWindow<T> windows[kVectors][2];
    bool fits[kVectors];
    for (Index v = 0; v < vectors; ++v)
      fits[v] = set_windows(terms + begin + v * kLanes<T>, reach, windows[v]);
    for (Index line = 0; line < lines; ++line) {
      const T* in = from.data + line * from.pitch;
      T* out = to.data + line * to.pitch + begin;
      const Index ahead = lesser(2, lines - 1 - line);
      for (Index v = 0; v < vectors; ++v, out += kLanes<T>) {
        if (!fits[v]) {
          gather_scalars<1>(terms, begin + v * kLanes<T>, begin + (v + 1) * kLanes<T>, from, to,
                            line);
          continue;
        }
        __builtin_prefetch(in + ahead * from.pitch + windows[v][0].first + v % 2 * kLanes<T>);
        __builtin_prefetch(out + ahead * to.pitch, 1);
        store(gather_vector(windows[v], in), out);
      }
    }
  }
}

// Lane c of vector(r) goes to to[c * pitch + r].
template <class T, class Vector>
HWY_INLINE void store_transposed(const Vector& vector, T* to, Index pitch) {
  T block[kLanes<T>][kLanes<T>];
  for (int r = 0; r < kLanes<T>; ++r) store(vector(r), block[r]);
  for (int first = 0; first < kLanes<T>; first += kGroup<T>) {
    Vec<T> columns[kGroup<T>];
    load_transposed<T>([&](int r) DFFT_INLINE { return block[r] + first; }, columns);
    unroll<kGroup<T>>([&](auto c) DFFT_INLINE { store(columns[c], to + (first + c) * pitch); });
  }
}

// Likewise from columns side by side into contiguous lines, whose number is a multiple too.
template <class T>
HWY_INLINE void gather_from_columns(const GatherTerm<T>* terms, Index count,
                                    const TargetLines<T> from, const TargetLines<T> to,
                                    Index lines) {
  for (Index begin = 0; begin < count; begin += kLanes<T>) {
    const GatherTerm<T>* const next = terms + lesser(begin + kLanes<T>, count - kLanes<T>);
    for (Index line = 0; line < lines; line += kLanes<T>) {
      const T* const in = from.data + line;
      const auto across = [&](int i) DFFT_INLINE {
        const GatherTerm<T>& term = terms[begin + i];
        __builtin_prefetch(in + next[i].index[0] * from.step, 0, 2);
        const auto addend = [&](int side) DFFT_INLINE {
          if (term.weight[side] == 0) return splat(T{0});
          return hn::Mul(splat(term.weight[side]), load(in + term.index[side] * from.step));
        };
        return hn::Add(addend(0), addend(1));
      };
      store_transposed(across, to.data + line * to.pitch + begin, to.pitch);
    }
  }
}

// And the other way.
template <class T>
HWY_INLINE void gather_to_columns(const GatherTerm<T>* terms, Index count, Index reach,
                                  const TargetLines<T> from, const TargetLines<T> to, Index lines) {
  for (Index begin = 0; begin < count; begin += kLanes<T>) {
    GatherWindow<T> windows[2];
    const bool fits = set_windows(terms + begin, reach, windows);
    const Index next = lesser(begin + kLanes<T>, count - kLanes<T>);
    for (Index line = 0; line < lines; line += kLanes<T>) {
      if (!fits) {
        gather_scalars<kLanes<T>>(terms, begin, begin + kLanes<T>, from, to, line);
        continue;
      }
      const auto along = [&](int i) DFFT_INLINE {
        __builtin_prefetch(to.data + (next + i) * to.step + line, 1, 2);
        return gather_vector(windows, from.data + (line + i) * from.pitch);
      };
      store_transposed(along, to.data + begin * to.step + line, to.step);
    }
  }
}

template <class T>
void gather_terms(const GatherTerm<T>* terms, Index count, Index reach,
                  const TargetLines<T>& source, const TargetLines<T>& target, Index lines) {
  const TargetLines<T> from = source;
  const TargetLines<T> to = target;
  // The terms from `first` on, of the lines from `line` to `end`.
  const auto by_scalars = [&](Index first, Index line, Index end) {
    // Strided lines may share cache lines.
    for (; from.step * to.step != 1 && end - line >= 16; line += 16)
      gather_scalars<16>(terms, first, count, from, to, line);
    for (; end - line >= 4; line += 4) gather_scalars<4>(terms, first, count, from, to, line);
    for (; line < end; ++line) gather_scalars<1>(terms, first, count, from, to, line);
  };
  // Finding the windows costs more than they save on one line.
  const Index vectored = kLanes<T> > 2 && lines > 1 ? count - count % kLanes<T> : 0;
  Index vectored_lines = lines - lines % kLanes<T>;
  if (from.step == 1 && to.step == 1) {
    vectored_lines = lines;
    gather_rows(terms, vectored, reach, from, to, lines);
  } else if (from.pitch == 1 && to.step == 1) {
    gather_from_columns(terms, vectored, from, to, vectored_lines);
  } else if (from.step == 1 && to.pitch == 1) {
    gather_to_columns(terms, vectored, reach, from, to, vectored_lines);
  } else {
    vectored_lines = 0;
  }
  by_scalars(vectored, 0, vectored_lines);
  by_scalars(0, vectored_lines, lines);
}

}  // namespace dfft::cpu::DFFT_ISA
