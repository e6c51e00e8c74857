// Fourier transforms that a CUDA kernel calls on data in its registers; see docs/kernels.md.
//
// For nvcc and NVRTC, in C++17. It needs no other header and no library. The forward sign is -1,
// and neither direction scales.
#pragma once

#include "device/chirp.cuh"
#include "device/complex.cuh"
#include "device/exchange.cuh"
#include "device/passes.cuh"
#include "device/plan.cuh"

namespace dfft::device {

// How the threads of a transform trade points. Shuffles need no shared memory, but a number of
// threads that divides both 32 and the number of complex elements in each.
enum class Exchange { kAutomatic, kSharedMemory, kShuffles };

// Where a pass's twiddles come from: all from a table, or most as products of a few. Those take
// fewer loads, and round a little more.
enum class Twiddles { kTable, kPowers };

namespace detail {

extern DFFT_SHARED __align__(16) unsigned char dynamic_memory[];

template <class T>
inline constexpr bool kIsPrecision = false;
template <>
inline constexpr bool kIsPrecision<float> = true;
template <>
inline constexpr bool kIsPrecision<double> = true;

template <int kLength, class T, int kElements, int kLimit, bool kShuffles>
struct ExchangerOf {
  using Type = SharedExchange<kLength, T, kElements, kLimit>;
};

template <int kLength, class T, int kElements, int kLimit>
struct ExchangerOf<kLength, T, kElements, kLimit, true> {
  using Type = ShuffleExchange<kLength, T, kElements>;
};

// Checks the arguments of a transform whose points hold kRun elements each. Bad ones become those
// of a single point, so that the message is not buried under others.
template <int kLength, class T, int kElements, Exchange kExchange, int kLimit = kStaticSharedBytes,
          int kRun = 1>
struct Checked {
  static_assert(kIsPrecision<T>, "dfft: the precision must be float or double");
  static constexpr bool kSupported =
      is_supported(kLength % kRun == 0 ? kLength / kRun : kLength, sizeof(T));
  static_assert(kSupported,
                "dfft: the length must be from 1 to 16384 complex floats or 8192 complex doubles, "
                "with no prime factor above 7");
  static constexpr bool kDivides =
      kSupported && kElements >= 1 && kLength % (kElements >= 1 ? kElements : 1) == 0;
  static_assert(!kSupported || kDivides, "dfft: the elements per thread must divide the length");
  static constexpr bool kFits =
      kDivides && kElements <= kRun * kMostElements && kLength <= kElements * kMostThreads;
  static_assert(!kDivides || kFits,
                "dfft: a transform takes at most 1024 threads, of 32 complex elements each");

  static constexpr int kPoints = kFits ? kLength / kRun : 1;
  static constexpr int kSlots = kFits ? kElements / kRun : 1;
  static constexpr int kThreads = kPoints / kSlots;
  static constexpr bool kCanShuffle = can_shuffle(kPoints, kSlots);
  static_assert(kCanShuffle || kExchange != Exchange::kShuffles,
                "dfft: shuffles need a number of threads that divides 32 and the elements of each");
  static constexpr bool kShuffles =
      kExchange == Exchange::kAutomatic
          ? prefers_shuffles(kPoints, kSlots)
          : kCanShuffle && (kExchange == Exchange::kShuffles || kThreads == 1);
  using Exchanger = typename ExchangerOf<kPoints, T, kSlots, kLimit, kShuffles>::Type;
};

template <int kLength, class T>
struct CheckedAlone {
  static constexpr bool kShort = kLength <= kMostElements;
  static_assert(kShort, "dfft: one thread transforms at most 32 points");
  static constexpr int kPoints = kShort ? kLength : 1;
  static constexpr int kElements = Checked<kPoints, T, kPoints, Exchange::kAutomatic>::kSlots;
};

DFFT_CONSTEXPR int default_real_elements(int length, int real_bytes) {
  return length % 2 == 0 ? 2 * default_elements(length / 2, real_bytes)
                         : default_elements(length, real_bytes);
}

}  // namespace detail

// The block's dynamic shared memory, for a Shared that takes more than the 48 KiB of a static one.
template <class Shared>
DFFT_DEVICE Shared* dynamic_shared() {
  return reinterpret_cast<Shared*>(detail::dynamic_memory);
}

// A complex transform by kThreads threads with consecutive threadIdx.x, from a multiple of
// kThreads. A block may hold several, each with its own Shared. All threads of the block must make
// each call. Points that take more than kSharedLimit bytes are exchanged in two halves.
template <int kLength, class T, int kPerThread = detail::default_elements(kLength, sizeof(T)),
          Exchange kExchange = Exchange::kAutomatic, Twiddles kTwiddles = Twiddles::kTable,
          int kSharedLimit = detail::kStaticSharedBytes>
class BlockFft {
  using Checked = detail::Checked<kLength, T, kPerThread, kExchange, kSharedLimit>;
  using Exchanger = typename Checked::Exchanger;

 public:
  static constexpr int kThreads = Checked::kThreads;
  static constexpr int kElements = Checked::kSlots;
  static constexpr int kSharedBytes = Exchanger::kBytes;
  // Calls may follow one another on it. Any other use of its memory needs a barrier on each side.
  using Shared = typename Exchanger::Shared;

  // Where this thread's element i lies, in the signal and in the spectrum.
  static DFFT_DEVICE int index(int i) {
    return static_cast<int>(threadIdx.x % kThreads) + i * kThreads;
  }

  static DFFT_DEVICE void forward(Complex<T> (&x)[kElements], Shared& shared) {
    detail::run_passes<Checked::kPoints, Exchanger, kTwiddles == Twiddles::kPowers, 0>(
        x, x, shared, threadIdx.x % kThreads);
  }

  static DFFT_DEVICE void inverse(Complex<T> (&x)[kElements], Shared& shared) {
    detail::swap_parts(x);
    forward(x, shared);
    detail::swap_parts(x);
  }

  // Forward, a product with the kLength bins of `response`, and inverse.
  static DFFT_DEVICE void filter(Complex<T> (&x)[kElements], const Complex<T>* response,
                                 Shared& shared) {
    forward(x, shared);
    DFFT_UNROLL
    for (int i = 0; i < kElements; ++i) x[i] = x[i] * response[index(i)];
    inverse(x, shared);
  }
};

// The same for kLength real samples and the bins from 0 to kLength / 2.
//
// With an even number in each thread, the samples are taken as the points z[j] = x[2j] + i x[2j+1]
// of a transform of half the length. Otherwise they take one of the whole length.
template <int kLength, class T, int kPerThread = detail::default_real_elements(kLength, sizeof(T)),
          Exchange kExchange = Exchange::kAutomatic, Twiddles kTwiddles = Twiddles::kTable,
          int kSharedLimit = detail::kStaticSharedBytes>
class RealBlockFft {
 public:
  // A thread holds runs of this many neighbouring samples.
  static constexpr int kRun = kPerThread % 2 == 0 ? 2 : 1;

 private:
  using Checked = detail::Checked<kLength, T, kPerThread, kExchange, kSharedLimit, kRun>;
  using Exchanger = typename Checked::Exchanger;
  static constexpr int kPoints = Checked::kPoints;
  static constexpr int kSlots = Checked::kSlots;
  using Inner = BlockFft<kPoints, T, kSlots,
                         Checked::kShuffles ? Exchange::kShuffles : Exchange::kSharedMemory,
                         kTwiddles, kSharedLimit>;

 public:
  static constexpr int kThreads = Inner::kThreads;
  static constexpr int kElements = kSlots * kRun;
  static constexpr int kBins = kElements / 2 + 1;
  static constexpr int kSharedBytes = Inner::kSharedBytes;
  using Shared = typename Inner::Shared;

  static DFFT_DEVICE int sample_index(int i) { return Inner::index(i / kRun) * kRun + i % kRun; }
  static DFFT_DEVICE int bin_index(int i) { return Inner::index(i); }
  // The last bin of some threads lies beyond kLength / 2: forward() clears it, inverse() ignores
  // it.
  static DFFT_DEVICE bool has_bin(int i) { return i < kBins - 1 || bin_index(i) <= kLength / 2; }

  static DFFT_DEVICE void forward(const T (&samples)[kElements], Complex<T> (&bins)[kBins],
                                  Shared& shared) {
    Complex<T> z[kSlots];
    DFFT_UNROLL
    for (int i = 0; i < kSlots; ++i)
      z[i] = {samples[i * kRun], kRun == 2 ? samples[i * kRun + kRun - 1] : 0};
    Inner::forward(z, shared);
    if constexpr (kRun == 2) {
      Complex<T> mirrored[kSlots];
      Exchanger::mirror(z, mirrored, shared, Inner::index(0));
      DFFT_UNROLL
      for (int i = 0; i < kSlots; ++i) bins[i] = T{0.5} * untangle(z[i], conj(mirrored[i]), i);
      bins[kSlots] = {z[0].re - z[0].im, 0};
    } else {
      DFFT_UNROLL
      for (int i = 0; i < kBins; ++i) bins[i] = z[i];
    }
    bins[kBins - 1] = detail::choose(has_bin(kBins - 1), bins[kBins - 1], {});
  }

  // Ignores the imaginary parts of bin 0, and of bin kLength / 2 if the length is even.
  static DFFT_DEVICE void inverse(const Complex<T> (&bins)[kBins], T (&samples)[kElements],
                                  Shared& shared) {
    Complex<T> z[kSlots] = {};
    Complex<T> mirrored[kSlots];
    DFFT_UNROLL
    for (int i = 0; i < kSlots && i < kBins; ++i) {
      const bool real =
          (i == 0 && bin_index(0) == 0) || (i == kBins - 1 && 2 * bin_index(i) == kLength);
      z[i] = {bins[i].re, real ? 0 : bins[i].im};
    }
    Exchanger::mirror(z, mirrored, shared, Inner::index(0));
    if constexpr (kRun == 2)
      mirrored[0] = detail::choose(bin_index(0) == 0, {bins[kSlots].re, 0}, mirrored[0]);
    DFFT_UNROLL
    for (int i = 0; i < kSlots; ++i) {
      if constexpr (kRun == 2) {
        z[i] = conj(untangle(conj(z[i]), mirrored[i], i));
      } else {
        z[i] = detail::choose(i < kBins && has_bin(i), z[i], conj(mirrored[i]));
      }
    }
    Inner::inverse(z, shared);
    DFFT_UNROLL
    for (int i = 0; i < kElements; ++i)
      samples[i] = i % kRun == 0 ? z[i / kRun].re : z[i / kRun].im;
  }

  // Forward, a product with the bins from 0 to kLength / 2 of `response`, and inverse.
  //
  // Pairs need no untangling in between. With S and D the sum and difference of H[k] and
  // conj H[kPoints - k], and w^k = c - i s, Z[k] becomes S Z[k] + D (i c conj Z[-k] - s Z[k]).
  static DFFT_DEVICE void filter(T (&samples)[kElements], const Complex<T>* response,
                                 Shared& shared) {
    if constexpr (kRun == 2) {
      Complex<T> z[kSlots];
      Complex<T> mirrored[kSlots];
      DFFT_UNROLL
      for (int i = 0; i < kSlots; ++i) z[i] = {samples[2 * i], samples[2 * i + 1]};
      Inner::forward(z, shared);
      Exchanger::mirror(z, mirrored, shared, Inner::index(0));
      DFFT_UNROLL
      for (int i = 0; i < kSlots; ++i) {
        Complex<T> own = response[bin_index(i)];
        Complex<T> other = conj(response[kPoints - bin_index(i)]);
        if (i == 0 && bin_index(0) == 0) own.im = other.im = 0;
        const Complex<T> w = half_twiddle(i);
        const Complex<T> mixed = w.re * Complex<T>{mirrored[i].im, mirrored[i].re} + w.im * z[i];
        z[i] = (own + other) * z[i] + (own - other) * mixed;
      }
      Inner::inverse(z, shared);
      DFFT_UNROLL
      for (int i = 0; i < kElements; ++i) samples[i] = i % 2 == 0 ? z[i / 2].re : z[i / 2].im;
    } else {
      Complex<T> bins[kBins];
      forward(samples, bins, shared);
      DFFT_UNROLL
      for (int i = 0; i < kBins; ++i) {
        if (has_bin(i)) bins[i] = bins[i] * response[bin_index(i)];
      }
      inverse(bins, samples, shared);
    }
  }

 private:
  // w^k = exp(-2 pi i k / kLength), for this thread's bin i.
  static DFFT_DEVICE Complex<T> half_twiddle(int i) {
    return detail::twiddle<T, 2 * kPoints, 1, kPoints, kThreads == 1>(0, bin_index(i));
  }

  // a + b - i w^k (a - b), for this thread's bin i. Of Z[k] and conj Z[-k] it is 2 X[k], and of
  // conj X[k] and X[kPoints - k] it is 2 conj Z[k].
  static DFFT_DEVICE Complex<T> untangle(Complex<T> a, Complex<T> b, int i) {
    return a + b + detail::times_minus_i(half_twiddle(i) * (a - b));
  }
};

// A complex transform of any length, as a convolution with a chirp on the BlockFft `Padded`, which
// has 2 * kLength - 2 points or more.
template <int kLength, class T, class Padded = BlockFft<detail::chirp_length(kLength), T>>
class BluesteinFft {
  static constexpr int kPoints = Padded::kThreads * Padded::kElements;
  static_assert(kLength >= 1 && kPoints >= kLength && kPoints >= 2 * kLength - 2,
                "dfft: the padded transform must have 2 * length - 2 points or more");

 public:
  static constexpr int kThreads = Padded::kThreads;
  static constexpr int kElements = detail::divide_up(kLength, kThreads);
  static constexpr int kSharedBytes = Padded::kSharedBytes;
  using Shared = typename Padded::Shared;

  // The host fills it once, and copies it to global memory.
  struct Tables {
#ifndef __CUDACC_RTC__
    void fill() { detail::fill_chirp_tables(kLength, kPoints, at); }
#endif
    Complex<T> at[kLength + kPoints];
  };

  static DFFT_DEVICE int index(int i) { return Padded::index(i); }
  // The last element of some threads lies beyond kLength, and is ignored and cleared.
  static DFFT_DEVICE bool has(int i) { return (i + 1) * kThreads <= kLength || index(i) < kLength; }

  static DFFT_DEVICE void forward(Complex<T> (&x)[kElements], Shared& shared,
                                  const Tables& tables) {
    Complex<T> z[Padded::kElements] = {};
    DFFT_UNROLL
    for (int i = 0; i < kElements; ++i) {
      if (has(i)) z[i] = x[i] * tables.at[index(i)];
    }
    Padded::filter(z, tables.at + kLength, shared);
    DFFT_UNROLL
    for (int i = 0; i < kElements; ++i) {
      x[i] = {};
      if (has(i)) x[i] = z[i] * detail::load_late(tables.at[index(i)]);
    }
  }

  static DFFT_DEVICE void inverse(Complex<T> (&x)[kElements], Shared& shared,
                                  const Tables& tables) {
    detail::swap_parts(x);
    forward(x, shared, tables);
    detail::swap_parts(x);
  }
};

// A complex transform within one thread, which may call it on its own.
template <int kLength, class T>
class ThreadFft {
  using Fft = BlockFft<kLength, T, detail::CheckedAlone<kLength, T>::kElements>;

 public:
  static DFFT_DEVICE void forward(Complex<T> (&x)[kLength]) {
    typename Fft::Shared none;
    Fft::forward(x, none);
  }

  static DFFT_DEVICE void inverse(Complex<T> (&x)[kLength]) {
    typename Fft::Shared none;
    Fft::inverse(x, none);
  }
};

// The same for real samples.
template <int kLength, class T>
class RealThreadFft {
  using Fft = RealBlockFft<kLength, T, detail::CheckedAlone<kLength, T>::kElements>;

 public:
  static constexpr int kBins = kLength / 2 + 1;

  static DFFT_DEVICE void forward(const T (&samples)[kLength], Complex<T> (&bins)[kBins]) {
    typename Fft::Shared none;
    Fft::forward(samples, bins, none);
  }

  static DFFT_DEVICE void inverse(const Complex<T> (&bins)[kBins], T (&samples)[kLength]) {
    typename Fft::Shared none;
    Fft::inverse(bins, samples, none);
  }
};

}  // namespace dfft::device

#undef DFFT_CONSTEXPR
#undef DFFT_DEVICE
#undef DFFT_SHARED
#undef DFFT_UNROLL
