// The cost model against a simulation of the Schedules of all ranks.
#include "comm/tuning/cost.hpp"

#include <deque>
#include <map>
#include <unordered_map>
#include <utility>

#include "support/catch.hpp"

namespace dfft::comm {
namespace {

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
    for (const int rank : topology.order()) {
      by_rank_[rank] = &states_.emplace_back(rank, make_schedule(method, rank, topology));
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
    std::size_t number;  // among the messages from that peer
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
      const PendingReceive& arrival = found->second;
      const std::vector<int>& sent = by_rank_[arrival.peer]->rounds_sent[state.rank];
      if (arrival.number >= sent.size()) return false;
      state.round = std::max(state.round, sent[arrival.number] + 1);
      found = state.arrivals.erase(found);
    }
    return true;
  }

  bool take_step(SimulatedRank& state) {
    const ScheduleStep& step = state.steps[state.next];
    const double share = static_cast<double>(step.blocks.count) / std::max(slices(), 1);
    if (step.kind == ScheduleStep::Kind::receive) {
      const Index first = first_block(step.place, step.blocks);
      state.arrivals[first] = {first + step.blocks.count, step.peer, state.received[step.peer]++};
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
  std::vector<SimulatedRank*> by_rank_;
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

ScheduleCost simulated_cost(const ScheduleKey& method, const Topology& topology,
                            const LinkSpeeds& links) {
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

std::vector<ScheduleKey> all_methods(int size) {
  std::vector<ScheduleKey> methods;
  for (const Pattern pattern :
       {Pattern::allreduce, Pattern::broadcast, Pattern::reduce, Pattern::reduce_scatter,
        Pattern::allgather, Pattern::gather, Pattern::scatter, Pattern::alltoall}) {
    for (const Algorithm algorithm : algorithms_for(pattern)) {
      methods.push_back({pattern, algorithm, size / 3});
      methods.push_back({.pattern = pattern, .algorithm = algorithm, .small = true});
    }
  }
  for (const Algorithm algorithm : algorithms_for(Pattern::broadcast, true)) {
    methods.push_back(
        {.pattern = Pattern::broadcast, .algorithm = algorithm, .roots = {0, 1}, .paths = 2});
  }
  return methods;
}

// The model has all ranks take each round together, where the simulation lets some go ahead: beyond
// a power of two, in a second tree, or in another layer. The sum over the rounds does not depend on
// that.
TEST_CASE("the model's rounds are those of the Schedules") {
  const auto [text, size, even] = GENERATE(
      table<const char*, int, bool>({{"4x1", 4, true},
                                     {"16x1", 16, true},
                                     {"1x8", 8, true},
                                     {"4x4", 16, true},
                                     {"2x4x8", 64, true},
                                     {"13x1", 13, false},
                                     {"3x2x5", 30, false},
                                     {"a/1,b/1,a/2,b/2,a/1,b/1,a/2,b/2,a/1,b/1,a/1", 11, false}}));
  const Topology topology(read_locations(text, size));
  const LinkSpeeds links = LinkSpeeds::typical("shm+mpi");
  for (const ScheduleKey& method : all_methods(size)) {
    INFO(text << ", pattern " << static_cast<int>(method.pattern) << ", algorithm "
              << static_cast<int>(method.algorithm) << ", stripes " << method.stripes());
    const ScheduleCost modelled = cost_of(method, topology, links);
    const ScheduleCost simulated = simulated_cost(method, topology, links);
    CHECK(modelled.slices == simulated.slices);
    CHECK(modelled.further.per_byte == Approx(simulated.further.per_byte).epsilon(1e-9).scale(0));
    if (!even || method.algorithm == Algorithm::hierarchical ||
        method.algorithm == Algorithm::double_binary_tree || method.stripes() > 1)
      continue;
    for (const Index bytes : {Index{8}, kMiB, 1024 * kMiB}) {
      CHECK(modelled.seconds(bytes, kMiB) ==
            Approx(simulated.seconds(bytes, kMiB)).epsilon(1e-9).scale(0));
    }
  }
}

}  // namespace
}  // namespace dfft::comm
