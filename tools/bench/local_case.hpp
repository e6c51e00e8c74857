// One transform of the local benchmark, named as in "complex64:1000x8192:inverse".
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dfft/dfft.h"

namespace dfft::bench {

struct LocalCase {
  std::string name;
  dfft_dtype dtype = 0;
  std::vector<std::int64_t> shape;
  std::vector<std::int32_t> axes;
  bool inverse = false;
  bool in_place = false;
  std::vector<std::int64_t> signal_strides = {};  // none if packed
  std::vector<std::int64_t> spectrum_strides = {};

  // TYPE:SHAPE, then any of :axes=A,B (the last by default), :in_strides=A,B, :out_strides=A,B,
  // :inverse and :in_place.
  static LocalCase parse(const std::string& name);

  bool is_real() const { return dtype == DFFT_FLOAT32 || dtype == DFFT_FLOAT64; }
  bool is_single() const { return dtype == DFFT_FLOAT32 || dtype == DFFT_COMPLEX64; }
};

// "headline", "threaded", "clients" and "all" stand for lists of cases, and any other word for
// itself.
std::vector<std::string> expand_suite(const std::string& word);

}  // namespace dfft::bench
