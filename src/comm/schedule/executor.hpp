// Runs any Schedule on any Transport and Device.
#pragma once

#include <vector>

#include "comm/collective.hpp"
#include "comm/schedule/schedule.hpp"
#include "comm/transport.hpp"
#include "device/device.hpp"

namespace dfft::comm {

// Issues steps in order. A step is held up only by a pending message that writes what it touches,
// or reads what it writes; and where messages go in rounds, by the end of a round. The
// ScheduleExecutor never waits, so one thread can run many ranks.
class ScheduleExecutor {
 public:
  ScheduleExecutor(Transport& transport, Device& device) : transport_(transport), device_(device) {}

  // Gets all the memory that the run needs, and does nothing else. Both arguments outlive the run.
  void prepare(const Collective& call, const Schedule& schedule, Index segment_length);

  // Does all that can be done now. Gives the message to wait for next, or NULL at the end.
  const Message* advance();

  // Ends a run that failed.
  void abandon() noexcept;

 private:
  // Messages in flight at most, but for a round, which is never cut. It is even, so that it parts
  // no exchange.
  static constexpr Index kWindow = 64;

  struct ByteSpan {
    std::byte* data;
    Index bytes;
  };

  ByteSpan locate(BlockLocation place, BlockRange blocks, Index segment) const;
  const Message* conflict(ByteSpan memory, bool written) const;
  const Message* oldest_pending();
  const Message* issue_message(const ScheduleStep& step, ByteSpan memory);
  const Message* issue_local(const ScheduleStep& step, ByteSpan target, Index segment);

  Transport& transport_;
  Device& device_;
  std::shared_ptr<std::byte> scratch_;
  Index scratch_bytes_ = 0;
  std::vector<const std::byte*> operands_;

  const Collective* call_ = nullptr;
  const Schedule* schedule_ = nullptr;
  StoreMode store_ = StoreMode::cached;
  Index element_bytes_ = 0;
  Index segment_length_ = 0;
  Index segments_ = 0;
  Index scratch_block_bytes_ = 0;

  Index turn_ = 0;
  std::size_t next_step_ = 0;
  std::vector<Message> messages_ = std::vector<Message>(kWindow);  // the n-th is at n % size
  Index retired_ = 0;
  Index posted_ = 0;
};

}  // namespace dfft::comm
