// Lossy compression of real numbers, in blocks of a fixed size.
//
// A block is a scale, of the numbers' own type, and a code for each number, which stands for
// code * scale. The scale follows the block's largest finite magnitude, so no finite number is out
// of range. For fp16 and bf16 it is a power of two, which adds no rounding. Every format has codes
// for the infinities and NaN.
#pragma once

#include <cstddef>
#include <span>

#include "core/options/option_values.hpp"
#include "device/reduction.hpp"

namespace dfft {

constexpr bool is_compressible(DType dtype) { return dtype <= DType::complex128; }

struct CompressionFormat {
  static constexpr Index kBlockNumbers = 256;

  Compression compression;  // not none
  DType real;               // float32 or float64

  Index block_bytes() const {
    return bytes_of(real) + kBlockNumbers * (compression == Compression::int8 ? 1 : 2);
  }
};

// Nothing needs any alignment.
class Codec {
 public:
  // The last block is filled up with zeros.
  virtual void encode(CompressionFormat packing, const std::byte* numbers, Index count,
                      std::byte* blocks) const = 0;
  virtual void decode(CompressionFormat packing, const std::byte* blocks, Index count,
                      std::byte* numbers) const = 0;
  // As Device::reduce, for a sum or mean of `count` blocks: decodes, adds and encodes.
  virtual void reduce(Compression compression, const Reduction& reduction,
                      std::span<const std::byte* const> operands, std::byte* out,
                      Index count) const = 0;
  // From plain float16 to float32, which is exact, and back to the nearest.
  virtual void widen(const std::byte* halves, Index count, std::byte* floats) const = 0;
  virtual void narrow(const std::byte* floats, Index count, std::byte* halves) const = 0;

 protected:
  ~Codec() = default;
};

}  // namespace dfft
