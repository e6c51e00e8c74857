// A Transport under the fault rules: the one place where a rank waits for another.
//
// A wait ends in an error when the rank aborts, a peer that it needs is gone, another rank gives
// up, or nothing has moved until the deadline. The rank then tells all others why, so that they
// stop too and name the same cause, and the ProgressEngine is broken for good.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "comm/rendezvous.hpp"
#include "comm/topology.hpp"
#include "comm/transport.hpp"
#include "core/os/fork.hpp"
#include "core/os/worker.hpp"

namespace dfft::comm {

struct WaitPolicy {
  double timeout_seconds = 0;   // 0: no limit
  bool oversubscribed = false;  // there are more ranks than CPUs, so spinning keeps a peer waiting
};

// Thread-safe.
class ProgressEngine {
 public:
  ProgressEngine(std::unique_ptr<Transport> transport, WaitPolicy wait_policy);
  ~ProgressEngine();

  int rank() const { return traits_.rank; }
  int size() const { return traits_.size; }
  const Transport::Traits& traits() const { return traits_; }
  Transport& transport() const { return *transport_; }
  bool broken() const { return broken_.load(std::memory_order_acquire); }
  // Whether it was broken by a fault or an abort.
  bool has_given_up() const { return broken() && gave_up_; }
  // Whether this process is a forked child of the one that connected.
  bool inherited() const { return generation_ != fork_generation(); }

  // Fails with DFFT_ERROR_STATE if the ProgressEngine is broken, closed, or its parent process's.
  void require_usable() const {
    if (broken() || (size() > 1 && inherited())) refuse();
  }

  // Runs part of a call that other ranks wait for. If it fails without their knowledge, this rank
  // is out of step for good, and aborts.
  template <class Work>
  auto in_step(const Work& work) {
    try {
      return work();
    } catch (const AgreedError&) {
      throw;
    } catch (...) {
      if (size() > 1) abort();
      throw;
    }
  }

  // Advances the transport until ready(). `peer` is the rank that is being waited for.
  template <class Ready>
  void await(int peer, const Ready& ready) {
    if (!ready()) keep_waiting(peer, std::cref(ready));
  }
  void await(const Message& message) {
    await(message.peer, [&message] { return !message.pending(); });
  }

  // Sends to one rank and receives from another, on the collective channel.
  void swap(int to, std::span<const std::byte> sent, int from, std::span<std::byte> received);

  // For the caller's thread: whether a Worker's work is over, and waiting until it is. Both lend
  // the thread to a transport that needs it.
  bool test(const WorkResult& outcome) noexcept;
  void wait(const WorkResult& outcome) noexcept;
  // Lends it once.
  void attend() noexcept;

  // Ends every wait, here and on the other ranks.
  void abort() noexcept;
  // Refuses all further use, for `reason`, without a word to the other ranks.
  void retire(const std::string& reason);
  // Lets go of the transport. Nothing may be pending.
  void close() noexcept;

 private:
  [[noreturn]] void refuse() const;
  void keep_waiting(int peer, const std::function<bool()>& ready);
  void look_for_faults(int peer);
  // Announces `notice` and records the fault, unless there is one already.
  void give_up(FaultNotice notice);
  Error explain(FaultNotice notice);
  std::string find_silent_ranks(int awaited);

  std::unique_ptr<Transport> transport_;
  Transport::Traits traits_;
  WaitPolicy wait_policy_;
  std::uint32_t generation_ = fork_generation();
  std::atomic<bool> attended_ = false;  // the caller has advanced the transport of late

  ForkSafeMutex giving_up_;
  std::optional<Error> fault_;  // written once, before broken_
  bool retired_ = false;        // likewise
  bool gave_up_ = false;        // likewise; there may have been no memory for fault_
  std::atomic<bool> broken_ = false;
};

// A Message that is withdrawn if it is still pending when it goes out of scope.
class ScopedMessage : public Message {
 public:
  explicit ScopedMessage(Transport& transport) : transport_(transport) {}
  ~ScopedMessage() {
    if (pending()) transport_.withdraw(*this);
  }

  void post(SendOrReceive direction, int rank, Channel stream, const void* memory, Index size) {
    transport_.post(
        *this, {direction, rank, stream, static_cast<std::byte*>(const_cast<void*>(memory)), size});
  }

 private:
  Transport& transport_;
};

// Whether any ProgressEngine of this process has given up waiting for a rank.
bool some_wait_timed_out() noexcept;

// The Rendezvous of some or all of a ProgressEngine's ranks, numbered by their positions in the
// subset.
class SubsetRendezvous final : public Rendezvous {
 public:
  SubsetRendezvous(ProgressEngine& progress, RankSubset subset)
      : progress_(progress), subset_(std::move(subset)) {}
  explicit SubsetRendezvous(ProgressEngine& progress)
      : SubsetRendezvous(progress, RankSubset::everyone(progress.rank(), progress.size())) {}

  int rank() const override { return subset_.me; }
  int size() const override { return subset_.size(); }
  std::vector<std::string> exchange(std::string_view record) override;
  std::vector<std::string> exchange_each(std::span<const std::string> records) override;

 private:
  void swap_bytes(int to, std::string_view sent, int from, std::string& received);

  ProgressEngine& progress_;
  RankSubset subset_;
};

}  // namespace dfft::comm
