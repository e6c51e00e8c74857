// Which ranks are near each other, and subsets of ranks.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace dfft::comm {

// Some of a group's ranks, in an order, and this rank's position among them.
struct RankSubset {
  std::vector<int> ranks;
  int me = 0;

  static RankSubset of(std::vector<int> ranks, int rank) {
    const auto me = static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin());
    return {std::move(ranks), me};
  }

  static RankSubset everyone(int rank, int size) {
    RankSubset subset{std::vector<int>(size), rank};
    std::iota(subset.ranks.begin(), subset.ranks.end(), 0);
    return subset;
  }

  int size() const { return static_cast<int>(ranks.size()); }
  // Positions wrap around in both directions.
  int wrap(int position) const { return (position % size() + size()) % size(); }
  int operator[](int position) const { return ranks[wrap(position)]; }
  int position_of(int rank) const {
    return static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin());
  }
};

// From the outside in. A domain is a NUMA node, or a set of GPUs that are peers.
enum class TopologyLevel { rack, host, domain };
constexpr int kLevelCount = 3;

// A rank's label in each TopologyLevel. Labels need only differ within what encloses them.
using RankLocation = std::array<std::string, kLevelCount>;

// Every rank's location, from the text of the option topology.
std::vector<RankLocation> read_locations(std::string_view text, int size);

class Topology {
 public:
  explicit Topology(const std::vector<RankLocation>& locations);
  // Ranks with equal labels share a host.
  template <class Label>
  explicit Topology(const std::vector<Label>& hosts) : Topology(on_hosts(hosts)) {}

  int size() const { return static_cast<int>(order_.size()); }
  // The parts of a level are numbered in the order of their first ranks.
  int count(TopologyLevel level) const { return static_cast<int>(division(level).leaders.size()); }
  int part_of(TopologyLevel level, int rank) const { return division(level).parts[rank]; }

  int host_count() const { return count(TopologyLevel::host); }
  int host_of(int rank) const { return part_of(TopologyLevel::host, rank); }
  // The first rank of each host.
  const std::vector<int>& leaders() const { return division(TopologyLevel::host).leaders; }
  // The ranks on the host of `rank`, in rank order.
  RankSubset neighbours(int rank) const;

  // All ranks, with those of each rack, host and domain next to each other.
  const std::vector<int>& order() const { return order_; }
  RankSubset in_order(int rank) const { return RankSubset::of(order_, rank); }
  // 0 within a host, 1 within a rack, and else 2.
  int distance(int a, int b) const {
    if (host_of(a) == host_of(b)) return 0;
    return part_of(TopologyLevel::rack, a) == part_of(TopologyLevel::rack, b) ? 1 : 2;
  }
  // The ranks in each part.
  std::vector<int> sizes(TopologyLevel level) const;
  // The greatest number of ranks that divides the size of every part.
  int common_size(TopologyLevel level) const;

  // A hierarchy has up to three layers: a subset in each part of one or two levels, and the top
  // subset of their leaders. They are listed from the bottom up, and each subset with its leader
  // first. `head` leads all of its.
  using Layer = std::vector<std::vector<int>>;
  std::vector<Layer> layers(int head) const;
  // Those that `rank` is in. The top subset is empty for the ranks that do not reach it.
  std::vector<RankSubset> subsets_of(int rank, int head) const;
  int top_subset_size() const { return levels_.empty() ? size() : count(levels_.back()); }

  // As the option topology takes it, with numbers for labels.
  std::string describe() const;

 private:
  struct LevelPartition {
    std::vector<int> parts;  // by rank
    std::vector<int> leaders;
  };

  template <class Label>
  static std::vector<RankLocation> on_hosts(const std::vector<Label>& hosts) {
    std::vector<RankLocation> locations;
    locations.reserve(hosts.size());
    for (const Label& host : hosts) locations.push_back({"", concat(host), ""});
    return locations;
  }

  const LevelPartition& division(TopologyLevel level) const {
    return divisions_[static_cast<int>(level)];
  }

  std::array<LevelPartition, kLevelCount> divisions_;
  std::vector<int> order_;
  std::vector<TopologyLevel> levels_;  // of the hierarchy, below its top, from the inside out
};

}  // namespace dfft::comm
