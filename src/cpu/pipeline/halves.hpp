// Lines of float16 and bfloat16, to and from lines of float. For kernel sources only.
#pragma once

#include "core/dtype.hpp"
#include "cpu/reduce/formats.hpp"

namespace dfft::cpu::DFFT_ISA {

constexpr Index kHalfBytes = 2;
constexpr Index kHalfLanes = formats::kVectorBytes / sizeof(float);

template <class Format>
HWY_INLINE void widen_as(const std::byte* from, Index step, float* to, Index count) {
  const auto convert = [&](Index at, Index width, bool adjacent) DFFT_INLINE {
    std::uint16_t bits[kHalfLanes] = {};
    if (adjacent) __builtin_memcpy(bits, from + at * kHalfBytes, sizeof bits);
    for (Index i = 0; !adjacent && i < width; ++i)
      __builtin_memcpy(&bits[i], from + (at + i) * step, kHalfBytes);
    const formats::Floats values = Format::unpack(__builtin_bit_cast(formats::HalfWords, bits));
    __builtin_memcpy(to + at, &values, width * sizeof(float));
  };
  Index at = 0;
  for (; count - at >= kHalfLanes; at += kHalfLanes) convert(at, kHalfLanes, step == kHalfBytes);
  if (at < count) convert(at, count - at, false);
}

template <class Format>
HWY_INLINE void narrow_as(const float* from, std::byte* to, Index step, Index count) {
  const auto convert = [&](Index at, Index width, bool adjacent) DFFT_INLINE {
    formats::Floats values = {};
    __builtin_memcpy(&values, from + at, width * sizeof(float));
    const formats::HalfWords halves = Format::pack(values);
    if (adjacent) __builtin_memcpy(to + at * kHalfBytes, &halves, sizeof halves);
    for (Index i = 0; !adjacent && i < width; ++i) {
      const std::uint16_t bits = halves[i];
      __builtin_memcpy(to + (at + i) * step, &bits, kHalfBytes);
    }
  };
  Index at = 0;
  for (; count - at >= kHalfLanes; at += kHalfLanes) convert(at, kHalfLanes, step == kHalfBytes);
  if (at < count) convert(at, count - at, false);
}

template <class T>
void widen_line(DType half, const std::byte* from, Index step, T* to, Index count) {
  if constexpr (sizeof(T) == sizeof(float)) {
    half == DType::float16 ? widen_as<formats::Float16>(from, step, to, count)
                           : widen_as<formats::BFloat16>(from, step, to, count);
  }
}

template <class T>
void narrow_line(DType half, const T* from, std::byte* to, Index step, Index count) {
  if constexpr (sizeof(T) == sizeof(float)) {
    half == DType::float16 ? narrow_as<formats::Float16>(from, to, step, count)
                           : narrow_as<formats::BFloat16>(from, to, step, count);
  }
}

}  // namespace dfft::cpu::DFFT_ISA
