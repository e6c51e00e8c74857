// The GPU's Kernels: from descriptors to launches.
#pragma once

#include <bit>
#include <memory>

#include "cuda/kernels/kernels.hpp"
#include "cuda/runtime/runtime.hpp"
#include "device/loops.hpp"

namespace dfft::cuda {

// What makes any half spectrum that of a real signal, as cuFFT needs it, without changing what
// NumPy would make of it. `extent` covers only the planes in which the halved axis is its own
// mirror image, and `mirrored` are the other axes of the transform, at most two.
struct HermitianProjection {
  Dims extent;
  Operand data;
  Dims mirrored;
};

// With a scale, the copies are of floating-point numbers, and may be onto themselves.
std::unique_ptr<Kernel> make_kernel(const Copies& copies, CudaRuntime& gpu, double scale = 1);
std::unique_ptr<Kernel> make_kernel(const Product& product, CudaRuntime& gpu);
std::unique_ptr<Kernel> make_kernel(const Twiddle& twiddle, CudaRuntime& gpu);
std::unique_ptr<Kernel> make_kernel(const HermitianProjection& symmetry, CudaRuntime& gpu);
std::unique_ptr<StageKernel> make_stage(const TileStage& stage, const RowJob& job,
                                        CudaRuntime& gpu);

// A Kernel of one launch, for which bind(Arguments&, Buffers) fills in the pointers.
template <class Arguments, class Bind>
std::unique_ptr<Kernel> one_launch(CudaRuntime& gpu, const Arguments& arguments, Bind bind) {
  struct PointwiseKernel final : Kernel {
    PointwiseKernel(CudaRuntime& device, const Arguments& planned, Bind binder)
        : runtime(device), unbound(planned), fill_in(std::move(binder)) {}

    void run(Buffers buffers) const override {
      Arguments bound = unbound;
      fill_in(bound, buffers);
      runtime.in_stream(
          [&](cudaStream_t stream) { check(launch(bound, stream), "launching a kernel"); });
    }

    Index launches() const override { return 1; }

    CudaRuntime& runtime;
    Arguments unbound;
    Bind fill_in;
  };
  return std::make_unique<PointwiseKernel>(gpu, arguments, std::move(bind));
}

inline int shift_to_cover(Index extent) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(extent - 1)));
}

template <std::size_t kOperands>
LoopTiling<kOperands> make_tiling(const Loop<kOperands>& x, int x_shift, const Loop<kOperands>& y,
                                  int y_shift, const std::vector<Loop<kOperands>>& outer) {
  const auto plain = [](const Loop<kOperands>& loop) {
    typename LoopTiling<kOperands>::Loop same{loop.extent, {}};
    std::ranges::copy(loop.strides, same.strides);
    return same;
  };
  LoopTiling<kOperands> tiling{plain(x), plain(y), {}, 0, x_shift, y_shift, 0, 0, 0};
  tiling.x_tiles = ceil_div(x.extent, Index{1} << x_shift);
  tiling.y_tiles = ceil_div(y.extent, Index{1} << y_shift);
  tiling.tiles = tiling.x_tiles * tiling.y_tiles;
  for (const Loop<kOperands>& loop : outer) {
    tiling.outer[tiling.outer_count++] = plain(loop);
    tiling.tiles *= loop.extent;
  }
  return tiling;
}

// Tiles as long as can be in the first operand's nearest loop.
template <std::size_t kOperands>
LoopTiling<kOperands> make_tiling(std::vector<Loop<kOperands>> loops) {
  const Loop<kOperands> x = take_nearest(loops, 0);
  const Loop<kOperands> y = take_nearest(loops, 0);
  const int x_shift = std::min(shift_to_cover(x.extent), kTileShift);
  return make_tiling(x, x_shift, y, kTileShift - x_shift, loops);
}

}  // namespace dfft::cuda
