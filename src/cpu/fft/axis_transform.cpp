#include "cpu/fft/axis_transform.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/text.hpp"
#include "cpu/cache.hpp"

namespace dfft::cpu {
namespace {

Index nearer_stride(const BatchLoop& loop) {
  return std::min(std::abs(loop.in_stride), std::abs(loop.out_stride));
}

// Innermost first, without loops of one turn, and with loops that continue each other joined.
std::vector<BatchLoop> simplified(std::vector<BatchLoop> loops) {
  std::erase_if(loops, [](const BatchLoop& loop) { return loop.extent == 1; });
  std::ranges::stable_sort(loops, {}, nearer_stride);
  std::vector<BatchLoop> joined;
  for (const BatchLoop& loop : loops) {
    if (!joined.empty() && loop.in_stride == joined.back().in_stride * joined.back().extent &&
        loop.out_stride == joined.back().out_stride * joined.back().extent) {
      joined.back().extent *= loop.extent;
    } else {
      joined.push_back(loop);
    }
  }
  return joined;
}

// The innermost loop that fills a good part of the lanes, or else the longest.
BatchLoop take_lines(std::vector<BatchLoop>& loops, Index lanes) {
  if (loops.empty()) return {1, 0, 0};
  auto chosen = std::ranges::find_if(loops, [&](auto& loop) { return 4 * loop.extent >= lanes; });
  if (chosen == loops.end()) chosen = std::ranges::max_element(loops, {}, &BatchLoop::extent);
  const BatchLoop lines = *chosen;
  loops.erase(chosen);
  return lines;
}

}  // namespace

int useful_workers(double reals, Index length, int available) {
  // About 15 microseconds of arithmetic: less does not repay moving the data to another core.
  constexpr double kWorkPerThread = 400e3;
  const double work = reals * (2 + std::log2(static_cast<double>(length)));
  return static_cast<int>(std::clamp<double>(work / kWorkPerThread, 1, available));
}

template <class T>
AxisTransform<T>::AxisTransform(AxisTransformSpec spec, LinePlanner<T>& planner, ThreadTeam team)
    : line_(spec.line),
      outer_(simplified(std::move(spec.loops))),
      inverse_(spec.inverse),
      streams_(spec.strategy == CacheStrategy::streamed && streaming_pays()),
      scale_(static_cast<T>(spec.scale)),
      team_(team) {
  const BatchLoop lines = take_lines(outer_, planner.widest().lanes());
  lines_ = lines.extent;
  line_.in.pitch = lines.in_stride;
  line_.out.pitch = lines.out_stride;
  for (const BatchLoop& loop : outer_) runs_ *= loop.extent;
  method_ = planner.plan(line_, lines_);
  granule_ = method_->granule();
  granules_ = std::max<Index>(1, lines_ / granule_);

  const Index line_reals = line_.is_real() ? line_.length : 2 * line_.length;
  const double reals = static_cast<double>(line_reals) * static_cast<double>(lines_ * runs_);
  team_.workers = useful_workers(reals * sizeof(T) / sizeof(float), line_.length, team.workers);
  // A line that no core's cache holds loses nothing by being shared, and needs its scratch once.
  const bool few = runs_ * granules_ < team_.workers;
  const bool large = line_reals * kRealBytes<T> >= 4 * kMiB;
  shares_each_line_ = team_.workers > 1 && method_->splits_lines() && (few || large);
  if (!shares_each_line_ && few) team_.workers = static_cast<int>(runs_ * granules_);
  const bool alone = shares_each_line_ || granules_ == 1;
  pipeline_ = std::make_unique<PrefetchLoop<T>>(line_, *method_, *planner.widest().data,
                                                alone ? CacheStrategy::cached : spec.strategy);
  if (lines_ * runs_ == 1 && team_.workers == 1 && !line_.distant) lone_row_ = method_->plain_row();
}

template <class T>
Index AxisTransform<T>::scratch_reals() const {
  return shares_each_line_ ? method_->scratch_reals(team_.workers)
                           : team_.workers * pipeline_->scratch_reals();
}

template <class T>
void AxisTransform<T>::run_lines(const T* in, T* out, T* scratch) const {
  if (shares_each_line_ || team_.workers == 1) {
    const RunContext<T> run{inverse_, scale_, scratch, team_, nullptr, streams_};
    if (runs_ == 1) return pipeline_->run(in, out, lines_, run);
    return run_granules(in, out, {0, runs_ * granules_}, run);
  }
  const Index each = pipeline_->scratch_reals();
  team_.for_each(runs_ * granules_, [&](Range granules, int worker) {
    run_granules(in, out, granules,
                 {inverse_, scale_, scratch + worker * each, {}, nullptr, streams_});
  });
}

template <class T>
void AxisTransform<T>::run_granules(const T* in, T* out, Range granules, RunContext<T> run) const {
  const auto start_of = [&](Index granule) {
    const Index line = granule % granules_ * granule_;
    std::pair start{in + line * line_.in.pitch, out + line * line_.out.pitch};
    Index position = granule / granules_;
    for (const BatchLoop& loop : outer_) {
      start.first += position % loop.extent * loop.in_stride;
      start.second += position % loop.extent * loop.out_stride;
      position /= loop.extent;
    }
    return start;
  };
  for (auto next = start_of(granules.begin); granules.size() > 0;) {
    const Index first = granules.begin % granules_;
    const Index last = std::min(granules_, first + granules.size());
    const Index lines = (last == granules_ ? lines_ : last * granule_) - first * granule_;
    granules.begin += last - first;
    const auto [from, to] = std::exchange(next, start_of(granules.begin));
    run.next_input = granules.size() > 0 ? next.first : nullptr;
    pipeline_->run(from, to, lines, run);
  }
}

template <class T>
std::string AxisTransform<T>::describe() const {
  const CacheStrategy strategy = pipeline_->strategy();
  return concat(runs_ * lines_, " x ", line_.length, line_.is_real() ? " real, " : " complex, ",
                method_->describe(),
                strategy == CacheStrategy::streamed     ? ", streamed"
                : strategy == CacheStrategy::prefetched ? ", prefetched"
                                                        : "",
                team_.workers == 1 ? "" : concat(", ", team_.workers, " threads"),
                shares_each_line_ ? " on each line" : "");
}

template class AxisTransform<float>;
template class AxisTransform<double>;

}  // namespace dfft::cpu
