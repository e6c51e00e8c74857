// Uninitialised host memory, aligned for any vector.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "core/index.hpp"

namespace dfft {

class HostBuffer {
 public:
  HostBuffer() = default;
  // Fails with DFFT_ERROR_MEMORY, naming the size.
  explicit HostBuffer(Index bytes);

  Index bytes() const { return memory_ ? bytes_ : 0; }
  std::byte* data() const { return memory_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  struct AlignedFree {
    void operator()(std::byte* memory) const;

    std::align_val_t alignment;
    Index bytes;
  };

  std::unique_ptr<std::byte, AlignedFree> memory_;
  Index bytes_ = 0;
};

// Empties a smart pointer without freeing what it holds: memory that an outside library or a failed
// GPU may still use, or that belongs to the parent of a forked child.
template <class Pointer>
void leak(Pointer& pointer) noexcept {
  new (&pointer) Pointer;
}

}  // namespace dfft
