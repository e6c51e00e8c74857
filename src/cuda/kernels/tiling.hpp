// How the blocks of a kernel share a strided array. Each takes a tile of two loops, x and y, so the
// divisions that find its place are paid once for the tile. Neighbouring threads go along x.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/index.hpp"

namespace dfft::cuda {

constexpr int kBlockThreads = 256;
// Eight accesses of each thread are in flight together.
constexpr int kTileShift = 11;
// An array's axes, and the parts of its elements.
constexpr int kMaxLoops = 33;

template <std::size_t kOperands>
struct LoopTiling {
  struct Loop {
    Index extent;
    Index strides[kOperands];
  };

  Loop x;
  Loop y;
  Loop outer[kMaxLoops];
  int outer_count;
  int x_shift;  // a tile has 2^x_shift by 2^y_shift places
  int y_shift;
  Index x_tiles;
  Index y_tiles;
  Index tiles;
};

}  // namespace dfft::cuda
