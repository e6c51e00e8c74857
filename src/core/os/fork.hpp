// What lets a forked child go on using the library.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace dfft {

// Changes in a forked child, whose parent's other threads are gone.
std::uint32_t fork_generation() noexcept;

// A mutex that fork() waits for, so that a child finds it free and its data whole. Hold it briefly,
// and neither take, create nor destroy another one meanwhile.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();

 private:
  friend class ForkRegistry;
  ForkSafeMutex* previous_ = nullptr;
  ForkSafeMutex* next_ = nullptr;
};

// Owns an object that has threads, made on first use in each process. A forked child abandons its
// parent's, since joining threads that are gone would never end.
template <class Threaded>
class PerProcess {
 public:
  ~PerProcess() {
    if (find() != nullptr) delete current_.load();
  }

  // This process's object, if it has been made.
  Threaded* find() const noexcept {
    Instance* instance = current_.load(std::memory_order_acquire);
    return instance != nullptr && instance->generation == fork_generation() ? &instance->object
                                                                            : nullptr;
  }

  Threaded& get() {
    if (Threaded* object = find()) return *object;
    const std::lock_guard lock(creation_);
    if (find() == nullptr) current_.store(new Instance, std::memory_order_release);
    return *find();
  }

 private:
  struct Instance {
    std::uint32_t generation = fork_generation();
    Threaded object;
  };

  ForkSafeMutex creation_;
  std::atomic<Instance*> current_ = nullptr;
};

}  // namespace dfft
