// Topologies, the cost model, and what is chosen by it.
#include <cmath>
#include <set>

#include "comm/training/sparse_delta.hpp"
#include "comm/tuning/algorithm_selector.hpp"
#include "support/catch.hpp"

namespace dfft::comm {
namespace {

using test::mentions;
using Ranks = std::vector<int>;

Topology described(const std::string& text, int size) {
  return Topology(read_locations(text, size));
}

std::vector<std::pair<int, int>> sends_of(const ScheduleKey& method, const Topology& topology) {
  std::vector<std::pair<int, int>> sends;
  for (int rank = 0; rank < topology.size(); ++rank) {
    const Schedule schedule = make_schedule(method, rank, topology);
    for (const ScheduleStep& step : schedule.steps()) {
      if (step.kind == ScheduleStep::Kind::send) sends.emplace_back(rank, step.peer);
    }
  }
  return sends;
}

// Pairs of ranks, by their distance, of which the first sends to the second.
std::array<int, 3> links_used(const ScheduleKey& method, const Topology& topology) {
  const auto sends = sends_of(method, topology);
  std::array<int, 3> counts{};
  for (const auto& [from, to] : std::set(sends.begin(), sends.end())) {
    ++counts[topology.distance(from, to)];
  }
  return counts;
}

// Two racks of two hosts with three ranks each, dealt out in turn.
Topology interleaved() { return described("a/1,b/1,a/2,b/2,a/1,b/1,a/2,b/2,a/1,b/1,a/2,b/2", 12); }

TEST_CASE("a topology is read from counts or labels, and prints as it is read") {
  CHECK(described("2x2", 4).describe() == "0/0/0,0/0/0,0/1/1,0/1/1");
  CHECK(described("2x1x2x1", 4).describe() == "0/0/0,0/0/1,1/1/2,1/1/3");
  CHECK(described("x, y, x", 3).order() == Ranks{0, 2, 1});
  CHECK(described(interleaved().describe(), 12).order() == interleaved().order());
  CHECK_THROWS_WITH(read_locations("4x8", 30), mentions("describes 32 ranks, but there are 30"));
  CHECK_THROWS_WITH(read_locations("a,,b", 3), mentions("'' for rank 1"));
  CHECK_THROWS_WITH(read_locations("a/b/c/d", 1), mentions("RACK/HOST/DOMAIN"));
}

TEST_CASE("algorithms keep neighbours together") {
  const Topology topology = interleaved();
  CHECK(links_used({Pattern::allreduce, Algorithm::ring}, topology) == std::array{8, 2, 2});
  CHECK(links_used({Pattern::allgather, Algorithm::ring}, topology) == std::array{8, 2, 2});
  // Each rank has one link along its host, one across its rack, and one to the other rack.
  CHECK(links_used({Pattern::allreduce, Algorithm::torus}, topology) == std::array{12, 12, 12});
  CHECK(links_used({Pattern::allreduce, Algorithm::hierarchical}, topology) ==
        std::array{16, 4, 2});
  CHECK(links_used({Pattern::broadcast, Algorithm::hierarchical, 7}, topology) ==
        std::array{8, 2, 1});
}

TEST_CASE("a hierarchy takes domains for a level unless racks and hosts fill it") {
  CHECK(described("1x2x2x4", 16).subsets_of(0, 0)[0].ranks == Ranks{0, 1, 2, 3});
  const std::vector<RankSubset> subsets = described("2x2x2x2", 16).subsets_of(0, 0);
  REQUIRE(subsets.size() == 3);
  CHECK(subsets[0].ranks == Ranks{0, 1, 2, 3});
  CHECK(subsets[1].ranks == Ranks{0, 4});
  CHECK(subsets[2].ranks == Ranks{0, 8});
}

TEST_CASE("several paths share no link") {
  for (const Algorithm algorithm : {Algorithm::ring, Algorithm::tree}) {
    for (const int size : {5, 11, 64}) {
      const auto sends =
          sends_of({.pattern = Pattern::broadcast, .algorithm = algorithm, .root = 2, .paths = 4},
                   described(concat(size, "x1"), size));
      CHECK(std::ssize(sends) == 4 * (size - 1));
      CHECK(std::set(sends.begin(), sends.end()).size() == sends.size());
    }
  }
}

constexpr double kAlpha = 5e-6;
constexpr double kBeta = 1e10;
constexpr LinkSpeeds kUniform = {{5'000, 5'000, 5'000}, {10'000, 10'000, 10'000}, 0};

double predicted(Pattern pattern, Algorithm algorithm, int size, Index bytes, Index segment) {
  return cost_of({pattern, algorithm}, described(concat(size, "x1"), size), kUniform)
      .seconds(bytes, segment);
}

TEST_CASE("the model gives the textbook times") {
  constexpr Index kBytes = 16 * kMiB;
  const auto check = [](double seconds, double expected) {
    CHECK(std::abs(seconds / expected - 1) < 1e-9);
  };
  for (const int size : {2, 3, 8, 100, 131072}) {
    INFO(size << " ranks");
    check(predicted(Pattern::allreduce, Algorithm::ring, size, kBytes, kBytes),
          2 * (size - 1) * (kAlpha + kBytes / (size * kBeta)));
    check(predicted(Pattern::broadcast, Algorithm::ring, size, kBytes, kBytes / 64),
          (size - 1 + 63) * (kAlpha + kBytes / (64 * kBeta)));
    check(predicted(Pattern::alltoall, Algorithm::direct, size, kMiB, kMiB),
          (size - 1) * (kAlpha + kMiB / kBeta));
  }
  // The ranks beyond a power of two add a round at each end.
  check(predicted(Pattern::allreduce, Algorithm::butterfly, 13, kBytes, kBytes),
        (3 + 2) * (kAlpha + kBytes / kBeta));
  // Each level of a tree over 2^17 - 1 ranks has two messages, up and down.
  check(predicted(Pattern::allreduce, Algorithm::tree, 131071, kBytes, kBytes),
        2 * 16 * 2 * (kAlpha + kBytes / kBeta));
  for (const int rounds : {1, 4, 17}) {
    const int size = 1 << rounds;
    check(predicted(Pattern::allreduce, Algorithm::butterfly, size, kBytes, kBytes),
          rounds * (kAlpha + kBytes / kBeta));
    check(predicted(Pattern::allreduce, Algorithm::halving_doubling, size, kBytes, kBytes),
          2 * rounds * kAlpha + 2 * (size - 1.0) / size * kBytes / kBeta);
  }
}

TEST_CASE("the ranks of a host share its link") {
  const double seconds =
      cost_of({Pattern::alltoall, Algorithm::direct}, described("2x4", 8), kUniform)
          .seconds(kMiB, kMiB);
  CHECK(std::abs(seconds / (7 * kAlpha + 16 * kMiB / kBeta) - 1) < 1e-9);
}

Collective call_of(Pattern pattern, Index bytes) {
  return Collective{pattern}.on(nullptr, bytes / 4, DType::float32);
}

TEST_CASE("auto saves rounds on short messages, and bytes on long ones") {
  AlgorithmSelector selector(described("64x1", 64), kUniform);
  CHECK(selector.select(call_of(Pattern::allreduce, 8)).method.algorithm == Algorithm::butterfly);
  CHECK(selector.select(call_of(Pattern::allreduce, 16 * kMiB)).method.algorithm ==
        Algorithm::halving_doubling);
  CHECK(selector.select(call_of(Pattern::broadcast, 8)).method.algorithm == Algorithm::tree);
  // A chain is quickest with segments of sqrt(S alpha beta / (N - 2)), which is 930 KB.
  const Selection chain = selector.select(call_of(Pattern::broadcast, 1024 * kMiB));
  CHECK(chain.method.algorithm == Algorithm::ring);
  CHECK(chain.segment_bytes == kMiB);
}

TEST_CASE("measurements overrule the model at their sizes, and only for auto") {
  AlgorithmSelector selector(described("4x1", 4), kUniform);
  selector.adopt({kUniform,
                  {{{Pattern::allreduce, 10}, {Algorithm::tree, 2048}},
                   {{Pattern::allreduce, 24}, {Algorithm::torus}}}});
  const auto algorithm = [&](const Collective& call) {
    return selector.select(call).method.algorithm;
  };
  Collective call = call_of(Pattern::allreduce, 1000);
  CHECK(algorithm(call) == Algorithm::tree);
  CHECK(selector.select(call).segment_bytes == 2048);
  CHECK(algorithm(call_of(Pattern::allreduce, 2000)) == Algorithm::butterfly);
  CHECK(algorithm(call_of(Pattern::allreduce, 1024 * kMiB)) == Algorithm::torus);
  CHECK_FALSE(selector.prefers_schedule(call_of(Pattern::broadcast, 1024 * kMiB)));
  call.reproducible = true;
  CHECK(algorithm(call) == Algorithm::direct);
}

TEST_CASE("a threshold measures each type's own numbers") {
  const auto moved = [](double threshold, auto before, auto now, DType dtype) {
    return moved_beyond(threshold, reinterpret_cast<const std::byte*>(&before),
                        reinterpret_cast<const std::byte*>(&now), 1, dtype);
  };
  const auto check = [&](double distance, auto before, auto now, DType dtype) {
    INFO(name_of(dtype));
    CHECK(moved(0.99 * distance, before, now, dtype));
    CHECK_FALSE(moved(distance, before, now, dtype));
  };
  check(5, std::array{1.F, 1.F}, std::array{4.F, 5.F}, DType::complex64);
  check(3, std::uint16_t{0x3c00}, std::uint16_t{0xc000}, DType::float16);
  check(0x1p-24, std::uint16_t{0}, std::uint16_t{1}, DType::float16);
  check(3, std::uint16_t{0x3f80}, std::uint16_t{0xc000}, DType::bfloat16);
  check(255, std::int8_t{-128}, std::int8_t{127}, DType::int8);
  check(1, UINT64_MAX, UINT64_MAX - 1, DType::uint64);
  CHECK(moved(1e300, 1.0, std::nan(""), DType::float64));
}

}  // namespace
}  // namespace dfft::comm
