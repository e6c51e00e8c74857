// Aligned arrays of reals, in tables and in scratch memory.
#pragma once

#include "core/buffer.hpp"

namespace dfft::cpu {

template <class T>
constexpr Index kRealBytes = sizeof(T);

// Scratch is counted in reals and carved in whole cache lines, which keeps every part aligned.
template <class T>
constexpr Index whole_lines(Index reals) {
  return round_up(reals, kCacheLineBytes / kRealBytes<T>);
}

template <class T>
class AlignedTable {
 public:
  AlignedTable() = default;
  explicit AlignedTable(Index reals) : buffer_(reals * kRealBytes<T>) {}

  T* data() { return buffer_.as<T>(); }
  const T* data() const { return buffer_.as<T>(); }
  Index bytes() const { return buffer_.bytes(); }

 private:
  HostBuffer buffer_;
};

}  // namespace dfft::cpu
