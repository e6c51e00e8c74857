// Tables on their way to a Device, one after another in one buffer.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "device/stage.hpp"

namespace dfft {

class Device;

class TableBuilder {
 public:
  explicit TableBuilder(int buffer) : buffer_(buffer) {}

  // `fill` gets zeros on the host. It runs at the upload, so a dry run computes no long table.
  Address add(Index bytes, std::function<void(std::byte*)> fill);

  template <class T>
  Address add(std::vector<T> values) {
    const auto bytes = static_cast<Index>(values.size() * sizeof(T));
    return add(bytes, [kept = std::move(values)](std::byte* to) {
      std::ranges::copy(std::as_bytes(std::span(kept)), to);
    });
  }

  // Rounded to the precision of `dtype`. Each is repeated `repeats` times.
  Address add_reals(const std::vector<double>& values, DType dtype, Index repeats = 1);

  Index bytes() const { return bytes_; }
  // Once. Waits until the tables are there, and lets go of the host's copy.
  std::shared_ptr<std::byte> upload(Device& device);

 private:
  int buffer_;
  Index bytes_ = 0;
  std::vector<std::pair<Index, std::function<void(std::byte*)>>> fills_;  // by offset
};

}  // namespace dfft
