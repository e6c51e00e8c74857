#include "comm/tuning/cost.hpp"

#include "core/error.hpp"

namespace dfft::comm {
namespace {

// The last value given holds for the greater distances too.
void read_by_distance(std::array<Index, 3>& values, const Options& options, Key key) {
  if (!options.has(key)) return;
  const std::vector<Index>& given = options.integers(key);
  if (given.empty() || given.size() > values.size()) {
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name, " is ", given,
         "; give 1 to 3 values: within a host, within a rack and between racks");
  }
  values.fill(given.back());
  std::ranges::copy(given, values.begin());
}

}  // namespace

// Round figures for shared memory and 25 Gb/s Ethernet. Gloo passes each message between threads.
LinkSpeeds LinkSpeeds::typical(std::string_view transport) {
  if (transport == "gloo") return {{30'000, 40'000, 50'000}, {2'000, 2'000, 2'000}, 15'000};
  const Index network = transport.ends_with("gloo") ? 40'000 : 10'000;
  return {{1'000, network, network + 10'000}, {8'000, 3'000, 3'000}, 15'000};
}

LinkSpeeds LinkSpeeds::under(const Options& options) const {
  LinkSpeeds links = *this;
  read_by_distance(links.latency, options, Key::link_latency);
  read_by_distance(links.bandwidth, options, Key::link_bandwidth);
  if (options.has(Key::reduce_bandwidth)) {
    links.reduce_bandwidth = options.integer(Key::reduce_bandwidth);
  }
  return links;
}

double ScheduleCost::seconds(Index bytes, Index segment_bytes) const {
  if (bytes == 0) return 0;
  const Index later_segments = (bytes - 1) / segment_bytes;
  const auto later = static_cast<double>(later_segments);
  const double each = static_cast<double>(bytes) / (later + 1);
  return first.fixed + first.per_byte * each + later * (further.fixed + further.per_byte * each);
}

}  // namespace dfft::comm
