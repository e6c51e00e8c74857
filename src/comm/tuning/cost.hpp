// What a Schedule costs, by a model of latency and bandwidth.
//
// A collective runs in rounds: a step belongs to the round after the one that brings its data. A
// round lasts as long as its busiest rank, which pays the latency once for each peer, and for each
// byte that it sends, receives or reduces. Sending and receiving overlap, and the ranks of a host
// share its link to other hosts. Later segments follow the first at the pace of the busiest rank.
#pragma once

#include <array>
#include <string_view>

#include "comm/schedule/algorithms.hpp"

namespace dfft::comm {

// Speeds as the options give them, by Topology::distance.
struct LinkSpeeds {
  std::array<Index, 3> latency;    // nanoseconds
  std::array<Index, 3> bandwidth;  // MB/s
  Index reduce_bandwidth;          // MB/s; 0: reducing is free

  static LinkSpeeds typical(std::string_view transport);
  // With those replaced that `options` set.
  LinkSpeeds under(const Options& options) const;

  double seconds_a_message(int distance) const {
    return 1e-9 * static_cast<double>(latency[distance]);
  }
  double seconds_a_byte(int distance) const {
    return 1e-6 / static_cast<double>(bandwidth[distance]);
  }
  double seconds_a_reduced_byte() const {
    return reduce_bandwidth == 0 ? 0 : 1e-6 / static_cast<double>(reduce_bandwidth);
  }
};

struct ScheduleCost {
  struct LinearCost {
    double fixed = 0;  // seconds
    double per_byte = 0;
  };

  LinearCost first;    // segment
  LinearCost further;  // each segment
  int slices = 0;

  // For a buffer of `bytes`; or for parts of that size, where a collective deals them out by rank.
  double seconds(Index bytes, Index segment_bytes) const;
};

// Takes time for size * log(size) messages at most.
ScheduleCost cost_of(const ScheduleKey& method, const Topology& topology, const LinkSpeeds& links);

}  // namespace dfft::comm
