#include "comm/gpu/call_order.hpp"

#include <map>
#include <thread>

namespace dfft::comm {

std::shared_ptr<CallOrder> CallOrder::of(const Gpu& gpu) {
  struct Registry {
    std::mutex mutex;
    std::map<int, std::weak_ptr<CallOrder>> by_ordinal;
  };
  static auto& registry = *new Registry;  // contexts may outlive static objects
  const std::lock_guard lock(registry.mutex);
  std::weak_ptr<CallOrder>& known = registry.by_ordinal[gpu.ordinal()];
  std::shared_ptr<CallOrder> order = known.lock();
  if (!order) known = order = std::make_shared<CallOrder>();
  return order;
}

CallOrder::Turn CallOrder::reserve(ProgressEngine& group, bool blocking) {
  // A caller that waits for one group lends its thread to no other, so theirs must end first.
  if (group.traits().needs_caller) await_requests(&group);
  std::unique_lock lock(mutex_);
  const auto place = calls_.insert(calls_.end(), {&group, blocking});
  lock.unlock();
  return {nullptr, [order = shared_from_this(), place](void* /*nothing*/) {
            const std::lock_guard ending(order->mutex_);
            order->calls_.erase(place);
          }};
}

void CallOrder::await_turn(ProgressEngine& group, Gpu& gpu) {
  group.await((group.rank() + 1) % group.size(), [&] {
    const std::lock_guard lock(mutex_);
    return calls_.empty() || calls_.front().group == &group;
  });
  if (const auto end = last_end()) gpu.wait_event(*end);
}

void CallOrder::end_at(std::shared_ptr<const Event> end) {
  const std::lock_guard lock(mutex_);
  last_end_.swap(end);
}

void CallOrder::drain() {
  await_requests(nullptr);
  if (const auto end = last_end()) end->wait();
}

// Each request ends by its own group's deadline.
void CallOrder::await_requests(const ProgressEngine* except) {
  const auto attend = [&] {
    const std::lock_guard lock(mutex_);
    bool pending = false;
    for (const Call& call : calls_) {
      if (call.blocking || call.group == except) continue;
      call.group->attend();
      pending = true;
    }
    return pending;
  };
  for (const Clock::time_point start = Clock::now(); attend();)
    std::this_thread::sleep_for(backoff_time(Clock::now() - start, std::chrono::milliseconds(1)));
}

std::shared_ptr<const Event> CallOrder::last_end() {
  const std::lock_guard lock(mutex_);
  return last_end_;
}

}  // namespace dfft::comm
