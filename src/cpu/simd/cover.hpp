// Whole vectors over a range that they need not divide. For kernel sources only.
#pragma once

#include "cpu/simd/vector.hpp"

namespace dfft::cpu::DFFT_ISA {

// Calls visit(start) for runs of `width` that cover the range; the last may overlap its neighbour.
template <class Visit>
HWY_INLINE void cover(Range range, Index width, const Visit& visit) {
  for (Index start = range.begin; start < range.end; start += width) {
    visit(lesser(start, range.end - width));
  }
}

}  // namespace dfft::cpu::DFFT_ISA
