// The two ways in which the threads of a transform trade points. Part of dfft/device.cuh.
//
// Each has pass_on(), from the slots of one pass to those of the next, and mirror(), which gives
// the holder of point k the point -k, modulo the length.
#pragma once

#include "complex.cuh"
#include "plan.cuh"

namespace dfft::device::detail {

constexpr unsigned kWholeWarp = 0xffffffff;

// Only the last round of a pass can lack butterflies for some threads.
DFFT_CONSTEXPR bool has_butterfly(Pass pass, unsigned thread, int round) {
  const int left = pass.butterflies() - round * pass.threads();
  return left >= pass.threads() || static_cast<int>(thread) < left;
}

template <class T, bool kWhole>
struct WordOf {
  using Type = Complex<T>;
};

template <class T>
struct WordOf<T, false> {
  using Type = T;
};

template <int kLength, class T, int kElements, int kLimit>
class SharedExchange {
  static constexpr int kThreads = kLength / kElements;
  static constexpr int kPointBytes = sizeof(Complex<T>);
  static constexpr int kParts = exchange_parts(kLength, kElements, kPointBytes, kLimit);

 public:
  struct Shared {
    typename WordOf<T, kParts == 1>::Type
        words[shared_words(kLength, kElements, kPointBytes / kParts)];
  };
  static constexpr int kBytes = sizeof(Shared);

  template <int kNumber, int kFrom, int kTo>
  static DFFT_DEVICE void pass_on(const Complex<T> (&from)[kFrom], Complex<T> (&to)[kTo],
                                  Shared& shared, unsigned thread) {
    constexpr Pass kPass = pass_of(kLength, kElements, kNumber);
    constexpr Pass kNext = kPass.next();
    constexpr Padding kPadding = padding_after(kPass, kPointBytes / kParts);
    DFFT_UNROLL
    for (int part = 0; part < kParts; ++part) {
      synchronise();
      DFFT_UNROLL
      for (int b = 0; b < kPass.rounds(); ++b) {
        if (!has_butterfly(kPass, thread, b)) continue;
        const unsigned j = thread + b * kThreads;
        auto* words =
            shared.words + kPadding.place((j - j % kPass.done) * kPass.radix) + j % kPass.done;
        DFFT_UNROLL
        for (int r = 0; r < kPass.radix; ++r)
          put(words[r * kPass.done], from[b + r * kPass.rounds()], part);
      }
      synchronise();
      DFFT_UNROLL
      for (int b = 0; b < kNext.rounds(); ++b) {
        if (!has_butterfly(kNext, thread, b)) continue;
        DFFT_UNROLL
        for (int r = 0; r < kNext.radix; ++r) {
          get(*word_of(shared, kPadding, thread, b * kThreads + r * kNext.butterflies()),
              to[b + r * kNext.rounds()], part);
        }
      }
    }
  }

  static DFFT_DEVICE void mirror(const Complex<T> (&from)[kElements], Complex<T> (&to)[kElements],
                                 Shared& shared, unsigned thread) {
    DFFT_UNROLL
    for (int part = 0; part < kParts; ++part) {
      synchronise();
      DFFT_UNROLL
      for (int i = 0; i < kElements; ++i) put(shared.words[thread + i * kThreads], from[i], part);
      synchronise();
      DFFT_UNROLL
      for (int i = 0; i < kElements; ++i) {
        get(shared.words[i == 0 && thread == 0 ? 0 : kLength - i * kThreads - thread], to[i], part);
      }
    }
  }

 private:
  static DFFT_DEVICE void synchronise() {
    if constexpr (tiles_a_warp(kThreads)) {
      __syncwarp(kWholeWarp);
    } else {
      __syncthreads();
    }
  }

  // Of the point thread + offset. Where it can, it shows the compiler that all of a thread's
  // addresses differ by constants.
  static DFFT_DEVICE auto* word_of(Shared& shared, Padding padding, unsigned thread, int offset) {
    const int in_run = offset % padding.run;
    if (in_run + kThreads <= padding.run) return shared.words + thread + padding.place(offset);
    return shared.words + padding.place(thread + in_run) + padding.place(offset - in_run);
  }

  static DFFT_DEVICE void put(Complex<T>& word, Complex<T> point, int /*part*/) { word = point; }
  static DFFT_DEVICE void put(T& word, Complex<T> point, int part) {
    word = part == 0 ? point.re : point.im;
  }
  static DFFT_DEVICE void get(const Complex<T>& word, Complex<T>& point, int /*part*/) {
    point = word;
  }
  static DFFT_DEVICE void get(const T& word, Complex<T>& point, int part) {
    (part == 0 ? point.re : point.im) = word;
  }
};

// For lengths that can_shuffle().
template <int kLength, class T, int kElements>
class ShuffleExchange {
  static constexpr int kThreads = kLength / kElements;

 public:
  struct Shared {};
  static constexpr int kBytes = 0;

  // Transposes each square of kThreads slots, by trading one bit of the slot's number for the same
  // bit of the thread's at a time. A register's number cannot depend on the thread.
  template <int kNumber>
  static DFFT_DEVICE void pass_on(const Complex<T> (&from)[kElements], Complex<T> (&to)[kElements],
                                  Shared& /*shared*/, unsigned thread) {
    DFFT_UNROLL
    for (int b = 0; b < kElements / kThreads; ++b) {
      Complex<T> square[kThreads];
      DFFT_UNROLL
      for (int r = 0; r < kThreads; ++r) square[r] = from[b * kThreads + r];
      trade_bits<kThreads / 2>(square, thread);
      DFFT_UNROLL
      for (int r = 0; r < kThreads; ++r) to[b + r * (kElements / kThreads)] = square[r];
    }
  }

  static DFFT_DEVICE void mirror(const Complex<T> (&from)[kElements], Complex<T> (&to)[kElements],
                                 Shared& /*shared*/, unsigned thread) {
    DFFT_UNROLL
    for (int i = 0; i < kElements; ++i) {
      const Complex<T> theirs = fetch(from[kElements - 1 - i], (kThreads - thread) % kThreads);
      to[i] = choose(thread == 0, from[(kElements - i) % kElements], theirs);
    }
  }

 private:
  // What thread `source` of this transform passes as `own`.
  static DFFT_DEVICE Complex<T> fetch(Complex<T> own, [[maybe_unused]] unsigned source) {
    if constexpr (kThreads > 1) {
      own.re = __shfl_sync(kWholeWarp, own.re, static_cast<int>(source), kThreads);
      own.im = __shfl_sync(kWholeWarp, own.im, static_cast<int>(source), kThreads);
    }
    return own;
  }

  template <int kBit>
  static DFFT_DEVICE void trade_bits(Complex<T> (&square)[kThreads], unsigned thread) {
    const bool upper = (thread & kBit) != 0;
    DFFT_UNROLL
    for (int r = 0; r < kThreads; ++r) {
      if ((r & kBit) != 0) continue;
      const Complex<T> theirs = fetch(choose(upper, square[r], square[r | kBit]), thread ^ kBit);
      square[r] = choose(upper, theirs, square[r]);
      square[r | kBit] = choose(upper, square[r | kBit], theirs);
    }
    if constexpr (kBit > 1) trade_bits<kBit / 2>(square, thread);
  }
};

}  // namespace dfft::device::detail
