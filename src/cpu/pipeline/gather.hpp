// The kernel of a GatherStage. For kernel sources only.
//
// The terms of a cosine transform walk through a line in steps of at most two, so those of one
// vector of results nearly always read from two adjacent vectors. Permutations then do the work.
// An addend of weight zero is +0 whatever it would read, so both ways give the same bits.
#pragma once

#include "cpu/pipeline/lines.hpp"
#include "cpu/simd/vector.hpp"

namespace dfft::cpu::DFFT_ISA {

// One of the two addends of a vector of terms.
template <class T>
struct GatherWindow {
  using Lane = hwy::MakeSigned<T>;

  // Tells whether the terms fit a window that ends within `reach`.
  HWY_INLINE bool set(const GatherTerm<T>* terms, int side, Index reach) {
    first = reach - 2 * kLanes<T>;
    for (int i = 0; i < kLanes<T>; ++i) {
      weights[i] = terms[i].weight[side];
      if (weights[i] != 0) first = lesser(first, terms[i].index[side]);
    }
    bool fits = first >= 0;
    is_zero = true;
    for (int i = 0; i < kLanes<T>; ++i) {
      lanes[i] = static_cast<Lane>(weights[i] != 0 ? terms[i].index[side] - first : 0);
      fits = fits && lanes[i] < 2 * kLanes<T>;
      is_zero = is_zero && weights[i] == 0;
    }
    return fits;
  }

  HWY_INLINE Vec<T> addend(const T* line) const {
    constexpr hn::RebindToSigned<Tag<T>> kSigned;
    const auto wanted = hn::LoadU(kSigned, lanes);
    const auto last = hn::Set(kSigned, kLanes<T> - 1);
    const auto within = hn::IndicesFromVec(Tag<T>{}, hn::And(wanted, last));
    const Vec<T> chosen =
        hn::IfThenElse(hn::RebindMask(Tag<T>{}, hn::Gt(wanted, last)),
                       hn::TableLookupLanes(load(line + first + kLanes<T>), within),
                       hn::TableLookupLanes(load(line + first), within));
    return hn::IfThenZeroElse(hn::Eq(load(weights), splat(T{0})), hn::Mul(load(weights), chosen));
  }

  T weights[kLanes<T>];
  Lane lanes[kLanes<T>];
  Index first;
  bool is_zero;
};

// Several lines at once share the reading of a term, and the cache lines of a strided array.
template <Index kLines, class T>
HWY_INLINE void gather_scalars(const GatherTerm<T>* terms, Index begin, Index end,
                               const TargetLines<T> from, const TargetLines<T> to, Index line) {
  for (Index i = begin; i < end; ++i) {
    const GatherTerm<T> term = terms[i];
    const T* first = from.data + line * from.pitch + term.index[0] * from.step;
    const T* second = from.data + line * from.pitch + term.index[1] * from.step;
    for (Index k = 0; k < kLines; ++k) {
      to.data[(line + k) * to.pitch + i * to.step] =
          (term.weight[0] == 0 ? 0 : term.weight[0] * first[k * from.pitch]) +
          (term.weight[1] == 0 ? 0 : term.weight[1] * second[k * from.pitch]);
    }
  }
}

template <class T>
void gather_terms(const GatherTerm<T>* terms, Index count, Index reach,
                  const TargetLines<T>& source, const TargetLines<T>& target, Index lines) {
  const TargetLines<T> from = source;
  const TargetLines<T> to = target;
  // Finding a window costs about as much as two lines without it.
  constexpr Index kVectors = 32;
  const Index vectored =
      kLanes<T> > 2 && from.step == 1 && to.step == 1 && lines > 3 ? count - count % kLanes<T> : 0;
  for (Index begin = 0; begin < vectored; begin += kVectors * kLanes<T>) {
    const Index vectors = lesser(kVectors, (vectored - begin) / kLanes<T>);
    GatherWindow<T> windows[kVectors][2];
    bool fits[kVectors];
    for (Index v = 0; v < vectors; ++v) {
      const GatherTerm<T>* own = terms + begin + v * kLanes<T>;
      fits[v] = windows[v][0].set(own, 0, reach) && windows[v][1].set(own, 1, reach);
    }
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
        const Vec<T> first = windows[v][0].addend(in);
        store(hn::Add(first, windows[v][1].is_zero ? splat(T{0}) : windows[v][1].addend(in)), out);
      }
    }
  }
  const bool strided = from.step != 1 || to.step != 1;
  Index line = 0;
  for (; strided && lines - line >= 16; line += 16)
    gather_scalars<16>(terms, vectored, count, from, to, line);
  for (; lines - line >= 4; line += 4) gather_scalars<4>(terms, vectored, count, from, to, line);
  for (; line < lines; ++line) gather_scalars<1>(terms, vectored, count, from, to, line);
}

}  // namespace dfft::cpu::DFFT_ISA
