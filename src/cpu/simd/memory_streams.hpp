// Carrying memory traffic along with arithmetic. For kernel sources only.
#pragma once

#include "cpu/simd/kernels.hpp"
#include "cpu/simd/vector.hpp"

namespace dfft::cpu::DFFT_ISA {

// Takes up to `wanted` lines from the flow, and calls visit(offset) for each.
template <class Visit>
HWY_INLINE Index take_lines(MemoryStreams::LineStream& flow, Index wanted, const Visit& visit) {
  const Index lines = lesser(wanted, flow.lines);
  const std::byte* first = flow.next;
  const Index bytes = lines * kCacheLineBytes;
  flow.lines -= lines;
  flow.next += bytes;
  for (Index offset = 0; offset < bytes; offset += kCacheLineBytes) visit(first + offset, offset);
  return bytes;
}

// Into the second-level cache: the first is busy with the panel. A line to write is also taken from
// any other core that has it.
template <bool kToWrite>
HWY_INLINE void prefetch_lines(MemoryStreams::LineStream& flow, Index wanted) {
  for (;;) {
    const auto fetch = [pitch = flow.part_pitch](const std::byte* line, Index /*offset*/)
                           DFFT_INLINE {
                             unroll<MemoryStreams::kParts>([&](auto part) DFFT_INLINE {
                               __builtin_prefetch(line + part * pitch, kToWrite, 2);
                             });
                           };
    wanted -= take_lines(flow, wanted, fetch) / kCacheLineBytes;
    if (HWY_LIKELY(wanted == 0 || flow.runs == 0)) return;
    --flow.runs;
    flow.next += flow.gap_bytes;
    flow.lines = flow.run_lines;
  }
}

HWY_INLINE void stream_lines(MemoryStreams& traffic, Index wanted) {
  std::byte* to = traffic.destination;
  traffic.destination +=
      take_lines(traffic.output, wanted, [to](const std::byte* line, Index offset) DFFT_INLINE {
        const hn::ScalableTag<std::uint32_t> words;
        unroll<kCacheLineBytes / kVectorBytes>([&](auto part) DFFT_INLINE {
          const Index at = part * kVectorBytes;
          hn::Stream(hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(line + at)), words,
                     reinterpret_cast<std::uint32_t*>(to + offset + at));
        });
      });
}

// After work on `elements` elements of a strip.
HWY_INLINE Index lines_due(MemoryStreams::LineStream& flow, Index elements) {
  const auto owed = static_cast<std::uint64_t>(flow.owed + flow.rate * elements);
  flow.owed = static_cast<Index>(owed % MemoryStreams::kRateUnit);
  return static_cast<Index>(owed / MemoryStreams::kRateUnit);
}

HWY_INLINE void carry_input(MemoryStreams* traffic, Index elements) {
  if (traffic != nullptr)
    prefetch_lines<false>(traffic->input, lines_due(traffic->input, elements));
}

HWY_INLINE void carry_output(MemoryStreams* traffic, Index elements) {
  if (traffic == nullptr) return;
  const Index due = lines_due(traffic->output, elements);
  traffic->destination != nullptr ? stream_lines(*traffic, due)
                                  : prefetch_lines<true>(traffic->output, due);
}

// A kernel that works long between two calls does better to call the halves apart: a burst of more
// lines than the core has fill buffers stalls it.
HWY_INLINE void carry(MemoryStreams* traffic, Index elements) {
  carry_input(traffic, elements);
  carry_output(traffic, elements);
}

}  // namespace dfft::cpu::DFFT_ISA
