// The threads that share a transform with the calling thread.
#pragma once

#include <atomic>

#include "core/index.hpp"
#include "core/os/fork.hpp"

namespace dfft::cpu {

class ThreadPool {
 public:
  // Handles a range of items as worker number `worker`, and does not throw.
  using Task = void (*)(const void* state, Range items, int worker);

  ThreadPool();
  ~ThreadPool();

  // Deals [0, count) in pieces to at most `workers` threads, the caller among them as worker 0, all
  // in the caller's floating-point mode. Threads start on first need. If another caller has the
  // pool, or no thread can start, the caller does everything.
  void run(int workers, Index count, Task task, const void* state) noexcept;

 private:
  class Threads;
  PerProcess<Threads> threads_;
};

// The part of a pool that one piece of work may use.
struct ThreadTeam {
  ThreadPool* pool = nullptr;
  int workers = 1;

  // body(Range items, int worker)
  template <class Body>
  void for_each(Index count, const Body& body) const {
    if (workers == 1 || count == 1) return body(Range{0, count}, 0);
    const auto task = [](const void* state, Range items, int worker) {
      (*static_cast<const Body*>(state))(items, worker);
    };
    pool->run(workers, count, task, &body);
  }
};

}  // namespace dfft::cpu
