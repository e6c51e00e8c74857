// Memory and handles that free themselves, and arrays whose precision is known only at run time.
#pragma once

#include <cstdlib>
#include <memory>

#include "support/box.hpp"

namespace dfft::cli {

constexpr Index kKiB = 1024;
constexpr Index kMiB = 1024 * kKiB;

template <auto destroy>
struct HandleDeleter {
  void operator()(auto* handle) const { destroy(handle); }
};

// Owns a handle of a C library.
template <class Handle, auto destroy>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Handle>, HandleDeleter<destroy>>;

// Uninitialised memory that starts on a cache line.
class AlignedBuffer {
 public:
  // The earlier contents are lost.
  template <class T = std::byte>
  T* at_least(Index count) {
    if (const Index bytes = (count * Index{sizeof(T)} / 64 + 1) * 64; bytes > capacity_) {
      data_.reset();
      data_.reset(std::aligned_alloc(64, capacity_ = bytes));
    }
    if (!data_) throw std::bad_alloc();
    return static_cast<T*>(data_.get());
  }
  Span sized_for(const Layout& side) { return {at_least(side.bytes()), side.count, side.dtype}; }

 private:
  UniqueHandle<void*, std::free> data_;
  Index capacity_ = 0;
};

inline Index reals_in(Dtype dtype) { return is_complex(dtype) ? 2 : 1; }
inline bool is_single(Dtype dtype) { return real_type(dtype) == Dtype::float32; }

// Calls `visit` with `data` as floats or doubles, whichever the parts of `dtype` are.
auto as_reals(Dtype dtype, void* data, const auto& visit) {
  return is_single(dtype) ? visit(static_cast<float*>(data)) : visit(static_cast<double*>(data));
}

}  // namespace dfft::cli
