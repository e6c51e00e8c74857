// Turns the elements that a file stores into a type that transforms take.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "support/library.hpp"

namespace dfft::cli {

struct SampleEncoding {
  Index stored_bytes;
  Dtype dtype;
  bool ready;  // stored as `dtype` already
  // Reads `count` elements that lie `stride` bytes apart, and writes them packed.
  std::function<void(const std::byte* in, Index stride, std::byte* out, Index count)> convert;
};

// `type` is a header's descr, such as "<f4". The precision is that in which NumPy 2 transforms it.
// Nothing if it is not a number that dfft can take.
std::optional<SampleEncoding> npy_encoding(std::string_view type);

SampleEncoding native_encoding(Dtype dtype);

// `type` is as SigMF names it, such as ci16_le or ru8. Integers are scaled to ±1.
std::optional<SampleEncoding> sigmf_encoding(std::string_view type,
                                             std::optional<double> unsigned_zero);

}  // namespace dfft::cli
