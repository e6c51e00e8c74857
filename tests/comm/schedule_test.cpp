// Every Schedule, run by the real executor for all ranks in one thread.
//
// An element is a symbol: the sum of a random 64-bit number for each contribution in it, and a hash
// of the expression that made it. Equal sums show that each contribution came exactly once, and
// equal hashes that ranks would have the same bits. Messages are not buffered, so any deadlock that
// a transport could have shows; and a receive's memory is spoilt until it completes.
#include <cstring>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "comm/schedule/algorithms.hpp"
#include "comm/schedule/executor.hpp"
#include "core/buffer.hpp"
#include "core/error.hpp"
#include "support/catch.hpp"

namespace dfft::comm {
namespace {

struct Symbol {
  std::uint64_t sum = 0;
  std::uint64_t expression = 0;

  bool operator==(const Symbol&) const = default;
};

std::uint64_t scramble(std::uint64_t x) {
  for (int round = 0; round < 2; ++round) x = (x ^ x >> 31) * 0xd6e8feb86659fd93 + 1;
  return x ^ x >> 32;
}

Symbol contribution(int rank, Index index) {
  const std::uint64_t number = scramble(std::uint64_t{1} * rank << 32 | index);
  return {number, number};
}

Symbol combine(Symbol a, Symbol b) {
  return {a.sum + b.sum, scramble(scramble(a.expression) + b.expression)};
}

constexpr int kFactor = 3;

class SymbolicDevice final : public Device {
 public:
  std::string describe() const override { return "symbols"; }
  std::unique_ptr<Transform> plan(const TransformSpec&) override { return nullptr; }

  std::unique_ptr<Kernel> plan(const Operation& /*operation*/) override { return nullptr; }
  Index tile_bytes() const override { return 0; }
  std::unique_ptr<StageKernel> plan(const TileStage&, const RowJob&) override { return nullptr; }
  std::unique_ptr<PipelineKernel> compile(const RowPipeline&) override { return nullptr; }
  TileResources lanes() const override { return {}; }
  void for_each(int, Index, const std::function<void(Range, int)>&) override {}
  std::shared_ptr<std::byte> allocate(Index bytes) override {
    const auto buffer = std::make_shared<HostBuffer>(bytes);
    return {buffer, buffer->data()};
  }

  void reduce(const Reduction& reduction, std::span<const std::byte* const> operands,
              std::byte* out, Index count, StoreMode) override {
    for (Index i = 0; i < count; ++i) {
      Symbol result = reinterpret_cast<const Symbol*>(operands[0])[i];
      for (const std::byte* operand : operands.subspan(1)) {
        result = combine(result, reinterpret_cast<const Symbol*>(operand)[i]);
      }
      result.sum *= static_cast<int>(reduction.factor);
      reinterpret_cast<Symbol*>(out)[i] = result;
    }
  }

  void copy(const std::byte* from, std::byte* to, Index bytes, StoreMode) override {
    std::memcpy(to, from, bytes);
  }
};

// Messages wait here until both ends are posted.
class Network {
 public:
  void post(int rank, Message& message) {
    const bool sends = message.way == SendOrReceive::send;
    if (message.peer == rank) fail(DFFT_ERROR_INTERNAL, "rank ", rank, " has a message for itself");
    if (!sends) std::memset(message.data, 0x5a, message.bytes);
    const Index pair = sends ? Index{rank} << 32 | message.peer : Index{message.peer} << 32 | rank;
    std::vector<Message*>& waiting = waiting_[pair];
    if (waiting.empty() || waiting.front()->way == message.way) return waiting.push_back(&message);
    matched_.emplace_back(sends ? &message : waiting.front(), sends ? waiting.front() : &message);
    waiting.erase(waiting.begin());
    if (waiting.empty()) waiting_.erase(pair);
  }

  // Tells whether there was anything to deliver. Rounds that share a message go only together, and
  // only once all their messages are matched.
  bool deliver(bool in_rounds) {
    const std::set<int> held = in_rounds ? held_ranks() : std::set<int>{};
    const auto free = std::ranges::partition(
        matched_, [&](const auto& ends) { return held.contains(ends.first->peer); });
    for (const auto& [send, receive] : free) {
      if (send->bytes != receive->bytes) fail(DFFT_ERROR_INTERNAL, "a message changes its size");
      std::memcpy(receive->data, send->data, send->bytes);
      send->complete();
      receive->complete();
    }
    const bool delivered = !free.empty();
    matched_.erase(free.begin(), free.end());
    return delivered;
  }

 private:
  std::set<int> held_ranks() const {
    std::set<int> held;
    for (const auto& [pair, messages] : waiting_)
      held.insert(static_cast<int>(messages[0]->way == SendOrReceive::send ? pair >> 32 : pair));
    for (std::size_t known = 0; known != held.size();) {
      known = held.size();
      for (const auto& [send, receive] : matched_) {
        if (held.contains(send->peer) || held.contains(receive->peer))
          held.insert({send->peer, receive->peer});
      }
    }
    return held;
  }

  std::unordered_map<Index, std::vector<Message*>> waiting_;
  std::vector<std::pair<Message*, Message*>> matched_;
};

class Port final : public Transport {
 public:
  Port(Network& network, int rank, int size, bool in_rounds)
      : Transport({.name = "", .rank = rank, .size = size, .in_rounds = in_rounds}),
        network_(network) {}

  // In rounds, a rank posts nothing more until all that it has posted has arrived.
  bool is_held() {
    std::erase_if(round_, [](const Message* message) { return !message->pending(); });
    return !round_.empty();
  }

  bool progress() override { return false; }
  void withdraw(Message&) noexcept override {}
  void back_off(Clock::duration, const std::function<bool()>&) override {}
  std::optional<int> lost_peer() override { return std::nullopt; }
  void announce(FaultNotice) noexcept override {}
  void read_notices(std::vector<FaultNotice>&) override {}

 private:
  void start(Message& message) override {
    network_.post(traits().rank, message);
    if (traits().in_rounds) round_.push_back(&message);
  }

  Network& network_;
  std::vector<const Message*> round_;
};

struct Trial {
  ScheduleKey method;
  Topology topology;
  Index count;
  Index segment;
  void (*spoil)(Schedule&, int rank) = nullptr;
  bool in_rounds = false;

  int size() const { return topology.size(); }
  bool is(Pattern pattern) const { return method.pattern == pattern; }
  bool deals_input() const {
    return is(Pattern::reduce_scatter) || is(Pattern::scatter) || is(Pattern::alltoall);
  }
  bool deals_output() const {
    return is(Pattern::allgather) || is(Pattern::gather) || is(Pattern::alltoall);
  }
  bool has_output(int rank) const {
    return rank == method.root || !(is(Pattern::reduce) || is(Pattern::gather));
  }
  int owner_of_input(int rank) const {
    return std::ranges::count(method.roots, rank) > 0 ? method.root : rank;
  }
  bool in_place(int rank) const {
    if (is(Pattern::broadcast)) return true;
    return rank % 3 == 1 && (is(Pattern::allreduce) || is(Pattern::reduce) ||
                             is(Pattern::reduce_scatter) || is(Pattern::alltoall));
  }
};

struct SimulatedRank {
  SimulatedRank(const Trial& trial, int rank, Network& network, Device& device)
      : schedule(0), port(network, rank, trial.size(), trial.in_rounds), executor(port, device) {
    input.resize(trial.count * (trial.deals_input() ? trial.size() : 1));
    for (Index i = 0; i < std::ssize(input); ++i)
      input[i] = contribution(trial.owner_of_input(rank), i);
    if (trial.has_output(rank))
      separate.resize(trial.count * (trial.deals_output() ? trial.size() : 1));
    output = trial.in_place(rank) && trial.has_output(rank) ? input.data() : separate.data();
    call = {.pattern = trial.method.pattern,
            .input = reinterpret_cast<std::byte*>(input.data()),
            .output = reinterpret_cast<std::byte*>(output),
            .input_parts = {trial.count, trial.deals_input() ? trial.count : 0},
            .output_parts = {trial.count, trial.deals_output() ? trial.count : 0},
            .count = trial.count,
            .reduction = {DType::complex128, Op::sum, 1, kFactor}};
    ScheduleKey method = trial.method;
    method.in_place = trial.is(Pattern::alltoall) && trial.in_place(rank);
    method.in_rounds = trial.in_rounds;
    schedule = make_schedule(method, rank, trial.topology);
    if (trial.spoil != nullptr) trial.spoil(schedule, rank);
    executor.prepare(call, schedule, trial.segment);
  }

  std::vector<Symbol> input;
  std::vector<Symbol> separate;
  Symbol* output;
  Collective call;
  Schedule schedule;
  Port port;
  ScheduleExecutor executor;
};

// The reduction of every rank's input, in rank order.
std::vector<Symbol> in_rank_order(const Trial& trial, Index length) {
  std::vector<Symbol> results(length);
  for (Index i = 0; i < length; ++i) {
    results[i] = contribution(0, i);
    for (int rank = 1; rank < trial.size(); ++rank)
      results[i] = combine(results[i], contribution(rank, i));
    results[i].sum *= kFactor;
  }
  return results;
}

std::string check_outputs(const Trial& trial, const std::deque<SimulatedRank>& ranks) {
  const bool reduces = ranks[0].call.reduces();
  const std::vector<Symbol> ordered =
      in_rank_order(trial, reduces ? std::ssize(ranks[0].input) : 0);
  for (int rank = 0; rank < trial.size(); ++rank) {
    for (Index i = 0; i < std::ssize(ranks[rank].separate); ++i) {
      const Index index = i % trial.count + (trial.deals_input() ? rank * trial.count : 0);
      const int from = trial.deals_output() ? static_cast<int>(i / trial.count) : trial.method.root;
      Symbol expected = reduces ? ordered[index] : contribution(from, index);
      if (reduces && trial.method.algorithm != Algorithm::direct) {
        expected.expression = ranks[trial.method.root].output[i].expression;
      }
      if (ranks[rank].output[i] != expected) return concat("rank ", rank, " is wrong at ", i);
    }
  }
  return "right";
}

std::string simulate(const Trial& trial) {
  Network network;
  SymbolicDevice device;
  std::deque<SimulatedRank> ranks;
  for (int rank = 0; rank < trial.size(); ++rank) ranks.emplace_back(trial, rank, network, device);
  while (true) {
    bool waiting = false;
    for (SimulatedRank& rank : ranks)
      waiting |= rank.port.is_held() || rank.executor.advance() != nullptr;
    if (!waiting) return check_outputs(trial, ranks);
    if (!network.deliver(trial.in_rounds)) return "deadlock";
  }
}

// Racks, hosts and domains of unequal size, whose ranks are not consecutive.
Topology scattered_hosts(int size) {
  std::vector<RankLocation> locations(size);
  for (int rank = 0; rank < size; ++rank) {
    const int host = rank * rank % (size / 3 + 1);
    locations[rank] = {concat(host % (1 + size % 3)), concat(host), concat(rank % 2)};
  }
  return Topology(locations);
}

Topology equal_hosts(int size, int ranks_per_host) {
  std::vector<int> hosts(size);
  for (int rank = 0; rank < size; ++rank) hosts[rank] = rank / ranks_per_host;
  return Topology(hosts);
}

void require_right(const Trial& trial) {
  const ScheduleKey& method = trial.method;
  INFO("pattern " << static_cast<int>(method.pattern) << ", "
                  << choice_name(Key::algorithm, method.algorithm)
                  << (method.small ? ", brief" : "") << ", " << trial.size() << " ranks, root "
                  << method.root << ", count " << trial.count);
  REQUIRE(simulate(trial) == "right");
}

// With `segments` whole segments that fill every block, and a short one that leaves most empty.
// With none, there is one element.
void check_every_schedule(int size, int segments, bool in_rounds = false) {
  for (int number = 1; number <= static_cast<int>(Pattern::alltoall); ++number) {
    const auto pattern = static_cast<Pattern>(number);
    for (const Algorithm algorithm : algorithms_for(pattern)) {
      ScheduleKey method{pattern, algorithm, pattern == Pattern::allreduce ? 0 : size * 2 / 3};
      const Topology topology = scattered_hosts(size);
      const Index segment = std::max(make_schedule(method, 0, topology).slices(), 1);
      require_right({method, topology,
                     std::max<Index>(segments * segment + (segments > 1 ? segment / 3 : 0), 1),
                     segment, nullptr, in_rounds});
      method.small = pattern == Pattern::allreduce &&
                     (algorithm == Algorithm::direct || algorithm == Algorithm::hierarchical);
      if (method.small) require_right({method, topology, segments, 1, nullptr, in_rounds});
    }
  }
}

TEST_CASE("every schedule delivers each contribution once, for 1 to 65 ranks") {
  for (int size = 1; size <= 65; ++size) check_every_schedule(size, 3);
}

TEST_CASE("every schedule delivers each contribution once, for 1000 ranks", "[no-sanitizer]") {
  check_every_schedule(1000, 1);
}

TEST_CASE("no schedule deadlocks where messages go in rounds, as NCCL's do") {
  for (int size = 2; size <= 18; ++size) check_every_schedule(size, 3, true);
  for (const int size : {33, 40, 70}) check_every_schedule(size, 2, true);
  for (const int size : {3, 7}) check_every_schedule(size, 80, true);
  for (const int size : {2, 3, 6, 40}) check_every_schedule(size, 0, true);
}

TEST_CASE("pipelines run with more segments than messages may be in flight") {
  for (const int size : {2, 3, 7, 12}) check_every_schedule(size, 150);
  for (const Algorithm algorithm : {Algorithm::tree, Algorithm::double_binary_tree}) {
    require_right({{Pattern::allreduce, algorithm}, equal_hosts(1000, 8), 80, 2});
  }
}

TEST_CASE("a torus works on every grid, and hierarchies on every size of host") {
  for (const int size : {12, 30, 64}) {
    for (int a = 1; a <= size; ++a) {
      for (int b = 1; a * b <= size; ++b) {
        if (size % (a * b) != 0) continue;
        require_right({{Pattern::allreduce, Algorithm::torus, 0, {a, b, size / a / b}},
                       equal_hosts(size, 1),
                       5 * size,
                       2 * size + 1});
      }
      for (const ScheduleKey& method :
           {ScheduleKey{Pattern::allreduce, Algorithm::hierarchical},
            ScheduleKey{Pattern::allreduce, Algorithm::torus},
            ScheduleKey{Pattern::broadcast, Algorithm::hierarchical, size - 1}}) {
        require_right({method, equal_hosts(size, a), 5 * size, 2 * size + 1});
      }
    }
  }
}

TEST_CASE("broadcasts from several roots and along several paths reach every rank") {
  for (const int size : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 17, 65}) {
    for (const int roots : {1, 2, 3, 8}) {
      ScheduleKey method{.pattern = Pattern::broadcast, .root = size / 2};
      for (int i = 0; i < std::min(roots, size); ++i) method.roots.push_back((size / 2 + i) % size);
      for (const int paths : {1, 2, 3, 8}) {
        for (const Algorithm algorithm : algorithms_for(Pattern::broadcast, true)) {
          method.paths = paths;
          method.algorithm = algorithm;
          for (const bool in_rounds : {false, true}) {
            require_right({method, scattered_hosts(size), 4 * method.stripes() + 1,
                           method.stripes(), nullptr, in_rounds});
          }
        }
      }
    }
  }
}

TEST_CASE("no rank reduces in both trees of a double binary tree") {
  for (int size = 2; size <= 65; ++size) {
    for (int rank = 0; rank < size; ++rank) {
      const Schedule schedule = make_schedule({Pattern::allreduce, Algorithm::double_binary_tree},
                                              rank, equal_hosts(size, 1));
      REQUIRE(std::ranges::count_if(schedule.steps(), [](const ScheduleStep& step) {
                return step.operand_count > 0;
              }) <= 1);
    }
  }
}

TEST_CASE("the check finds a doubled contribution and a deadlock") {
  Trial trial{{Pattern::allreduce, Algorithm::butterfly}, equal_hosts(2, 1), 4, 2};
  trial.spoil = [](Schedule& schedule, int) {
    schedule.reduce({}, {BlockLocation::output, BlockLocation::input}, BlockLocation::output,
                    false);
  };
  CHECK(simulate(trial) == "rank 0 is wrong at 0");
  trial.spoil = [](Schedule& schedule, int rank) {
    schedule.send(1 - rank, {}, BlockLocation::output);
    schedule.receive(1 - rank, {}, BlockLocation::output);
  };
  CHECK(simulate(trial) == "deadlock");
}

TEST_CASE("a schedule prints its steps") {
  CHECK(make_schedule({Pattern::allreduce, Algorithm::tree}, 1, equal_hosts(2, 1)).describe() ==
        "blocks [0, 1) of segment i: receive scratch 0 from rank 0\n"
        "blocks [0, 1) of segment i-1: send output to rank 0\n"
        "blocks [0, 1) of segment i: reduce input, scratch 0 to output, scaled\n");
}

}  // namespace
}  // namespace dfft::comm
