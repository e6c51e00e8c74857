// Every time is the slowest rank's, so all ranks see the same figures and make the same choices.
#include "comm/tuning/tuner.hpp"

#include <cmath>
#include <cstring>

#include "comm/tuning/tuning_file.hpp"

namespace dfft::comm {
namespace {

constexpr Index kLargestTunedBytes = 4096 * kMiB;
constexpr Index kProbeBytes = 1 * kMiB;
constexpr int kRounds = 9;
// A turn is long enough to time, and short enough that the contenders meet the same conditions.
constexpr double kTurnSeconds = 1e-3;

double seconds_of(const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

double typical_seconds_of(const std::function<void()>& work) {
  std::vector<double> times(2 * kRounds + 1);
  for (double& time : times) time = seconds_of(work);
  return median_of(times);
}

Index megabytes_a_second(Index bytes, double seconds) {
  return std::max<Index>(std::llround(1e-6 * static_cast<double>(bytes) / seconds), 1);
}

class Tuner {
 public:
  Tuner(Group& group, Index largest_bytes)
      : group_(group), input_(std::max(largest_bytes, kProbeBytes)), output_(input_.bytes()) {
    std::memset(input_.data(), 0, input_.bytes());
    std::memset(output_.data(), 0, output_.bytes());
  }

  // A distance that no two ranks have keeps its figures.
  LinkSpeeds measure_links() {
    LinkSpeeds links = group_.selector().tuning().links;
    const Topology& topology = group_.selector().topology();
    const std::vector<int>& order = topology.order();
    for (int distance = 0; distance < std::ssize(links.latency); ++distance) {
      const auto pair = std::ranges::adjacent_find(
          order, [&](int a, int b) { return topology.distance(a, b) == distance; });
      if (pair == order.end()) continue;
      const double latency = time_swap(pair[0], pair[1], 8);
      const double bulk = time_swap(pair[0], pair[1], kProbeBytes);
      links.latency[distance] = std::llround(1e9 * latency);
      links.bandwidth[distance] =
          megabytes_a_second(kProbeBytes, std::max(bulk - latency, bulk / 2));
    }
    const std::array<const std::byte*, 2> operands = {input_.data(), output_.data()};
    links.reduce_bandwidth =
        megabytes_a_second(kProbeBytes, slowest(typical_seconds_of([&] {
                             group_.device().reduce({DType::float32}, operands, output_.data(),
                                                    kProbeBytes / 4, StoreMode::cached);
                           })));
    return links;
  }

  // First the algorithms, and then the segments of the best that is not the untuned choice.
  AlgorithmChoice measure(Pattern pattern, Index bytes) {
    call_ = Collective::from_arguments(
        {pattern, input_.data(), pattern == Pattern::broadcast ? input_.data() : output_.data(),
         bytes / 4, DFFT_FLOAT32},
        Options::none(), Options::none(), group_.rank(), group_.size());
    std::vector<AlgorithmChoice> choices = {{}};
    for (const Algorithm algorithm : algorithms_for(pattern)) choices.push_back({algorithm});
    std::vector<double> times = race(choices);
    const AlgorithmChoice best =
        choices[std::min_element(times.begin() + 1, times.end()) - times.begin()];
    choices = {{}, best};
    for (Index segment = 64 * kKiB; segment < std::min(bytes, 16 * kMiB); segment *= 4) {
      choices.push_back({best.algorithm, segment});
    }
    times = race(choices);
    return choices[std::ranges::min_element(times) - times.begin()];
  }

 private:
  double slowest(double seconds) {
    const Collective maximum{.pattern = Pattern::allreduce, .reduction = {.op = Op::max}};
    group_.perform_agreed(maximum.on(reinterpret_cast<std::byte*>(&seconds), 1, DType::float64));
    return seconds;
  }

  double time_swap(int a, int b, Index bytes) {
    if (group_.rank() != a && group_.rank() != b) return slowest(0);
    const int peer = a + b - group_.rank();
    return slowest(typical_seconds_of([&] {
      group_.progress().swap(peer, {input_.data(), static_cast<std::size_t>(bytes)}, peer,
                             {output_.data(), static_cast<std::size_t>(bytes)});
    }));
  }

  // The input is rewritten first, as a program would have, so it lies in this rank's cache alone.
  double time_calls(AlgorithmChoice choice, int calls) {
    call_.algorithm = choice.algorithm;
    call_.segment_bytes = choice.segment_bytes;
    double seconds = 0;
    for (int call = 0; call < calls; ++call) {
      std::memset(input_.data(), 0, call_.bytes());
      group_.barrier();
      seconds += seconds_of([this] { group_.perform(call_); });
    }
    return slowest(seconds) / calls;
  }

  // The choices take turns, and those that fall far behind drop out. Gives each one's median.
  std::vector<double> race(const std::vector<AlgorithmChoice>& choices) {
    std::vector<std::vector<double>> times(choices.size());
    std::vector<double> least(choices.size());
    for (std::size_t i = 0; i < choices.size(); ++i) least[i] = time_calls(choices[i], 1);
    for (int round = 0; round < kRounds; ++round) {
      const double record = std::ranges::min(least);
      const auto calls = static_cast<int>(std::clamp(kTurnSeconds / record, 1.0, 100.0));
      for (std::size_t i = 0; i < choices.size(); ++i) {
        if (round >= 2 && least[i] > 1.5 * record) continue;
        least[i] = std::min(least[i], times[i].emplace_back(time_calls(choices[i], calls)));
      }
    }
    std::ranges::transform(times, least.begin(), median_of);
    return least;
  }

  Group& group_;
  HostBuffer input_;
  HostBuffer output_;
  Collective call_;
};

}  // namespace

void tune(Group& group, Index largest_bytes, const std::optional<std::string>& path) {
  std::optional<AtomicFile> file;
  std::optional<Tuner> tuner;
  group.agree([&] {
    if (largest_bytes < 8 || largest_bytes > kLargestTunedBytes) {
      fail(DFFT_ERROR_ARGUMENT, "max_bytes is ", largest_bytes, "; it must be from 8 to ",
           kLargestTunedBytes);
    }
    if (group.size() == 1) {
      fail(DFFT_ERROR_ARGUMENT, "one rank has nothing to tune; start the ranks of the real job");
    }
    if (path && group.rank() == 0) file.emplace(*path);
    tuner.emplace(group, largest_bytes);
    return concat("dfft_tune max_bytes=", largest_bytes);
  });
  Tuning tuning{tuner->measure_links()};
  group.selector().adopt(tuning);
  for (const Pattern pattern :
       {Pattern::allreduce, Pattern::reduce, Pattern::broadcast, Pattern::allgather}) {
    const Index most = largest_bytes / (pattern == Pattern::allgather ? group.size() : 1);
    for (Index bytes = 8; bytes <= most; bytes *= 2) {
      tuning.measured[{pattern, size_class_of(bytes)}] = tuner->measure(pattern, bytes);
    }
  }
  group.selector().adopt(tuning);
  group.agree([&] {
    if (file) file->commit(to_text(tuning, identity_of(group)));
    return "dfft_tune";
  });
}

}  // namespace dfft::comm
