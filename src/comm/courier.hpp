// Sends and receives between two ranks.
//
// Transfers advance side by side, and beside collectives, so that ranks may start them in any
// order. Only those with the same peer and direction go one after another. The two ends first tell
// each other their count and type, so a send lasts until its receive has been started.
#pragma once

#include <memory>

#include "comm/link.hpp"
#include "core/dtype.hpp"
#include "device/worker.hpp"

namespace dfft::comm {

// What stands between a transfer's data and the caller's buffer, if that is out of the host's
// reach.
class Staging {
 public:
  virtual ~Staging() = default;

  virtual bool ready() const = 0;
  // Called unless the link breaks.
  virtual void end(bool moved) = 0;
};

struct Transfer {
  Way way;
  int peer;
  std::byte* data = nullptr;
  Index count = 0;
  DType dtype = DType::uint8;
  bool refused = false;
  std::shared_ptr<Staging> staging = nullptr;
};

class Courier {
 public:
  Courier(Link& link, bool check, Timesheet* timesheet);
  ~Courier();

  void run(const Transfer& transfer);
  std::shared_ptr<const Outcome> submit(const Transfer& transfer);
  // Takes the place of a transfer that this rank cannot make, so that it fails at the other end
  // too. Nothing waits for that.
  void refuse(Way way, int peer);
  // From any thread. Unless that submitted transfer has met its match, it fails, and for the other
  // end it was never made.
  void cancel(const Outcome& outcome);
  // Waits for everything submitted, and drops the refusals that nobody came for.
  void close() noexcept;

 private:
  class Errand;
  struct Errands;

  std::shared_ptr<const Outcome> start(const Transfer& transfer, bool cancellable);
  void advance();
  void drive(int peer, const Outcome& outcome) noexcept;

  Link& link_;
  bool check_;
  Timesheet* timesheet_;
  PerProcess<Errands> errands_;
  Worker worker_;
};

}  // namespace dfft::comm
