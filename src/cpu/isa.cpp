#include "cpu/isa.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/options/option_table.hpp"

namespace dfft::cpu {
namespace {

// The compiler's test also asks whether the operating system saves the wide registers. Every CPU
// with AVX2, BMI2 and FMA has F16C.
bool is_supported([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  switch (isa) {
    case Isa::sse4:
      return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
    case Isa::avx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
             __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    case Isa::avx512:
      return is_supported(Isa::avx2) && __builtin_cpu_supports("avx512f") &&
             __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
    default:
      break;
  }
#endif
  return true;
}

}  // namespace

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas;
  std::ranges::copy_if(kBuiltIsas, std::back_inserter(isas), is_supported);
  return isas;
}

Isa resolve_isa(Isa wanted) {
  const std::vector<Isa> isas = supported_isas();
  if (wanted == Isa::automatic) return isas.back();
  if (std::ranges::find(isas, wanted) == isas.end()) {
    fail(DFFT_ERROR_UNAVAILABLE, "option isa is ", choice_name(Key::isa, wanted),
         ", which this CPU lacks, or this build; use auto or ", choice_name(Key::isa, isas.back()));
  }
  return wanted;
}

}  // namespace dfft::cpu
