// Instruction sets: which are built, which this CPU runs, and how to reach each one's kernels.
#pragma once

#include <array>
#include <vector>

#include "core/options/option_values.hpp"

namespace dfft::cpu {

// Narrowest first, as tools/cmake/Simd.cmake builds them.
constexpr std::array kBuiltIsas = {DFFT_BUILT_ISAS};

// Those that this CPU runs, narrowest first.
std::vector<Isa> supported_isas();

// The widest for Isa::automatic. Fails with DFFT_ERROR_UNAVAILABLE for one that the CPU lacks.
Isa resolve_isa(Isa wanted);

// Calls visit.operator()<isa>(). A kernel source specialises a template for Isa::DFFT_ISA, and this
// finds the specialisation at run time.
template <std::size_t kFrom = 0, class Visit>
decltype(auto) with_isa(Isa isa, const Visit& visit) {
  if constexpr (kFrom + 1 < kBuiltIsas.size()) {
    if (isa != kBuiltIsas[kFrom]) return with_isa<kFrom + 1>(isa, visit);
  }
  return visit.template operator()<kBuiltIsas[kFrom]>();
}

}  // namespace dfft::cpu
