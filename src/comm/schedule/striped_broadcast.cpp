// Broadcast from several roots, or along several paths. Each pair of a root and a path carries one
// slice of every segment, a stripe, down a tree of its own to the ranks that are not roots.
#include <numeric>

#include "comm/schedule/algorithms.hpp"

namespace dfft::comm {
namespace {

// One stripe's way. Node 0 is its root, and every other node comes after its parent.
struct StripePath {
  std::vector<int> receivers;  // nodes 1 and up
  int fan_out;
  int staged_messages;  // the first so many receivers pass the stripe on

  // The root sends its stripe once, unless nobody relays.
  int parent_of(int node) const {
    return node == 1 || staged_messages == 0
               ? 0
               : 1 + std::min((node - 2) / fan_out, staged_messages - 1);
  }
  int depth_of(int node) const {
    int depth = 0;
    for (; node != 0; node = parent_of(node)) ++depth;
    return depth;
  }
};

// Rings that take different strides round the root and its receivers share no link. The second is
// the first backwards, so it too keeps neighbours together.
StripePath path_in_ring(const std::vector<int>& receivers, int stripe) {
  const Index length = std::ssize(receivers) + 1;
  std::vector<Index> strides;
  for (Index stride = 1; 2 * stride <= length; ++stride) {
    if (std::gcd(stride, length) == 1) strides.insert(strides.end(), {stride, length - stride});
  }
  StripePath path{{}, 1, static_cast<int>(length) - 1};
  for (Index node = 1; node < length; ++node) {
    path.receivers.push_back(receivers[node * strides[stripe % strides.size()] % length - 1]);
  }
  return path;
}

// Each tree has its own share of the receivers for relays, so trees share no link. With as many
// children as there are trees, a relay sends what it would in a chain.
StripePath path_in_tree(std::vector<int> receivers, int stripe, int stripes) {
  const int trees = std::min(stripes, static_cast<int>(receivers.size()));
  const Range staged_messages = balanced_share(std::ssize(receivers), trees, stripe % trees);
  std::rotate(receivers.begin(), receivers.begin() + staged_messages.begin, receivers.end());
  return {std::move(receivers), trees, static_cast<int>(staged_messages.size())};
}

}  // namespace

// As in the binary trees, a segment descends one level in each turn of the loop.
Schedule striped_broadcast(const ScheduleKey& method, int rank, const Topology& topology) {
  const std::vector<int> roots = method.roots.empty() ? std::vector{method.root} : method.roots;
  std::vector<int> receivers = topology.order();
  std::rotate(receivers.begin(), std::ranges::find(receivers, method.root), receivers.end());
  std::erase_if(receivers, [&](int other) { return std::ranges::count(roots, other) > 0; });
  Schedule schedule(method.stripes());
  for (int stripe = 0; stripe < method.stripes() && !receivers.empty(); ++stripe) {
    const StripePath path = method.algorithm == Algorithm::ring ? path_in_ring(receivers, stripe)
                            : method.algorithm == Algorithm::tree
                                ? path_in_tree(receivers, stripe, method.stripes())
                                : StripePath{receivers, 1, 0};
    RankSubset nodes = RankSubset::of({roots[stripe % roots.size()]}, rank);
    nodes.ranks.insert(nodes.ranks.end(), path.receivers.begin(), path.receivers.end());
    const int own = nodes.position_of(rank);
    if (own == nodes.size()) continue;
    const int depth = path.depth_of(own);
    if (own != 0)
      schedule.receive(nodes[path.parent_of(own)], {stripe}, BlockLocation::output, depth - 1);
    for (int node = own + 1; node < nodes.size() && path.parent_of(node) <= own; ++node) {
      if (path.parent_of(node) == own)
        schedule.send(nodes[node], {stripe}, BlockLocation::output, depth);
    }
  }
  return schedule;
}

}  // namespace dfft::comm
