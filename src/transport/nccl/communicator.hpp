// A communicator of NCCL that cannot hang.
//
// NCCL has no timeout, and its kernels wait for ever for a rank that is gone. So the communicator
// is one whose calls never block, and a thread watches the work in its stream: on an error, or at
// the deadline, it aborts the communicator, which ends the kernels. Ending a communicator in
// either way may wait for other ranks, so only that thread does so, and nobody waits long for it.
#pragma once

#include <nccl.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "comm/rendezvous.hpp"
#include "comm/transport.hpp"
#include "device/gpu.hpp"

namespace dfft::nccl_module {

// One thread at a time launches. The rest is thread-safe.
class Communicator {
 public:
  // Makes NCCL's calls, which are in a group, and gives the first failure if there is one.
  using Calls = std::function<ncclResult_t(ncclComm_t, cudaStream_t)>;

  // Collective. It has moved data by the time it returns.
  Communicator(comm::Rendezvous& ranks, Gpu& gpu, double timeout_seconds);
  // Waits for the work in its stream, but only briefly for other ranks to let go.
  ~Communicator();

  // Starts to put the calls into the communicator's stream, after `start`.
  void launch(const Calls& calls, std::shared_ptr<const Event> start);
  // Where the last launch ends, once NCCL has put it into the stream. Only then may another follow.
  std::shared_ptr<const Event> launched();

  // Whether work may be under way.
  bool busy() const { return busy_.load(std::memory_order_relaxed); }
  // Throws the reason if the communicator has been aborted.
  void require_healthy();
  void abort(const Error& reason) noexcept;
  // After an abort: the point from which NCCL leaves the buffers of its work alone.
  std::shared_ptr<const Event> remains();

 private:
  struct PendingLaunch {
    std::shared_ptr<const Event> start;
    std::shared_ptr<const Event> end;
  };

  void join(comm::Rendezvous& ranks, std::shared_ptr<std::byte>& word);
  void poll_together(comm::Rendezvous& ranks, const std::function<bool()>& is_done);
  void call_nccl(const std::function<void()>& calls);
  comm::Clock::time_point deadline_from(comm::Clock::time_point start) const;
  bool is_overdue(comm::Clock::time_point since) const;
  void watch() noexcept;
  void retire_watchdog() noexcept;
  // These need the mutex.
  bool settled(const char* doing);
  void check(ncclResult_t result, const char* doing);
  void stop(const Error& reason) noexcept;
  void inspect_launches();

  Gpu& gpu_;
  double timeout_seconds_;
  std::shared_ptr<void> stream_;
  bool needs_one_thread_;
  // Shared by the ranks that are threads of this process, until each closes.
  std::shared_ptr<void> ranks_in_process_;
  std::mutex mutex_;
  std::condition_variable changed_;
  ncclComm_t communicator_ = nullptr;
  std::optional<Error> fault_;
  std::shared_ptr<const Event> launching_;  // its start
  std::deque<PendingLaunch> launches_;
  comm::Clock::time_point last_move_;
  std::atomic<bool> busy_ = false;
  std::packaged_task<void()>* delegated_ = nullptr;  // to the watchdog
  bool closing_ = false;
  bool closed_healthy_ = false;
  bool watching_ = true;  // the watchdog still uses this object
  comm::Clock::time_point stopped_at_;
  std::shared_future<void> ended_;
  std::thread watchdog_;
};

}  // namespace dfft::nccl_module
