// Describes memory as MemoryStreams, paced to end when the kernels have handled `work` elements.
#pragma once

#include <cstdint>

#include "cpu/simd/kernels.hpp"

namespace dfft::cpu {

inline MemoryStreams::LineStream flow_of(const void* first, Index lines, Index work) {
  return {static_cast<const std::byte*>(first), lines,
          ceil_div(lines * MemoryStreams::kRateUnit, work)};
}

inline MemoryStreams::LineStream prefetch_of(const void* first, Index bytes, Index work) {
  MemoryStreams::LineStream flow =
      flow_of(first, ceil_div(bytes, MemoryStreams::kParts * kCacheLineBytes), work);
  flow.part_pitch = flow.lines * kCacheLineBytes;
  return flow;
}

// The `height` rows of adjacent interleaved strips.
template <class T>
MemoryStreams::LineStream prefetch_of(const Strips<T>& strips, Index count, Index height,
                                      Index work) {
  constexpr Index kBytes = sizeof(T);
  const auto lead =
      static_cast<Index>(reinterpret_cast<std::uintptr_t>(strips.data) % kCacheLineBytes);
  const Index lines = ceil_div(lead + count * strips.step * kBytes, kCacheLineBytes);
  const Index rows = ceil_div(height, MemoryStreams::kParts);
  return {reinterpret_cast<const std::byte*>(strips.data),
          lines,
          ceil_div(rows * lines * MemoryStreams::kRateUnit, work),
          rows * strips.stride * kBytes,
          rows - 1,
          lines,
          strips.stride * kBytes - lines * kCacheLineBytes};
}

}  // namespace dfft::cpu
