#include "core/dtype.hpp"

#include <array>

#include "core/error.hpp"

namespace dfft {
namespace {

struct DTypeInfo {
  std::string_view name;
  Index bytes;
};

// In the order of the constants, which start at 1.
constexpr std::array<DTypeInfo, 12> kTraits = {{{"float32", 4},
                                                {"float64", 8},
                                                {"complex64", 8},
                                                {"complex128", 16},
                                                {"float16", 2},
                                                {"bfloat16", 2},
                                                {"int8", 1},
                                                {"uint8", 1},
                                                {"int32", 4},
                                                {"uint32", 4},
                                                {"int64", 8},
                                                {"uint64", 8}}};

const DTypeInfo& traits_of(DType type) { return kTraits[static_cast<std::size_t>(type) - 1]; }

}  // namespace

DType to_dtype(dfft_dtype code) {
  if (code < 1 || code > std::ssize(kTraits)) {
    fail(DFFT_ERROR_ARGUMENT, "dtype is ", code, "; pass a constant such as DFFT_FLOAT32");
  }
  return static_cast<DType>(code);
}

std::string_view name_of(DType type) { return traits_of(type).name; }

Index bytes_of(DType type) { return traits_of(type).bytes; }

}  // namespace dfft
