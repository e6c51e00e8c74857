// Scratch memory that a device's runs borrow, so that a cached plan holds none and a repeated
// execution allocates none.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "core/buffer.hpp"
#include "core/os/fork.hpp"

namespace dfft::cpu {

// Keeps one buffer for each execution that ran at once, grown to the largest need.
class ScratchPool {
 public:
  std::shared_ptr<std::byte> borrow(Index bytes) {
    const std::shared_ptr<HostBuffer> buffer = take_idle();
    if (buffer->bytes() < bytes) {
      *buffer = HostBuffer();
      *buffer = HostBuffer(bytes);
    }
    return {buffer, buffer->data()};
  }

 private:
  // A buffer is idle while the pool alone holds it.
  std::shared_ptr<HostBuffer> take_idle() {
    const std::lock_guard lock(mutex_);
    const auto idle = std::ranges::find(buffers_, 1, &std::shared_ptr<HostBuffer>::use_count);
    // use_count() orders nothing, but the last borrower has released what it wrote with its count.
    std::atomic_thread_fence(std::memory_order_acquire);
    return idle != buffers_.end() ? *idle : buffers_.emplace_back(std::make_shared<HostBuffer>());
  }

  ForkSafeMutex mutex_;
  std::vector<std::shared_ptr<HostBuffer>> buffers_;
};

}  // namespace dfft::cpu
