// The header of NumPy's .npy format: a magic string, a version, a length and a Python dictionary.
#pragma once

#include <string>
#include <string_view>

#include "support/file.hpp"
#include "support/library.hpp"

namespace dfft::cli {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string type;  // such as "<f4"
  bool fortran_order = false;
  Shape shape;
  Index data_offset = 0;
};

NpyHeader read_npy_header(const File& file);

// What precedes a row-major array of a real or complex type in this machine's byte order.
std::string npy_header_text(Dtype dtype, const Shape& shape);

// As Python prints a tuple.
std::string tuple_text(const Shape& shape);

}  // namespace dfft::cli
