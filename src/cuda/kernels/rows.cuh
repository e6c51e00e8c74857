// How the threads of a stage's kernel find their rows and elements.
#pragma once

#include <cmath>

#include "cuda/kernels/formats.cuh"
#include "cuda/kernels/stages.hpp"
#include "cuda/kernels/tiling.cuh"

namespace dfft::cuda {

__device__ inline Index lesser(Index a, Index b) { return a < b ? a : b; }

// Row `index` of a run.
struct Row {
  __device__ Row(const RowRange& rows, Index in_run)
      : index(in_run),
        signal((rows.first + index) / rows.frames),
        frame(rows.first_frame + rows.first + index - signal * rows.frames),
        size(rows.sizes != nullptr ? rows.sizes[signal] : rows.size) {}

  __device__ bool is_live() const { return frame >= 0 && frame < size.frames; }

  Index index;
  Index signal;
  Index frame;
  SignalSize size;
};

// One row of an array or tile.
template <class T>
struct Line {
  __device__ Line(const ArrayAt& array, const Row& row)
      : buffer(array.buffer), offset(array.origin + row.frame * array.pitch), step(array.step) {
    Index rest = row.signal;
    for (int axis = array.axes - 1; axis > 0; --axis) {
      offset += rest % array.batch[axis] * array.strides[axis];
      rest /= array.batch[axis];
    }
    if (array.axes > 0) offset += rest * array.strides[0];
  }
  __device__ Line(const TileAt& tile, Index row)
      : buffer(tile.first), offset(row * tile.pitch), step(tile.step) {}

  // The reals of an element.
  __device__ T* operator[](Index element) const {
    return reinterpret_cast<T*>(buffer + (offset + element * step));
  }

  std::byte* buffer;
  Index offset;
  Index step;
};

// One real of an array that may have half precision.
template <class T>
__device__ T read_real(const ArrayAt& array, const T* address) {
  const auto* half = reinterpret_cast<const unsigned short*>(address);
  if (array.dtype == DType::float16) return Float16::widen(*half);
  return array.dtype == DType::bfloat16 ? BFloat16::widen(*half) : *address;
}

template <class T>
__device__ void write_real(const ArrayAt& array, T* address, T value) {
  auto* half = reinterpret_cast<unsigned short*>(address);
  if (array.dtype == DType::float16) {
    *half = Float16::narrow(static_cast<float>(value));
  } else if (array.dtype == DType::bfloat16) {
    *half = BFloat16::narrow(static_cast<float>(value));
  } else {
    *address = value;
  }
}

template <class T>
__device__ T entry(const std::byte* table, Index index) {
  return reinterpret_cast<const T*>(table)[index];
}

__device__ inline double sum_of(const double* values, Index count, Index stride) {
  KahanSum sum;
  for (Index i = 0; i < count; ++i) sum.add(values[i * stride]);
  return sum.value;
}

// What one thread has of a block's cells.
struct ThreadElements {
  __device__ ThreadElements(const RowSplit& cells, Index block) : piece(block % cells.pieces) {
    const int rows = kBlockThreads / cells.lanes;
    const int thread = static_cast<int>(threadIdx.x);
    lane = cells.across ? thread / rows : thread % cells.lanes;
    own_row = cells.across ? thread % rows : thread / cells.lanes;
    row = block / cells.pieces * rows + own_row;
    // Across rows, a thread takes adjacent elements, which share the tile's cache lines.
    stride = cells.across ? 1 : cells.lanes;
    first = piece * cells.lanes * RowSplit::kPerThread +
            lane * (cells.across ? RowSplit::kPerThread : 1);
    end = lesser(cells.count, first + stride * RowSplit::kPerThread);
  }

  Index piece;
  int lane;
  int own_row;  // among the block's
  Index row;
  Index first;
  Index stride;
  Index end;
};

template <class Arguments>
DFFT_ANYWHERE Index blocks_of(const Arguments& arguments) {
  const Index rows = kBlockThreads / arguments.cells.lanes;
  return (arguments.rows.count + rows - 1) / rows * arguments.cells.pieces;
}

// on_row(Row)(element) for this thread's cells.
template <class Arguments, class OnRow>
__device__ void for_each_cell(const Arguments& arguments, const OnRow& on_row) {
  for (Index block = blockIdx.x; block < blocks_of(arguments); block += gridDim.x) {
    const ThreadElements share(arguments.cells, block);
    if (share.row >= arguments.rows.count || share.first >= share.end) continue;
    const auto on_element = on_row(Row(arguments.rows, share.row));
    for (Index i = share.first; i < share.end; i += share.stride) on_element(i);
  }
}

template <class Visit>
__device__ void for_each_index(Index count, const Visit& visit) {
  const Index threads = Index{gridDim.x} * kBlockThreads;
  for (Index i = Index{blockIdx.x} * kBlockThreads + threadIdx.x; i < count; i += threads) visit(i);
}

// Launches kernels on the same arguments, in their precision, until one fails.
template <class Arguments>
struct KernelLauncher {
  using Entry = void (*)(Arguments);

  KernelLauncher& on_blocks(Entry single, Entry twice, Index blocks) {
    if (result == cudaSuccess) {
      result = launch_tiles(arguments.rows.single ? single : twice, blocks, arguments, stream);
    }
    return *this;
  }
  KernelLauncher& on_cells(Entry single, Entry twice) {
    return on_blocks(single, twice, blocks_of(arguments));
  }
  KernelLauncher& on_indices(Entry single, Entry twice, Index count) {
    return on_blocks(single, twice, ceil_div(count, kBlockThreads));
  }

  const Arguments& arguments;
  cudaStream_t stream;
  cudaError_t result = cudaSuccess;
};

template <class Arguments>
KernelLauncher<Arguments> launches(const Arguments& arguments, cudaStream_t stream) {
  return {arguments, stream};
}

}  // namespace dfft::cuda
