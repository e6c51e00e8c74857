#include "comm/tuning/cost.hpp"

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/error.hpp"

namespace dfft::comm {
namespace {

// Enough for any tree of 4096 ranks, and followed in some tens of milliseconds.
constexpr Index kMostSteps = Index{1} << 18;

// A message, or from a rank to itself a reduction.
struct ModelledTransfer {
  int round;
  int from;
  int to;
  double share;  // of a segment's bytes
};

// Takes one segment through the ranks' steps, and notes the round of each.
class RoundSimulation {
 public:
  RoundSimulation(const ScheduleKey& method, const Topology& topology) : by_rank_(topology.size()) {
    Index steps = 0;
    for (const int rank : topology.order()) {
      if (steps > kMostSteps && rank != topology.order().back()) continue;
      SimulatedRank& state = states_.emplace_back(rank, make_schedule(method, rank, topology));
      by_rank_[rank] = &state;
      steps += std::ssize(state.steps);
    }
    for (bool moved = true; std::exchange(moved, false);) {
      for (SimulatedRank& state : states_) {
        for (; state.next < state.steps.size() && take_step(state); ++state.next) moved = true;
      }
    }
  }

  int slices() const { return states_.front().schedule.slices(); }
  std::vector<ModelledTransfer>& loads() { return loads_; }

 private:
  // Blocks that a receive brings, and that no step has read yet.
  struct PendingReceive {
    Index end;
    int peer;
    std::size_t number;        // among the messages from that peer
    std::optional<int> round;  // known at once if the peer is not followed
  };

  struct SimulatedRank {
    SimulatedRank(int own_rank, Schedule own_schedule)
        : rank(own_rank),
          schedule(std::move(own_schedule)),
          steps(schedule.steps().begin(), schedule.steps().end()) {
      std::ranges::stable_sort(steps, {}, &ScheduleStep::lag);
    }

    int rank;
    Schedule schedule;
    std::vector<ScheduleStep> steps;
    std::size_t next = 0;
    int round = 0;
    std::map<Index, PendingReceive> arrivals;  // by their first block
    std::unordered_map<int, std::size_t> received;
    std::unordered_map<int, std::vector<int>> rounds_sent;
  };

  // Scratch blocks are numbered after those of the output.
  static Index first_block(BlockLocation place, BlockRange blocks) {
    return place == BlockLocation::output ? blocks.first
                                          : (Index{1} << 32) + static_cast<Index>(place);
  }

  // Moves the rank on to the round in which it has the blocks; false if they are yet to be sent.
  bool obtain(SimulatedRank& state, BlockLocation place, BlockRange blocks) {
    if (place == BlockLocation::input) return true;
    const Index first = first_block(place, blocks);
    auto found = state.arrivals.lower_bound(first);
    if (found != state.arrivals.begin() && std::prev(found)->second.end > first) --found;
    while (found != state.arrivals.end() && found->first < first + blocks.count) {
      PendingReceive& arrival = found->second;
      if (!arrival.round) {
        const std::vector<int>& sent = by_rank_[arrival.peer]->rounds_sent[state.rank];
        if (arrival.number >= sent.size()) return false;
        arrival.round = sent[arrival.number];
      }
      state.round = std::max(state.round, *arrival.round + 1);
      found = state.arrivals.erase(found);
    }
    return true;
  }

  bool take_step(SimulatedRank& state) {
    const ScheduleStep& step = state.steps[state.next];
    const double share = static_cast<double>(step.blocks.count) / std::max(slices(), 1);
    if (step.kind == ScheduleStep::Kind::receive) {
      const Index first = first_block(step.place, step.blocks);
      PendingReceive arrival{first + step.blocks.count, step.peer, state.received[step.peer]++, {}};
      if (by_rank_[step.peer] == nullptr) {
        arrival.round = state.round;
        loads_.push_back({state.round, step.peer, state.rank, share});
      }
      state.arrivals[first] = arrival;
    } else if (step.kind == ScheduleStep::Kind::send) {
      if (!obtain(state, step.place, step.blocks)) return false;
      state.rounds_sent[step.peer].push_back(state.round);
      loads_.push_back({state.round, state.rank, step.peer, share});
    } else if (step.kind != ScheduleStep::Kind::copy) {
      for (const BlockLocation operand : state.schedule.operands(step)) {
        if (!obtain(state, operand, step.blocks)) return false;
      }
      loads_.push_back({state.round, state.rank, state.rank, share * (step.operand_count - 1)});
    }
    return true;
  }

  std::deque<SimulatedRank> states_;
  std::vector<SimulatedRank*> by_rank_;  // NULL for a rank that is not followed
  std::vector<ModelledTransfer> loads_;
};

// The time that ranks and links are busy for, and the longest such.
class BusyTimes {
 public:
  BusyTimes(const Topology& topology, const LinkSpeeds& links)
      : topology_(topology), links_(links) {}

  void add(const ModelledTransfer& load, bool pays_latency) {
    if (load.from == load.to) {
      return reducing_.add(load.from, load.share * links_.seconds_a_reduced_byte());
    }
    const int distance = topology_.distance(load.from, load.to);
    for (const auto& [rank, way] : {std::pair{load.from, 0}, {load.to, 1}}) {
      const int port = distance == 0 ? rank : topology_.size() + topology_.host_of(rank);
      moving_.add(2 * port + way, load.share * links_.seconds_a_byte(distance));
      if (pays_latency) latency_.add(2 * rank + way, links_.seconds_a_message(distance));
    }
  }

  ScheduleCost::LinearCost longest() const {
    return {latency_.most, moving_.most + reducing_.most};
  }

 private:
  struct MaxOfSums {
    void add(int key, double amount) { most = std::max(most, by_key[key] += amount); }

    std::unordered_map<int, double> by_key;
    double most = 0;
  };

  const Topology& topology_;
  const LinkSpeeds& links_;
  MaxOfSums latency_;
  MaxOfSums moving_;
  MaxOfSums reducing_;
};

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

ScheduleCost cost_of(const ScheduleKey& method, const Topology& topology, const LinkSpeeds& links) {
  RoundSimulation simulation(method, topology);
  std::vector<ModelledTransfer>& loads = simulation.loads();
  const auto route = [](const ModelledTransfer& load) {
    return std::array{load.round, load.from, load.to};
  };
  std::ranges::stable_sort(loads, {}, route);
  ScheduleCost cost{{}, {}, simulation.slices()};
  BusyTimes whole(topology, links);
  for (std::size_t i = 0; i < loads.size();) {
    BusyTimes round(topology, links);
    for (const int number = loads[i].round; i < loads.size() && loads[i].round == number; ++i) {
      const bool pays_latency = i == 0 || route(loads[i - 1]) != route(loads[i]);
      round.add(loads[i], pays_latency);
      whole.add(loads[i], pays_latency);
    }
    cost.first.fixed += round.longest().fixed;
    cost.first.per_byte += round.longest().per_byte;
  }
  cost.further = whole.longest();
  return cost;
}

}  // namespace dfft::comm
