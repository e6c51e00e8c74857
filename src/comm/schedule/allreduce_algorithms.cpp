// Allreduce. In each algorithm an element is either reduced by one rank and copied to the others,
// or by several from the same operands in the same order, so all ranks get the same bits.
#include <bit>
#include <cmath>
#include <utility>

#include "comm/schedule/algorithms.hpp"

namespace dfft::comm {
namespace {

using enum BlockLocation;

// ---- Ring and torus ----

// Member i ends with part i of `blocks` in its output. Each part travels in two halves, so that one
// is on the wire while the other is reduced.
void reduce_scatter_around(Schedule& schedule, const RankSubset& subset, BlockRange blocks,
                           BlockLocation own, bool last) {
  const auto piece = [&](int member, int half) {
    return blocks.part(subset.wrap(member), subset.size()).part(half, 2);
  };
  const std::array incoming = {schedule.add_scratch(piece(0, 0).count),
                               schedule.add_scratch(piece(0, 0).count)};
  const int hops = subset.size() - 1;
  for (int hop = 0; hop <= hops; ++hop) {
    schedule.start_round();
    for (const int half : {0, 1}) {
      const BlockRange passing = piece(subset.me - hop - 1, half);
      if (hop > 0) schedule.reduce(passing, {incoming[half], own}, output, last && hop == hops);
      if (hop == hops) continue;
      schedule.receive(subset[subset.me - 1], piece(subset.me - hop - 2, half), incoming[half]);
      schedule.send(subset[subset.me + 1], passing, hop == 0 ? own : output);
    }
  }
}

int divisor_near_root(int number, int degree) {
  auto divisor = static_cast<int>(std::pow(number + 0.5, 1.0 / degree));
  while (number % divisor != 0) --divisor;
  return divisor;
}

// A row is a host, or an equal share of each if their sizes differ; and a plane likewise a rack. On
// a flat network the sides are as equal as can be, since the rounds are their sum; three sides pay
// from 64 ranks on.
TorusShape choose_grid(const Topology& topology) {
  const int size = topology.size();
  std::vector<int> spans;
  for (const TopologyLevel level :
       {TopologyLevel::rack, TopologyLevel::host, TopologyLevel::domain}) {
    const int span = topology.common_size(level);
    if (level == TopologyLevel::domain && !spans.empty()) break;
    if (span > 1 && span < size) spans.push_back(span);
  }
  if (!spans.empty()) return {size / spans.front(), spans.front() / spans.back(), spans.back()};
  const int depth = size >= 64 ? divisor_near_root(size, 3) : 1;
  const int height = divisor_near_root(size / depth, 2);
  return {depth, height, size / depth / height};
}

// Reduce-scatters along each side in turn, on ever smaller parts, and allgathers back. Along the
// last side that makes an allreduce, and on a single side the ring algorithm.
Schedule over_torus(const RankSubset& subset, const TorusShape& grid) {
  const int size = subset.size();
  Schedule schedule(2 * size);
  std::vector<std::pair<RankSubset, BlockRange>> lines;
  BlockRange blocks = schedule.all_slices();
  int stride = 1;
  for (const int side : {grid[2], grid[1], grid[0]}) {
    if (side == 1) continue;
    RankSubset line{std::vector<int>(side), subset.me / stride % side};
    for (int i = 0; i < side; ++i) line.ranks[i] = subset[subset.me + (i - line.me) * stride];
    stride *= side;
    reduce_scatter_around(schedule, line, blocks, lines.empty() ? input : output, stride == size);
    lines.emplace_back(line, blocks);
    blocks = blocks.part(line.me, side);
  }
  for (; !lines.empty(); lines.pop_back()) {
    allgather_around(schedule, lines.back().first, lines.back().second);
  }
  return schedule;
}

// ---- Butterfly and halving-doubling ----

// Both work among a power of two of ranks. A butterfly swaps everything with each partner. Halving
// gives each partner half of what is left, and doubling collects the results on the way back.
void among_power_of_two(Schedule& schedule, const RankSubset& subset, BlockLocation own,
                        BlockLocation incoming, bool halving) {
  std::vector<std::array<BlockRange, 2>> trades;  // kept and given
  BlockRange kept = schedule.all_slices();
  for (int bit = 1; bit < subset.size(); bit *= 2, own = output) {
    const int side = (subset.me & bit) != 0 ? 1 : 0;
    const BlockRange given = halving ? kept.part(1 - side, 2) : kept;
    if (halving) kept = kept.part(side, 2);
    schedule.start_round();
    schedule.receive(subset[subset.me ^ bit], kept, incoming);
    schedule.send(subset[subset.me ^ bit], given, own);
    schedule.reduce(kept, side == 0 ? std::vector{own, incoming} : std::vector{incoming, own},
                    output, 2 * bit == subset.size());
    if (halving) trades.push_back({kept, given});
  }
  for (int bit = subset.size() / 2; !trades.empty(); bit /= 2, trades.pop_back()) {
    schedule.start_round();
    schedule.send(subset[subset.me ^ bit], trades.back()[0], output);
    schedule.receive(subset[subset.me ^ bit], trades.back()[1], output);
  }
}

int power_of_two_within(int size) { return static_cast<int>(std::bit_floor<unsigned>(size)); }

// Each rank beyond the power of two hands its data to one within, and gets the result from it.
void by_doubling(Schedule& schedule, const RankSubset& subset, BlockLocation own, bool halving) {
  const int core = power_of_two_within(subset.size());
  const BlockRange all = schedule.all_slices();
  schedule.start_round();
  if (subset.me >= core) {
    schedule.send(subset[subset.me - core], all, own);
    schedule.start_round();
    return schedule.receive(subset[subset.me - core], all, output);
  }
  const bool has_guest = subset.me + core < subset.size();
  const BlockLocation incoming =
      schedule.add_scratch(halving && !has_guest ? all.count / 2 : all.count);
  if (has_guest) {
    schedule.receive(subset[subset.me + core], all, incoming);
    schedule.reduce(all, {own, incoming}, output, false);
  }
  among_power_of_two(schedule, {{subset.ranks.begin(), subset.ranks.begin() + core}, subset.me},
                     has_guest ? output : own, incoming, halving);
  schedule.start_round();
  if (has_guest) schedule.send(subset[subset.me + core], all, output);
}

Schedule doubling(const RankSubset& subset, bool halving) {
  Schedule schedule(halving ? power_of_two_within(subset.size()) : 1);
  by_doubling(schedule, subset, input, halving);
  return schedule;
}

// ---- Binary trees ----

struct TreeNode {
  int depth = 0;
  int parent = -1;
  std::vector<int> children;
};

// A binary search tree over the labels 1 to size, in which a label's lowest set bit is its height:
// odd labels are leaves. Rank r has the label (r + shift) % size + 1, so a rank with children in
// the tree of shift 0 is a leaf in that of shift 1.
struct TreeLabels {
  int size;
  int shift;

  int root() const { return power_of_two_within(size); }
  int rank_of(int label) const { return (label - 1 - shift + size) % size; }
  // A child that is missing has its parent's label.
  std::array<int, 2> children_of(int label) const {
    int step = (label & -label) / 2;
    const int left = label - step;
    while (label + step > size) step /= 2;
    return {left, label + step};
  }
};

TreeNode node_of(int rank, const TreeLabels& labels) {
  const int own = (rank + labels.shift) % labels.size + 1;
  TreeNode node;
  for (int label = labels.root(); label != own; ++node.depth) {
    node.parent = labels.rank_of(label);
    label = labels.children_of(label)[own < label ? 0 : 1];
  }
  for (const int child : labels.children_of(own)) {
    if (child != own) node.children.push_back(labels.rank_of(child));
  }
  return node;
}

// Each tree carries one slice. A segment climbs one level in each turn of the loop and then
// descends again, so in a full pipeline every edge is busy in both directions. Both ends of an edge
// use it in the same turn, and post all of a turn's messages before they wait for any.
Schedule binary_trees(const RankSubset& subset, int trees) {
  const int size = subset.size();
  Schedule schedule(trees);
  const int height = static_cast<int>(std::bit_width<unsigned>(size)) - 1;
  std::vector<TreeNode> nodes;
  std::vector<std::vector<BlockLocation>> operands(trees, {input});
  for (int tree = 0; tree < trees; ++tree) {
    const TreeNode& node = nodes.emplace_back(node_of(subset.me, {size, tree}));
    for (const int child : node.children) {
      operands[tree].push_back(schedule.add_scratch(1));
      schedule.receive(subset[child], {tree}, operands[tree].back(), height - node.depth - 1);
    }
    if (node.parent >= 0) {
      schedule.send(subset[node.parent], {tree}, node.children.empty() ? input : output,
                    height - node.depth);
      schedule.receive(subset[node.parent], {tree}, output, height + node.depth - 1);
    }
    for (const int child : node.children)
      schedule.send(subset[child], {tree}, output, height + node.depth);
  }
  for (int tree = 0; tree < trees; ++tree) {
    const TreeNode& node = nodes[tree];
    if (node.children.empty()) continue;
    schedule.reduce({tree}, operands[tree], output, node.parent < 0, height - node.depth - 1);
  }
  return schedule;
}

// ---- Direct and hierarchical ----

// In rank order, with one reduction for each element.
Schedule all_direct(const RankSubset& subset, bool small) {
  Schedule schedule(small ? 1 : subset.size());
  const BlockRange all = schedule.all_slices();
  if (!small) {
    reduce_scatter_directly(schedule, subset, all);
    allgather_directly(schedule, subset, all, output);
    return schedule;
  }
  std::vector<BlockLocation> operands(subset.size(), input);
  for (int i = 1; i < subset.size(); ++i) {
    const int from = subset[subset.me - i];
    operands[from] = schedule.add_scratch(1);
    schedule.receive(from, all, operands[from]);
    schedule.send(subset[subset.me + i], all, input);
  }
  schedule.reduce(all, operands, output, true);
  return schedule;
}

Schedule by_levels(int rank, const Topology& topology, bool small) {
  std::vector<RankSubset> subsets = topology.subsets_of(rank, topology.order().front());
  const RankSubset top = std::move(subsets.back());
  subsets.pop_back();
  std::erase_if(subsets, [](const RankSubset& subset) { return subset.size() == 1; });
  Schedule schedule(small ? 1 : power_of_two_within(topology.top_subset_size()));
  BlockLocation own = input;
  for (const RankSubset& subset : subsets) {
    reduce_up(schedule, subset, 0, kHierarchyFanOut, std::exchange(own, output), false);
  }
  if (top.size() > 0) by_doubling(schedule, top, own, !small);
  for (; !subsets.empty(); subsets.pop_back())
    broadcast_down(schedule, subsets.back(), 0, kHierarchyFanOut);
  return schedule;
}

}  // namespace

TorusShape torus_of(const ScheduleKey& method, const Topology& topology) {
  return method.grid[0] != 0 ? method.grid : choose_grid(topology);
}

RankTree binary_tree(std::span<const int> order, int shift) {
  const TreeLabels labels{static_cast<int>(order.size()), shift};
  std::vector<int> found = {labels.root()};
  RankTree tree{{}, {-1}};
  for (int node = 0; node < labels.size; ++node) {
    const int label = found[node];
    tree.ranks.push_back(order[labels.rank_of(label)]);
    for (const int child : labels.children_of(label)) {
      if (child == label) continue;
      found.push_back(child);
      tree.parents.push_back(node);
    }
  }
  return tree;
}

Schedule allreduce_schedule(const ScheduleKey& method, int rank, const Topology& topology) {
  const int size = topology.size();
  const RankSubset subset = topology.in_order(rank);
  switch (size == 1 ? Algorithm::direct : method.algorithm) {
    case Algorithm::ring:
      return over_torus(subset, {1, 1, size});
    case Algorithm::torus:
      return over_torus(subset, torus_of(method, topology));
    case Algorithm::tree:
      return binary_trees(subset, 1);
    case Algorithm::double_binary_tree:
      return binary_trees(subset, 2);
    case Algorithm::butterfly:
      return doubling(subset, false);
    case Algorithm::halving_doubling:
      return doubling(subset, true);
    case Algorithm::hierarchical:
      return by_levels(rank, topology, method.small);
    default:
      return all_direct(RankSubset::everyone(rank, size), method.small);
  }
}

}  // namespace dfft::comm
