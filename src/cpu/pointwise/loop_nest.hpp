// Walking several strided arrays of one extent together.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/thread_pool.hpp"
#include "device/loops.hpp"

namespace dfft::cpu {

template <std::size_t kOperands>
class LoopNest {
 public:
  using Offsets = std::array<Index, kOperands>;

  using Loop = dfft::Loop<kOperands>;

  LoopNest(const Dims& extent, const std::array<const Dims*, kOperands>& strides)
      : loops_(loops_over(extent, strides)) {}

  explicit LoopNest(std::vector<Loop> loops) : loops_(std::move(loops)) {}

  // Takes out the loop in which an operand has its least stride, for the caller to run.
  Loop take_nearest(std::size_t operand) { return dfft::take_nearest(loops_, operand); }

  Index turns() const {
    Index turns = 1;
    for (const Loop& loop : loops_) turns *= loop.extent;
    return turns;
  }

  Offsets offsets_at(Index turn) const {
    Offsets offsets = {};
    for (const Loop& loop : loops_) {
      for (std::size_t k = 0; k < kOperands; ++k)
        offsets[k] += turn % loop.extent * loop.strides[k];
      turn /= loop.extent;
    }
    return offsets;
  }

  // visit(Offsets, Range) for pieces of an inner loop of `inner` turns, which cover the nest.
  template <class Visit>
  void for_each(const ThreadTeam& team, Index inner, const Visit& visit) const {
    team.for_each(turns() * inner, [&](Range share, int /*worker*/) {
      while (share.size() > 0) {
        const Index first = share.begin % inner;
        const Range piece{first, std::min(inner, first + share.size())};
        visit(offsets_at(share.begin / inner), piece);
        share.begin += piece.size();
      }
    });
  }

 private:
  std::vector<Loop> loops_;  // innermost first
};

// The part of a team that is worth waking to stream through so many bytes.
inline ThreadTeam team_for_bytes(ThreadTeam team, Index bytes) {
  constexpr Index kBytesPerThread = 128 * kKiB;
  return {team.pool, static_cast<int>(std::clamp<Index>(bytes / kBytesPerThread, 1, team.workers))};
}

}  // namespace dfft::cpu
