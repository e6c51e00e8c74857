// The kernel of a pipeline that ends in an OverlapAdd with a window.
//
// A block takes several rounds of consecutive rows, and carries what those add to later hops from
// one round to the next. So only its first kOverlap rows are work that another block does too.
#pragma once

#include "cuda/jit/parts/load.cuh"
#include "cuda/jit/parts/store.cuh"

namespace dfft::cuda {

template <class Block, class Load, class Step, int kLead, int kCount, int kHop>
class OverlapAddRows {
  using T = typename Block::Real;
  using Value = typename Step::Output;
  using Layout = typename Step::OutputLayout;
  using Tile = SharedTile<Block, Value, Layout::kLength>;
  static constexpr int kRows = Block::kRows;
  static constexpr int kOverlap = divide_up(kCount, kHop) - 1;
  using Hop = InOrder<kHop, Block::kThreads>;

  // Each sample of the carry is read and written by one thread.
  struct CarriedSamples {
    Value carry[kOverlap > 0 ? kOverlap : 1][kHop];
    T gains[kHop];  // where all the frames are there
  };

 public:
  static DFFT_DEVICE void run(const KernelArguments& a) {
    CarriedSamples& carried = *Block::template carried<CarriedSamples, 1>();
    for (int j = threadIdx.x; j < kHop; j += Block::kSize)
      carried.gains[j] = gain(a, j, 0, kOverlap);
    Index first_row = Index{blockIdx.x} * (a.rounds * kRows - kOverlap);
    DFFT_ROLLED
    for (int round = 0; round < a.rounds && first_row < a.rows; ++round, first_row += kRows) {
      typename Step::Input x[Step::InputLayout::kSlots];
      Value y[Layout::kSlots];
      Load::run(a, first_row, x);
      if constexpr (requires { Step::kTakesRow; }) {
        Step::run(a, Row(a, first_row + Block::slot()), x, y);
      } else {
        Step::run(a, x, y);
      }
      apply_window<Block, Layout, kLead, kLead + kCount>(y, a.weights);
      __syncthreads();
      Tile::template put<Layout>(y, Block::slot(), Block::thread());
      __syncthreads();
      if (round * kRows + Block::slot() >= kOverlap)
        write_hop(a, Row(a, first_row + Block::slot()), carried);
      DFFT_ROLLED
      for (int hop = kRows + Block::slot(); hop < kRows + kOverlap; hop += kRows) {
        DFFT_UNROLL
        for (int i = 0; i < Hop::kSlots; ++i) {
          if (Hop::has(Block::thread(), i))
            carried.carry[hop - kRows][Hop::index(Block::thread(), i)] =
                sum_at<true>(hop, i, carried, round > 0);
        }
      }
      __syncthreads();
    }
  }

 private:
  // One over the squared weights of sample j of a hop, in the frames so far back; or 0.
  static DFFT_DEVICE T gain(const KernelArguments& a, int j, int nearest, int furthest) {
    if (!a.divides) return 1;
    T squares = 0;
    DFFT_ROLLED
    for (int i = j + nearest * kHop; i <= j + furthest * kHop && i < kCount; i += kHop) {
      const T weight = static_cast<const T*>(a.weights)[i * (kIsComplex<Value> ? 2 : 1)];
      squares += weight * weight;
    }
    return squares > static_cast<T>(a.least_weight) ? 1 / squares : 0;
  }

  // Sample i of this thread in a hop, which counts from the round's first row and may be past its
  // last.
  template <bool kPast>
  static DFFT_DEVICE Value sum_at(int hop, int i, const CarriedSamples& carried, bool has_carry) {
    const int thread = Block::thread();
    Value sum = {};
    if (has_carry && hop < kOverlap) sum = (carried.carry[hop] + thread)[i * Block::kThreads];
    const Value* own = Tile::row(hop) + thread;
    const auto add = [&](int back) {
      if (Hop::has(thread, i, 0, kCount - back * kHop))
        sum = sum + own[kLead + i * Block::kThreads + back * (kHop - Tile::kPitch)];
    };
    const int nearest = kPast ? hop - kRows + 1 : 0;
    if constexpr (kOverlap < 8) {
      DFFT_UNROLL
      for (int back = kOverlap; back >= 0; --back) {
        if (back <= hop && back >= nearest) add(back);
      }
    } else {
      for (int back = hop < kOverlap ? hop : kOverlap; back >= nearest; --back) add(back);
    }
    return sum;
  }

  static DFFT_DEVICE void write_hop(const KernelArguments& a, const Row& row,
                                    const CarriedSamples& carried) {
    const ValidElements span = hop_of(a, row, 0, kHop);
    const int own = clamped(row.size.samples - (a.stored.start + row.frame * kHop), 0, kHop);
    const bool inside = row.frame >= kOverlap && row.frame < row.size.frames;
    if (DFFT_USUALLY(inside && span.begin == 0 && span.end == kHop && own == kHop)) {
      DFFT_UNROLL
      for (int i = 0; i < Hop::kSlots; ++i) {
        if (Hop::has(Block::thread(), i))
          write_sample(span, i, (carried.gains + Block::thread())[i * Block::kThreads], carried);
      }
      return;
    }
    const int nearest = clamped(row.frame - row.size.frames + 1, 0, kOverlap + 1);
    const int furthest = clamped(row.frame, -1, kOverlap);
    DFFT_ROLLED
    for (int i = 0; i < Hop::kSlots; ++i) {
      const int j = Hop::index(Block::thread(), i);
      if (j >= span.begin && j < span.end)
        write_sample(span, i, j < own ? gain(a, j, nearest, furthest) : 0, carried);
    }
  }

  // In the first round, the rows that would need a carry write nothing.
  static DFFT_DEVICE void write_sample(const ValidElements& span, int i, T gain,
                                       const CarriedSamples& carried) {
    write_element(Hop::address(span.first, span.step, Block::thread(), i),
                  choose(gain != 0, gain * sum_at<false>(Block::slot(), i, carried, true), Value{}),
                  typename Block::StoreFormat{});
  }
};

}  // namespace dfft::cuda
