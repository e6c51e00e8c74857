// Compiled once for each instruction set.
#include "cpu/pipeline/lines.hpp"

#include "cpu/pipeline/epilogue.hpp"
#include "cpu/pipeline/gather.hpp"
#include "cpu/pipeline/halves.hpp"

namespace dfft::cpu {
namespace DFFT_ISA {
namespace {

template <class T>
HWY_INLINE T sum_of_lanes(Vec<T> value) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>{}, value));
}

// Two vectors hold an even number of reals even if a vector is one, so each lane keeps its part.
template <class T>
constexpr Index kStride = 2 * kLanes<T>;

template <class T>
HWY_INLINE Complex<T> repeated(EvenAndOdd<T> pair) {
  return {hn::OddEven(splat(pair.odd), splat(pair.even)),
          hn::OddEven(splat(pair.odd), splat(kLanes<T> > 1 ? pair.even : pair.odd))};
}

// In pairs of pairs, and in short runs, which keeps the precision of T.
template <class T>
EvenAndOdd<double> sum(const T* from, Index reals) {
  constexpr Index kStep = kStride<T>;
  constexpr Index kRun = 64 * kStep;
  double parts[2] = {};
  Index at = 0;
  while (reals - at >= kStep) {
    const auto next = [&](Index step) DFFT_INLINE { return load_split(from + at + step * kStep); };
    const Index end = lesser(at + kRun, reals);
    Complex<T> run = {splat(T{0}), splat(T{0})};
    for (; end - at >= 8 * kStep; at += 8 * kStep) {
      run = run + (((next(0) + next(1)) + (next(2) + next(3))) +
                   ((next(4) + next(5)) + (next(6) + next(7))));
    }
    for (; end - at >= kStep; at += kStep) run = run + next(0);
    T lanes[kStep];
    store_split(run, lanes);
    for (Index half = kStep / 2; half >= 2; half /= 2) {
      for (Index lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
    }
    parts[0] += lanes[0];
    parts[1] += lanes[1];
  }
  double rest[2] = {};
  for (; at < reals; ++at) rest[at % 2] += from[at];
  return {parts[0] + rest[0], parts[1] + rest[1]};
}

template <class T>
void weigh(const T* from, EvenAndOdd<T> mean, const T* window, T factor, T* to, Index reals) {
  const Complex<T> means = repeated(mean);
  Index at = 0;
  with_flag(window != nullptr, [&](auto windowed) DFFT_INLINE {
    for (; reals - at >= kStride<T>; at += kStride<T>) {
      unroll<2>([&](auto half) DFFT_INLINE {
        const Index real = at + half * kLanes<T>;
        Vec<T> value =
            hn::Mul(hn::Sub(load(from + real), half == 0 ? means.re : means.im), splat(factor));
        if constexpr (windowed) value = hn::Mul(value, load(window + real));
        store(value, to + real);
      });
    }
    for (; at < reals; ++at) {
      const T value = (from[at] - (at % 2 == 0 ? mean.even : mean.odd)) * factor;
      to[at] = windowed ? value * window[at] : value;
    }
  });
}

template <class T>
HWY_INLINE void add_compensated(Vec<T> term, const KahanSums<T>& to, Index at) {
  term = hn::Sub(term, load(to.carries + at));
  const Vec<T> before = load(to.sums + at);
  const Vec<T> after = hn::Add(before, term);
  // An infinite sum has no carry, and stays infinite.
  store(hn::IfThenElseZero(is_normal<T>(hn::Abs(after)), hn::Sub(hn::Sub(after, before), term)),
        to.carries + at);
  store(after, to.sums + at);
}

// For a vector of powers that are not all medium. Each goes to the part of its size.
template <class T>
HWY_NOINLINE void add_by_parts(const TileLines<T>& lines, Vec<T> unscaled, Vec<T> weight,
                               const KahanSums<T>& to, Index at) {
  using Sum = PowerSum<T>;
  const auto small = hn::Lt(unscaled, splat(Sum::kLeast));
  const auto large = hn::Gt(unscaled, splat(Sum::kMost));
  for (const auto part : {Sum::kSmall, Sum::kLarge}) {
    const auto chosen = part == Sum::kSmall ? small : large;
    if (hn::AllFalse(Tag<T>{}, chosen)) continue;
    const Vec<T> scale = splat(part == Sum::kSmall ? Sum::kUp : Sum::kDown);
    Vec<T> term = splat(T{0});
    for (Index line = 0; line < lines.lines; ++line) {
      const Complex<T> z = load_interleaved(lines.data + line * lines.pitch + 2 * at);
      term = hn::Add(term, power_of(Complex<T>{hn::Mul(z.re, scale), hn::Mul(z.im, scale)}));
    }
    add_compensated(hn::Mul(hn::IfThenElseZero(chosen, in_order<T>(term)), weight), to,
                    at + part * to.part_pitch);
  }
  add_compensated(hn::Mul(hn::IfThenZeroElse(hn::Or(small, large), unscaled), weight), to, at);
}

template <class T>
void accumulate(const TileLines<T>& from, const T* weights, T factor, const KahanSums<T>& into) {
  const TileLines<T> lines = from;
  const KahanSums<T> to = into;
  with_flag(weights != nullptr, [&](auto squares) DFFT_INLINE {
    constexpr Quantity kMeasure = squares ? Quantity::power : Quantity::value;
    for (Index at = 0; at < (squares ? 1 : 2) * lines.count; at += kLanes<T>) {
      Vec<T> term = measured<kMeasure>(lines.data, at);
      for (Index line = 1; line < lines.lines; ++line) {
        term = hn::Add(term, measured<kMeasure>(lines.data + line * lines.pitch, at));
      }
      if constexpr (squares) {
        const Vec<T> weight = hn::Mul(load(weights + at), splat(factor));
        const auto extreme = hn::Or(hn::Lt(term, splat(PowerSum<T>::kLeast)),
                                    hn::Gt(term, splat(PowerSum<T>::kMost)));
        if (HWY_UNLIKELY(!hn::AllFalse(Tag<T>{}, extreme))) {
          add_by_parts(from, term, weight, into, at);
          continue;
        }
        term = hn::Mul(term, weight);
      }
      add_compensated(term, to, at);
    }
  });
}

// body(tag, real) for whole vectors, and then for single reals.
template <class T, class Body>
HWY_INLINE void for_each_real(Index reals, const Body& body) {
  Index at = 0;
  for (; reals - at >= kLanes<T>; at += kLanes<T>) body(Tag<T>{}, at);
  for (; at < reals; ++at) body(hn::CappedTag<T, 1>{}, at);
}

template <class T>
void overlap(const T* from, const T* window, T* sums, T* squares, Index reals) {
  for_each_real<T>(reals, [&](auto tag, Index at) DFFT_INLINE {
    const auto weight = hn::LoadU(tag, window + at);
    hn::StoreU(hn::MulAdd(weight, hn::LoadU(tag, from + at), hn::LoadU(tag, sums + at)), tag,
               sums + at);
    if (squares == nullptr) return;
    hn::StoreU(hn::MulAdd(weight, weight, hn::LoadU(tag, squares + at)), tag, squares + at);
  });
}

template <class T>
void normalise(T* sums, const T* squares, T least, Index reals) {
  for_each_real<T>(reals, [&](auto tag, Index at) DFFT_INLINE {
    const auto square = hn::LoadU(tag, squares + at);
    const auto quotient = hn::Div(hn::LoadU(tag, sums + at), hn::Max(square, hn::Set(tag, least)));
    hn::StoreU(hn::IfThenElseZero(hn::Gt(square, hn::Set(tag, least)), quotient), tag, sums + at);
  });
}

template <class T>
EvenAndOdd<T> project(const T* from, Index blocks, const T* phasors, const EvenAndOdd<T>* turns) {
  constexpr int kChains = 4;
  const Complex<T> zero = {splat(T{0}), splat(T{0})};
  Complex<T> total = zero;
  for (Index block = 0; block < blocks; ++block, from += kProjectionBlock) {
    Complex<T> sums[kChains] = {zero, zero, zero, zero};
    for (Index at = 0; at < kProjectionBlock; at += kChains * kLanes<T>) {
      unroll<kChains>([&](auto chain) DFFT_INLINE {
        const Index real = at + chain * kLanes<T>;
        sums[chain] = add_scaled(sums[chain], load(from + real),
                                 {load(phasors + real), load(phasors + kProjectionBlock + real)});
      });
    }
    total = total + times((sums[0] + sums[1]) + (sums[2] + sums[3]),
                          Complex<T>{splat(turns[block].even), splat(turns[block].odd)});
  }
  return {sum_of_lanes<T>(total.re), sum_of_lanes<T>(total.im)};
}

template <class T>
T peak(const T* from, Index reals, T so_far) {
  Index at = 0;
  if (reals >= kStride<T>) {
    Complex<T> peaks = {splat(so_far), splat(so_far)};
    for (; reals - at >= kStride<T>; at += kStride<T>) {
      const Complex<T> next = load_split(from + at);
      peaks = {at_least<T>(peaks.re, next.re), at_least<T>(peaks.im, next.im)};
    }
    so_far = hn::GetLane(hn::MaxOfLanes(Tag<T>{}, hn::Max(peaks.re, peaks.im)));
  }
  for (; at < reals; ++at) so_far = so_far < from[at] ? from[at] : so_far;
  return so_far;
}

template <class T>
void raise(T* data, Index reals, T floor) {
  for_each_real<T>(reals, [&](auto tag, Index at) DFFT_INLINE {
    const auto value = hn::LoadU(tag, data + at);
    const auto least = hn::Set(tag, floor);
    hn::StoreU(hn::IfThenElse(hn::Lt(value, least), least, value), tag, data + at);
  });
}

template <class T>
HWY_INLINE void scale_vector(T* bins, Vec<T> factor, Quantity quantity) {
  Complex<T> z = load_interleaved(bins);
  if (quantity == Quantity::magnitude) {
    const Vec<T> magnitude = magnitude_of(z);
    const Vec<T> divisor = hn::IfThenElse(is_zero<T>(magnitude), splat(T{1}), magnitude);
    z = {hn::Div(z.re, divisor), hn::Div(z.im, divisor)};
  }
  store_interleaved(scaled(z, reordered<T>({factor, factor}).re), bins);
}

template <class T>
void scale_bins(T* bins, Index count, const WeightedTerms<T>& factors, Quantity quantity) {
  const WeightedTerms<T> terms = factors;
  const auto factor_at = [&](Index at, const auto& load_term) DFFT_INLINE {
    Vec<T> sum = splat(T{0});
    for (Index t = 0; t < terms.count; ++t) {
      sum = hn::MulAdd(splat(terms.weights[t]),
                       load_term(terms.data + t * terms.pitch + at * terms.step), sum);
    }
    return sum;
  };
  Index at = 0;
  for (; terms.step == 1 && count - at >= kLanes<T>; at += kLanes<T>)
    scale_vector(bins + 2 * at, factor_at(at, [](const T* term) DFFT_INLINE { return load(term); }),
                 quantity);
  for (; at < count; at += kLanes<T>) {
    const Index width = lesser(count - at, kLanes<T>);
    const Vec<T> factor = factor_at(at, [&](const T* term) DFFT_INLINE {
      T lanes[kLanes<T>] = {};
      for (Index lane = 0; lane < width; ++lane) lanes[lane] = term[lane * terms.step];
      return load(lanes);
    });
    T own[2 * kLanes<T>];
    for (Index i = 0; i < 2 * kLanes<T>; ++i) own[i] = i < 2 * width ? bins[2 * at + i] : 1;
    scale_vector(own, factor, quantity);
    __builtin_memcpy(bins + 2 * at, own, 2 * width * sizeof(T));
  }
}

template <class T>
constexpr LineKernels<T> kLineKernels = {
    sum<T>,  weigh<T>, apply_epilogue<T>, accumulate<T>, overlap<T>,    normalise<T>,  project<T>,
    peak<T>, raise<T>, gather_terms<T>,   scale_bins<T>, widen_line<T>, narrow_line<T>};

}  // namespace
}  // namespace DFFT_ISA

template <>
const LineKernels<float>& LineKernelsOf<Isa::DFFT_ISA>::get(float /*precision*/) {
  return DFFT_ISA::kLineKernels<float>;
}

template <>
const LineKernels<double>& LineKernelsOf<Isa::DFFT_ISA>::get(double /*precision*/) {
  return DFFT_ISA::kLineKernels<double>;
}

}  // namespace dfft::cpu
