// Vectors of elements, for sources that are compiled once for each instruction set. The arithmetic
// is on the compiler's vector types, since Highway 1.0 cannot multiply every integer type, nor
// round to half precision, on every target.
#pragma once

#include <hwy/highway.h>

#include <cstdint>

#include "core/index.hpp"

namespace dfft::cpu::DFFT_ISA::formats {

constexpr Index kVectorBytes = HWY_MAX(16, HWY_LANES(std::uint8_t));

template <class T, Index kBytes = kVectorBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));
};
using Floats = VectorOf<float>::Type;
using Words = VectorOf<std::uint32_t>::Type;
using HalfWords = VectorOf<std::uint16_t, kVectorBytes / 2>::Type;

HWY_INLINE Floats as_floats(Words bits) { return reinterpret_cast<Floats>(bits); }
HWY_INLINE Words as_words(Floats values) { return reinterpret_cast<Words>(values); }

// A format turns the bytes of a vector's worth of elements (Packed) into something to compute with,
// and back.
template <class T>
struct NativeFormat {
  using Real = T;
  using Packed = typename VectorOf<T>::Type;

  static HWY_INLINE Packed unpack(Packed values) { return values; }
  static HWY_INLINE Packed pack(Packed values) { return values; }
};

struct BFloat16 {
  using Real = float;
  using Packed = HalfWords;

  static HWY_INLINE Floats unpack(Packed halves) {
    return as_floats(__builtin_convertvector(halves, Words) << 16);
  }

  static HWY_INLINE Packed pack(Floats values) {
    const Words bits = as_words(values);
    const Words nearest_even = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    const Words quiet_nan = (bits >> 16) | 0x40;
    return __builtin_convertvector((bits & 0x7fffffff) > 0x7f800000 ? quiet_nan : nearest_even,
                                   Packed);
  }
};

// No float32 here is subnormal, so flushing those to zero changes nothing.
struct Float16 {
  using Real = float;
  using Packed = HalfWords;

  static constexpr std::uint32_t kRebias = (127 - 15) << 23;
  static constexpr std::uint32_t kLeastNormal = (127 - 14) << 23;
  static constexpr std::uint32_t kOverflow = (127 + 16) << 23;

  static HWY_INLINE Floats unpack(Packed halves) {
    const Words bits = __builtin_convertvector(halves, Words);
    const Words size = bits & 0x7fff;
    const Words normal = (size << 13) + kRebias;
    const Words subnormal = as_words(as_floats((size << 13) + kLeastNormal) - 0x1p-14F);
    const Words magnitude = size >= 0x7c00 ? normal + kRebias : size < 0x400 ? subnormal : normal;
    return as_floats(magnitude | (bits & 0x8000) << 16);
  }

  static HWY_INLINE Packed pack(Floats values) {
    const Words size = as_words(values) & 0x7fffffff;
    const Words normal = (size - kRebias + 0xfff + ((size >> 13) & 1)) >> 13;
    // Beside 0.5, the last place of a float32 is that of a subnormal float16.
    const Words subnormal = as_words(as_floats(size) + 0.5F) & 0x7ff;
    const Words special = size > 0x7f800000 ? Words{} + 0x7e00 : Words{} + 0x7c00;
    const Words magnitude = size >= kOverflow ? special : size < kLeastNormal ? subnormal : normal;
    return __builtin_convertvector(magnitude | (as_words(values) >> 16 & 0x8000), Packed);
  }
};

}  // namespace dfft::cpu::DFFT_ISA::formats
