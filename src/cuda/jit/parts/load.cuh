// The loads of generated kernels: LoadLines and LoadFrames of device/pipeline.hpp.
#pragma once

#include "cuda/jit/parts/access.cuh"

namespace dfft::cuda {

// The sum of a number from each of a row's threads, in all of them.
template <class Block, int kTurn>
DFFT_DEVICE double sum_row(double value) {
  constexpr int kLanes = gcd(Block::kThreads, kWarp);
  constexpr int kParts = Block::kThreads / kLanes;
  value = sum_lanes<kLanes>(value);
  if constexpr (kParts == 1) return value;
  // The transform's barriers lie between these reads and the next frame's writes.
  double *parts = Block::template carried < double,
         kParts == 1
             ? 0
             : 2 * Block::kRows * kParts > () + (kTurn * Block::kRows + Block::slot()) * kParts;
  const int thread = Block::thread();
  if (thread % kLanes == 0) parts[thread / kLanes] = value;
  __syncthreads();
  constexpr int kLast = kParts > 16 ? 8 : kParts;
  if constexpr (kLast < kParts) {
    for (int i = thread + kLast; thread < kLast && i < kParts; i += kLast)
      parts[thread] += parts[i];
    __syncthreads();
  }
  value = parts[0];
  DFFT_UNROLL
  for (int i = 1; i < kLast; ++i) value += parts[i];
  return value;
}

template <int kFirst, int kCount, class Value, int kSlots>
DFFT_DEVICE Value sum_pairwise(const Value (&x)[kSlots]) {
  if constexpr (kCount == 1) {
    return x[kFirst];
  } else {
    return sum_pairwise<kFirst, kCount / 2>(x) +
           sum_pairwise<kFirst + kCount / 2, kCount - kCount / 2>(x);
  }
}

// Of the elements [kBegin, kEnd), outside which the row has zeros.
template <class Block, class Layout, int kBegin, int kEnd, class Value>
DFFT_DEVICE void remove_mean(Value (&x)[Layout::kSlots]) {
  using T = typename Block::Real;
  constexpr double kShare = 1.0 / (kEnd - kBegin);
  Value mean = sum_pairwise<0, Layout::kSlots>(x);
  if constexpr (kIsComplex<Value>) {
    mean.re = static_cast<T>(sum_row<Block, 0>(mean.re) * kShare);
    mean.im = static_cast<T>(sum_row<Block, 1>(mean.im) * kShare);
  } else {
    mean = static_cast<T>(sum_row<Block, 0>(mean) * kShare);
  }
  DFFT_UNROLL
  for (int i = 0; i < Layout::kSlots; ++i)
    x[i] = choose(Layout::has(Block::thread(), i, kBegin, kEnd), x[i] - mean, x[i]);
}

// By a weight for each real number of the elements [kBegin, kEnd).
template <class Block, class Layout, int kBegin, int kEnd, class Value>
DFFT_DEVICE void apply_window(Value (&x)[Layout::kSlots], const void* window) {
  Value weights[Layout::kSlots];
  RowMover<NativeFormat<typename Block::Real>, Value, Layout, true, kBegin, kEnd>::read_table(
      weights, window, Block::thread());
  DFFT_UNROLL
  for (int i = 0; i < Layout::kSlots; ++i) {
    if constexpr (kIsComplex<Value>) {
      x[i] = {x[i].re * weights[i].re, x[i].im * weights[i].im};
    } else {
      x[i] *= weights[i];
    }
  }
}

// Each line of an array is a row.
struct FromLines {
  template <class RowMover, class Layout, int kBegin, int kEnd>
  static DFFT_DEVICE void read(typename RowMover::Slots& x, const KernelArguments& a, Index number,
                               int thread) {
    const int end = DFFT_USUALLY(number < a.rows) ? clamped(a.loaded.count, 0, kEnd) : 0;
    RowMover::read(x, {origin_of(a.from, number), a.from.step, 0, end}, thread);
  }
};

// The same, where the lines lie in pieces.
struct FromPieces {
  template <class RowMover, class Layout, int kBegin, int kEnd>
  static DFFT_DEVICE void read(typename RowMover::Slots& x, const KernelArguments& a, Index number,
                               int thread) {
    const int end = number < a.rows ? clamped(a.loaded.count, 0, kEnd) : 0;
    RowMover::template move_pieces<false>(x, a.from_pieces, number, end, thread);
  }
};

// Each frame of a signal is a row. Only with kExtends may anything but zeros lie beyond the ends.
template <bool kExtends>
struct FromFrames {
  template <class RowMover, class Layout, int kBegin, int kEnd>
  static DFFT_DEVICE void read(typename RowMover::Slots& x, const KernelArguments& a,
                               const Row& row, int thread) {
    const Index samples = a.samples >= 0 ? a.samples : row.size.samples;
    const Index first = a.loaded.start + row.frame * a.loaded.hop - kBegin;  // element 0's sample
    char* const origin = origin_of(a.from, row.signal) + row.frame * a.from.pitch + row.shift;
    ValidElements span{origin + first * a.from.step, a.from.step, kBegin, kEnd};
    const bool inside = row.is_live() && first + kBegin >= 0 && first + kEnd <= samples;
    if (!DFFT_USUALLY(inside)) {
      span.begin = clamped(-first, kBegin, kEnd);
      span.end = row.is_live() ? clamped(samples - first, span.begin, kEnd) : span.begin;
    }
    RowMover::read(x, span, thread);
    if constexpr (kExtends) {
      if (DFFT_USUALLY(inside) || !row.is_live()) return;
      if (first + kBegin >= 0 && first + kEnd <= a.extension.pad_to) return;
      // The loop stays rolled, and so picks the register by comparing.
      DFFT_ROLLED
      for (int i = 0; i < Layout::kSlots; ++i) {
        const int index = Layout::index(thread, i);
        if (index < kBegin || index >= kEnd || (index >= span.begin && index < span.end)) continue;
        const Index sample = a.extension.sample_at(first + index, samples);
        if (sample < 0) continue;
        auto value = x[0];
        read_element(origin + sample * a.from.step, value, typename RowMover::Format{});
        DFFT_UNROLL
        for (int k = 0; k < Layout::kSlots; ++k) x[k] = choose(k == i, value, x[k]);
      }
    }
  }

  template <class RowMover, class Layout, int kBegin, int kEnd>
  static DFFT_DEVICE void read(typename RowMover::Slots& x, const KernelArguments& a, Index number,
                               int thread) {
    read<RowMover, Layout, kBegin, kEnd>(x, a, Row(a, number), thread);
  }
};

// Fills the input of a Step. Its elements [kBegin, kEnd) are the frame's or line's.
template <class Block, class Step, class Source, Access kAccess, int kBegin, int kEnd,
          bool kRemovesMean, bool kWindowed>
class LoadRows {
  using Value = typename Step::Input;
  using Layout = typename Step::InputLayout;
  using Stage = CoalescedAccess<Block, Value, Layout, kAccess>;
  using Outer = typename Stage::Outer;

 public:
  // The block's rows start at `first_row`.
  static DFFT_DEVICE void run(const KernelArguments& a, Index first_row,
                              Value (&x)[Layout::kSlots]) {
    run_on(a, first_row + Stage::slot(), x);
  }

  template <class Which>
  static DFFT_DEVICE void run_on(const KernelArguments& a, const Which& row,
                                 Value (&x)[Layout::kSlots]) {
    using Move =
        RowMover<typename Block::LoadFormat, Value, Outer, Stage::kContiguous, kBegin, kEnd>;
    Value outer[Outer::kSlots];
    Source::template read<Move, Outer, kBegin, kEnd>(outer, a, row, Stage::thread());
    Stage::pass_in(outer, x);
    if constexpr (kRemovesMean) remove_mean<Block, Layout, kBegin, kEnd>(x);
    if constexpr (kWindowed) apply_window<Block, Layout, kBegin, kEnd>(x, a.window);
  }
};

}  // namespace dfft::cuda
