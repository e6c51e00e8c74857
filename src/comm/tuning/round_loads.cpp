#include "comm/tuning/round_loads.hpp"

#include <utility>

namespace dfft::comm {

// The greatest of each kind of load.
class RoundLoads::Busiest {
 public:
  void see(const PortLoad& load) {
    latency_ = std::max(latency_, std::max(load.latency[kOut], load.latency[kIn]));
    moving_ = std::max(moving_, std::max(load.moving[kOut], load.moving[kIn]));
    reducing_ = std::max(reducing_, load.reducing);
  }
  ScheduleCost::LinearCost cost() const { return {latency_, moving_ + reducing_}; }

 private:
  double latency_ = 0;
  double moving_ = 0;
  double reducing_ = 0;
};

RoundLoads::RoundLoads(const Topology& topology, const LinkSpeeds& links)
    : topology_(topology),
      seconds_a_reduced_byte_(links.seconds_a_reduced_byte()),
      round_(topology.size() + topology.host_count()),
      all_rounds_(round_.size()),
      is_used_(round_.size()) {
  for (int distance = 0; distance < 3; ++distance) {
    seconds_a_message_[distance] = links.seconds_a_message(distance);
    seconds_a_byte_[distance] = links.seconds_a_byte(distance);
  }
}

void RoundLoads::send_all_to_all(double share) {
  const std::vector<int> hosts = topology_.sizes(TopologyLevel::host);
  const std::vector<int> racks = topology_.sizes(TopologyLevel::rack);
  for (int rank = 0; rank < topology_.size(); ++rank) {
    const int on_host = hosts[topology_.host_of(rank)];
    const int in_rack = racks[topology_.part_of(TopologyLevel::rack, rank)];
    const std::array peers = {on_host - 1, in_rack - on_host, topology_.size() - in_rack};
    for (int distance = 0; distance < 3; ++distance) {
      for (const Way way : {kOut, kIn}) {
        port(rank).latency[way] += peers[distance] * seconds_a_message_[distance];
        port(distance == 0 ? rank : link_of(rank)).moving[way] +=
            peers[distance] * share * seconds_a_byte_[distance];
      }
    }
  }
}

void RoundLoads::end_round(int repeats) {
  Busiest busiest;
  for (const int number : used_) {
    const PortLoad load = std::exchange(round_[number], {});
    is_used_[number] = 0;
    busiest.see(load);
    PortLoad& sum = all_rounds_[number];
    for (const Way way : {kOut, kIn}) {
      sum.latency[way] += repeats * load.latency[way];
      sum.moving[way] += repeats * load.moving[way];
    }
    sum.reducing += repeats * load.reducing;
  }
  used_.clear();
  first_.fixed += repeats * busiest.cost().fixed;
  first_.per_byte += repeats * busiest.cost().per_byte;
}

ScheduleCost RoundLoads::cost(int slices) const {
  Busiest busiest;
  for (const PortLoad& load : all_rounds_) busiest.see(load);
  return {first_, busiest.cost(), slices};
}

}  // namespace dfft::comm
