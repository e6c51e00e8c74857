#include "core/os/fork.hpp"

#include <pthread.h>

#include <new>

namespace dfft {

// Every live ForkSafeMutex, in an intrusive list so that registering allocates nothing.
class ForkRegistry {
 public:
  static void add(ForkSafeMutex& mutex) {
    [[maybe_unused]] static const bool installed = install_handlers();
    const std::lock_guard lock(list_mutex);
    mutex.next_ = first;
    if (first != nullptr) first->previous_ = &mutex;
    first = &mutex;
  }

  static void remove(ForkSafeMutex& mutex) {
    const std::lock_guard lock(list_mutex);
    (mutex.previous_ != nullptr ? mutex.previous_->next_ : first) = mutex.next_;
    if (mutex.next_ != nullptr) mutex.next_->previous_ = mutex.previous_;
  }

  static inline std::atomic<std::uint32_t> generation = 0;

 private:
  static bool install_handlers() {
    const auto in_child = [] {
      generation.fetch_add(1, std::memory_order_relaxed);
      unlock_all();
    };
    if (pthread_atfork(lock_all, unlock_all, in_child) != 0) throw std::bad_alloc();
    return true;
  }

  static void lock_all() {
    list_mutex.lock();
    for (ForkSafeMutex* mutex = first; mutex != nullptr; mutex = mutex->next_) mutex->lock();
  }

  static void unlock_all() {
    for (ForkSafeMutex* mutex = first; mutex != nullptr; mutex = mutex->next_) mutex->unlock();
    list_mutex.unlock();
  }

  static inline std::mutex list_mutex;
  static inline ForkSafeMutex* first = nullptr;
};

std::uint32_t fork_generation() noexcept {
  return ForkRegistry::generation.load(std::memory_order_relaxed);
}

ForkSafeMutex::ForkSafeMutex() { ForkRegistry::add(*this); }

ForkSafeMutex::~ForkSafeMutex() { ForkRegistry::remove(*this); }

}  // namespace dfft
