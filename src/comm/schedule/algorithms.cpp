#include "comm/schedule/algorithms.hpp"

#include <algorithm>

namespace dfft::comm {
namespace {

using enum Algorithm;

// A rank's neighbours in the tree, as positions in the subset.
struct TreeNeighbours {
  int parent = -1;
  std::vector<int> children;
};

// The tree is a heap of the positions, counted from the root's.
TreeNeighbours neighbours_of(const RankSubset& subset, int root, int fan_out) {
  const Index node = subset.wrap(subset.me - root);
  TreeNeighbours neighbours;
  if (node > 0) neighbours.parent = subset.wrap(static_cast<int>((node - 1) / fan_out) + root);
  const Index end = std::min<Index>((node + 1) * fan_out + 1, subset.size());
  for (Index child = node * fan_out + 1; child < end; ++child) {
    neighbours.children.push_back(subset.wrap(static_cast<int>(child) + root));
  }
  return neighbours;
}

void broadcast_by_level(Schedule& schedule, int rank, int root, const Topology& topology) {
  for (std::vector<RankSubset> subsets = topology.subsets_of(rank, root); !subsets.empty();
       subsets.pop_back()) {
    if (subsets.back().size() > 1) broadcast_down(schedule, subsets.back(), 0, 2);
  }
}

void gather(Schedule& schedule, const RankSubset& subset, int root) {
  if (subset.me != root) return schedule.send(root, {subset.me}, BlockLocation::input);
  for (int i = 1; i < subset.size(); ++i) {
    schedule.receive(subset[root + i], {subset[root + i]}, BlockLocation::output);
  }
  schedule.copy({root}, BlockLocation::input, BlockLocation::output);
}

void scatter(Schedule& schedule, const RankSubset& subset, int root) {
  if (subset.me != root) return schedule.receive(root, {subset.me}, BlockLocation::output);
  for (int i = 1; i < subset.size(); ++i) {
    schedule.send(subset[root + i], {subset[root + i]}, BlockLocation::input);
  }
  schedule.copy({root}, BlockLocation::input, BlockLocation::output);
}

// In step k the ranks that add up to k swap parts. So a part leaves in the step in which its
// replacement comes, and in place one block of scratch is enough. But a round holds all the steps,
// since the ranks that do not work in place cannot know to end theirs sooner.
void alltoall(Schedule& schedule, const RankSubset& subset, bool in_place, bool in_rounds) {
  std::vector<std::pair<int, BlockLocation>> held;
  BlockLocation incoming = BlockLocation::output;
  for (int step = 0; step < subset.size(); ++step) {
    const int peer = subset[step - subset.me];
    if (peer == subset.me) continue;
    if (in_place && (in_rounds || schedule.scratch_blocks() == 0))
      incoming = schedule.add_scratch(1);
    schedule.receive(peer, {peer}, incoming);
    schedule.send(peer, {peer}, BlockLocation::input);
    if (in_place && in_rounds) held.emplace_back(peer, incoming);
    if (in_place && !in_rounds) schedule.copy({peer}, incoming, BlockLocation::output);
  }
  for (const auto& [peer, place] : held) schedule.copy({peer}, place, BlockLocation::output);
  schedule.copy({subset.me}, BlockLocation::input, BlockLocation::output);
}

void allgather(Schedule& schedule, const RankSubset& subset, Algorithm algorithm) {
  if (algorithm == direct)
    allgather_directly(schedule, subset, {0, subset.size()}, BlockLocation::input);
  schedule.copy({subset[subset.me]}, BlockLocation::input, BlockLocation::output);
  if (algorithm == ring) allgather_around(schedule, subset, {0, subset.size()});
}

}  // namespace

std::span<const Algorithm> algorithms_for(Pattern pattern, bool striped) {
  static constexpr std::array kAll = {
      direct, ring, tree, butterfly, halving_doubling, double_binary_tree, torus, hierarchical};
  static constexpr std::array kBroadcast = {direct, ring, tree, hierarchical};
  static constexpr std::array kReduce = {direct, tree};
  switch (pattern) {
    case Pattern::allreduce:
      return kAll;
    case Pattern::broadcast:
      return std::span(kBroadcast).first(striped ? 3 : 4);
    case Pattern::allgather:
      return std::span(kAll).first(2);
    case Pattern::reduce:
      return kReduce;
    default:
      return std::span(kAll).first(1);
  }
}

int fan_out_of(Algorithm algorithm, int size) {
  return algorithm == ring ? 1 : algorithm == direct ? std::max(size - 1, 1) : 2;
}

Schedule make_schedule(const ScheduleKey& method, int rank, const Topology& topology) {
  if (method.pattern == Pattern::allreduce) return allreduce_schedule(method, rank, topology);
  if (method.stripes() > 1) return striped_broadcast(method, rank, topology);
  const RankSubset subset = method.algorithm == direct ? RankSubset::everyone(rank, topology.size())
                                                       : topology.in_order(rank);
  const int fan_out = fan_out_of(method.algorithm, subset.size());
  const bool whole = method.pattern == Pattern::reduce || method.pattern == Pattern::broadcast;
  Schedule schedule(whole ? 1 : Schedule::kByRank);
  switch (method.pattern) {
    case Pattern::reduce:
      reduce_up(schedule, subset, subset.position_of(method.root), fan_out, BlockLocation::input,
                true);
      break;
    case Pattern::broadcast:
      if (method.algorithm == hierarchical) {
        broadcast_by_level(schedule, rank, method.root, topology);
      } else {
        broadcast_down(schedule, subset, subset.position_of(method.root), fan_out);
      }
      break;
    case Pattern::reduce_scatter:
      reduce_scatter_directly(schedule, subset, {0, subset.size()});
      break;
    case Pattern::allgather:
      allgather(schedule, subset, method.algorithm);
      break;
    case Pattern::gather:
      gather(schedule, subset, method.root);
      break;
    case Pattern::scatter:
      scatter(schedule, subset, method.root);
      break;
    default:
      alltoall(schedule, subset, method.in_place, method.in_rounds);
  }
  return schedule;
}

void broadcast_down(Schedule& schedule, const RankSubset& subset, int root, int fan_out) {
  const TreeNeighbours neighbours = neighbours_of(subset, root, fan_out);
  const BlockRange all = schedule.all_slices();
  schedule.start_round();
  if (neighbours.parent >= 0)
    schedule.receive(subset[neighbours.parent], all, BlockLocation::output);
  schedule.start_round();
  for (const int child : neighbours.children)
    schedule.send(subset[child], all, BlockLocation::output);
}

void reduce_up(Schedule& schedule, const RankSubset& subset, int root, int fan_out,
               BlockLocation own, bool last) {
  const TreeNeighbours neighbours = neighbours_of(subset, root, fan_out);
  const BlockRange all = schedule.all_slices();
  const bool is_root = neighbours.parent < 0;
  schedule.start_round();
  if (!is_root && neighbours.children.empty()) {
    return schedule.send(subset[neighbours.parent], all, own);
  }
  std::vector<int> members = neighbours.children;
  members.push_back(subset.me);
  std::ranges::sort(members);
  std::vector<BlockLocation> operands;
  for (const int member : members) {
    operands.push_back(member == subset.me ? own : schedule.add_scratch(all.count));
    if (member != subset.me) schedule.receive(subset[member], all, operands.back());
  }
  const BlockLocation result = is_root ? BlockLocation::output : schedule.add_scratch(all.count);
  schedule.reduce(all, operands, result, last && is_root);
  schedule.start_round();
  if (!is_root) schedule.send(subset[neighbours.parent], all, result);
}

void reduce_scatter_directly(Schedule& schedule, const RankSubset& subset, BlockRange blocks) {
  const BlockRange mine = blocks.part(subset.me, subset.size());
  std::vector<BlockLocation> operands(subset.size(), BlockLocation::input);
  for (int i = 1; i < subset.size(); ++i) {
    const int from = subset.wrap(subset.me - i);
    const int to = subset.wrap(subset.me + i);
    operands[from] = schedule.add_scratch(mine.count);
    schedule.receive(subset[from], mine, operands[from]);
    schedule.send(subset[to], blocks.part(to, subset.size()), BlockLocation::input);
  }
  schedule.reduce(mine, operands, BlockLocation::output, true);
}

void allgather_directly(Schedule& schedule, const RankSubset& subset, BlockRange blocks,
                        BlockLocation own) {
  schedule.start_round();
  for (int i = 1; i < subset.size(); ++i) {
    const int from = subset.wrap(subset.me - i);
    schedule.receive(subset[from], blocks.part(from, subset.size()), BlockLocation::output);
    schedule.send(subset[subset.me + i], blocks.part(subset.me, subset.size()), own);
  }
}

void allgather_around(Schedule& schedule, const RankSubset& subset, BlockRange blocks) {
  const bool by_rank = schedule.slices() == Schedule::kByRank;
  const auto part = [&](int member) {
    return blocks.part(by_rank ? subset[member] : subset.wrap(member), subset.size());
  };
  for (int hop = 0; hop + 1 < subset.size(); ++hop) {
    schedule.start_round();
    schedule.send(subset[subset.me + 1], part(subset.me - hop), BlockLocation::output);
    schedule.receive(subset[subset.me - 1], part(subset.me - hop - 1), BlockLocation::output);
  }
}

}  // namespace dfft::comm
