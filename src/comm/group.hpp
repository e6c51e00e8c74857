// One rank's side of a group of ranks: the collectives, and what distributed plans are built from.
//
// Collective work is a function that every rank runs at the same point in its order of calls. Hand
// it to run() or submit(), and only inside it use the members marked "Collective":
//
//   group.run([&] {
//     group.agree([&] { check_arguments(); return "dfft_exec plan=3 direction=forward"; });
//     group.alltoall(packed, sent_parts, incoming, received_parts);
//   });
//
// Each of those waits under the deadline. It either throws an AgreedError on all ranks, after which
// the group is still usable, or breaks the group (see progress_engine.hpp). So does any other
// exception that leaves the work: what may fail on one rank for a reason of its own belongs inside
// agree().
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "comm/digest_exchange.hpp"
#include "comm/gpu/call_order.hpp"
#include "comm/point_to_point.hpp"
#include "comm/progress_engine.hpp"
#include "comm/schedule/executor.hpp"
#include "comm/shared_memory.hpp"
#include "comm/tuning/algorithm_selector.hpp"
#include "core/buffer.hpp"
#include "core/lru_cache.hpp"
#include "core/os/log.hpp"

namespace dfft::comm {

// Memory of every rank, which every rank can address. A barrier between one rank's stores and
// another's loads orders them. Destroying it is local: a rank's part lasts until all have let go.
class SharedWindow {
 public:
  explicit SharedWindow(std::vector<SharedMemory> parts) : parts_(std::move(parts)) {}

  // Page-aligned and at first zero; NULL if that rank asked for no bytes.
  std::byte* of(int rank) const { return parts_[rank].get(); }

 private:
  std::vector<SharedMemory> parts_;
};

class Group {
 public:
  struct Settings {
    Topology topology;
    std::optional<Topology> arrangement = {};  // for the algorithms, if more is known than hosts
    WaitPolicy wait_policy;
    bool check = true;
    bool timers = false;
    Logger logger;
    std::shared_ptr<MappingRegistry> mappings;
  };

  // `device` and `worker` outlive the group.
  Group(std::unique_ptr<Transport> transport, Settings settings, Device& device, Worker& worker);
  ~Group() { close(); }

  int rank() const { return progress_.rank(); }
  int size() const { return progress_.size(); }
  const Topology& topology() const { return settings_.topology; }
  const std::string& transport_name() const { return progress_.traits().name; }
  // The option check: whether work that moves data should agree() first.
  bool checks() const { return settings_.check; }
  ProgressEngine& progress() { return progress_; }
  const ProgressEngine& progress() const { return progress_; }
  PointToPoint& point_to_point() { return point_to_point_; }
  Device& device() { return device_; }
  AlgorithmSelector& selector() { return selector_; }
  const AlgorithmSelector& selector() const { return selector_; }
  Counters& counters() { return counters_; }
  // NULL unless the option timers is set.
  Timers* timers() { return settings_.timers ? &counters_.times : nullptr; }
  // The counters by the names that dfft_query takes; times only if they are kept.
  std::map<std::string_view, Index> counter_values() const;

  // For what a call does around its collective work. See ProgressEngine::in_step.
  template <class Work>
  void in_step(const Work& work) {
    progress_.in_step(work);
  }
  // Runs collective work on this thread, after all that was submitted.
  template <class Work>
  void run(const Work& work) {
    if (submitted_.load(std::memory_order_acquire) != 0) drain();
    progress_.require_usable();
    const CallOrder::Turn turn = reserve_turn(true);
    in_step(work);
  }
  // Runs it on the Worker. Wait for the outcome through progress(), which some transports rely on.
  std::shared_ptr<const WorkResult> submit(std::function<void()> work);
  // While handling the exception that keeps this rank from making a call: takes the call's place
  // in the order, so that it fails on the other ranks too.
  void decline(bool blocking);
  // The collective work that does so, and then fails for the same reason.
  std::function<void()> refusal();
  // Waits for all that was given to the Worker.
  void drain() noexcept;

  // Collective. `describe` does this rank's checks and allocations, and gives the call as a name
  // and "key=value" words. If it throws on any rank, or the texts differ, the call fails on all.
  void agree(const std::function<std::string()>& describe);
  // The same in one latency and without a text, unless the ranks differ. `digest` stands for the
  // text, and may be computed once with Digest::of.
  void agree(Digest digest, const std::function<std::string()>& describe);
  // Collective. This rank's part in a call that it cannot make, in place of agree() or perform().
  [[noreturn]] void refuse(const std::exception_ptr& reason);
  // Collective. Runs what may fail on this rank alone, before an agree() with a digest.
  template <class Prepare>
  void prepare_or_refuse(const Prepare& prepare) {
    try {
      prepare();
    } catch (...) {
      if (checks()) refuse(std::current_exception());
      throw;
    }
  }

  // Collective. Every rank's record, by rank. They are short, and may differ in length.
  std::vector<std::string> allgather(std::string_view record);
  // Collective. Bytes sent[r] of `from` go to rank r, and rank r's arrive at received[r] of `to`.
  // Nothing is compared or checked. The buffers are apart, or the same and with the same ranges.
  void alltoall(const void* from, std::span<const Range> sent, void* to,
                std::span<const Range> received);
  // Collective.
  void barrier() { perform({}); }
  // Collective. Ranks may ask for different sizes. Gives nothing, on all ranks, unless the group is
  // one rank or all its ranks talk through shared memory, as threads of one process do by default.
  std::optional<SharedWindow> share(Index bytes);
  // Collective. A call of the C ABI, with its check.
  void perform(const Collective& call);
  // Collective. A step of a call that the ranks have agreed on already.
  void perform_agreed(const Collective& call);
  // Collective. A number above all that it gave before, and the same on every rank.
  Index new_stamp() { return ++stamps_; }
  // Host memory for messages, which is kept for later calls.
  std::shared_ptr<std::byte> borrow(Index bytes);

  // From any thread.
  void abort() noexcept { progress_.abort(); }
  // Waits for this rank's pending work, and lets go of the other ranks.
  void close() noexcept;

 private:
  friend class GpuGroup;

  CallOrder::Turn reserve_turn(bool blocking) {
    return call_order_ ? call_order_->reserve(progress_, blocking) : nullptr;
  }
  bool runs_natively(const Collective& call) const;
  void run_natively(const Collective& call, Digest digest);
  void count_native(const Collective& call);
  bool digests_match(Digest digest);
  void require_same(const Collective& call);
  void explain_mismatch(const std::function<std::string()>& describe);
  [[noreturn]] void explain_mismatch(const Collective& call);
  std::shared_ptr<const Schedule> prepare(ScheduleExecutor& executor, const Collective& call);
  void finish(ScheduleExecutor& executor);
  void execute(ScheduleExecutor& executor, const Collective& call);
  void execute_widened(const Collective& call, std::byte* floats);

  Settings settings_;
  Device& device_;
  Worker& worker_;
  ProgressEngine progress_;
  AlgorithmSelector selector_;
  Counters counters_;
  std::optional<DigestExchange> digest_exchange_;  // unless the transport has its own way
  NativeCollectives* native_;                      // NULL for one rank
  PointToPoint point_to_point_;
  LruCache<ScheduleKey, Schedule> schedules_;
  ScheduleExecutor data_;
  Collective exchanged_;  // keeps the memory of its lists from one all-to-all to the next
  std::vector<std::shared_ptr<HostBuffer>> borrowed_;
  std::shared_ptr<CallOrder> call_order_;  // if NCCL moves the data
  Index stamps_ = 0;
  std::atomic<int> submitted_ = 0;
};

}  // namespace dfft::comm
