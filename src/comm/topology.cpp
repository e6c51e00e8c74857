#include "comm/topology.hpp"

#include <charconv>
#include <map>
#include <utility>

#include "core/error.hpp"

namespace dfft::comm {
namespace {

// "4x8" and the like; nothing for any other text.
std::vector<int> read_counts(std::string_view text) {
  std::vector<int> counts;
  for (const std::string_view word : split(text, 'x')) {
    const char* end = word.data() + word.size();
    int count = 0;
    if (std::from_chars(word.data(), end, count).ptr != end || count < 1) return {};
    counts.push_back(count);
  }
  return counts.size() >= 2 && counts.size() <= kLevelCount + 1 ? counts : std::vector<int>{};
}

// One label is a host's; two or three start with the rack's.
template <class Label>
RankLocation location_from(const std::vector<Label>& labels) {
  RankLocation location;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    location[labels.size() == 1 ? 1 : i] = concat(labels[i]);
  }
  return location;
}

void check_described(double described, int size) {
  if (described == size) return;
  fail(DFFT_ERROR_ARGUMENT, "option topology describes ", described, " ranks, but there are ", size,
       "; give counts such as 4x8, or RACK/HOST for each rank");
}

}  // namespace

std::vector<RankLocation> read_locations(std::string_view text, int size) {
  std::vector<RankLocation> locations;
  if (const std::vector<int> counts = read_counts(text); !counts.empty()) {
    check_described(std::accumulate(counts.begin(), counts.end(), 1.0, std::multiplies{}), size);
    locations.reserve(size);
    for (int rank = 0; rank < size; ++rank) {
      std::vector<int> parts(counts.size() - 1);
      int ranks_in_part = size;
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = rank / (ranks_in_part /= counts[i]);
      locations.push_back(location_from(parts));
    }
    return locations;
  }
  for (const std::string_view entry : split(text, ',')) {
    const std::vector<std::string_view> labels = split(entry, '/');
    if (labels.empty() || labels.size() > kLevelCount) {
      fail(DFFT_ERROR_ARGUMENT, "option topology has '", escaped(entry), "' for rank ",
           locations.size(), "; give HOST, RACK/HOST or RACK/HOST/DOMAIN");
    }
    locations.push_back(location_from(labels));
  }
  check_described(static_cast<double>(locations.size()), size);
  return locations;
}

Topology::Topology(const std::vector<RankLocation>& locations)
    : order_(RankSubset::everyone(0, static_cast<int>(locations.size())).ranks) {
  for (int level = 0; level < kLevelCount; ++level) {
    LevelPartition& own = divisions_[level];
    std::map<std::pair<int, std::string_view>, int> numbers;
    for (int rank = 0; rank < size(); ++rank) {
      const int outer = level == 0 ? 0 : divisions_[level - 1].parts[rank];
      const bool follows_last = rank > 0 && locations[rank][level] == locations[rank - 1][level] &&
                                (level == 0 || outer == divisions_[level - 1].parts[rank - 1]);
      if (follows_last) {
        own.parts.push_back(own.parts.back());
        continue;
      }
      const auto [entry, is_new] =
          numbers.try_emplace({outer, locations[rank][level]}, static_cast<int>(numbers.size()));
      own.parts.push_back(entry->second);
      if (is_new) own.leaders.push_back(rank);
    }
  }
  const auto place_of = [this](int rank) {
    return std::array{part_of(TopologyLevel::rack, rank), host_of(rank),
                      part_of(TopologyLevel::domain, rank), rank};
  };
  if (!std::ranges::is_sorted(order_, {}, place_of)) std::ranges::sort(order_, {}, place_of);
  int outer_count = 1;
  for (const TopologyLevel level :
       {TopologyLevel::rack, TopologyLevel::host, TopologyLevel::domain}) {
    if (count(level) > outer_count && count(level) < size() && levels_.size() < 2) {
      levels_.insert(levels_.begin(), level);
    }
    outer_count = count(level);
  }
}

RankSubset Topology::neighbours(int rank) const {
  std::vector<int> ranks;
  for (int other = 0; other < size(); ++other) {
    if (host_of(other) == host_of(rank)) ranks.push_back(other);
  }
  return RankSubset::of(std::move(ranks), rank);
}

std::vector<int> Topology::sizes(TopologyLevel level) const {
  std::vector<int> sizes(count(level));
  for (const int part : division(level).parts) ++sizes[part];
  return sizes;
}

int Topology::common_size(TopologyLevel level) const {
  const std::vector<int> all = sizes(level);
  return std::accumulate(all.begin(), all.end(), 0, std::gcd<int, int>);
}

auto Topology::layers(int head) const -> std::vector<Layer> {
  std::vector<int> members = order_;
  std::rotate(members.begin(), std::ranges::find(members, head), members.end());
  std::vector<Layer> layers;
  for (const TopologyLevel level : levels_) {
    Layer& layer = layers.emplace_back(count(level));
    for (const int member : std::exchange(members, {})) {
      std::vector<int>& subset = layer[part_of(level, member)];
      if (subset.empty()) members.push_back(member);
      subset.push_back(member);
    }
  }
  layers.push_back({std::move(members)});
  return layers;
}

std::vector<RankSubset> Topology::subsets_of(int rank, int head) const {
  std::vector<Layer> all = layers(head);
  std::vector<RankSubset> subsets;
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    subsets.push_back(RankSubset::of(std::move(all[i][part_of(levels_[i], rank)]), rank));
    if (subsets.back().me == 0) continue;
    subsets.emplace_back();
    return subsets;
  }
  subsets.push_back(RankSubset::of(std::move(all.back().front()), rank));
  return subsets;
}

std::string Topology::describe() const {
  std::string text;
  for (int rank = 0; rank < size(); ++rank) {
    text += concat(rank == 0 ? "" : ",", part_of(TopologyLevel::rack, rank), "/", host_of(rank),
                   "/", part_of(TopologyLevel::domain, rank));
  }
  return text;
}

}  // namespace dfft::comm
