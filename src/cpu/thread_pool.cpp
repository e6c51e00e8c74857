// Each worker has a share of every loop, the same one each time, so that data stays in its core's
// cache and on its NUMA node. It takes pieces of that, and then of the shares of others. Whatever a
// worker writes often has cache lines of its own.
#include "cpu/thread_pool.hpp"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <memory>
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
};

enum WorkerState : std::uint32_t { kIdle, kCalled, kWorking, kClosing };

// CPUs fetch cache lines in pairs.
struct PoolWorker {
  alignas(2 * kCacheLineBytes) std::atomic<WorkerState> state = kIdle;
  alignas(2 * kCacheLineBytes) std::atomic<Index> next = 0;  // in its share
  std::thread thread;
};

// Spins for about as long as waking a thread takes, since the next step of a transform is usually
// that close, and then sleeps.
void wait_for_change(const std::atomic<WorkerState>& value, WorkerState old) {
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

void set(PoolWorker& worker, WorkerState state) {
  worker.state = state;
  worker.state.notify_one();
}

}  // namespace

class ThreadPool::Threads {
 public:
  ~Threads() {
    for (const std::unique_ptr<PoolWorker>& worker : workers_) {
      set(*worker, kClosing);
      if (worker->thread.joinable()) worker->thread.join();
    }
  }

  bool try_run(ParallelLoop loop) noexcept {
    // Every worker may come here from within a loop, and reading leaves the cache line shared.
    if (busy_.load(std::memory_order_relaxed) || busy_.exchange(true, std::memory_order_acquire))
      return false;
    grow(loop.workers);
    loop.workers =
        static_cast<int>(std::min<Index>({loop.workers, loop.count, std::ssize(workers_)}));
    if (loop.workers > 0) {
      std::fegetenv(&loop.mode);
      loop_ = loop;
      for (int number = 0; number < loop.workers; ++number)
        workers_[number]->next.store(share_of(number).begin, std::memory_order_relaxed);
      work(0);
      // Parents come before their children, so nobody is called once it has been dismissed.
      for (int number = 1; number < loop.workers; ++number) dismiss(*workers_[number]);
    }
    busy_.store(false, std::memory_order_release);
    return loop.workers > 0;
  }

 private:
  // Workers wake each other down a tree, since a sleeping one costs its waker microseconds.
  static constexpr int kFanOut = 4;

  // Worker 0 is the caller.
  void grow(int wanted) noexcept {
    try {
      workers_.reserve(wanted);
      while (std::ssize(workers_) < wanted) {
        auto worker = std::make_unique<PoolWorker>();
        if (const auto number = static_cast<int>(workers_.size()); number > 0) {
          worker->thread = start_thread(
              "dfft-team", [this, number, own = worker.get()] { serve(*own, number); });
        }
        workers_.push_back(std::move(worker));
      }
    } catch (const std::exception&) {
      return;  // Fewer threads give the same result.
    }
  }

  void serve(PoolWorker& own, int number) {
    for (WorkerState state = kIdle; state != kClosing; state = own.state) {
      if (state == kIdle) {
        wait_for_change(own.state, kIdle);
      } else if (own.state.compare_exchange_strong(state, kWorking)) {
        std::fesetenv(&loop_.mode);
        work(number);
        set(own, kIdle);
      }
    }
  }

  // One that has yet to start is not waited for.
  static void dismiss(PoolWorker& worker) {
    WorkerState state = kCalled;
    if (worker.state.compare_exchange_strong(state, kIdle)) return;
    for (; state != kIdle; state = worker.state) wait_for_change(worker.state, state);
  }

  Range share_of(int number) const { return balanced_share(loop_.count, loop_.workers, number); }

  // The caller looks at every share, and so answers for them all. The others stop at the second
  // one in a row that is taken.
  void work(int number) {
    const int workers = loop_.workers;
    for (int child = kFanOut * number + 1; child <= kFanOut * (number + 1) && child < workers;
         ++child)
      set(*workers_[child], kCalled);
    for (int step = 0, taken = 0; step < workers && (number == 0 || taken < 2); ++step)
      taken = take_pieces((number + step) % workers, number) ? 0 : taken + 1;
  }

  // Pieces shrink as a share runs out: long ones keep prefetching effective, and short ones let a
  // late or slow thread finish with the rest. Tells whether it got any.
  bool take_pieces(int owner, int number) {
    const Range share = share_of(owner);
    const Index shortest = std::max<Index>(1, share.size() / 16);
    std::atomic<Index>& next = workers_[owner]->next;
    bool worked = false;
    for (Index begin = next.load(std::memory_order_relaxed); begin < share.end;) {
      const Index end = std::min(share.end, begin + std::max(shortest, (share.end - begin) / 2));
      if (!next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
      loop_.task(loop_.state, {begin, end}, number);
      worked = true;
      begin = next.load(std::memory_order_relaxed);
    }
    return worked;
  }

  alignas(2 * kCacheLineBytes) std::atomic<bool> busy_ = false;
  alignas(2 * kCacheLineBytes) ParallelLoop loop_{};
  std::vector<std::unique_ptr<PoolWorker>> workers_;
};

ThreadPool::ThreadPool() = default;

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(int workers, Index count, Task task, const void* state) noexcept {
  Threads* threads = nullptr;
  try {
    threads = &threads_.get();
  } catch (const std::exception&) {
    threads = nullptr;
  }
  if (threads == nullptr || !threads->try_run({task, state, count, workers}))
    task(state, {0, count}, 0);
}

}  // namespace dfft::cpu
