// The kernel of a pipeline that projects signals on chosen frequencies.
//
// A warp takes a run of a signal's blocks of kProjectionBlock reals, for a few frequencies. Each
// lane keeps the phasors of its places in a block, and turns a block's sum by that block's own
// phase, which comes from double precision. If a signal is one run, this is the only launch.
#pragma once

#include "cuda/jit/parts/load.cuh"
#include "cuda/jit/parts/sums.cuh"

namespace dfft::cuda {

// A sample has kWidth reals.
template <class T, int kWidth, bool kContiguous, bool kRemovesMean, bool kWindowed>
class ProjectSignals {
  static constexpr int kFrequencies = kProjectedBytes / sizeof(Complex<T>);
  static constexpr int kReals = kProjectionBlock / kWarp;  // of a block, in each lane

 public:
  static constexpr int kParts = 2;

  static DFFT_DEVICE void run(const KernelArguments& a) {
    const Index warp = Index{blockIdx.x} * (kProjectingThreads / kWarp) + threadIdx.x / kWarp;
    const Index groups = (a.stored.count + kFrequencies - 1) / kFrequencies;
    const Index number = warp / groups;
    const Row row(a, number);
    if (!row.exists) return;
    const Index first_frequency = (warp - number * groups) * kFrequencies;
    const auto frequency = [&](int k) {
      return first_frequency + k < a.stored.count ? first_frequency + k : first_frequency;
    };
    const char* const signal = origin_of(a.from, row.signal);
    const Index reals = a.size.samples * kWidth;
    const T mean = kRemovesMean ? mean_of(a, signal, reals) : 0;

    Complex<T> phasors[kFrequencies][kReals];
    DFFT_UNROLL
    for (int k = 0; k < kFrequencies; ++k) {
      const T* table =
          static_cast<const T*>(a.turns) + frequency(k) * 2 * kProjectionBlock + lane();
      DFFT_UNROLL
      for (int i = 0; i < kReals; ++i)
        phasors[k][i] = {table[i * kWarp], table[kProjectionBlock + i * kWarp]};
    }

    // Lanes 2k and 2k + 1 keep the parts of frequency k's total.
    KahanSum total;
    Index first = row.inner * a.rounds * kWarp * kProjectionBlock;
    DFFT_ROLLED
    for (int round = 0; round < a.rounds && first < reals; ++round) {
      Complex<T> turns[kFrequencies];
      Complex<T> sums[kFrequencies] = {};
      const Index sample = a.first_sample + (first + lane() * kProjectionBlock) / kWidth;
      DFFT_UNROLL
      for (int k = 0; k < kFrequencies; ++k) turns[k] = turn_at(a.cycles[frequency(k)], sample);
      // The next block is on its way while this one is summed.
      T next[kReals];
      read_block(a, signal, first, reals, mean, next);
      DFFT_ROLLED
      for (int block = 0; block < kWarp && first < reals; ++block) {
        T x[kReals];
        DFFT_UNROLL
        for (int i = 0; i < kReals; ++i) x[i] = next[i];
        first += kProjectionBlock;
        if (block + 1 < kWarp) read_block(a, signal, first, reals, mean, next);
        DFFT_UNROLL
        for (int k = 0; k < kFrequencies; ++k) {
          Complex<T> sum = x[0] * phasors[k][0];
          DFFT_UNROLL
          for (int i = 1; i < kReals; ++i) sum = sum + x[i] * phasors[k][i];
          sums[k] = sums[k] + sum * Complex<T>{__shfl_sync(kWholeWarp, turns[k].re, block, kWarp),
                                               __shfl_sync(kWholeWarp, turns[k].im, block, kWarp)};
        }
      }
      T own = 0;
      DFFT_UNROLL
      for (int part = 0; part < 2 * kFrequencies; ++part) {
        const T sum = sum_lanes<kWarp>(part % 2 == 0 ? sums[part / 2].re : sums[part / 2].im);
        own = part == lane() ? sum : own;
      }
      total.add(own);
    }

    const double totals[kParts] = {total.value, __shfl_xor_sync(kWholeWarp, total.value, 1)};
    const Index k = first_frequency + lane() / 2;
    if (lane() % 2 != 0 || lane() >= 2 * kFrequencies || k >= a.stored.count) return;
    if (a.inner.value == 1) return store(a, row.signal, k, totals);
    static_cast<Complex<double>*>(a.partials)[number * a.stored.count + k] = {totals[0], totals[1]};
  }

  static DFFT_DEVICE void add(const KernelArguments& a, Index partial, KahanSum (&sums)[kParts]) {
    const Complex<double> term = static_cast<const Complex<double>*>(a.partials)[partial];
    sums[0].add(term.re);
    sums[1].add(term.im);
  }

  static DFFT_DEVICE void store(const KernelArguments& a, Index signal, Index k,
                                const double (&totals)[kParts]) {
    char* const out = origin_of(a.to, signal) + k * a.to.step;
    const Complex<T> z{static_cast<T>(totals[0]), static_cast<T>(totals[1])};
    if (a.epilogue.quantity == Quantity::value) return write_element(out, z);
    write_element(out, finished_bin(z.re, z.im, a.epilogue));
  }

 private:
  static DFFT_DEVICE int lane() { return static_cast<int>(threadIdx.x % kWarp); }

  static DFFT_DEVICE Complex<T> turn_at(double cycles, Index sample) {
    double sine = 0;
    double cosine = 0;
    sincospi(-2 * turns_at(cycles, sample), &sine, &cosine);
    return {static_cast<T>(cosine), static_cast<T>(sine)};
  }

  // This lane's reals of the block that starts at `first`, less the mean; zeros from `end` on.
  template <bool kWeighs = kWindowed>
  static DFFT_DEVICE void read_block(const KernelArguments& a, const char* signal, Index first,
                                     Index end, T mean, T (&x)[kReals]) {
    const Index step = kContiguous ? Index{kWidth * sizeof(T)} : a.from.step;
    const char* own = signal + (first + lane()) / kWidth * step + lane() % kWidth * sizeof(T);
    const T* window = static_cast<const T*>(a.window) + first + lane();
    const int left = clamped(end - first, 0, kProjectionBlock) - lane();
    DFFT_UNROLL
    for (int i = 0; i < kReals; ++i) {
      x[i] = 0;
      if (i * kWarp >= left) continue;
      read_element(own + i * (kWarp / kWidth) * step, x[i]);
      if constexpr (kRemovesMean) x[i] -= mean;
      if constexpr (kWeighs) x[i] *= window[i * kWarp];
    }
  }

  // Of the part of the samples that this lane has.
  static DFFT_DEVICE T mean_of(const KernelArguments& a, const char* signal, Index reals) {
    KahanSum sum;
    for (Index first = 0; first < reals; first += kProjectionBlock) {
      T x[kReals];
      read_block<false>(a, signal, first, reals, 0, x);
      sum.add(sum_pairwise<0, kReals>(x));
    }
    return static_cast<T>(sum_lanes<kWarp, kWidth>(sum.value) / a.size.samples);
  }
};

}  // namespace dfft::cuda
