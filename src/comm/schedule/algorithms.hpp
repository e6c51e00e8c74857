// The algorithms of the collectives: pure functions that write Schedules.
#pragma once

#include <compare>
#include <span>

#include "comm/collective.hpp"
#include "comm/schedule/schedule.hpp"
#include "comm/topology.hpp"

namespace dfft::comm {

// Those that can be asked for by name. Of two that cost the same, auto takes the earlier.
std::span<const Algorithm> algorithms_for(Pattern pattern, bool striped = false);

// All that a rank's Schedule depends on besides the topology.
struct ScheduleKey {
  Pattern pattern = Pattern::allreduce;
  Algorithm algorithm = Algorithm::direct;  // never automatic
  int root = 0;
  TorusShape grid = {};
  bool small = false;           // an allreduce so short that rounds count, not bytes
  bool in_place = false;        // of an all-to-all; ranks may differ in this alone
  std::vector<int> roots = {};  // of a broadcast that has several
  int paths = 1;
  bool in_rounds = false;  // as the transport's traits say

  int stripes() const { return std::max(static_cast<int>(roots.size()), 1) * paths; }
  auto operator<=>(const ScheduleKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

Schedule make_schedule(const ScheduleKey& method, int rank, const Topology& topology);

// Shared with the cost model.

// Node 0 is the root, and every other comes after its parent.
struct RankTree {
  std::vector<int> ranks;
  std::vector<int> parents;  // nodes
};

// Of an allreduce within each subset below the top of a hierarchy.
constexpr int kHierarchyFanOut = 4;

int fan_out_of(Algorithm algorithm, int size);
TorusShape torus_of(const ScheduleKey& method, const Topology& topology);
// One of the two of an allreduce.
RankTree binary_tree(std::span<const int> order, int shift);
// From the stripe's root to all the ranks that are not roots.
RankTree stripe_tree(const ScheduleKey& method, const Topology& topology, int stripe);

// Shared by the files that write Schedules.

Schedule allreduce_schedule(const ScheduleKey& method, int rank, const Topology& topology);
Schedule striped_broadcast(const ScheduleKey& method, int rank, const Topology& topology);

// Down and up a tree in which each rank has `fan_out` children; `root` is a position in the subset.
// A fan-out of 1 makes a chain, and with size - 1 the root reduces all ranks in their order.
void broadcast_down(Schedule& schedule, const RankSubset& subset, int root, int fan_out);
void reduce_up(Schedule& schedule, const RankSubset& subset, int root, int fan_out,
               BlockLocation own, bool last);

// Member i ends with part i of `blocks`, reduced in subset order.
void reduce_scatter_directly(Schedule& schedule, const RankSubset& subset, BlockRange blocks);
// Member i starts with part i of `blocks` in its output.
void allgather_directly(Schedule& schedule, const RankSubset& subset, BlockRange blocks,
                        BlockLocation own);
// The same, but where blocks go by rank a member starts with that of its rank.
void allgather_around(Schedule& schedule, const RankSubset& subset, BlockRange blocks);

}  // namespace dfft::comm
