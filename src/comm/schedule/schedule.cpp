#include "comm/schedule/schedule.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace dfft::comm {
namespace {

std::string name_of(BlockLocation place) {
  if (place == BlockLocation::input) return "input";
  return place == BlockLocation::output ? "output" : concat("scratch ", static_cast<int>(place));
}

}  // namespace

Index Schedule::bytes() const {
  return static_cast<Index>(sizeof *this + steps_.capacity() * sizeof(ScheduleStep) +
                            operands_.capacity() * sizeof(BlockLocation));
}

std::string Schedule::describe() const {
  std::string text;
  for (const ScheduleStep& step : steps_) {
    text += concat("blocks [", step.blocks.first, ", ", step.blocks.first + step.blocks.count,
                   ") of segment i", step.lag > 0 ? concat("-", step.lag) : "", ": ");
    if (step.kind == ScheduleStep::Kind::send) {
      text += concat("send ", name_of(step.place), " to rank ", step.peer, "\n");
    } else if (step.kind == ScheduleStep::Kind::receive) {
      text += concat("receive ", name_of(step.place), " from rank ", step.peer, "\n");
    } else {
      std::vector<std::string> names;
      for (const BlockLocation operand : operands(step)) names.push_back(name_of(operand));
      text += concat(step.kind == ScheduleStep::Kind::copy ? "copy " : "reduce ", join(names, ", "),
                     " to ", name_of(step.place),
                     step.kind == ScheduleStep::Kind::last_reduce ? ", scaled\n" : "\n");
    }
  }
  return text;
}

BlockLocation Schedule::add_scratch(int blocks) {
  scratch_blocks_ += blocks;
  return static_cast<BlockLocation>(scratch_blocks_ - blocks);
}

void Schedule::send(int peer, BlockRange blocks, BlockLocation from, int lag) {
  add(ScheduleStep::Kind::send, peer, blocks, from, {}, lag);
}

void Schedule::receive(int peer, BlockRange blocks, BlockLocation to, int lag) {
  add(ScheduleStep::Kind::receive, peer, blocks, to, {}, lag);
}

void Schedule::copy(BlockRange blocks, BlockLocation from, BlockLocation to) {
  add(ScheduleStep::Kind::copy, 0, blocks, to, {&from, 1}, 0);
}

void Schedule::reduce(BlockRange blocks, const std::vector<BlockLocation>& from, BlockLocation to,
                      bool last, int lag) {
  add(last ? ScheduleStep::Kind::last_reduce : ScheduleStep::Kind::reduce, 0, blocks, to, from,
      lag);
}

void Schedule::add(ScheduleStep::Kind kind, int peer, BlockRange blocks, BlockLocation place,
                   std::span<const BlockLocation> operands, int lag) {
  steps_.push_back({kind, std::exchange(starts_round_, false), lag, peer, blocks, place,
                    static_cast<int>(operands_.size()), static_cast<int>(operands.size())});
  operands_.insert(operands_.end(), operands.begin(), operands.end());
  longest_lag_ = std::max(longest_lag_, lag);
}

}  // namespace dfft::comm
