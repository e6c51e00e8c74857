// The kernels' side of a LoopTiling, and how they are launched.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/tiling.hpp"

namespace dfft::cuda {

template <class T>
struct Complex {
  T re;
  T im;
};

template <class T>
__device__ Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Numbers need only the alignment of a real one, but mostly have that of both parts.
template <class T>
struct alignas(2 * sizeof(T)) AlignedComplex : Complex<T> {};

template <class T>
__device__ bool is_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % sizeof(T) == 0;
}

template <class T>
__device__ Complex<T> load_complex(const std::byte* address) {
  if (!is_aligned<Complex<T>>(address)) return *reinterpret_cast<const Complex<T>*>(address);
  const AlignedComplex<T> value = *reinterpret_cast<const AlignedComplex<T>*>(address);
  return value;
}

template <class T>
__device__ void store_complex(std::byte* address, Complex<T> value) {
  if (is_aligned<Complex<T>>(address)) {
    *reinterpret_cast<AlignedComplex<T>*>(address) = {value};
  } else {
    *reinterpret_cast<Complex<T>*>(address) = value;
  }
}

template <std::size_t kOperands>
class Tile {
 public:
  __device__ Tile(const LoopTiling<kOperands>& tiling, Index number) : tiling_(tiling) {
    const Index x = number % tiling.x_tiles << tiling.x_shift;
    number /= tiling.x_tiles;
    const Index y = number % tiling.y_tiles << tiling.y_shift;
    number /= tiling.y_tiles;
    columns_ = clipped(tiling.x.extent - x, tiling.x_shift);
    rows_ = clipped(tiling.y.extent - y, tiling.y_shift);
    for (std::size_t k = 0; k < kOperands; ++k) {
      corner_[k] = x * tiling.x.strides[k] + y * tiling.y.strides[k];
    }
    for (int loop = 0; loop < tiling.outer_count; ++loop) {
      const Index turn = number % tiling.outer[loop].extent;
      number /= tiling.outer[loop].extent;
      for (std::size_t k = 0; k < kOperands; ++k)
        corner_[k] += turn * tiling.outer[loop].strides[k];
    }
  }

  // The places of a tile are numbered along x first.
  __device__ int x_of(int place) const { return place & ((1 << tiling_.x_shift) - 1); }
  __device__ int y_of(int place) const { return place >> tiling_.x_shift; }
  __device__ int places() const { return rows_ << tiling_.x_shift; }

  __device__ bool holds(int x, int y) const { return x < columns_ && y < rows_; }
  __device__ Index offset(std::size_t operand, int x, int y) const {
    return corner_[operand] + x * tiling_.x.strides[operand] + y * tiling_.y.strides[operand];
  }

 private:
  __device__ static int clipped(Index left, int shift) {
    return left < Index{1} << shift ? static_cast<int>(left) : 1 << shift;
  }

  const LoopTiling<kOperands>& tiling_;
  Index corner_[kOperands];
  int columns_;
  int rows_;
};

// visit(offsets), with one offset for each operand, for this thread's elements.
template <std::size_t kOperands, class Visit>
__device__ void for_each_element(const LoopTiling<kOperands>& tiling, const Visit& visit) {
  for (Index number = blockIdx.x; number < tiling.tiles; number += gridDim.x) {
    const Tile tile(tiling, number);
    for (int place = threadIdx.x; place < tile.places(); place += kBlockThreads) {
      const int x = tile.x_of(place);
      const int y = tile.y_of(place);
      if (!tile.holds(x, y)) continue;
      Index offsets[kOperands];
      for (std::size_t k = 0; k < kOperands; ++k) offsets[k] = tile.offset(k, x, y);
      visit(offsets);
    }
  }
}

// Asking about a kernel loads it. Stops at the first failure.
template <class... Kernels>
cudaError_t load_kernels(Kernels... kernels) {
  for (const void* kernel : {reinterpret_cast<const void*>(kernels)...}) {
    cudaFuncAttributes attributes;
    const cudaError_t result = cudaFuncGetAttributes(&attributes, kernel);
    if (result != cudaSuccess) return result;
  }
  return cudaSuccess;
}

// Kernels loop over their tiles, since there may be more than a grid can count.
template <class Arguments>
cudaError_t launch_tiles(void (*kernel)(Arguments), Index tiles, const Arguments& arguments,
                         cudaStream_t stream) {
  constexpr Index kMaxBlocks = Index{1} << 24;
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(tiles < kMaxBlocks ? tiles : kMaxBlocks);
  config.blockDim = kBlockThreads;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, arguments);
}

}  // namespace dfft::cuda
