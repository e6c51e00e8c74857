// From the lines of a tile to finished results. For kernel sources only.
#pragma once

#include "cpu/pipeline/lines.hpp"
#include "cpu/pipeline/quantities.hpp"

namespace dfft::cpu::DFFT_ISA {

// Vectors of results, on their way to target lines of one length.
template <class T>
class ResultVectors {
 public:
  // Those that wait for the logarithm.
  struct LogarithmQueue {
    static constexpr int kSize = 64;
    static constexpr int kTogether = 4;
    Vec<T> values[kSize];
    T* targets[kSize];
  };

  // A half logarithm counts `halves` times.
  ResultVectors(const Epilogue& epilogue, T halves, Index count, Index step, LogarithmQueue& queue)
      : scale_(static_cast<T>(epilogue.scale) * halves),
        shift_(static_cast<T>(epilogue.shift)),
        width_(lesser(count, kLanes<T>)),
        step_(step),
        whole_(step == 1 && width_ == kLanes<T>),
        queue_(queue) {}

  Index width() const { return width_; }

  HWY_INLINE Vec<T> scaled(Vec<T> value) const {
    return hn::MulAdd(value, splat(scale_), splat(shift_));
  }
  HWY_INLINE void put(Vec<T> value, T* target) const { put_scaled(scaled(value), target); }
  HWY_INLINE void put_scaled(Vec<T> value, T* target) const {
    if (HWY_LIKELY(whole_)) return store(value, target);
    put_lanes(value, target, width_, step_);
  }

  HWY_INLINE void put_half_log(Vec<T> normal, T* target) {
    queue_.values[queued_] = normal;
    queue_.targets[queued_] = target;
    if (++queued_ == LogarithmQueue::kSize) flush();
  }

  HWY_INLINE void flush() {
    if (queued_ > 0) work_off(*this);
    queued_ = 0;
  }

 private:
  static HWY_NOINLINE void put_lanes(Vec<T> value, T* target, Index width, Index step) {
    T lanes[kLanes<T>];
    store(value, lanes);
    for (Index lane = 0; lane < width; ++lane) target[lane * step] = lanes[lane];
  }

  // By value, so that the caller's members stay in registers.
  static HWY_NOINLINE void work_off(ResultVectors self) {
    LogarithmQueue& queue = self.queue_;
    for (; self.queued_ % LogarithmQueue::kTogether != 0; ++self.queued_) {
      queue.values[self.queued_] = queue.values[0];
      queue.targets[self.queued_] = queue.targets[0];
    }
    for (int first = 0; first < self.queued_; first += LogarithmQueue::kTogether) {
      Vec<T> values[LogarithmQueue::kTogether];
      unroll<LogarithmQueue::kTogether>([&](auto i)
                                            DFFT_INLINE { values[i] = queue.values[first + i]; });
      take_half_logs<T>(values);
      unroll<LogarithmQueue::kTogether>(
          [&](auto i) DFFT_INLINE { self.put(values[i], queue.targets[first + i]); });
    }
  }

  T scale_;
  T shift_;
  Index width_;
  Index step_;
  bool whole_;
  LogarithmQueue& queue_;
  int queued_ = 0;
};

// Calls on_line(line)(results, element, target) for every vector. The last of a line may overlap
// its neighbour.
template <class T, class OnLine>
HWY_INLINE void for_each_vector(const TileLines<T>& from, const Epilogue& epilogue, T halves,
                                const TargetLines<T>& to, const OnLine& on_line) {
  const Index count = from.count;
  const Index step = to.step;
  typename ResultVectors<T>::LogarithmQueue queue;
  ResultVectors<T> results(epilogue, halves, count, step, queue);
  for (Index line = 0; line < from.lines; ++line) {
    T* target = to.data + line * to.pitch;
    const auto on_vector = on_line(line);
    for (Index next = 0; next < count; next += kLanes<T>) {
      const Index at = lesser(next, count - results.width());
      on_vector(results, at, target + at * step);
    }
  }
  results.flush();
}

// What a vector of powers is summed from: `count` rows of complex numbers, each with a weight.
template <class T>
struct PowerTerms {
  const T* elements;
  Index pitch;
  const T* weights;
  Index count;
};

// Which lanes have no term but 0.
template <class T>
HWY_INLINE auto is_silent(const PowerTerms<T>& terms) {
  Vec<T> bits = splat(T{0});
  for (Index i = 0; i < terms.count; ++i) {
    const Complex<T> z = load_interleaved(terms.elements + i * terms.pitch);
    bits = hn::Or(bits, hn::Abs(hn::Or(z.re, z.im)));
  }
  return is_zero<T>(in_order<T>(bits));
}

// Redoes the lanes of `finished` whose power has left the range of T, in long double, which holds
// the square of any double. The least normal number is the default floor, and raises silence only.
template <class T>
HWY_NOINLINE Vec<T> with_wide_powers(Vec<T> finished, Vec<T> power, const PowerTerms<T>& terms,
                                     const Epilogue& epilogue) {
  const auto right = hn::Or(is_normal<T>(power), is_silent(terms));
  if (hn::AllTrue(Tag<T>{}, right)) return finished;
  const long double floor = epilogue.floor == std::numeric_limits<T>::min() ? 0 : epilogue.floor;
  T lanes[kLanes<T>];
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    long double sum = 0;
    for (Index i = 0; i < terms.count; ++i) {
      const long double re = terms.elements[i * terms.pitch + 2 * lane];
      const long double im = terms.elements[i * terms.pitch + 2 * lane + 1];
      sum += terms.weights[i] * (re * re + im * im);
    }
    if (epilogue.logarithm) sum = __builtin_logl((sum < floor ? floor : sum) + epilogue.offset);
    lanes[lane] = static_cast<T>(sum * epilogue.scale + epilogue.shift);
  }
  return hn::IfThenElse(right, finished, load(lanes));
}

// Finishes the powers source(line)(element), whose terms are terms(line, element).
template <class T, class Source, class Terms>
HWY_INLINE void apply_to_powers(const TileLines<T>& from, const Epilogue& epilogue,
                                const TargetLines<T>& to, const Source& source,
                                const Terms& terms) {
  const bool takes_log = epilogue.logarithm;
  const Vec<T> floor = splat(static_cast<T>(epilogue.floor));
  const Vec<T> offset = splat(static_cast<T>(epilogue.offset));
  // A floor above the default hides whatever has underflowed.
  const Vec<T> cover = splat(takes_log && epilogue.floor > std::numeric_limits<T>::min()
                                 ? static_cast<T>(epilogue.floor)
                                 : 0);
  for_each_vector<T>(from, epilogue, takes_log ? 2 : 1, to, [&](Index line) DFFT_INLINE {
    return [&, line, measure = source(line)](ResultVectors<T>& results, Index at,
                                             T* target) DFFT_INLINE {
      const Vec<T> power = at_least<T>(measure(at), cover);
      Vec<T> value = takes_log ? hn::Add(power, offset) : power;
      if (HWY_LIKELY(hn::AllTrue(Tag<T>{}, hn::And(is_normal<T>(power), is_normal<T>(value))))) {
        return takes_log ? results.put_half_log(value, target) : results.put(value, target);
      }
      if (takes_log) value = any_half_log<T>(hn::Add(at_least<T>(power, floor), offset));
      results.put_scaled(
          with_wide_powers<T>(results.scaled(value), power, terms(line, at), epilogue), target);
    };
  });
}

// Finishes source(line)(element).
template <class T, class Source>
HWY_INLINE void apply_to_vectors(const TileLines<T>& from, const Epilogue& epilogue,
                                 const TargetLines<T>& to, const Source& source) {
  const bool takes_log = epilogue.logarithm;
  const Vec<T> floor = splat(static_cast<T>(epilogue.floor));
  const Vec<T> offset = splat(static_cast<T>(epilogue.offset));
  for_each_vector<T>(from, epilogue, takes_log ? 2 : 1, to, [&](Index line) DFFT_INLINE {
    return [&, measure = source(line)](ResultVectors<T>& results, Index at, T* target) DFFT_INLINE {
      Vec<T> value = measure(at);
      if (!takes_log) return results.put(value, target);
      value = hn::Add(at_least<T>(value, floor), offset);
      if (HWY_LIKELY(all_normal<T>(value))) return results.put_half_log(value, target);
      results.put(any_half_log<T>(value), target);
    };
  });
}

template <Quantity kMeasure, class T>
HWY_INLINE Vec<T> measured(const T* line, Index at) {
  if constexpr (kMeasure == Quantity::value) return load(line + at);
  if constexpr (kMeasure == Quantity::root) return hn::Sqrt(load(line + at));
  const Complex<T> z = load_interleaved(line + 2 * at);
  if constexpr (kMeasure == Quantity::magnitude) return in_order<T>(magnitude_of(z));
  return in_order<T>(kMeasure == Quantity::power ? power_of(z) : phase_of(z));
}

template <Quantity kMeasure, class T>
HWY_NOINLINE void apply_to_elements(const TileLines<T>& from, const Epilogue& epilogue,
                                    const TargetLines<T>& to) {
  const auto source = [&](Index line) DFFT_INLINE {
    return [data = from.data + line * from.pitch](Index at)
               DFFT_INLINE { return measured<kMeasure>(data, at); };
  };
  if constexpr (kMeasure == Quantity::power) {
    // A power that is the result itself is as right as its type allows.
    if (epilogue.logarithm || epilogue.scale != 1) {
      static constexpr T kOne = 1;
      return apply_to_powers(from, epilogue, to, source, [&](Index line, Index at) DFFT_INLINE {
        return PowerTerms<T>{from.data + line * from.pitch + 2 * at, 0, &kOne, 1};
      });
    }
  }
  apply_to_vectors(from, epilogue, to, source);
}

// Half the logarithm of the power needs no square root.
template <class T>
HWY_NOINLINE void apply_to_log_magnitudes(const TileLines<T>& from, const Epilogue& epilogue,
                                          const TargetLines<T>& to) {
  const auto floor = static_cast<T>(epilogue.floor);
  const Vec<T> least_power = splat(floor * floor);
  for_each_vector<T>(from, epilogue, 1, to, [&](Index line) DFFT_INLINE {
    return [&, data = from.data + line * from.pitch](ResultVectors<T>& results, Index at, T* target)
               DFFT_INLINE {
                 const Complex<T> z = load_interleaved(data + 2 * at);
                 const Vec<T> power = at_least<T>(power_of(z), least_power);
                 if (HWY_LIKELY(all_normal<T>(power)))
                   return results.put_half_log(in_order<T>(power), target);
                 results.put(in_order<T>(any_log_magnitude<T>(z.re, z.im, power, floor)), target);
               };
  });
}

template <Quantity kMeasure, class T>
HWY_INLINE Vec<T> band_sum(const T* elements, Index pitch, const T* weights, Index count) {
  Vec<T> sum = splat(T{0});
  for (Index i = 0; i < count; ++i, elements += pitch) {
    const Complex<T> z = load_interleaved(elements);
    sum = hn::MulAdd(splat(weights[i]), kMeasure == Quantity::power ? power_of(z) : magnitude_of(z),
                     sum);
  }
  return in_order<T>(sum);
}

template <Quantity kMeasure, class T>
HWY_NOINLINE void apply_to_bands(const TileLines<T>& from, const Epilogue& epilogue,
                                 const MelBandTables<T>& tables, const TargetLines<T>& to) {
  const auto terms = [&](Index line, Index at) DFFT_INLINE {
    const Band& band = tables.bands[line];
    return PowerTerms<T>{from.data + band.first * from.pitch + 2 * at, from.pitch,
                         tables.weights + band.weights, band.count};
  };
  const auto source = [&](Index line) DFFT_INLINE {
    return [band = terms(line, 0)](Index at) DFFT_INLINE {
      return band_sum<kMeasure>(band.elements + 2 * at, band.pitch, band.weights, band.count);
    };
  };
  if constexpr (kMeasure == Quantity::power) {
    apply_to_powers(from, epilogue, to, source, terms);
  } else {
    apply_to_vectors(from, epilogue, to, source);
  }
}

template <class T>
void apply_epilogue(const TileLines<T>& from, const Epilogue& epilogue,
                    const MelBandTables<T>& bands, const TargetLines<T>& to) {
  using enum Quantity;
  if (bands.bands != nullptr) {
    return epilogue.quantity == power ? apply_to_bands<power>(from, epilogue, bands, to)
                                      : apply_to_bands<magnitude>(from, epilogue, bands, to);
  }
  switch (epilogue.quantity) {
    case value:
      return apply_to_elements<value>(from, epilogue, to);
    case root:
      return apply_to_elements<root>(from, epilogue, to);
    case magnitude:
      if (epilogue.logarithm && epilogue.offset == 0)
        return apply_to_log_magnitudes(from, epilogue, to);
      return apply_to_elements<magnitude>(from, epilogue, to);
    case power:
      return apply_to_elements<power>(from, epilogue, to);
    case phase:
      return apply_to_elements<phase>(from, epilogue, to);
  }
}

}  // namespace dfft::cpu::DFFT_ISA
