// From bins to results, as an Epilogue says, and the peaks of those results.
#pragma once

#include "cuda/jit/parts/block.cuh"

namespace dfft::cuda {

// Half the logarithm of a power is that of the magnitude, without its square root.
enum class Logarithm { none, whole, half };

template <class T>
DFFT_DEVICE T power_of(Complex<T> z) {
  return z.re * z.re + z.im * z.im;
}

template <class T, Quantity kMeasure, Logarithm kLogarithm>
class EpilogueFunction {
 public:
  explicit DFFT_DEVICE EpilogueFunction(const Epilogue& epilogue)
      : floor_(static_cast<T>(epilogue.floor)),
        offset_(static_cast<T>(epilogue.offset)),
        scale_(static_cast<T>(epilogue.scale)),
        shift_(static_cast<T>(epilogue.shift)) {}

  // Of a power that T holds.
  static DFFT_DEVICE T measure(T power) {
    return kMeasure == Quantity::magnitude && kLogarithm != Logarithm::half ? sqrt(power) : power;
  }

  // Passes NaN on.
  DFFT_DEVICE T finish(T x) const {
    if constexpr (kLogarithm == Logarithm::half)
      return log(x < floor_ * floor_ ? floor_ * floor_ : x) * (scale_ / 2) + shift_;
    if constexpr (kLogarithm == Logarithm::whole) x = log((x < floor_ ? floor_ : x) + offset_);
    return x * scale_ + shift_;
  }

  template <class Layout>
  DFFT_DEVICE void finish_bins(const Complex<T> (&bins)[Layout::kSlots], int thread,
                               const Epilogue& exactly, T (&results)[Layout::kSlots]) const {
    bool medium = true;
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots && kMeasure != Quantity::phase; ++i) {
      const T power = power_of(bins[i]);
      medium &= !Layout::has(thread, i) | !(power<PowerSum<T>::kLeast | power> PowerSum<T>::kMost);
    }
    if (DFFT_USUALLY(medium)) {
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) {
        results[i] = finish(kMeasure == Quantity::phase ? atan2(bins[i].im, bins[i].re)
                                                        : measure(power_of(bins[i])));
      }
    } else {
      // The loop stays rolled, and so passes the bins through the first slot.
      Complex<T> queue[Layout::kSlots];
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) queue[i] = bins[i];
      DFFT_ROLLED
      for (int turn = 0; turn < Layout::kSlots; ++turn) {
        const T result = finished_power(scaled_power(queue[0].re, queue[0].im), exactly);
        DFFT_UNROLL
        for (int i = 1; i < Layout::kSlots; ++i) queue[i - 1] = queue[i];
        queue[Layout::kSlots - 1].re = result;
      }
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) results[i] = queue[i].re;
    }
  }

 private:
  T floor_;
  T offset_;
  T scale_;
  T shift_;
};

// Numbers with the sign bit clear are ordered as signed integers are, and the others against the
// order of unsigned ones. The start, with all bits set, yields to any number in either.
template <class Signed, class Unsigned, class T>
DFFT_DEVICE void raise_bits(T* peak, T value, Signed bits) {
  if (value <= *static_cast<volatile T*>(peak)) return;
  if (bits >= 0) {
    atomicMax(reinterpret_cast<Signed*>(peak), bits);
  } else {
    atomicMin(reinterpret_cast<Unsigned*>(peak), static_cast<Unsigned>(bits));
  }
}
DFFT_DEVICE void raise_atomically(float* peak, float value) {
  raise_bits<int, unsigned>(peak, value, __float_as_int(value));
}
DFFT_DEVICE void raise_atomically(double* peak, double value) {
  raise_bits<long long, unsigned long long>(peak, value, __double_as_longlong(value));
}

// The greatest and the least of a thread's results, NaN aside, for a dynamic range. Thread t of a
// row has results t, t + kThreads and so on.
template <class Block, bool kAcross>
class Extremes {
  using T = typename Block::Real;
  static constexpr int kLanes = gcd(Block::kSize, kWarp);

 public:
  DFFT_DEVICE void see(T result) {
    peak_ = fmax(peak_, result);
    low_ = fmin(low_, result);
  }

  // All threads of the block call it.
  DFFT_DEVICE void publish(const KernelArguments& a, const Row& row) {
    const Index first = row.inner - Block::template slot<kAcross>();
    const bool one_signal = first >= 0 && first + Block::kRows <= a.inner.value;
    const T shared_peak = fold_lanes<kLanes>(peak_, [](T x, T y) { return fmax(x, y); });
    low_ = fold_lanes<kLanes>(low_, [](T x, T y) { return fmin(x, y); });
    const bool leads = threadIdx.x % kLanes == 0;
    if (leads) own_low(a) = low_;
    if (row.exists && (leads || !one_signal))
      raise_atomically(static_cast<T*>(a.peaks) + row.signal, one_signal ? shared_peak : peak_);
  }

  // The second launch, with the same blocks. Lanes that have nothing to raise read nothing.
  static DFFT_DEVICE void raise_to_range(const KernelArguments& a) {
    const Row row(a, Index{blockIdx.x} * Block::kRows + Block::template slot<kAcross>());
    if (!row.is_live()) return;
    const T floor = static_cast<const T*>(a.peaks)[row.signal] - static_cast<T>(a.dynamic_range);
    if (!(own_low(a) < floor)) return;
    char* const first = origin_of(a.to, row.signal) + row.frame * a.to.pitch;
    for (int i = Block::template thread<kAcross>(); i < a.stored.count; i += Block::kThreads) {
      T& result = *reinterpret_cast<T*>(first + i * a.to.step);
      if (result < floor) result = floor;
    }
  }

 private:
  static DFFT_DEVICE T& own_low(const KernelArguments& a) {
    return static_cast<T*>(
        a.lows)[Index{blockIdx.x} * (Block::kSize / kLanes) + threadIdx.x / kLanes];
  }

  T peak_ = __int_as_float(-(1 << 23));  // minus infinity
  T low_ = -peak_;
};

}  // namespace dfft::cuda
