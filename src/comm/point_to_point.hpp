// Sends and receives between two ranks.
//
// Transfers advance side by side, and beside collectives, so that ranks may start them in any
// order. Only those with the same peer and direction go one after another. The two ends first tell
// each other their count and type, so a send lasts until its receive has been started.
#pragma once

#include <memory>

#include "comm/progress_engine.hpp"
#include "core/dtype.hpp"
#include "core/os/worker.hpp"

namespace dfft::comm {

// What stands between a transfer's data and the caller's buffer, if that is out of the host's
// reach.
class TransferStaging {
 public:
  virtual ~TransferStaging() = default;

  virtual bool ready() const = 0;
  // Called unless the group breaks.
  virtual void end(bool moved) = 0;
};

struct Transfer {
  SendOrReceive way;
  int peer;
  std::byte* data = nullptr;
  Index count = 0;
  DType dtype = DType::uint8;
  bool refused = false;
  std::shared_ptr<TransferStaging> staging = nullptr;
};

class PointToPoint {
 public:
  PointToPoint(ProgressEngine& progress, bool check, Timers* timers);
  ~PointToPoint();

  void run(const Transfer& transfer);
  std::shared_ptr<const WorkResult> submit(const Transfer& transfer);
  // Takes the place of a transfer that this rank cannot make, so that it fails at the other end
  // too. Nothing waits for that.
  void refuse(SendOrReceive way, int peer);
  // From any thread. Unless that submitted transfer has met its match, it fails, and for the other
  // end it was never made.
  void cancel(const WorkResult& outcome);
  // Waits for everything submitted, and drops the refusals that nobody came for.
  void close() noexcept;

 private:
  class ActiveTransfer;
  struct TransferQueues;

  std::shared_ptr<const WorkResult> start(const Transfer& transfer, bool cancellable);
  void advance();
  void drive(int peer, const WorkResult& outcome) noexcept;

  ProgressEngine& progress_;
  bool check_;
  Timers* timers_;
  PerProcess<TransferQueues> queues_;
  Worker worker_;
};

}  // namespace dfft::comm
