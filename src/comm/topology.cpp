#include "comm/topology.hpp"

#include <charconv>
#include <map>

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
      const auto [entry, is_new] =
          numbers.try_emplace({outer, locations[rank][level]}, static_cast<int>(numbers.size()));
      own.parts.push_back(entry->second);
      if (is_new) own.leaders.push_back(rank);
    }
  }
  std::ranges::sort(order_, {}, [this](int rank) {
    return std::array{part_of(TopologyLevel::rack, rank), host_of(rank),
                      part_of(TopologyLevel::domain, rank), rank};
  });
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

int Topology::distance(int a, int b) const {
  if (host_of(a) == host_of(b)) return 0;
  return part_of(TopologyLevel::rack, a) == part_of(TopologyLevel::rack, b) ? 1 : 2;
}

int Topology::common_size(TopologyLevel level) const {
  std::vector<int> sizes(count(level));
  for (const int part : division(level).parts) ++sizes[part];
  return std::accumulate(sizes.begin(), sizes.end(), 0, std::gcd<int, int>);
}

std::vector<RankSubset> Topology::subsets_of(int rank, int head) const {
  std::vector<int> members = order_;
  std::rotate(members.begin(), std::ranges::find(members, head), members.end());
  std::vector<RankSubset> subsets;
  for (const TopologyLevel level : levels_) {
    std::vector<int> own;
    std::vector<int> leaders;
    std::vector<bool> led(count(level));
    for (const int member : members) {
      const int part = part_of(level, member);
      if (part == part_of(level, rank)) own.push_back(member);
      if (!led[part]) leaders.push_back(member);
      led[part] = true;
    }
    subsets.push_back(RankSubset::of(std::move(own), rank));
    members = std::move(leaders);
    if (subsets.back().me != 0) {
      members.clear();
      break;
    }
  }
  subsets.push_back(RankSubset::of(std::move(members), rank));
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
