// The passes of a forward transform, one after another. Part of dfft/device.cuh.
#pragma once

#include "butterfly.cuh"
#include "complex.cuh"
#include "exchange.cuh"
#include "plan.cuh"

namespace dfft::device::detail {

// x[r] *= w^r, where w = exp(-2 pi i column / (kDone * kRadix)). With kPowers, only the powers 1,
// 2, 4 and so on are loaded, and the others are their products.
template <int kDone, bool kPowers, class T, int kRadix>
DFFT_DEVICE void apply_twiddles(Complex<T> (&x)[kRadix], unsigned column) {
  if constexpr (kPowers) {
    constexpr int kLoads = bit_width(kRadix - 1);
    Complex<T> w[kRadix];
    DFFT_UNROLL
    for (int bit = 0; bit < kLoads; ++bit)
      w[1 << bit] = twiddle<T, kDone * kRadix, kLoads, kDone, false, true>(bit, column);
    DFFT_UNROLL
    for (int r = 1; r < kRadix; ++r) {
      if ((r & (r - 1)) != 0) w[r] = w[r & (r - 1)] * w[r & -r];
      x[r] = x[r] * w[r];
    }
  } else {
    DFFT_UNROLL
    for (int r = 1; r < kRadix; ++r)
      x[r] = x[r] * twiddle<T, kDone * kRadix, kRadix - 1, kDone>(r - 1, column);
  }
}

// From the slots of pass kNumber to the spectrum, which may be the same array.
template <int kLength, class Exchanger, bool kPowers, int kNumber, class T, int kSlots,
          int kElements>
DFFT_DEVICE void run_passes(Complex<T> (&slots)[kSlots], Complex<T> (&spectrum)[kElements],
                            [[maybe_unused]] typename Exchanger::Shared& shared, unsigned thread) {
  constexpr Pass kPass = pass_of(kLength, kElements, kNumber);
  constexpr int kRadix = kPass.radix;
  constexpr int kDone = kPass.done;
  DFFT_UNROLL
  for (int b = 0; b < kPass.rounds(); ++b) {
    if (!has_butterfly(kPass, thread, b)) continue;
    Complex<T> x[kRadix];
    DFFT_UNROLL
    for (int r = 0; r < kRadix; ++r) x[r] = slots[b + r * kPass.rounds()];
    if constexpr (kDone > 1 && kRadix > 1)
      apply_twiddles<kDone, kPowers>(x, (thread + b * kPass.threads()) % kDone);
    butterfly(x);
    DFFT_UNROLL
    for (int r = 0; r < kRadix; ++r) slots[b + r * kPass.rounds()] = x[r];
  }
  if constexpr (kPass.last) {
    DFFT_UNROLL
    for (int i = 0; i < kElements; ++i) spectrum[i] = slots[i];
  } else {
    Complex<T> next[kPass.next().slots()] = {};
    Exchanger::template pass_on<kNumber>(slots, next, shared, thread);
    run_passes<kLength, Exchanger, kPowers, kNumber + 1>(next, spectrum, shared, thread);
  }
}

// Doing this before and after a forward transform makes it an inverse. It only renames registers.
template <class T, int kCount>
DFFT_DEVICE void swap_parts(Complex<T> (&x)[kCount]) {
  DFFT_UNROLL
  for (int i = 0; i < kCount; ++i) x[i] = {x[i].im, x[i].re};
}

}  // namespace dfft::device::detail
