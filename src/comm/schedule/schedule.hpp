// One rank's steps in a collective. A Schedule knows neither buffers nor counts.
//
// The executor works through the data a segment at a time, and runs the steps once for each. They
// mean what they would if run one after another, but messages overlap whatever does not touch their
// memory. Steps name blocks of a segment, which are either equal slices of it or, in collectives
// that deal data out by rank, the segment of each rank's part.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace dfft::comm {

// Consecutive blocks.
struct BlockRange {
  int first = 0;
  int count = 1;

  // The `index`-th of `parts` equal parts.
  BlockRange part(int index, int parts) const {
    return {first + index * (count / parts), count / parts};
  }
};

// Where a step's blocks lie: where they belong in the caller's buffers, or from some block of the
// scratch memory on. Odd and even segments have scratch of their own.
enum class BlockLocation : std::int32_t { input = -2, output = -1 };

struct ScheduleStep {
  enum class Kind : std::uint8_t { send, receive, copy, reduce, last_reduce };

  Kind kind;
  bool starts_round;
  // In the loop's i-th turn the step works on segment i - lag, which makes a pipeline.
  int lag;
  int peer;
  BlockRange blocks;
  BlockLocation place;  // what a send reads, and what any other step writes
  int first_operand;
  int operand_count;
};

class Schedule {
 public:
  static constexpr int kByRank = 0;

  // `slices` is the number of blocks in a segment, or kByRank.
  explicit Schedule(int slices) : slices_(slices) {}

  int slices() const { return slices_; }
  BlockRange all_slices() const { return {0, slices_}; }
  int scratch_blocks() const { return scratch_blocks_; }
  int longest_lag() const { return longest_lag_; }
  std::span<const ScheduleStep> steps() const { return steps_; }
  std::span<const BlockLocation> operands(const ScheduleStep& step) const {
    return std::span(operands_).subspan(step.first_operand, step.operand_count);
  }
  // The memory that it takes.
  Index bytes() const;
  // One line for each step.
  std::string describe() const;

  BlockLocation add_scratch(int blocks);
  // The steps from here on are another round, as are those of each turn of the loop. Both ends of a
  // message must be in corresponding rounds, and nothing in a round may touch the memory of one of
  // its messages until the last is posted. NCCL runs each round as one group.
  void start_round() { starts_round_ = true; }
  void send(int peer, BlockRange blocks, BlockLocation from, int lag = 0);
  void receive(int peer, BlockRange blocks, BlockLocation to, int lag = 0);
  void copy(BlockRange blocks, BlockLocation from, BlockLocation to);
  // The `last` reduction of a block, which completes it, also scales it.
  void reduce(BlockRange blocks, const std::vector<BlockLocation>& from, BlockLocation to,
              bool last, int lag = 0);

 private:
  void add(ScheduleStep::Kind kind, int peer, BlockRange blocks, BlockLocation place,
           std::span<const BlockLocation> operands, int lag);

  int slices_;
  int scratch_blocks_ = 0;
  int longest_lag_ = 0;
  bool starts_round_ = false;  // the next step
  std::vector<ScheduleStep> steps_;
  std::vector<BlockLocation> operands_;
};

}  // namespace dfft::comm
