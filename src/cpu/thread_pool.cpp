#include "cpu/thread_pool.hpp"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <vector>

#include "core/os/thread.hpp"

namespace dfft::cpu {
namespace {

struct ParallelLoop {
  ThreadPool::Task task;
  const void* state;
  Index count;
  int workers;
  std::fenv_t mode{};
  std::atomic<Index> next = 0;

  // Pieces shrink as the work runs out: long ones keep prefetching effective, and short ones let a
  // late or slow thread finish with the rest.
  void work(int worker) {
    const Index shortest = std::max<Index>(1, count / (32 * workers));
    Index begin = next.load(std::memory_order_relaxed);
    while (begin < count) {
      const Index end =
          std::min(count, begin + std::max(shortest, (count - begin) / (2 * workers)));
      if (!next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
      task(state, {begin, end}, worker);
      begin = next.load(std::memory_order_relaxed);
    }
  }
};

// Spins for about as long as waking a thread takes, since the next step of a transform is usually
// that close, and then sleeps.
void wait_for_change(const std::atomic<std::uint32_t>& value, std::uint32_t old) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(100);
  do {
    for (int turn = 0; turn < 16; ++turn) {
      if (value.load() != old) return;
      cpu_relax();
    }
  } while (Clock::now() < deadline);
  value.wait(old);
}

}  // namespace

class ThreadPool::Threads {
 public:
  ~Threads() {
    closing_ = true;
    announce();
    for (std::thread& thread : threads_) thread.join();
  }

  bool try_run(ParallelLoop& job) noexcept {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    grow(job.workers - 1);
    std::fegetenv(&job.mode);
    job_ = &job;
    announce();
    job.work(0);
    // A thread that enters from now on finds no job, so only those inside are waited for.
    job_ = nullptr;
    for (std::uint32_t inside = inside_; inside != 0; inside = inside_) {
      wait_for_change(inside_, inside);
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  void grow(int wanted) noexcept {
    try {
      threads_.reserve(wanted);
      while (std::ssize(threads_) < wanted) {
        const int worker = static_cast<int>(threads_.size()) + 1;
        threads_.push_back(start_thread(
            "dfft-team", [this, worker, seen = epoch_.load()] { serve(worker, seen); }));
      }
    } catch (const std::exception&) {
      return;  // Fewer threads give the same result.
    }
  }

  void announce() {
    ++epoch_;
    epoch_.notify_all();
  }

  void serve(int worker, std::uint32_t seen) {
    while (true) {
      wait_for_change(epoch_, seen);
      seen = epoch_;
      if (closing_) return;
      ++inside_;
      if (ParallelLoop* job = job_; job != nullptr && worker < job->workers) {
        std::fesetenv(&job->mode);
        job->work(worker);
      }
      if (--inside_ == 0) inside_.notify_one();
    }
  }

  std::atomic<bool> busy_ = false;
  std::atomic<bool> closing_ = false;
  std::atomic<ParallelLoop*> job_ = nullptr;
  std::atomic<std::uint32_t> epoch_ = 0;
  std::atomic<std::uint32_t> inside_ = 0;
  std::vector<std::thread> threads_;
};

ThreadPool::ThreadPool() = default;

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int workers, Index count, Task task, const void* state) noexcept {
  ParallelLoop job{task, state, count, workers};
  Threads* threads = nullptr;
  try {
    threads = &threads_.get();
  } catch (const std::exception&) {
    threads = nullptr;
  }
  if (threads == nullptr || !threads->try_run(job)) task(state, {0, count}, 0);
}

}  // namespace dfft::cpu
