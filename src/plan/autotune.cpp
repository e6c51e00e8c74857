#include "plan/autotune.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "device/tables.hpp"

namespace dfft {
namespace {

// Noise, in which a side of the plan fits. Silence would take some kernels down their rare paths.
class NoiseArray {
 public:
  NoiseArray(Device& device, DType dtype, Range touched) : first_(-touched.begin) {
    constexpr Index kPeriod = 4099;  // reals
    const DType real = real_type(dtype);
    const Index period_bytes = kPeriod * bytes_of(real);
    const Index periods = ceil_div(touched.size(), period_bytes);
    memory_ = device.allocate(periods * period_bytes);
    if (periods == 0) return;
    std::vector<double> values(kPeriod);
    for (Index i = 0; i < kPeriod; ++i) values[i] = std::sin(static_cast<double>(i * i));
    TableBuilder tables(0);
    const DType tabled = computed_type(real);
    const Operand from{tabled, tables.add_reals(values, tabled), {0, bytes_of(tabled)}};
    const Operand to{real, {1}, {period_bytes, bytes_of(real)}};
    const std::shared_ptr<std::byte> period = tables.upload(device);
    device.plan(Copies{{{periods, kPeriod}, from, to}})
        ->run(std::array{period.get(), memory_.get()});
  }

  std::byte* first() const { return memory_.get() + first_; }

 private:
  std::shared_ptr<std::byte> memory_;
  Index first_;
};

// The arrays of a plan's trial runs.
class TrialArrays {
 public:
  TrialArrays(const Plan& plan, Device& device) {
    const PlanArray& signal = plan.array(Side::signal);
    const PlanArray& spectrum = plan.array(Side::spectrum);
    if (plan.is_in_place()) {
      arrays_.emplace_back(device, signal.layout.dtype,
                           Range{std::min(signal.touched.begin, spectrum.touched.begin),
                                 std::max(signal.touched.end, spectrum.touched.end)});
    } else {
      arrays_.emplace_back(device, signal.layout.dtype, signal.touched);
      arrays_.emplace_back(device, spectrum.layout.dtype, spectrum.touched);
    }
    if (const PlanArray* response = plan.response())
      response_.emplace(device, response->layout.dtype, Range{0, plan.response_bytes()});
  }

  // The nanoseconds of the best round trip, which complete(work) runs to its end. The first also
  // warms up.
  template <class Complete>
  Index time(const Plan& plan, const Complete& complete) const {
    constexpr int kRoundTrips = 3;
    std::byte* const signal = arrays_.front().first();
    std::byte* const spectrum = arrays_.back().first();
    const BoundOperand operand{response_ ? response_->first() : nullptr};
    Index best = std::numeric_limits<Index>::max();
    for (int trip = 0; trip < kRoundTrips; ++trip) {
      const comm::Clock::time_point start = comm::Clock::now();
      complete([&] {
        if (plan.can_run(Direction::forward))
          plan.run(Direction::forward, signal, spectrum, nullptr, operand);
        if (plan.can_run(Direction::inverse))
          plan.run(Direction::inverse, spectrum, signal, nullptr, operand);
      });
      best = std::min<Index>(best, std::chrono::nanoseconds(comm::Clock::now() - start).count());
    }
    return best;
  }

 private:
  std::vector<NoiseArray> arrays_;
  std::optional<NoiseArray> response_;
};

// Collective.
Index greatest_of(Index value, comm::Group& group) {
  for (const std::string& record : group.allgather(comm::to_record(value)))
    value = std::max(value, comm::from_record<Index>(record));
  return value;
}

// Of a collective plan, that of the slowest rank.
Index time_of(const Plan& plan, PlanResources& resources) {
  Device& device = resources.device();
  if (!plan.is_collective())
    return TrialArrays(plan, device).time(plan, [&](const auto& work) { device.complete(work); });
  comm::Group& group = resources.group();
  std::optional<TrialArrays> trial;
  group.agree([&] {
    trial.emplace(plan, device);
    return "the timing of a plan";
  });
  return greatest_of(trial.value().time(plan, resources.complete), group);
}

using Variation = std::function<void(FftProblem&)>;

// For the CPU, the sizes of its caches. A GPU has no cache that a tile should fit, but may gain
// from overlapping a few rounds. Collective.
Dims tile_sizes_for(const Plan& plan, PlanResources& resources) {
  if (!resources.device().streams_host_arrays()) return {128 * kKiB, 2 * kMiB, 16 * kMiB};
  const Index own = std::max(packed_bytes(plan.array(Side::signal).layout),
                             packed_bytes(plan.array(Side::spectrum).layout));
  const Index share = greatest_of(own, resources.group());
  // Beside four tiles, a trial has both sides and an array between them.
  const Index room = -greatest_of(-resources.free_bytes(), resources.group()) - 3 * share;
  Dims sizes;
  for (const Index rounds : {1, 2, 4, 8}) {
    const Index bytes = std::max<Index>(share / rounds, 64);
    if (4 * bytes <= room) sizes.push_back(bytes);
  }
  return sizes;
}

std::vector<Variation> variations_of(const FftProblem& problem, const Plan& plan,
                                     PlanResources& resources) {
  std::vector<Variation> variations;
  const auto vary = [&](auto ArrayProblem::*choice, const auto& value) {
    variations.emplace_back([=](FftProblem& variant) { variant.*choice = value; });
  };
  bool chooses_fusion = resources.device().chooses_fusion(problem.fusion());
  if (plan.is_collective()) {
    const Index ranks = resources.group().size();
    if (problem.distribution == Distribution::pencil && problem.grid.empty() &&
        !problem.signal.lower) {
      for (Index side = 1; side <= ranks; ++side) {
        if (ranks % side == 0) vary(&ArrayProblem::grid, Dims{side, ranks / side});
      }
    }
    if (problem.exchange == ExchangeMethod::automatic && resources.can_share())
      vary(&ArrayProblem::exchange, ExchangeMethod::messages);
    if (problem.tile_bytes == 0) {
      for (const Index bytes : tile_sizes_for(plan, resources))
        vary(&ArrayProblem::tile_bytes, bytes);
    }
    const std::vector<std::string> all = resources.group().allgather(chooses_fusion ? "1" : "");
    chooses_fusion = std::ranges::count(all, "1") == ranks;
  }
  if (chooses_fusion) {
    for (const Fuse fuse : {Fuse::never, Fuse::always}) vary(&ArrayProblem::fuse, fuse);
  }
  return variations;
}

}  // namespace

std::shared_ptr<const Plan> autotune(
    const FftProblem& problem, std::shared_ptr<const Plan> plan, PlanResources& resources,
    const FunctionRef<std::shared_ptr<const Plan>(const FftProblem&)>& make) {
  if (!problem.measure) return plan;
  const bool collective = plan->is_collective();
  const std::vector<Variation> variations = variations_of(problem, *plan, resources);
  if (variations.empty()) return plan;
  try {
    FftProblem best = problem;
    Index best_time = time_of(*plan, resources);
    for (const Variation& vary : variations) {
      FftProblem variant = best;
      vary(variant);
      std::shared_ptr<const Plan> candidate = make(variant);
      const Index time = time_of(*candidate, resources);
      if (time >= best_time) continue;
      best = std::move(variant);
      best_time = time;
      plan = std::move(candidate);
    }
  } catch (const Error& error) {
    // Arrays that a GPU cannot hold may still be streamed from the host.
    const dfft_status status = error.status();
    if (collective || (status != DFFT_ERROR_MEMORY && status != DFFT_ERROR_UNAVAILABLE)) throw;
  }
  return plan;
}

}  // namespace dfft
