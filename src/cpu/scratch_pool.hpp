// Scratch memory that a device's transforms borrow, so that a cached plan holds none and a repeated
// execution allocates none.
#pragma once

#include <list>

#include "core/buffer.hpp"
#include "core/os/fork.hpp"

namespace dfft::cpu {

// Keeps one buffer for each execution that ran at once, grown to the largest need.
class ScratchPool {
 public:
  class ScratchLease {
   public:
    ScratchLease(ScratchPool& pool, Index bytes) : pool_(pool) {
      {
        const std::lock_guard lock(pool.mutex_);
        if (!pool.idle_.empty()) held_.splice(held_.end(), pool.idle_, pool.idle_.begin());
      }
      if (held_.empty() || held_.front().bytes() < bytes) {
        held_.clear();
        held_.emplace_back(bytes);
      }
    }

    ~ScratchLease() {
      const std::lock_guard lock(pool_.mutex_);
      pool_.idle_.splice(pool_.idle_.begin(), held_);
    }

    ScratchLease(const ScratchLease&) = delete;
    ScratchLease& operator=(const ScratchLease&) = delete;

    std::byte* data() const { return held_.front().data(); }

   private:
    ScratchPool& pool_;
    std::list<HostBuffer> held_;
  };

 private:
  ForkSafeMutex mutex_;
  std::list<HostBuffer> idle_;  // most recently used, and so warmest, first
};

}  // namespace dfft::cpu
