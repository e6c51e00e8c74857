// Tables on their way to a Device, one after another in one buffer.
#pragma once

#include <algorithm>
#include <vector>

#include "device/stage.hpp"

namespace dfft {

class TableBuilder {
 public:
  explicit TableBuilder(int buffer) : buffer_(buffer) {}

  template <class T>
  Address add(const std::vector<T>& values) {
    const std::span added = std::as_bytes(std::span(values));
    Index used = std::ssize(bytes_);
    const Address address = take_scratch(buffer_, used, std::ssize(added));
    bytes_.resize(used);
    std::ranges::copy(added, bytes_.begin() + address.offset);
    return address;
  }

  // Rounded to the precision of `dtype`. Each is repeated `repeats` times.
  Address add_reals(const std::vector<double>& values, DType dtype, Index repeats = 1) {
    return in_precision(dtype, [&]<class T>(T /*precision*/) {
      std::vector<T> numbers;
      numbers.reserve(values.size() * repeats);
      for (const double value : values)
        numbers.insert(numbers.end(), repeats, static_cast<T>(value));
      return add(numbers);
    });
  }

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  int buffer_;
  std::vector<std::byte> bytes_;
};

}  // namespace dfft
