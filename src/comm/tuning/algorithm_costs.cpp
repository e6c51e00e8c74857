// Who sends how much to whom in each round of each algorithm. The Schedules of all ranks say the
// same, but together they have up to size^2 steps. Here a round that repeats is counted once.
#include <bit>
#include <ranges>

#include "comm/tuning/round_loads.hpp"

namespace dfft::comm {
namespace {

using Ranks = std::span<const int>;

// Trees that are used at the same time. A node acts in the round after its data has come.
class Forest {
 public:
  Forest(RoundLoads& loads, double share) : loads_(loads), share_(share) {}

  // From the leaves to the root. Gives the round in which that has it all.
  int add_ascent(const RankTree& tree, bool reduces) {
    std::vector<int> rounds(tree.ranks.size());
    for (std::size_t node = rounds.size(); node-- > 1;) {
      int& parent = rounds[tree.parents[node]];
      parent = std::max(parent, rounds[node] + 1);
    }
    for (std::size_t node = 1; node < rounds.size(); ++node) {
      const int parent = tree.parents[node];
      edges_in(rounds[node]).push_back({tree.ranks[node], tree.ranks[parent]});
      if (reduces) edges_in(rounds[parent]).push_back({tree.ranks[parent], tree.ranks[parent]});
    }
    return rounds[0];
  }

  void add_descent(const RankTree& tree, int first_round = 0) {
    std::vector<int> rounds(tree.ranks.size(), first_round);
    for (std::size_t node = 1; node < rounds.size(); ++node) {
      const int parent = tree.parents[node];
      rounds[node] = rounds[parent] + 1;
      edges_in(rounds[parent]).push_back({tree.ranks[parent], tree.ranks[node]});
    }
  }

  void run() {
    for (const std::vector<Edge>& round : std::exchange(rounds_, {})) {
      for (const auto [from, to] : round)
        from == to ? loads_.reduce(from, share_) : loads_.send(from, to, share_);
      loads_.end_round();
    }
  }

 private:
  // From a rank to itself, a reduction.
  struct Edge {
    int from;
    int to;
  };

  std::vector<Edge>& edges_in(std::size_t round) {
    rounds_.resize(std::max(rounds_.size(), round + 1));
    return rounds_[round];
  }

  RoundLoads& loads_;
  double share_;
  std::vector<std::vector<Edge>> rounds_;
};

// See broadcast_down().
RankTree heap_of(std::vector<int> ranks, int root, int fan_out) {
  std::rotate(ranks.begin(), std::ranges::find(ranks, root), ranks.end());
  RankTree tree{std::move(ranks), {-1}};
  for (int node = 1; node < std::ssize(tree.ranks); ++node)
    tree.parents.push_back((node - 1) / fan_out);
  return tree;
}

class AlgorithmLoads {
 public:
  AlgorithmLoads(const ScheduleKey& method, const Topology& topology, RoundLoads& loads)
      : method_(method), topology_(topology), size_(topology.size()), loads_(loads) {}

  // Gives the slices of the Schedules.
  int add() {
    if (method_.pattern == Pattern::allreduce) return add_allreduce();
    if (method_.stripes() > 1) return add_stripes();
    Forest forest(loads_, 1);
    switch (method_.pattern) {
      case Pattern::broadcast:
        method_.algorithm == Algorithm::hierarchical
            ? add_layers(topology_.layers(method_.root), 2, false)
            : forest.add_descent(heap());
        break;
      case Pattern::scatter:
        forest.add_descent(heap());
        break;
      case Pattern::reduce:
      case Pattern::gather:
        forest.add_ascent(heap(), method_.pattern == Pattern::reduce);
        break;
      default:
        method_.algorithm == Algorithm::ring
            ? add_rings(size_, 1, 1, false)
            : add_all_to_all(1, method_.pattern == Pattern::reduce_scatter);
    }
    forest.run();
    const bool whole = method_.pattern == Pattern::reduce || method_.pattern == Pattern::broadcast;
    return whole ? 1 : Schedule::kByRank;
  }

 private:
  RankTree heap() const {
    return heap_of(topology_.order(), method_.root, fan_out_of(method_.algorithm, size_));
  }

  int add_allreduce() {
    switch (size_ == 1 ? Algorithm::direct : method_.algorithm) {
      case Algorithm::ring:
        return add_torus({1, 1, size_});
      case Algorithm::torus:
        return add_torus(torus_of(method_, topology_));
      case Algorithm::tree:
        return add_binary_trees(1);
      case Algorithm::double_binary_tree:
        return add_binary_trees(2);
      case Algorithm::butterfly:
        return add_doubling(topology_.order(), false);
      case Algorithm::halving_doubling:
        return add_doubling(topology_.order(), true);
      case Algorithm::hierarchical:
        return add_hierarchy();
      default:
        add_all_to_all(method_.small ? 1 : 1.0 / size_, true);
        if (!method_.small) add_all_to_all(1.0 / size_, false);
        return method_.small ? 1 : size_;
    }
  }

  void add_all_to_all(double share, bool reduces) {
    loads_.send_all_to_all(share);
    for (int rank = 0; reduces && rank < size_; ++rank) loads_.reduce(rank, share * (size_ - 1));
    loads_.end_round();
  }

  // Round each line of `side` ranks that lie `stride` apart. If they reduce, they go round again.
  void add_rings(int side, int stride, double share, bool reduces) {
    const std::vector<int>& order = topology_.order();
    for (int position = 0; position < size_; ++position) {
      const bool is_last = position / stride % side == side - 1;
      loads_.send(order[position], order[position + (is_last ? 1 - side : 1) * stride], share);
      if (reduces) loads_.reduce(order[position], share / 2);
    }
    loads_.end_round((reduces ? 2 : 1) * (side - 1));
  }

  int add_torus(const TorusShape& grid) {
    int stride = 1;
    for (const int side : std::views::reverse(grid)) {
      if (side > 1) add_rings(side, stride, 1.0 / (stride * side), true);
      stride *= side;
    }
    return 2 * size_;
  }

  int add_binary_trees(int trees) {
    Forest forest(loads_, 1.0 / trees);
    for (int shift = 0; shift < trees; ++shift) {
      const RankTree tree = binary_tree(topology_.order(), shift);
      forest.add_descent(tree, forest.add_ascent(tree, true));
    }
    forest.run();
    return trees;
  }

  // Doubling uses the links of halving once more, and reduces nothing.
  int add_doubling(Ranks ranks, bool halving) {
    const std::size_t core = std::bit_floor(ranks.size());
    for (std::size_t guest = core; guest < ranks.size(); ++guest) {
      loads_.send(ranks[guest], ranks[guest - core], 1);
      loads_.reduce(ranks[guest - core], 1);
    }
    loads_.end_round();
    for (std::size_t bit = 1; bit < core; bit *= 2) {
      const double share = halving ? 0.5 / static_cast<double>(bit) : 1;
      for (std::size_t position = 0; position < core; ++position) {
        loads_.send(ranks[position], ranks[position ^ bit], share);
        loads_.reduce(ranks[position], halving ? share / 2 : share);
      }
      loads_.end_round(halving ? 2 : 1);
    }
    for (std::size_t guest = core; guest < ranks.size(); ++guest)
      loads_.send(ranks[guest - core], ranks[guest], 1);
    loads_.end_round();
    return halving ? static_cast<int>(core) : 1;
  }

  // A heap in each subset, a layer after another.
  void add_layers(std::span<const Topology::Layer> layers, int fan_out, bool ascends) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      Forest forest(loads_, 1);
      for (const std::vector<int>& subset : layers[ascends ? i : layers.size() - 1 - i]) {
        const RankTree tree = heap_of(subset, subset.front(), fan_out);
        ascends ? void(forest.add_ascent(tree, true)) : forest.add_descent(tree);
      }
      forest.run();
    }
  }

  int add_hierarchy() {
    const std::vector<Topology::Layer> layers = topology_.layers(topology_.order().front());
    const auto lower = std::span(layers).first(layers.size() - 1);
    add_layers(lower, kHierarchyFanOut, true);
    const int slices = add_doubling(layers.back().front(), !method_.small);
    add_layers(lower, kHierarchyFanOut, false);
    return slices;
  }

  // Without relays, the stripes of one root share their messages.
  int add_stripes() {
    const int trees =
        method_.stripes() / (method_.algorithm == Algorithm::direct ? method_.paths : 1);
    Forest forest(loads_, 1.0 / trees);
    for (int stripe = 0; stripe < trees; ++stripe)
      forest.add_descent(stripe_tree(method_, topology_, stripe));
    forest.run();
    return method_.stripes();
  }

  const ScheduleKey& method_;
  const Topology& topology_;
  int size_;
  RoundLoads& loads_;
};

}  // namespace

ScheduleCost cost_of(const ScheduleKey& method, const Topology& topology, const LinkSpeeds& links) {
  RoundLoads loads(topology, links);
  const int slices = AlgorithmLoads(method, topology, loads).add();
  return loads.cost(slices);
}

}  // namespace dfft::comm
