// One order for the work of all the groups that use NCCL on one GPU.
//
// NCCL's kernels wait for their peers while they hold part of the GPU. So two communicators
// deadlock if their kernels start in one order on one GPU, and in the other on another. The caller
// makes its calls in one order on all ranks, and this carries that order past the groups' Workers
// and streams.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "comm/progress_engine.hpp"
#include "device/gpu.hpp"

namespace dfft::comm {

// Thread-safe.
class CallOrder : public std::enable_shared_from_this<CallOrder> {
 public:
  // A call's place in the order, until the last copy goes.
  using Turn = std::shared_ptr<void>;

  static std::shared_ptr<CallOrder> of(const Gpu& gpu);

  // On the caller's thread. `group` outlives the turn.
  Turn reserve(ProgressEngine& group, bool blocking);
  // For the oldest call of `group`: waits for the earlier calls of other groups, and puts the
  // stream of the GPU's Scope behind their work.
  void await_turn(ProgressEngine& group, Gpu& gpu);
  // Where the work of the call whose turn it is ends.
  void end_at(std::shared_ptr<const Event> end);
  // For a communicator that is starting: waits for all requests, and all work in streams.
  void drain();

 private:
  struct Call {
    ProgressEngine* group;
    bool blocking;
  };

  void await_requests(const ProgressEngine* except);
  std::shared_ptr<const Event> last_end();

  std::mutex mutex_;
  std::list<Call> calls_;
  std::shared_ptr<const Event> last_end_;
};

}  // namespace dfft::comm
