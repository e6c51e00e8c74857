// What a context has done so far.
#pragma once

#include <atomic>

#include "core/os/timers.hpp"

namespace dfft::comm {

class Counter {
 public:
  Index get() const { return value_.load(std::memory_order_relaxed); }
  void add(Index amount) { value_.fetch_add(amount, std::memory_order_relaxed); }
  // Where threads take turns. It spares a small collective a locked instruction.
  void add_in_turn(Index amount) { value_.store(get() + amount, std::memory_order_relaxed); }

 private:
  std::atomic<Index> value_ = 0;
};

// For any threads at once. The one that made it is spared the locked instruction, which would take
// as long as a short transform.
class OwnedCounter {
 public:
  Index get() const { return own_.get() + others_.get(); }
  void add(Index amount) {
    __builtin_thread_pointer() == owner_ ? own_.add_in_turn(amount) : others_.add(amount);
  }

 private:
  const void* owner_ = __builtin_thread_pointer();
  Counter own_;
  Counter others_;
};

// Bytes.
struct ByteCounters {
  Counter sent;
  Counter received;
};

struct Counters {
  Counter collective_calls;
  Counter reducer_buckets;
  Counter transfer_calls;
  OwnedCounter transform_calls;
  ByteCounters native;  // that of messages is the Transport's
  Timers times;
};

}  // namespace dfft::comm
