// Element types.
#pragma once

#include <string_view>

#include "core/index.hpp"
#include "dfft/dfft.h"

namespace dfft {

enum class DType : dfft_dtype {
  float32 = DFFT_FLOAT32,
  float64 = DFFT_FLOAT64,
  complex64 = DFFT_COMPLEX64,
  complex128 = DFFT_COMPLEX128,
  float16 = DFFT_FLOAT16,
  bfloat16 = DFFT_BFLOAT16,
  int8 = DFFT_INT8,
  uint8 = DFFT_UINT8,
  int32 = DFFT_INT32,
  uint32 = DFFT_UINT32,
  int64 = DFFT_INT64,
  uint64 = DFFT_UINT64,
};

// Fails for a number that names no type.
DType to_dtype(dfft_dtype code);

std::string_view name_of(DType type);
Index bytes_of(DType type);

constexpr bool is_complex(DType type) {
  return type == DType::complex64 || type == DType::complex128;
}

constexpr bool is_half(DType type) { return type == DType::float16 || type == DType::bfloat16; }

// What a transform computes with, if its array has this type.
constexpr DType computed_type(DType type) { return is_half(type) ? DType::float32 : type; }

// The type of a complex number's parts; any other type is its own.
constexpr DType real_type(DType type) {
  if (type == DType::complex64) return DType::float32;
  return type == DType::complex128 ? DType::float64 : type;
}

// The complex type with the precision of a real or complex floating-point type.
constexpr DType complex_type(DType type) {
  return real_type(computed_type(type)) == DType::float32 ? DType::complex64 : DType::complex128;
}

}  // namespace dfft
