// How a length is split into passes, and where their exchanges lie in shared memory. All of it is
// decided at compile time. Part of dfft/device.cuh.
#pragma once

#include "complex.cuh"

namespace dfft::device::detail {

// Of complex floats. Half as many doubles take the same registers, which are half of a block's.
constexpr int kLongest = 16384;
constexpr int kMostElements = 32;
constexpr int kMostThreads = 1024;
constexpr int kWarp = 32;
constexpr int kBankRowBytes = 128;
// A kernel gets more only by asking the driver.
constexpr int kStaticSharedBytes = 48 * 1024;

DFFT_CONSTEXPR int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
DFFT_CONSTEXPR int modulo(int a, int b) { return (a % b + b) % b; }
DFFT_CONSTEXPR int divide_up(int a, int b) { return (a + b - 1) / b; }

DFFT_CONSTEXPR int bit_width(int n) { return n == 0 ? 0 : 1 + bit_width(n / 2); }

// Of n >= 2.
DFFT_CONSTEXPR int least_factor(int n) {
  int factor = 2;
  while (n % factor != 0) ++factor;
  return factor;
}

DFFT_CONSTEXPR bool is_supported(int length, int real_bytes) {
  if (length < 1 || length > kLongest * 4 / real_bytes) return false;
  for (int factor = 2; factor <= 7; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// One pass of Stockham's algorithm. Butterfly j takes the points j + r * butterflies(), and gives
// the points (j - j % done) * radix + j % done + r * done. Thread t does butterfly t + b * threads
// in round b, and keeps its point r in slot b + r * rounds().
//
// If the radix divides `elements`, slot i thus starts with point t + i * threads, and in the last
// pass it ends with it too. So the first and last radices are such divisors, 1 if need be.
struct Pass {
  int length;
  int elements;
  int done;  // the product of the earlier radices
  int radix;
  bool last;

  DFFT_CONSTEXPR int threads() const { return length / elements; }
  DFFT_CONSTEXPR int butterflies() const { return length / radix; }
  DFFT_CONSTEXPR int rounds() const { return divide_up(butterflies(), threads()); }
  DFFT_CONSTEXPR int slots() const { return rounds() * radix; }

  DFFT_CONSTEXPR Pass next() const {
    const int last_radix = gcd(threads(), elements);
    const int between = length / (done * radix * last_radix);
    if (between == 1) return {length, elements, done * radix, last_radix, true};
    int widest = elements;
    while (between % widest != 0) --widest;
    return {length, elements, done * radix, widest > 1 ? widest : least_factor(between), false};
  }
};

DFFT_CONSTEXPR Pass pass_of(int length, int elements, int number) {
  return number == 0 ? Pass{length, elements, 1, elements, length == elements}
                     : pass_of(length, elements, number - 1).next();
}

// Of all passes together, and of the largest.
struct SlotCount {
  int all;
  int most;
};

DFFT_CONSTEXPR SlotCount count_slots(int length, int elements) {
  Pass pass = pass_of(length, elements, 0);
  SlotCount count = {elements, elements};
  while (!pass.last) {
    const int slots = (pass = pass.next()).slots();
    count = {count.all + slots, slots > count.most ? slots : count.most};
  }
  return count;
}

// Up to `most`, the number that moves the fewest slots through all passes, and of those the least.
// More than 512 threads would leave each too few registers.
DFFT_CONSTEXPR int cheapest_elements(int length, int most) {
  int best = 0;
  int least = 0;
  for (int elements = most; elements >= 1; --elements) {
    if (length % elements != 0 || (best != 0 && length / elements > 512)) continue;
    const int moved = count_slots(length, elements).all * (length / elements);
    if (best != 0 && moved > least) continue;
    best = elements;
    least = moved;
  }
  return best;
}

// A slot of doubles takes twice the registers, so they get fewer. Long rows need more.
DFFT_CONSTEXPR int default_elements(int length, int real_bytes) {
  if (!is_supported(length, real_bytes)) return 1;
  const int most = length > 4096 ? 128 / real_bytes : real_bytes == 4 ? 16 : 12;
  const int elements = cheapest_elements(length, most);
  return length <= elements * kMostThreads ? elements : cheapest_elements(length, kMostElements);
}

// The threads of such a transform never lie in two warps.
DFFT_CONSTEXPR bool tiles_a_warp(int threads) { return threads >= 1 && kWarp % threads == 0; }

// Then there are two passes at most, with square transpositions between them.
DFFT_CONSTEXPR bool can_shuffle(int length, int elements) {
  return elements >= 1 && tiles_a_warp(length / elements) && elements % (length / elements) == 0;
}

// In shared memory, `gap` unused words follow every `run` points.
struct Padding {
  int run;
  int gap;

  DFFT_CONSTEXPR unsigned place(unsigned point) const { return point + point / run * gap; }
};

// For the exchange after `pass`. The banks serve a row of words to as many neighbouring threads at
// once. These read neighbouring points, but write groups of `done` that lie done * radix apart; the
// gaps move those groups to neighbouring banks. If the length is a power of two, no read spans a
// gap, and so nothing conflicts.
DFFT_CONSTEXPR Padding padding_after(Pass pass, int word_bytes) {
  const int row = kBankRowBytes / word_bytes;
  const int banks = row % pass.threads() == 0 ? pass.threads() : row;
  const int span = pass.done * pass.radix;
  const Padding after_each = {span, modulo(pass.done - span, banks)};
  // Several transforms then share a row unevenly, so each must keep to its own banks.
  if (pass.threads() < banks) return after_each;
  if (pass.done % banks == 0 || (pass.done == 1 && span % 2 == 1)) return {pass.length, 0};
  if (pass.done > 1 && span >= banks) return after_each;
  return {span / gcd(span, banks) * banks, pass.done};
}

// Rounded up so that the next transform's threads go on in the banks where this one's stop.
DFFT_CONSTEXPR int shared_words(int length, int elements, int word_bytes) {
  int words = length;
  for (Pass pass = pass_of(length, elements, 0); !pass.last; pass = pass.next()) {
    const auto end = static_cast<int>(padding_after(pass, word_bytes).place(length - 1)) + 1;
    if (end > words) words = end;
  }
  return words + modulo(length / elements - words, kBankRowBytes / word_bytes);
}

// If whole points take more than `limit` bytes, the real parts go first and then the imaginary
// ones.
DFFT_CONSTEXPR int exchange_parts(int length, int elements, int point_bytes, int limit) {
  return shared_words(length, elements, point_bytes) * point_bytes <= limit ? 1 : 2;
}

DFFT_CONSTEXPR int exchange_bytes(int length, int elements, int point_bytes, int limit) {
  const int word_bytes = point_bytes / exchange_parts(length, elements, point_bytes, limit);
  return shared_words(length, elements, word_bytes) * word_bytes;
}

// Each bit of the thread's number shuffles half of the points, where shared memory moves them all
// twice, whatever the threads.
DFFT_CONSTEXPR bool prefers_shuffles(int length, int elements) {
  return can_shuffle(length, elements) && length / elements <= 4;
}

}  // namespace dfft::device::detail
