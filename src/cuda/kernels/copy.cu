// Any number of strided copies in one launch.
#include <cstring>

#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/tiling.cuh"

namespace dfft::cuda {
namespace {

constexpr int kSide = 1 << kTransposeShift;
// The odd pitch puts the elements of a column into different banks.
constexpr int kPitch = kSide + 1;

template <int kCount>
struct alignas(4 * kCount) Words {
  std::uint32_t word[kCount];
};

template <class Real, int kCount>
__device__ void scale_as(Words<kCount>& unit, double scale) {
  if constexpr (sizeof unit >= sizeof(Real)) {
    Real numbers[sizeof unit / sizeof(Real)];
    memcpy(numbers, &unit, sizeof unit);
    for (Real& number : numbers) number *= static_cast<Real>(scale);
    memcpy(&unit, numbers, sizeof unit);
  }
}

template <class Unit>
__device__ Unit edited(const UnitCopy& piece, Unit unit) {
  if constexpr (sizeof unit >= 4) {
    if (piece.plain) return unit;
    for (std::size_t w = 0; w < sizeof unit / 4; ++w) {
      unit.word[w] = (unit.word[w] & piece.keep[w]) ^ piece.flip[w];
    }
    if (piece.scale != 1 && piece.real_bytes == 4) scale_as<float>(unit, piece.scale);
    if (piece.scale != 1 && piece.real_bytes == 8) scale_as<double>(unit, piece.scale);
  }
  return unit;
}

struct CopyPointers {
  std::byte* to;
  const std::byte* from;
};

// All loads come before the first store, so that they are in flight together.
template <class Unit>
__device__ void copy_tile(const UnitCopy& piece, const Tile<2>& tile, CopyPointers ends) {
  constexpr int kTurns = (1 << kTileShift) / kBlockThreads;
  Unit units[kTurns] = {};
  for (int turn = 0; turn < kTurns; ++turn) {
    const int place = turn * kBlockThreads + threadIdx.x;
    const int x = tile.x_of(place);
    const int y = tile.y_of(place);
    if (ends.from == nullptr || !tile.holds(x, y)) continue;
    units[turn] = *reinterpret_cast<const Unit*>(ends.from + tile.offset(UnitCopy::kFrom, x, y));
  }
  for (int turn = 0; turn < kTurns; ++turn) {
    const int place = turn * kBlockThreads + threadIdx.x;
    const int x = tile.x_of(place);
    const int y = tile.y_of(place);
    if (!tile.holds(x, y)) continue;
    *reinterpret_cast<Unit*>(ends.to + tile.offset(UnitCopy::kTo, x, y)) =
        edited(piece, units[turn]);
  }
}

// A warp reads along y and writes along x.
template <class Unit>
__device__ void transpose_tile(const UnitCopy& piece, const Tile<2>& tile, CopyPointers ends,
                               Unit* square) {
  constexpr int kWarps = kBlockThreads / kSide;
  const int lane = threadIdx.x % kSide;
  const int warp = threadIdx.x / kSide;
  for (int turn = 0; turn < kSide / kWarps; ++turn) {
    const int x = turn * kWarps + warp;
    if (!tile.holds(x, lane)) continue;
    square[x * kPitch + lane] =
        *reinterpret_cast<const Unit*>(ends.from + tile.offset(UnitCopy::kFrom, x, lane));
  }
  __syncthreads();
  for (int turn = 0; turn < kSide / kWarps; ++turn) {
    const int y = turn * kWarps + warp;
    if (!tile.holds(lane, y)) continue;
    *reinterpret_cast<Unit*>(ends.to + tile.offset(UnitCopy::kTo, lane, y)) =
        edited(piece, square[lane * kPitch + y]);
  }
  __syncthreads();
}

template <class Unit, bool kTransposes>
__device__ void move_tile(const UnitCopy& piece, const Tile<2>& tile, CopyPointers ends,
                          void* square) {
  if constexpr (kTransposes && sizeof(Unit) >= 4) {
    if (piece.transposes) return transpose_tile(piece, tile, ends, static_cast<Unit*>(square));
  }
  copy_tile<Unit>(piece, tile, ends);
}

__device__ const UnitCopy& piece_with(const CopyArguments& arguments, Index tile) {
  if (arguments.table == nullptr) return arguments.only;
  int low = 0;
  for (int high = arguments.count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (arguments.table[middle].first_tile <= tile ? low : high) = middle;
  }
  return arguments.table[low];
}

// Copies that need no shared memory are spared what it costs in occupancy.
template <bool kTransposes>
__global__ void __launch_bounds__(kBlockThreads)
    copy_pieces(const __grid_constant__ CopyArguments arguments) {
  __shared__ Words<4> square[kTransposes ? kSide * kPitch : 1];
  for (Index number = blockIdx.x; number < arguments.tiles; number += gridDim.x) {
    const UnitCopy& piece = piece_with(arguments, number);
    const Tile tile(piece.tiling, number - piece.first_tile);
    const int source = piece.buffers[UnitCopy::kFrom];
    const CopyPointers ends = {
        arguments.buffers[piece.buffers[UnitCopy::kTo]] + piece.offsets[UnitCopy::kTo],
        source < 0 ? nullptr : arguments.buffers[source] + piece.offsets[UnitCopy::kFrom]};
    if (piece.unit == 16) move_tile<Words<4>, kTransposes>(piece, tile, ends, square);
    if (piece.unit == 8) move_tile<Words<2>, kTransposes>(piece, tile, ends, square);
    if (piece.unit == 4) move_tile<Words<1>, kTransposes>(piece, tile, ends, square);
    if (piece.unit == 2) move_tile<std::uint16_t, kTransposes>(piece, tile, ends, square);
    if (piece.unit == 1) move_tile<std::uint8_t, kTransposes>(piece, tile, ends, square);
  }
}

}  // namespace

cudaError_t load_copies() { return load_kernels(copy_pieces<false>, copy_pieces<true>); }

cudaError_t launch(const CopyArguments& arguments, cudaStream_t stream) {
  return launch_tiles(arguments.transposes ? copy_pieces<true> : copy_pieces<false>,
                      arguments.tiles, arguments, stream);
}

}  // namespace dfft::cuda
