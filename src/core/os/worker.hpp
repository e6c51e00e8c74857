// A thread and a queue, for work that advances while the caller does something else.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>

#include "core/os/fork.hpp"

namespace dfft {

// How one piece of queued work went.
class WorkResult {
 public:
  void finish(std::exception_ptr failure) noexcept;

  // Whether wait() would return at once.
  bool ready() const noexcept;
  void wait() const noexcept;
  // Waits, and throws what the work threw.
  void get() const;

 private:
  std::atomic<std::uint32_t> finished_ = 0;
  std::exception_ptr failure_;
  std::uint32_t generation_ = fork_generation();
};

// Runs work in the order of submission, in the floating-point mode of whoever submitted it. The
// thread starts with the first piece. Work must not own the Worker.
class Worker {
 public:
  Worker();
  // Finishes the queue.
  ~Worker();

  std::shared_ptr<const WorkResult> submit(std::function<void()> work);

  // Waits for everything submitted so far.
  void drain() noexcept;
  // The outcome of the work submitted last, if any.
  std::shared_ptr<const WorkResult> newest() const noexcept;

  // Whether the calling thread is some Worker's.
  static bool in_background() noexcept;

 private:
  class Queue;
  PerProcess<Queue> queue_;
};

}  // namespace dfft
