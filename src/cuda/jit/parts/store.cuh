// The stores that write each row by itself, and the kernel that runs a pipeline with one of them.
#pragma once

#include "cuda/jit/parts/access.cuh"
#include "cuda/jit/parts/epilogue.cuh"

namespace dfft::cuda {

// Where a row goes: to a line, whole or in pieces, to a frame of a spectrogram, or to its hop of a
// signal.
enum class RowTarget { lines, pieces, frames, hops };

// Elements [lead, lead + hop) of a frame's row, as far as they are wanted.
DFFT_DEVICE ValidElements hop_of(const KernelArguments& a, const Row& row, int lead, int hop) {
  const Index first = a.stored.start + row.frame * hop - lead;  // element 0's sample
  const int begin = clamped(a.stored_samples.begin - first, lead, lead + hop);
  return {origin_of(a.to, row.signal) + first * a.to.step, a.to.step, begin,
          row.exists ? clamped(a.stored_samples.end - first, begin, lead + hop) : begin};
}

template <class Block, class Step, RowTarget kTarget, Access kAccess, Quantity kMeasure,
          Logarithm kLogarithm, bool kFindsPeaks>
class StoreRows {
  using T = typename Block::Real;
  using Layout = typename Step::OutputLayout;

 public:
  using Peaks = Extremes<Block, kAccess == Access::across>;

  static DFFT_DEVICE void run(const KernelArguments& a, Index first_row,
                              typename Step::Output (&x)[Layout::kSlots]) {
    if constexpr (kMeasure == Quantity::value) {
      write(a, first_row, x);
    } else {
      T results[Layout::kSlots];
      EpilogueFunction<T, kMeasure, kLogarithm>(a.epilogue)
          .template finish_bins<Layout>(x, Block::thread(), a.epilogue, results);
      write(a, first_row, results);
    }
  }

 private:
  template <class Value>
  static DFFT_DEVICE void write(const KernelArguments& a, Index first_row,
                                const Value (&x)[Layout::kSlots]) {
    using Stage = CoalescedAccess<Block, Value, Layout, kAccess>;
    using Outer = typename Stage::Outer;
    using Move = RowMover<typename Block::StoreFormat, Value, Outer, Stage::kContiguous>;
    Value outer[Outer::kSlots];
    Stage::pass_out(x, outer);
    const Index number = first_row + Stage::slot();
    const int thread = Stage::thread();
    if constexpr (kTarget == RowTarget::lines) {
      if (number >= a.rows) return;
      const ValidElements span{origin_of(a.to, number), a.to.step, 0,
                               clamped(a.stored.count, 0, Layout::kLength)};
      Move::write(outer, span, thread);
      if (!DFFT_USUALLY(a.stored.count <= Layout::kLength))
        clear<Value>(span, Layout::kLength + thread, a.stored.count);
    } else if constexpr (kTarget == RowTarget::pieces) {
      const int count = number < a.rows ? static_cast<int>(a.stored.count) : 0;
      Move::template move_pieces<true>(outer, a.to_pieces, number, count, thread);
    } else if constexpr (kTarget == RowTarget::hops) {
      const auto lead = static_cast<int>(a.stored.lead);
      Move::write(outer, hop_of(a, Row(a, number), lead, Layout::kLength - lead), thread);
    } else {
      const Row row(a, number);
      const ValidElements span{origin_of(a.to, row.signal) + row.frame * a.to.pitch, a.to.step, 0,
                               Layout::kLength};
      if (DFFT_USUALLY(row.is_live())) {
        Move::write(outer, span, thread);
      } else if (row.exists) {
        clear<Value>(span, thread, Layout::kLength);
      }
      if constexpr (kFindsPeaks) {
        Peaks peaks;
        DFFT_UNROLL
        for (int i = 0; i < Outer::kSlots; ++i) {
          if (row.is_live() && Outer::has(thread, i)) peaks.see(outer[i]);
        }
        peaks.publish(a, row);
      }
    }
  }

  template <class Value>
  static DFFT_DEVICE void clear(const ValidElements& span, Index first, Index end) {
    DFFT_ROLLED
    for (Index i = first; i < end; i += Block::kThreads)
      write_element(span.first + i * span.step, Value{}, typename Block::StoreFormat{});
  }
};

template <class T>
DFFT_DEVICE T any_magnitude(Complex<T> z) {
  const auto part = PowerSum<T>::part_of(power_of(z));
  return sqrt(power_of(PowerSum<T>::scale_of(part) * z)) * PowerSum<T>::unscale_of(part);
}

// The block's measures meet in a tile, from which each thread sums whole bands.
template <class Block, class Step, bool kAcross, Quantity kMeasure, Logarithm kLogarithm,
          bool kFindsPeaks>
class StoreBands {
  using T = typename Block::Real;
  using Layout = typename Step::OutputLayout;
  using Tile = SharedTile<Block, T, Layout::kLength>;
  using Finishing = EpilogueFunction<T, kMeasure, kLogarithm>;

 public:
  using Peaks = Extremes<Block, kAcross>;

  static DFFT_DEVICE void run(const KernelArguments& a, Index first_row,
                              const Complex<T> (&bins)[Layout::kSlots]) {
    // If T cannot hold some thread's powers, the tile gets magnitudes.
    const bool medium = __syncthreads_or(!has_medium_powers(bins)) == 0;
    T measures[Layout::kSlots];
    if (DFFT_USUALLY(medium)) {
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) measures[i] = Finishing::measure(power_of(bins[i]));
    } else {
      DFFT_UNROLL
      for (int i = 0; i < Layout::kSlots; ++i) measures[i] = any_magnitude(bins[i]);
    }
    Tile::template put<Layout>(measures, Block::slot(), Block::thread());
    __syncthreads();

    const int slot = Block::template slot<kAcross>();
    const Row row(a, first_row + slot);
    char* const out = origin_of(a.to, row.signal) + row.frame * a.to.pitch;
    const int bands = row.exists ? static_cast<int>(a.stored.count) : 0;
    const bool live = row.is_live();
    const Finishing finisher(a.epilogue);
    Peaks peaks;
    DFFT_ROLLED
    for (int i = Block::template thread<kAcross>(); i < bands; i += Block::kThreads) {
      const Band& band = a.bands[i];
      const T* terms = Tile::row(slot) + static_cast<int>(band.first);
      const T* weights = static_cast<const T*>(a.weights) + band.weights;
      const auto count = static_cast<int>(band.count);
      T result = 0;
      if (DFFT_USUALLY(medium)) {
        for (int k = 0; k < count; ++k) result += weights[k] * terms[k];
        result = finisher.finish(result);
      } else {
        const auto power_at = [terms](Index k) { return scaled_power(terms[k], T{0}); };
        result = finished(band_sum(weights, count, kMeasure, power_at), a.epilogue);
      }
      if (kFindsPeaks && live) peaks.see(result);
      write_element(out + i * a.to.step, live ? result : 0);
    }
    if constexpr (kFindsPeaks) peaks.publish(a, row);
  }

 private:
  // What underflows beside a medium power is far below the transform's rounding.
  static DFFT_DEVICE bool has_medium_powers(const Complex<T> (&bins)[Layout::kSlots]) {
    T most = 0;
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) most = fmax(most, power_of(bins[i]));
    if (DFFT_USUALLY(PowerSum<T>::part_of(most) == PowerSum<T>::kMedium)) return true;
    bool silent = true;
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) silent &= (bins[i].re == 0) & (bins[i].im == 0);
    return silent;
  }
};

// Each block takes its rows from the load to the store.
template <class Block, class Load, class Step, class Store>
DFFT_DEVICE void run_rows(const KernelArguments& a) {
  const Index first_row = Index{blockIdx.x} * Block::kRows;
  typename Step::Input x[Step::InputLayout::kSlots];
  typename Step::Output y[Step::OutputLayout::kSlots];
  Load::run(a, first_row, x);
  Step::run(a, x, y);
  Store::run(a, first_row, y);
}

}  // namespace dfft::cuda
