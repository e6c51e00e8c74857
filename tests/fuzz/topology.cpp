// A byte for the number of ranks, and the option topology.
#include "comm/topology.hpp"

#include "parser.hpp"
#include "runtime/bootstrap/location.hpp"

namespace dfft::fuzz {
namespace {

bool run_topology(std::string_view input) {
  if (input.empty()) return false;
  const int size = std::max(input[0] & 63, 1);
  const std::string_view text = input.substr(1);
  std::vector<comm::RankLocation> locations;
  if (!library_accepts([&] { locations = comm::read_locations(text, size); })) return false;
  require(std::ssize(locations) == size, "every rank has a location");

  const comm::Topology topology(locations);
  const comm::Topology again(comm::read_locations(topology.describe(), size));
  require(again.describe() == topology.describe() && again.order() == topology.order(),
          "a topology reads back the same");
  int in_top_team = 0;
  for (int rank = 0; rank < size; ++rank) {
    in_top_team += topology.subsets_of(rank, size - 1).back().ranks.empty() ? 0 : 1;
  }
  require(in_top_team == topology.top_subset_size(), "the top team has one rank of each part");

  Options options;
  options.set(spec_of(Key::topology), text);
  require(size == 1 || locate_rank(options, {}, size - 1, size) == locations.back(),
          "a rank finds its own location");
  return true;
}

}  // namespace

Parser topology_parser() {
  return {"topology",
          run_topology,
          {"\0102x4", "\0142x3x2", "\0202x2x2x2", "\3a,b,a", "\4r/a/0, r/a/1,s/a,r/b"},
          {"\0103x3", "\0102147483647x2147483647x4", "\2a,", "\1a/b/c/d", "\1\xff///"}};
}

}  // namespace dfft::fuzz
