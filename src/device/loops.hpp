// The loops that walk several strided arrays of one extent together.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "device/kernel.hpp"

namespace dfft {

template <std::size_t kOperands>
struct Loop {
  Index extent = 1;
  std::array<Index, kOperands> strides = {};
};

// Innermost first by the first operand's strides, with loops that continue each other joined and
// those of one turn left out.
template <std::size_t kOperands>
std::vector<Loop<kOperands>> joined(std::vector<Loop<kOperands>> loops) {
  const auto continues = [](const Loop<kOperands>& inner, const Loop<kOperands>& outer) {
    for (std::size_t k = 0; k < kOperands; ++k) {
      if (outer.strides[k] != inner.strides[k] * inner.extent) return false;
    }
    return true;
  };
  std::erase_if(loops, [](const auto& loop) { return loop.extent == 1; });
  std::ranges::stable_sort(loops, {}, [](const auto& loop) { return std::abs(loop.strides[0]); });
  std::vector<Loop<kOperands>> fewer;
  for (const Loop<kOperands>& loop : loops) {
    if (!fewer.empty() && continues(fewer.back(), loop)) {
      fewer.back().extent *= loop.extent;
    } else {
      fewer.push_back(loop);
    }
  }
  return fewer;
}

template <std::size_t kOperands>
std::vector<Loop<kOperands>> loops_over(const Dims& extent,
                                        const std::array<const Dims*, kOperands>& strides) {
  std::vector<Loop<kOperands>> loops(extent.size());
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    loops[axis].extent = extent[axis];
    for (std::size_t k = 0; k < kOperands; ++k) loops[axis].strides[k] = (*strides[k])[axis];
  }
  return joined(std::move(loops));
}

// With fewer arrays than operands, the last ones have strides of 0.
template <std::size_t kOperands>
std::vector<Loop<kOperands>> loops_over_some(const Dims& extent,
                                             const std::vector<const Dims*>& given) {
  const Dims zeros(extent.size(), 0);
  std::array<const Dims*, kOperands> strides{};
  for (std::size_t k = 0; k < kOperands; ++k) strides[k] = k < given.size() ? given[k] : &zeros;
  return loops_over(extent, strides);
}

// The operands are `to`, `from` and the terms.
inline std::vector<Loop<2 + kMaxResponseTerms>> product_loops(const Product& product) {
  std::vector strides = {&product.to.strides, &product.from.strides, &product.factors.strides};
  for (const Operand& term : product.other_terms) strides.push_back(&term.strides);
  return loops_over_some<2 + kMaxResponseTerms>(product.extent, strides);
}

// Takes out the loop in which an operand has its least stride.
template <std::size_t kOperands>
Loop<kOperands> take_nearest(std::vector<Loop<kOperands>>& loops, std::size_t operand) {
  if (loops.empty()) return {};
  const auto nearest = std::ranges::min_element(
      loops, {}, [&](const auto& loop) { return std::abs(loop.strides[operand]); });
  const Loop<kOperands> taken = *nearest;
  loops.erase(nearest);
  return taken;
}

}  // namespace dfft
