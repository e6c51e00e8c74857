// Broadcast from several roots, or along several paths. Each pair of a root and a path carries one
// slice of every segment, a stripe, down a tree of its own to the ranks that are not roots.
#include <numeric>

#include "comm/schedule/algorithms.hpp"

namespace dfft::comm {
namespace {

// The receivers of one stripe, of which the first `relays` pass it on.
struct StripePath {
  std::vector<int> receivers;
  int fan_out;
  int relays;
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
  const Range relays = balanced_share(std::ssize(receivers), trees, stripe % trees);
  std::rotate(receivers.begin(), receivers.begin() + relays.begin, receivers.end());
  return {std::move(receivers), trees, static_cast<int>(relays.size())};
}

}  // namespace

// The root sends its stripe once, unless nobody relays.
RankTree stripe_tree(const ScheduleKey& method, const Topology& topology, int stripe) {
  const std::vector<int> roots = method.roots.empty() ? std::vector{method.root} : method.roots;
  std::vector<int> receivers = topology.order();
  std::rotate(receivers.begin(), std::ranges::find(receivers, method.root), receivers.end());
  std::erase_if(receivers, [&](int other) { return std::ranges::count(roots, other) > 0; });
  RankTree tree{{roots[stripe % roots.size()]}, {-1}};
  if (receivers.empty()) return tree;
  const StripePath path = method.algorithm == Algorithm::ring ? path_in_ring(receivers, stripe)
                          : method.algorithm == Algorithm::tree
                              ? path_in_tree(receivers, stripe, method.stripes())
                              : StripePath{receivers, 1, 0};
  for (int i = 0; i < std::ssize(receivers); ++i) {
    tree.ranks.push_back(path.receivers[i]);
    const bool from_root = i == 0 || path.relays == 0;
    tree.parents.push_back(from_root ? 0 : 1 + std::min((i - 1) / path.fan_out, path.relays - 1));
  }
  return tree;
}

// As in the binary trees, a segment descends one level in each turn of the loop.
Schedule striped_broadcast(const ScheduleKey& method, int rank, const Topology& topology) {
  Schedule schedule(method.stripes());
  for (int stripe = 0; stripe < method.stripes(); ++stripe) {
    const auto [ranks, parents] = stripe_tree(method, topology, stripe);
    const Index own = std::ranges::find(ranks, rank) - ranks.begin();
    if (own == std::ssize(ranks)) continue;
    int depth = 0;
    for (Index node = own; node != 0; node = parents[node]) ++depth;
    if (own != 0) schedule.receive(ranks[parents[own]], {stripe}, BlockLocation::output, depth - 1);
    for (Index node = own + 1; node < std::ssize(ranks); ++node) {
      if (parents[node] == own) schedule.send(ranks[node], {stripe}, BlockLocation::output, depth);
    }
  }
  return schedule;
}

}  // namespace dfft::comm
