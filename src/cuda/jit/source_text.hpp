// Pieces of a generated kernel's source.
#pragma once

#include <array>

#include "core/text.hpp"
#include "cuda/jit/arguments.hpp"
#include "cuda/jit/fft_setting.hpp"

namespace dfft::cuda {

inline std::string word(bool value) { return value ? "true" : "false"; }
std::string word(std::integral auto value) { return std::to_string(value); }
inline std::string word(const std::string& text) { return text; }
inline std::string word(const char* text) { return text; }
inline std::string word(DType dtype) {
  const std::string real = real_type(computed_type(dtype)) == DType::float32 ? "float" : "double";
  return is_complex(dtype) ? "Complex<" + real + ">" : real;
}
inline std::string word(Access access) {
  constexpr const char* kNames[] = {"contiguous", "strided", "across"};
  return concat("Access::", kNames[static_cast<int>(access)]);
}
inline std::string word(Quantity quantity) {
  constexpr const char* kNames[] = {"value", "root", "magnitude", "power", "phase"};
  return concat("Quantity::", kNames[static_cast<int>(quantity)]);
}

inline std::string format_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::float16 ? "Float16" : "BFloat16";
  return "NativeFormat<" + word(real_type(dtype)) + ">";
}

template <class... Arguments>
std::string instance(std::string_view name, const Arguments&... arguments) {
  return concat(name, "<", join(std::array{word(arguments)...}, ", "), ">");
}

inline std::string alias(std::string_view name, const std::string& type) {
  return concat("using ", name, " = ", type, ";\n");
}

inline std::string entry(std::string_view name, int threads, int blocks,
                         std::string_view function) {
  return concat("extern \"C\" __global__ void __launch_bounds__(", threads, ", ", blocks, ")\n",
                name, "(const __grid_constant__ KernelArguments a) { ", function, "(a); }\n");
}

constexpr std::string_view kOpening = "using namespace dfft;\nusing namespace dfft::cuda;\n";

// A limit on the shared memory of a transform that any row's points are within.
constexpr int kWhole = 1 << 20;

// One of parts/transforms.cuh, for the threads of `block`.
inline std::string transform_type(const char* block, const FftSetting& fft, int exchange_limit) {
  const DType real = real_type(fft.signal);
  const bool halved = !is_complex(fft.signal) && !fft.bluestein;
  const int length = halved ? fft.length : fft.points;
  std::string type = instance(halved ? "device::RealBlockFft" : "device::BlockFft", length, real,
                              length / fft.threads(), "device::Exchange::kAutomatic",
                              "device::Twiddles::kPowers", exchange_limit);
  if (fft.bluestein) type = instance("device::BluesteinFft", fft.length, real, type);
  const char* name = halved                   ? "RealTransform"
                     : is_complex(fft.signal) ? "ComplexTransform"
                                              : "WidenedTransform";
  return instance(name, block, type, fft.length);
}

}  // namespace dfft::cuda
