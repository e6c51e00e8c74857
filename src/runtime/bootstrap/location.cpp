#include "runtime/bootstrap/location.hpp"

#include <charconv>

#include "core/os/files.hpp"

namespace dfft {
namespace {

// The kernel's lists, such as "0-3,8". Empty for any other text.
std::vector<int> read_list(const std::string& path) {
  constexpr int kMostCpus = 8192;  // that Linux runs on
  const std::string text = read_file(path).value_or("");
  std::vector<int> numbers;
  for (const std::string_view run : split(text, ',')) {
    const char* end = run.data() + run.size();
    int first = -1;
    std::from_chars_result read = std::from_chars(run.data(), end, first);
    int last = first;
    if (read.ptr != end && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
    const bool rises = first >= 0 && (numbers.empty() || first > numbers.back());
    if (read.ec != std::errc{} || read.ptr != end || !rises || last >= kMostCpus) return {};
    for (int number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::optional<int> numa_node_of(const std::string& cpus, const std::string& folder) {
  const auto is_allowed = [&](int cpu) { return cpu < std::ssize(cpus) && cpus[cpu] == '1'; };
  for (const int node : read_list(folder + "/online")) {
    const std::vector<int> own = read_list(concat(folder, "/node", node, "/cpulist"));
    if (std::ranges::count_if(own, is_allowed) == std::ranges::count(cpus, '1')) return node;
  }
  return std::nullopt;
}

comm::RankLocation locate_rank(const Options& options, comm::RankLocation found, int rank,
                               int size) {
  // A lone rank may well inherit a job's environment.
  if (options.has(Key::topology) && size > 1) {
    found = comm::read_locations(options.text(Key::topology), size)[rank];
  }
  if (options.has(Key::rack))
    found[static_cast<int>(comm::TopologyLevel::rack)] = options.text(Key::rack);
  return found;
}

std::vector<comm::RankLocation> with_peers(comm::Rendezvous& ranks,
                                           std::vector<comm::RankLocation> locations,
                                           const std::string& peer_group) {
  const std::vector<std::string> groups = ranks.exchange(peer_group);
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (!groups[rank].empty())
      locations[rank][static_cast<int>(comm::TopologyLevel::domain)] = groups[rank];
  }
  return locations;
}

}  // namespace dfft
