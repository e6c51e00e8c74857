// The passes of a column transform, for every radix.
#include <algorithm>

#include "cpu/simd/butterfly.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/memory_streams.hpp"
#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu {
namespace DFFT_ISA {
namespace {

// Stands for the radix in the kernels that take it at run time.
constexpr int kAnyPrime = 0;

enum class ComplexFormat { interleaved, split };

template <ComplexFormat kFormat, class T>
HWY_INLINE Complex<T> load_element(const T* from) {
  return kFormat == ComplexFormat::split ? load_split(from) : load_interleaved(from);
}

template <ComplexFormat kFormat, class T>
HWY_INLINE void store_element(Complex<T> value, T* to) {
  if constexpr (kFormat == ComplexFormat::split) {
    store_split(value, to);
  } else {
    store_interleaved(value, to);
  }
}

// Hides a value from the optimiser. It would otherwise hoist every multiple of a stride out of the
// loop and reload them from the stack, on the ports that the data needs.
template <class Value>
HWY_INLINE Value opaque(Value value) {
  asm volatile("" : "+r"(value));
  return value;
}

// The sums of butterfly_odd as loops, a block of outputs at a time.
template <class T, class Input, class Output>
HWY_INLINE void transform_any_prime(const RadixPass<T>& pass, const Input& input,
                                    const Output& output) {
  constexpr int kBlock = kHas32Registers ? kPrimeBlock : kPrimeBlock / 2;
  const int prime = pass.radix;
  const int half = prime / 2;
  SumAndDifference<T> pairs[kMaxPrimeRadix / 2];
  const Complex<T> first = input(CompileTimeInt<0>{});
  Complex<T> total = first;
  for (int j = 0; j < half; ++j) {
    const Complex<T> low = input(j + 1);
    const Complex<T> high = input(prime - 1 - j);
    pairs[j] = {low + high, low - high};
    total = total + pairs[j].plus;
  }
  output(0, total);
  for (int k = 0; k < half; k += kBlock) {
    const T* factors = pass.prime_matrix + 2 * ((k - k % kPrimeBlock) * half + k % kPrimeBlock);
    Complex<T> cosines[kBlock];
    Complex<T> sines[kBlock];
    unroll<kBlock>([&](auto b) DFFT_INLINE {
      cosines[b] = first;
      sines[b] = {splat<T>(0), splat<T>(0)};
    });
    for (int j = 0; j < half; ++j, factors += 2 * kPrimeBlock) {
      unroll<kBlock>([&](auto b) DFFT_INLINE {
        cosines[b] = add_scaled(cosines[b], splat(factors[2 * b]), pairs[j].plus);
        sines[b] = add_scaled(sines[b], splat(factors[2 * b + 1]), pairs[j].minus);
      });
    }
    unroll<kBlock>([&](auto b) DFFT_INLINE {
      if (k + b >= half) return;
      const SumAndDifference<T> y = plus_minus<true>(cosines[b], sines[b], [] { return 1; });
      output(k + b + 1, y.plus);
      output(prime - 1 - k - b, y.minus);
    });
  }
}

// One butterfly. Input 0 is at `first` and input t at from + t * from_stride, times twiddle t - 1.
template <int kRadix, ComplexFormat kFrom, ComplexFormat kTo, bool kTwiddled, class T>
HWY_INLINE void run_butterfly(const RadixPass<T>& pass, const T* first, const T* from,
                              Index from_stride, const T* twiddles, T* to, Index to_stride,
                              MemoryStreams* traffic) {
  carry(traffic, kRadix == kAnyPrime ? pass.radix : kRadix);
  const auto input = [&](auto t) DFFT_INLINE {
    if constexpr (std::is_same_v<decltype(t), CompileTimeInt<0>>) {
      return load_element<kFrom>(first);
    } else {
      const Complex<T> value = load_element<kFrom>(from + t * from_stride);
      if constexpr (kTwiddled) return times(value, splat_complex(twiddles + 2 * (t - 1)));
      return value;
    }
  };
  const auto output = [&](int k, Complex<T> value)
                          DFFT_INLINE { store_element<kTo>(value, to + k * to_stride); };
  if constexpr (kRadix == kAnyPrime) {
    transform_any_prime(pass, input, output);
  } else {
    transform_points<kRadix, T>(input, output);
  }
}

template <class T>
HWY_INLINE T* strip_at(const Strips<T>& strips, Index strip) {
  return strips.data + lesser(strip * strips.step, strips.last);
}

// Strips are the inner loop wherever the caller's array is touched: they share its pages.
template <int kRadix, ComplexFormat kFrom, ComplexFormat kTo, class T>
void first_pass(const RadixPass<T>& pass, const Strips<const T>& from, const Strips<T>& to,
                Index strips, bool inverse, MemoryStreams* traffic) {
  const Index butterflies = pass.butterflies;
  const Index stride = inverse ? -from.stride : from.stride;
  const Index origin = inverse ? butterflies * pass.radix * from.stride : 0;
  for (Index j = 0; j < butterflies; ++j) {
    const Index offset = origin + j * stride;
    const Index slot = pass.slots[j] * kElement<T>;
    for (Index strip = 0; strip < strips; ++strip) {
      const T* source = strip_at(from, strip);
      run_butterfly<kRadix, kFrom, kTo, false, T>(
          pass, source + (j == 0 ? 0 : offset), source + offset, opaque(butterflies * stride),
          nullptr, strip_at(to, strip) + slot,
          kTo == ComplexFormat::split ? kElement<T> : opaque(to.stride), traffic);
    }
  }
}

template <int kRadix, class T>
void later_pass(const RadixPass<T>& pass, const Strips<const T>& /*from*/, const Strips<T>& to,
                Index strips, bool /*inverse*/, MemoryStreams* traffic) {
  const Index span = pass.span * kElement<T>;
  const Index twiddle_step = 2 * (pass.radix - 1);
  for (T *block = to.data, *end = block + strips * to.step; block != end;
       block += span * pass.radix) {
    const T* twiddles = pass.twiddles;
    for (T* at = block; at != block + span; at += kElement<T>, twiddles += twiddle_step) {
      run_butterfly<kRadix, ComplexFormat::split, ComplexFormat::split, true, T>(
          pass, at, at, opaque(span), twiddles, at, opaque(span), traffic);
    }
  }
}

template <int kRadix, class T>
void last_pass(const RadixPass<T>& pass, const Strips<const T>& from, const Strips<T>& to,
               Index strips, bool /*inverse*/, MemoryStreams* traffic) {
  const Index span = pass.span;
  for (Index k = 0; k < span; ++k) {
    for (Index strip = 0; strip < strips; ++strip) {
      const T* at = from.data + strip * from.step + k * kElement<T>;
      run_butterfly<kRadix, ComplexFormat::split, ComplexFormat::interleaved, true, T>(
          pass, at, at, opaque(span * kElement<T>),
          opaque(pass.twiddles + 2 * (pass.radix - 1) * k), strip_at(to, strip) + k * to.stride,
          opaque(span * to.stride), traffic);
    }
  }
}

// One block of rows. `factors` multiply the twiddles' parts, unless kPlain.
template <int kRadix, bool kPlain, class T>
HWY_INLINE void close_block(const T* from, Index strip_pitch, const T* tail, const T* twiddles,
                            const T (&factors)[2], T* first, T* to, Index to_stride,
                            MemoryStreams* traffic) {
  carry_input(traffic, kRadix);
  // Columns are turned a group at a time, when the butterfly first asks for one.
  Complex<T> x[kRadix];
  bool turned[round_up(kRadix, kLanes<T>) / kGroup<T>] = {};
  const auto input = [&]<int kColumn>(CompileTimeInt<kColumn>) DFFT_INLINE {
    constexpr int kStrip = kColumn / kLanes<T>;
    constexpr int kLeft = std::min(kStrip * kLanes<T>, kRadix - kLanes<T>);
    constexpr int kLane = number_in<T>(kColumn - kLeft) / kGroup<T> * kGroup<T>;
    if (!std::exchange(turned[(kStrip * kLanes<T> + kLane) / kGroup<T>], true)) {
      Complex<T> columns[kGroup<T>];
      load_turned(kStrip < kRadix / kLanes<T> ? from + kStrip * strip_pitch : tail, kLane, columns);
      unroll<kGroup<T>>([&]<int kC>(CompileTimeInt<kC>) DFFT_INLINE {
        constexpr int kTurned = kLeft + number_in<T>(kLane + kC);
        if constexpr (kTurned >= kStrip * kLanes<T>) x[kTurned] = columns[kC];
      });
    }
    if constexpr (kColumn == 0) {
      return kPlain ? x[0] : scaled(x[0], splat(factors[0]));
    } else {
      const Complex<T> w = load_split(twiddles + (kColumn - 1) * kElement<T>);
      if constexpr (kPlain) return times(x[kColumn], w);
      return times(x[kColumn],
                   {hn::Mul(w.re, splat(factors[0])), hn::Mul(w.im, splat(factors[1]))});
    }
  };
  transform_points<kRadix, T>(input, [&](int k, Complex<T> value) DFFT_INLINE {
    store_interleaved(value, k == 0 ? first : to + k * to_stride);
    if (k == kRadix / 4 * 3) carry_output(traffic, kRadix);
  });
}

// The inverse conjugates the twiddles, and writes output -k mod radix in place of output k.
template <int kRadix, bool kPlain, class T>
HWY_NOINLINE void close_rows(const TwiddleTranspose<T>& turn, const T* panel,
                             ContiguousRows<const T> tails, ContiguousRows<T> to, Index rows,
                             bool inverse, T scale, MemoryStreams* traffic) {
  const Index height = turn.height;
  const Index strip_pitch = rows * height * kElement<T>;
  const bool reversed = !kPlain && inverse;
  const T factors[2] = {scale, reversed ? -scale : scale};
  const T* const table = turn.twiddles;
  for (; rows > 0;
       --rows, panel += height * kElement<T>, tails.data += tails.pitch, to.data += to.pitch) {
    const T* twiddles = table;
    for (Index top = 0; top < height; top += kLanes<T>, twiddles += (kRadix - 1) * kElement<T>) {
      const Index row = lesser(top, height - kLanes<T>);
      T* first = to.data + 2 * row;
      close_block<kRadix, kPlain>(panel + row * kElement<T>, strip_pitch,
                                  tails.data + row * kElement<T>, opaque(twiddles), factors, first,
                                  reversed ? first + 2 * height * kRadix : first,
                                  opaque(reversed ? -2 * height : 2 * height), traffic);
    }
  }
}

template <int kRadix, class T>
void closing_pass(const TwiddleTranspose<T>& turn, const T* panel, ContiguousRows<const T> tails,
                  ContiguousRows<T> to, Index rows, bool inverse, T scale, MemoryStreams* traffic) {
  with_flag(!inverse && scale == 1, [&](auto plain) DFFT_INLINE {
    close_rows<kRadix, plain>(turn, panel, tails, to, rows, inverse, scale, traffic);
  });
}

// Few radices get one, to build fast.
template <int kRadix, class T>
constexpr LastPassKernel<T> closing_kernel() {
  constexpr int kCount = kLanes<T>;
  constexpr bool kWhole =
      kRadix >= kCount && kRadix % (kRadix < 2 * kCount ? 2 : std::max(4, kCount)) == 0;
  if constexpr (kCount > 1 && kRadix >= 4 &&
                (kWhole || (kVectorBytes == 64 && 2 * kRadix == kCount))) {
    return closing_pass<kRadix, T>;
  } else {
    return nullptr;
  }
}

template <int kRadix, class T>
constexpr RadixKernels<T> radix_kernels() {
  return {first_pass<kRadix, ComplexFormat::interleaved, ComplexFormat::split, T>,
          first_pass<kRadix, ComplexFormat::split, ComplexFormat::split, T>,
          first_pass<kRadix, ComplexFormat::split, ComplexFormat::interleaved, T>,
          later_pass<kRadix, T>,
          last_pass<kRadix, T>,
          closing_kernel<kRadix, T>()};
}

template <class T, int... kRadices>
constexpr PassKernels<T> kernels_for() {
  PassKernels<T> kernels{};
  ((kernels.unrolled[kRadices] = radix_kernels<kRadices, T>()), ...);
  kernels.prime = radix_kernels<kAnyPrime, T>();
  return kernels;
}

// Large radices save passes, until their spills cost more. Narrow targets get few, to build fast.
template <class T>
constexpr PassKernels<T> make_kernels() {
  if constexpr (kHas32Registers) {
    return kernels_for<T, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 20, 32>();
  } else if constexpr (kVectorBytes > 16) {
    return kernels_for<T, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16>();
  } else {
    return kernels_for<T, 1, 2, 3, 4, 5, 7, 8>();
  }
}

template <class T>
constexpr PassKernels<T> kKernels = make_kernels<T>();

}  // namespace
}  // namespace DFFT_ISA

template <>
const PassKernels<float>& KernelsOf<Isa::DFFT_ISA>::passes(float /*precision*/) {
  return DFFT_ISA::kKernels<float>;
}

template <>
const PassKernels<double>& KernelsOf<Isa::DFFT_ISA>::passes(double /*precision*/) {
  return DFFT_ISA::kKernels<double>;
}

}  // namespace dfft::cpu
