// Adds up how long ranks and links are busy in the rounds of a collective. See cost.hpp.
#pragma once

#include <vector>

#include "comm/tuning/cost.hpp"

namespace dfft::comm {

// A share is a multiple of a segment's bytes.
class RoundLoads {
 public:
  RoundLoads(const Topology& topology, const LinkSpeeds& links);

  // One message. Several to one peer in one round count as one.
  void send(int from, int to, double share) {
    const int distance = topology_.distance(from, to);
    const double seconds = share * seconds_a_byte_[distance];
    port(from).latency[kOut] += seconds_a_message_[distance];
    port(to).latency[kIn] += seconds_a_message_[distance];
    port(distance == 0 ? from : link_of(from)).moving[kOut] += seconds;
    port(distance == 0 ? to : link_of(to)).moving[kIn] += seconds;
  }
  // From every rank to every other.
  void send_all_to_all(double share);
  void reduce(int rank, double share) { port(rank).reducing += share * seconds_a_reduced_byte_; }

  // What has been added is a round, which takes place so many times.
  void end_round(int repeats = 1);

  ScheduleCost cost(int slices) const;

 private:
  enum Way { kOut, kIn };

  // Of a rank, or of the link that the ranks of a host share.
  struct PortLoad {
    std::array<double, 2> latency = {};
    std::array<double, 2> moving = {};
    double reducing = 0;
  };
  class Busiest;

  int link_of(int rank) const { return topology_.size() + topology_.host_of(rank); }
  PortLoad& port(int number) {
    if (is_used_[number] == 0) used_.push_back(number);
    is_used_[number] = 1;
    return round_[number];
  }

  const Topology& topology_;
  std::array<double, 3> seconds_a_message_{};
  std::array<double, 3> seconds_a_byte_{};
  double seconds_a_reduced_byte_;
  std::vector<PortLoad> round_;
  std::vector<PortLoad> all_rounds_;
  std::vector<int> used_;  // in this round
  std::vector<char> is_used_;
  ScheduleCost::LinearCost first_;
};

}  // namespace dfft::comm
