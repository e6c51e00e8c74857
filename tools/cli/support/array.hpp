// Sizes, ranges and memory for arrays of rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <vector>

namespace dfft::cli {

using Index = std::int64_t;
using Shape = std::vector<Index>;

constexpr Index kKiB = 1024;
constexpr Index kMiB = 1024 * kKiB;
constexpr Index kMaxIndex = INT64_MAX;

constexpr Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }

// Half-open.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }

  Range within(Range bounds) const {
    return {std::clamp(begin, bounds.begin, bounds.end), std::clamp(end, bounds.begin, bounds.end)};
  }

  // Calls `visit` with consecutive pieces of at most `step` indices.
  void in_pieces(Index step, const auto& visit) const {
    for (Index first = begin; first < end; first += step) {
      visit(Range{first, std::min(first + step, end)});
    }
  }
};

template <auto destroy>
struct HandleDeleter {
  void operator()(auto* handle) const { destroy(handle); }
};

// Owns a handle of a C library.
template <class Handle, auto destroy>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Handle>, HandleDeleter<destroy>>;

// Uninitialised bytes that start on a cache line.
class AlignedBuffer {
 public:
  // The earlier contents are lost.
  std::byte* at_least(Index bytes) {
    if (bytes > capacity_) {
      data_.reset();
      capacity_ = -1;
      data_.reset(static_cast<std::byte*>(::operator new(bytes, kAlignment)));
      capacity_ = bytes;
    }
    return data_.get();
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(std::byte* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  Index capacity_ = -1;
};

}  // namespace dfft::cli
