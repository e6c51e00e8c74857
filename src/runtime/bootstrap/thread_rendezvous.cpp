#include "runtime/bootstrap/thread_rendezvous.hpp"

#include <condition_variable>
#include <mutex>

#include "core/index.hpp"
#include "core/os/thread.hpp"

namespace dfft {
namespace {

class ThreadRendezvous {
 public:
  explicit ThreadRendezvous(int size) : filling_(size), full_(size) {}

  // A round's records stay until the next is full, which needs every rank to have taken them.
  std::vector<std::string> exchange(int rank, std::string_view record) {
    std::unique_lock lock(mutex_);
    const Index round = arrivals_ / std::ssize(filling_);
    filling_[rank] = record;
    if (++arrivals_ % std::ssize(filling_) == 0) {
      full_.swap(filling_);  // cannot fail, with the round counted as full
      changed_.notify_all();
    }
    const auto is_full = [&] { return arrivals_ / std::ssize(filling_) > round; };
    changed_.wait(lock, [&] { return is_full() || failure_; });
    if (!is_full()) std::rethrow_exception(failure_);
    return full_;
  }

  template <class Work>
  void attempt(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      changed_.notify_all();
    }
  }

  void throw_any_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> filling_;
  std::vector<std::string> full_;
  Index arrivals_ = 0;
  std::exception_ptr failure_;
};

class RankEndpoint final : public comm::Rendezvous {
 public:
  RankEndpoint(ThreadRendezvous& table, int rank, int size)
      : table_(table), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::vector<std::string> exchange(std::string_view record) override {
    return table_.exchange(rank_, record);
  }

 private:
  ThreadRendezvous& table_;
  int rank_;
  int size_;
};

}  // namespace

void join_as_threads(int size, const std::function<void(comm::Rendezvous&)>& join) {
  ThreadRendezvous table(size);
  const auto run_rank = [&](int rank) {
    RankEndpoint endpoint(table, rank, size);
    table.attempt([&] { join(endpoint); });
  };
  std::vector<std::thread> threads;
  threads.reserve(size);
  table.attempt([&] {
    for (int rank = 1; rank < size; ++rank) {
      threads.push_back(start_thread("dfft-init", [&run_rank, rank] { run_rank(rank); }));
    }
    run_rank(0);
  });
  for (std::thread& thread : threads) thread.join();
  table.throw_any_failure();
}

}  // namespace dfft
