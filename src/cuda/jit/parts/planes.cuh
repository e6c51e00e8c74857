// A transform of two axes in one kernel. A block's planes of bins lie in shared memory, where its
// threads take turns on their rows and on their columns.
#pragma once

#include "cuda/jit/parts/access.cuh"

namespace dfft::cuda {

// Rows and Columns deal the same threads to lines of the two lengths. Rows take the step In on
// their way from global memory, and Out on their way back; one of the two is an Identity.
template <class Rows, class In, class Out, class Columns, class ColumnStep, int kPlanes>
class Planes {
  using Bin = Complex<typename Rows::Real>;
  static constexpr int kHeight = ColumnStep::InputLayout::kLength;
  static constexpr int kWidth = In::OutputLayout::kLength;
  static constexpr int kPitch = tile_pitch(kWidth, sizeof(Bin), Columns::kThreads, false);

 public:
  static DFFT_DEVICE void run(const KernelArguments& a) {
    in_turns<Rows, In, kHeight>(
        a,
        [&](int row, auto& x) {
          Source::read(x, span_of<typename In::InputLayout>(a, a.from, row), Rows::thread());
        },
        [&](int row, auto& y) {
          put<Rows, typename In::OutputLayout>(y, bins() + row * kPitch, 1);
        });
    in_turns<Columns, ColumnStep, kWidth>(
        a, [&](int column, auto& x) { get<Columns, Column>(x, top_of(column), kPitch); },
        [&](int column, auto& y) { put<Columns, Column>(y, top_of(column), kPitch); });
    in_turns<Rows, Out, kHeight>(
        a,
        [&](int row, auto& x) {
          get<Rows, typename Out::InputLayout>(x, bins() + row * kPitch, 1);
        },
        [&](int row, auto& y) {
          Target::write(y, span_of<typename Out::OutputLayout>(a, a.to, row), Rows::thread());
        });
  }

 private:
  using Column = typename ColumnStep::InputLayout;
  using Format = NativeFormat<typename Rows::Real>;
  using Source = RowMover<Format, typename In::Input, typename In::InputLayout, true>;
  using Target = RowMover<Format, typename Out::Output, typename Out::OutputLayout, true>;

  static DFFT_DEVICE Bin* bins() {
    return Rows::template carried<Bin, kPlanes * kHeight * kPitch>();
  }
  static DFFT_DEVICE Bin* top_of(int column) {
    return bins() + column / kWidth * kHeight * kPitch + column % kWidth;
  }

  // The last block may have planes that do not exist.
  template <class Layout>
  static DFFT_DEVICE ValidElements span_of(const KernelArguments& a, const StridedArray& array,
                                           int row) {
    const Index plane = Index{blockIdx.x} * kPlanes + row / kHeight;
    return {origin_of(array, plane) + row % kHeight * array.pitch, array.step, 0,
            plane < a.rows ? Layout::kLength : 0};
  }

  template <class Block, class Layout>
  static DFFT_DEVICE void get(Bin (&x)[Layout::kSlots], const Bin* line, int step) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      if (Layout::has(Block::thread(), i)) x[i] = line[Layout::index(Block::thread(), i) * step];
    }
  }

  template <class Block, class Layout>
  static DFFT_DEVICE void put(const Bin (&x)[Layout::kSlots], Bin* line, int step) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      if (Layout::has(Block::thread(), i)) line[Layout::index(Block::thread(), i) * step] = x[i];
    }
  }

  // Threads without a line of their own still meet the transform's barriers.
  template <class Block, class Step, int kLines, class Load, class Store>
  static DFFT_DEVICE void in_turns(const KernelArguments& a, const Load& load, const Store& store) {
    DFFT_ROLLED
    for (int first = 0; first < kPlanes * kLines; first += Block::kRows) {
      const int line = first + Block::slot();
      typename Step::Input x[Step::InputLayout::kSlots] = {};
      typename Step::Output y[Step::OutputLayout::kSlots];
      if (line < kPlanes * kLines) load(line, x);
      Step::run(a, x, y);
      if (line < kPlanes * kLines) store(line, y);
      __syncthreads();
    }
  }
};

}  // namespace dfft::cuda
