// The kernels of pipelines that end in a SumFrames of powers, and what all sums share.
//
// A first launch leaves partial sums of short runs. A second adds those in double precision, with
// compensation and in a fixed order, so a run can be repeated bit for bit.
#pragma once

#include "cuda/jit/parts/access.cuh"
#include "cuda/jit/parts/epilogue.cuh"

namespace dfft::cuda {

// Terms gives kParts, add(arguments, partial's number, sums) and store(arguments, signal, i,
// totals). The partials lie as [signal][run][i].
template <class Terms>
DFFT_DEVICE void combine_partials(const KernelArguments& a) {
  constexpr int kParts = Terms::kParts;
  const int width = kCombiningThreads / a.slices;
  const int slice = threadIdx.x / width;
  const Index cell = Index{blockIdx.x} * width + threadIdx.x % width;
  const Index count = a.stored.count;
  const Index signal = cell / count;
  const Index runs = signal < a.signals ? a.inner.value : 0;
  KahanSum sums[kParts];
  for (Index run = slice; run < runs; run += a.slices)
    Terms::add(a, cell + (signal * (runs - 1) + run) * count, sums);

  double totals[kParts];
  double* shared = device::dynamic_shared<double>() + threadIdx.x;
  DFFT_UNROLL
  for (int part = 0; part < kParts; ++part) totals[part] = sums[part].value;
  for (int half = a.slices / 2; half > 0; half /= 2) {
    DFFT_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (slice >= half && slice < 2 * half) shared[part * kCombiningThreads] = totals[part];
    }
    __syncthreads();
    DFFT_UNROLL
    for (int part = 0; part < kParts; ++part) {
      if (slice < half) totals[part] += shared[part * kCombiningThreads + half * width];
    }
  }
  if (slice == 0 && runs > 0) Terms::store(a, signal, cell - signal * count, totals);
}

// The first frame of run `number`. Those that are not the job's count as dead.
DFFT_DEVICE Row first_of_run(const KernelArguments& a, Index number) {
  Row row(a, number);
  row.frame = a.first_frame + row.inner * a.rounds;
  if (row.size.frames > a.first_frame + a.frames) row.size.frames = a.first_frame + a.frames;
  return row;
}

// Each row is a run of frames, whose powers stay in registers. Its partial sums are stored as their
// roots, which T holds wherever it holds the bins.
template <class Block, class Load, class Step>
class SumPowers {
  using T = typename Block::Real;
  using Layout = typename Step::OutputLayout;
  using Sum = PowerSum<T>;
  static constexpr int kRoom = 2 * kPlainTerms;  // by which the partial sums are divided

 public:
  static constexpr int kParts = kPowerParts;

  static DFFT_DEVICE void run(const KernelArguments& a) {
    const Index number = Index{blockIdx.x} * Block::kRows + Block::slot();
    T sums[Layout::kSlots];
    // If some thread's sums are not medium, the block starts again, and that thread scales.
    auto part = Sum::kMedium;
    DFFT_ROLLED
    for (bool first_try = true;; first_try = false) {
      const bool has_terms = sum_run(a, number, Sum::scale_of(part), sums);
      if (!first_try) break;
      T most = 0;
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) most = fmax(most, sums[i]);
      if (has_terms && Layout::has(Block::thread(), 0)) part = Sum::part_of(most);
      if (DFFT_USUALLY(__syncthreads_or(part != Sum::kMedium) == 0)) break;
    }
    if (number >= a.rows) return;
    T* roots = static_cast<T*>(a.partials) + number * Layout::kLength;
    const T unscale = Sum::unscale_of(part);
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      if (Layout::has(Block::thread(), i))
        roots[Layout::index(Block::thread(), i)] = sqrt(sums[i] * (T{1} / kRoom)) * unscale;
    }
  }

  static DFFT_DEVICE void add(const KernelArguments& a, Index partial, KahanSum (&sums)[kParts]) {
    const T root = static_cast<const T*>(a.partials)[partial];
    const auto part = Sum::part_of(root * root);
    const double scaled = root * Sum::scale_of(part);
    DFFT_UNROLL
    for (int k = 0; k < kParts; ++k) {
      if (k == part) sums[k].add(scaled * scaled);
    }
  }

  static DFFT_DEVICE void store(const KernelArguments& a, Index signal, Index i,
                                const double (&totals)[kParts]) {
    const Index frames = (a.sizes != nullptr ? a.sizes[signal] : a.size).frames;
    const double weight = static_cast<const T*>(a.weights)[i] * double{kRoom} / frames;
    char* const out = origin_of(a.to, signal) + i * a.to.step;
    Sum sum;
    DFFT_UNROLL
    for (int k = 0; k < kParts; ++k) {
      sum.parts[k] = static_cast<T>(totals[k] * weight);
      if (a.part_bytes > 0) write_element(out + k * a.part_bytes, sum.parts[k]);
    }
    if (a.part_bytes == 0) write_element(out, finished_power(sum.total(), a.epilogue));
  }

 private:
  // Tells whether the run has a live frame.
  static DFFT_DEVICE bool sum_run(const KernelArguments& a, Index number, T scale,
                                  T (&sums)[Layout::kSlots]) {
    Row row = first_of_run(a, number);
    const bool has_terms = row.is_live();
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) sums[i] = 0;
    DFFT_ROLLED
    for (int round = 0; round < a.rounds; ++round, ++row.frame) {
      typename Step::Input x[Step::InputLayout::kSlots];
      Complex<T> bins[Layout::kSlots];
      Load::run_on(a, row, x);
      Step::run(a, x, bins);
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) sums[i] += power_of(scale * bins[i]);
    }
    return has_terms;
  }
};

// Likewise for a SumCrossSpectra, in double precision.
template <class Block, class Load, class Step>
struct SumCrossTerms {
  using Layout = typename Step::OutputLayout;
  using Bins = Complex<typename Block::Real>[Layout::kSlots];
  static constexpr int kParts = kCrossSums;

  static DFFT_DEVICE void run(const KernelArguments& a) {
    const Index number = Index{blockIdx.x} * Block::kRows + Block::slot();
    Row row = first_of_run(a, number);
    double sums[Layout::kSlots][kParts] = {};
    DFFT_ROLLED
    for (int round = 0; round < a.rounds; ++round, ++row.frame) {
      Bins first;
      Bins second;
      transform(a, row, 0, first);
      transform(a, row, a.partner, second);
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i)
        add_cross_terms(sums[i], first[i].re, first[i].im, second[i].re, second[i].im);
    }
    if (number >= a.rows) return;
    double* partials = static_cast<double*>(a.partials) + number * Layout::kLength * kParts;
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      if (!Layout::has(Block::thread(), i)) continue;
      DFFT_UNROLL
      for (int k = 0; k < kParts; ++k)
        partials[Layout::index(Block::thread(), i) * kParts + k] = sums[i][k];
    }
  }

  static DFFT_DEVICE void add(const KernelArguments& a, Index partial, KahanSum (&sums)[kParts]) {
    DFFT_UNROLL
    for (int k = 0; k < kParts; ++k)
      sums[k].add(static_cast<const double*>(a.partials)[partial * kParts + k]);
  }

  static DFFT_DEVICE void store(const KernelArguments& a, Index signal, Index i,
                                const double (&totals)[kParts]) {
    auto* out = reinterpret_cast<double*>(origin_of(a.to, signal)) + i * kParts;
    DFFT_UNROLL
    for (int k = 0; k < kParts; ++k) out[k] = totals[k];
  }

 private:
  static DFFT_DEVICE void transform(const KernelArguments& a, Row row, Index shift, Bins& bins) {
    typename Step::Input x[Step::InputLayout::kSlots];
    row.shift = shift;
    Load::run_on(a, row, x);
    Step::run(a, x, bins);
  }
};

}  // namespace dfft::cuda
