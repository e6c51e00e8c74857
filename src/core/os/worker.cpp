#include "core/os/worker.hpp"

#include <cfenv>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/error.hpp"
#include "core/os/thread.hpp"

namespace dfft {
namespace {

thread_local bool serves_a_worker = false;

}  // namespace

void WorkResult::finish(std::exception_ptr failure) noexcept {
  failure_ = std::move(failure);
  finished_.store(1);
  finished_.notify_all();
}

bool WorkResult::ready() const noexcept {
  return finished_.load() != 0 || generation_ != fork_generation();
}

void WorkResult::wait() const noexcept {
  if (!ready()) finished_.wait(0);
}

void WorkResult::get() const {
  wait();
  if (finished_.load() == 0) {
    fail(DFFT_ERROR_STATE,
         "the request was pending in the parent process at fork; start the work "
         "again in the child");
  }
  if (failure_) std::rethrow_exception(failure_);
}

class Worker::Queue {
 public:
  Queue() : thread_(start_thread("dfft-worker", [this] { serve(); })) {}

  ~Queue() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

  std::shared_ptr<const WorkResult> submit(std::function<void()> work) {
    QueuedWork item{std::move(work), std::make_shared<WorkResult>(), {}};
    std::fegetenv(&item.mode);
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    newest_ = items_.back().outcome;
    changed_.notify_one();
    return newest_;
  }

  std::shared_ptr<const WorkResult> newest() {
    const std::lock_guard lock(mutex_);
    return newest_;
  }

 private:
  struct QueuedWork {
    std::function<void()> work;
    std::shared_ptr<WorkResult> outcome;
    std::fenv_t mode;
  };

  static void perform(QueuedWork item) noexcept {
    std::exception_ptr failure;
    std::fesetenv(&item.mode);
    try {
      item.work();
    } catch (...) {
      failure = std::current_exception();
    }
    // What the work holds goes first: its owner may be destroyed once the outcome is known.
    item.work = nullptr;
    item.outcome->finish(std::move(failure));
  }

  void serve() {
    serves_a_worker = true;
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return closing_ || !items_.empty(); });
      if (items_.empty()) return;
      QueuedWork item = std::move(items_.front());
      items_.pop_front();
      lock.unlock();
      perform(std::move(item));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<QueuedWork> items_;
  std::shared_ptr<const WorkResult> newest_;
  bool closing_ = false;
  std::thread thread_;
};

Worker::Worker() = default;

Worker::~Worker() = default;

std::shared_ptr<const WorkResult> Worker::submit(std::function<void()> work) {
  return queue_.get().submit(std::move(work));
}

void Worker::drain() noexcept {
  if (const auto last = newest()) last->wait();
}

std::shared_ptr<const WorkResult> Worker::newest() const noexcept {
  Queue* queue = queue_.find();
  return queue != nullptr ? queue->newest() : nullptr;
}

bool Worker::in_background() noexcept { return serves_a_worker; }

}  // namespace dfft
