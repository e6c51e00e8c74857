// Where a context's time goes.
#pragma once

#include <array>
#include <atomic>

#include "core/index.hpp"

namespace dfft {

enum class Activity { computing, communicating, waiting };

// The time of all the threads that have worked for a context.
class Timers {
 public:
  Index nanoseconds(Activity activity) const { return totals_[static_cast<int>(activity)]; }
  void add(Activity activity, Index nanoseconds) {
    totals_[static_cast<int>(activity)] += nanoseconds;
  }

 private:
  std::array<std::atomic<Index>, 3> totals_{};
};

// Adds this thread's time to an activity while it lives. They nest, and the innermost counts.
class ScopedTimer {
 public:
  // With NULL timers it records nothing, and reads no clock.
  ScopedTimer(Timers* timers, Activity activity) : timers_(timers), activity_(activity) {
    if (timers_ != nullptr) begin();
  }
  // On the timers of the ScopedTimer around this one, if there is one.
  explicit ScopedTimer(Activity activity);
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer() {
    if (timers_ != nullptr) end();
  }

  // Adds the time since the last record, to an activity that is known only now.
  void record(Activity activity);

 private:
  void begin();
  void end();

  Timers* timers_;
  Activity activity_;
  ScopedTimer* outer_ = nullptr;
  Index since_ = 0;
};

}  // namespace dfft
