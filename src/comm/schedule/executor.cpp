#include "comm/schedule/executor.hpp"

#include <algorithm>
#include <functional>

#include "core/os/timers.hpp"

namespace dfft::comm {

void ScheduleExecutor::prepare(const Collective& call, const Schedule& schedule,
                               Index segment_length) {
  const Index longest = std::max(call.input_parts.largest(), call.output_parts.largest());
  call_ = &call;
  schedule_ = &schedule;
  store_ = call.store(transport_.traits().size);
  element_bytes_ = call.element_bytes();
  segment_length_ = segment_length;
  segments_ = longest == 0 ? 0 : (longest - 1) / segment_length + 1;
  const Index block = ceil_div(std::min(segment_length, longest), std::max(schedule.slices(), 1));
  scratch_block_bytes_ = round_up(block * element_bytes_, kCacheLineBytes);
  const Index needed =
      std::min<Index>(segments_, 2) * schedule.scratch_blocks() * scratch_block_bytes_;
  if (needed > scratch_bytes_) {
    scratch_ = device_.borrow(needed);
    scratch_bytes_ = needed;
  }
  operands_.reserve(transport_.traits().size);
  if (transport_.traits().in_rounds && schedule.steps().size() > messages_.size())
    messages_ = std::vector<Message>(schedule.steps().size());
  turn_ = 0;
  next_step_ = 0;
}

ScheduleExecutor::ByteSpan ScheduleExecutor::locate(BlockLocation place, BlockRange blocks,
                                                    Index segment) const {
  const Index done = segment * segment_length_;
  Range elements;
  if (schedule_->slices() == Schedule::kByRank) {
    const Range part =
        (place == BlockLocation::output ? call_->output_parts : call_->input_parts)[blocks.first];
    if (done >= part.size()) return {nullptr, 0};
    elements = {part.begin + done, part.begin + std::min(done + segment_length_, part.size())};
  } else {
    const Index length = std::min(segment_length_, call_->count - done);
    const auto start_of = [&](int slice) {
      return done + balanced_share(length, schedule_->slices(), slice).begin;
    };
    elements = {start_of(blocks.first), start_of(blocks.first + blocks.count)};
  }
  const Index bytes = elements.size() * element_bytes_;
  if (place == BlockLocation::input || place == BlockLocation::output) {
    std::byte* buffer =
        place == BlockLocation::input ? const_cast<std::byte*>(call_->input) : call_->output;
    return {buffer + elements.begin * element_bytes_, bytes};
  }
  const Index block = segment % 2 * schedule_->scratch_blocks() + static_cast<Index>(place);
  return {scratch_.get() + block * scratch_block_bytes_, bytes};
}

const Message* ScheduleExecutor::conflict(ByteSpan memory, bool written) const {
  constexpr std::less<> kBefore;
  for (Index n = retired_; n < posted_; ++n) {
    const Message& message = messages_[n % messages_.size()];
    if ((written || message.way == SendOrReceive::receive) &&
        kBefore(message.data, memory.data + memory.bytes) &&
        kBefore(memory.data, message.data + message.bytes) && message.pending()) {
      return &message;
    }
  }
  return nullptr;
}

const Message* ScheduleExecutor::oldest_pending() {
  while (retired_ < posted_ && !messages_[retired_ % messages_.size()].pending()) ++retired_;
  return retired_ < posted_ ? &messages_[retired_ % messages_.size()] : nullptr;
}

const Message* ScheduleExecutor::issue_message(const ScheduleStep& step, ByteSpan memory) {
  const Message* oldest = oldest_pending();
  if (posted_ - retired_ == std::ssize(messages_)) return oldest;
  const SendOrReceive way =
      step.kind == ScheduleStep::Kind::send ? SendOrReceive::send : SendOrReceive::receive;
  if (!transport_.traits().in_rounds) {
    if (const Message* busy = conflict(memory, way == SendOrReceive::receive)) return busy;
  }
  const bool in_scratch = step.place != BlockLocation::input && step.place != BlockLocation::output;
  transport_.post(messages_[posted_++ % messages_.size()],
                  {way, step.peer, Channel::collective, memory.data, memory.bytes,
                   step.place == BlockLocation::output ? store_ : StoreMode::cached,
                   in_scratch ? &scratch_ : nullptr});
  return nullptr;
}

const Message* ScheduleExecutor::issue_local(const ScheduleStep& step, ByteSpan target,
                                             Index segment) {
  operands_.clear();
  for (const BlockLocation place : schedule_->operands(step)) {
    const ByteSpan operand = locate(place, step.blocks, segment);
    if (const Message* busy = conflict(operand, false)) return busy;
    operands_.push_back(operand.data);
  }
  if (step.kind == ScheduleStep::Kind::copy && operands_[0] == target.data) return nullptr;
  if (const Message* busy = conflict(target, true)) return busy;
  if (step.kind == ScheduleStep::Kind::copy) {
    device_.copy(operands_[0], target.data, target.bytes, store_);
    return nullptr;
  }
  const Reduction reduction =
      step.kind == ScheduleStep::Kind::last_reduce ? call_->reduction : call_->reduction.unscaled();
  const Index count = target.bytes / element_bytes_;
  if (call_->packed) {
    const ScopedTimer timer(Activity::computing);
    device_.codec()->reduce(call_->compression, reduction, operands_, target.data, count);
  } else {
    // What is reduced is mostly sent on at once, so it stays in the cache.
    device_.reduce(reduction, operands_, target.data, count, StoreMode::cached);
  }
  return nullptr;
}

const Message* ScheduleExecutor::advance() {
  const std::span<const ScheduleStep> steps = schedule_->steps();
  for (; turn_ < segments_ + schedule_->longest_lag(); ++turn_, next_step_ = 0) {
    for (; next_step_ < steps.size(); ++next_step_) {
      const ScheduleStep& step = steps[next_step_];
      const Index segment = turn_ - step.lag;
      if (transport_.traits().in_rounds && (next_step_ == 0 || step.starts_round) &&
          oldest_pending() != nullptr) {
        return oldest_pending();
      }
      if (segment < 0 || segment >= segments_) continue;
      const ByteSpan memory = locate(step.place, step.blocks, segment);
      if (memory.bytes == 0) continue;
      const bool travels =
          step.kind == ScheduleStep::Kind::send || step.kind == ScheduleStep::Kind::receive;
      const Message* busy =
          travels ? issue_message(step, memory) : issue_local(step, memory, segment);
      if (busy != nullptr) return busy;
    }
  }
  return oldest_pending();
}

void ScheduleExecutor::abandon() noexcept {
  for (; retired_ < posted_; ++retired_)
    transport_.withdraw(messages_[retired_ % messages_.size()]);
}

}  // namespace dfft::comm
