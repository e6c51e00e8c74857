#include "core/os/timers.hpp"

#include <chrono>
#include <utility>

namespace dfft {
namespace {

thread_local ScopedTimer* innermost = nullptr;

Index now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

ScopedTimer::ScopedTimer(Activity activity)
    : ScopedTimer(innermost != nullptr ? innermost->timers_ : nullptr, activity) {}

void ScopedTimer::record(Activity activity) {
  if (timers_ == nullptr) return;
  const Index start = std::exchange(since_, now());
  timers_->add(activity, since_ - start);
}

void ScopedTimer::begin() {
  outer_ = std::exchange(innermost, this);
  if (outer_ != nullptr) outer_->record(outer_->activity_);
  since_ = now();
}

void ScopedTimer::end() {
  record(activity_);
  innermost = outer_;
  if (outer_ != nullptr) outer_->since_ = since_;
}

}  // namespace dfft
