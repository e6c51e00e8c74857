#include "plan/geometry/fft_phases.hpp"

#include <algorithm>
#include <map>

#include "plan/geometry/decomposition.hpp"

namespace dfft {
namespace {

// A line this short is not worth three exchanges, and one this long is no tile.
constexpr Index kShortestSharedLine = 64;
constexpr Index kLongestTileBytes = kMiB;

bool at_most(Index load, double factor, Index other) {
  return static_cast<double>(load) <= factor * static_cast<double>(other);
}

Dims without(Dims axes, const Dims& taken) {
  std::erase_if(axes, [&](Index axis) { return is_listed(taken, axis); });
  return axes;
}

// Those of `axes` along which every rank that holds anything holds all of `shape`.
Dims whole_axes(const Partition& boxes, const Dims& shape, Dims axes) {
  std::erase_if(axes, [&](Index axis) { return !are_whole(boxes, shape, {axis}); });
  return axes;
}

Index largest_part(Box box, const Dims& axes, const Dims& grid) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    box.extent[axes[i]] = ceil_div(box.extent[axes[i]], grid[i]);
  }
  return volume(box);
}

// Gives each prime factor of `ranks`, largest first, to the axis where it helps most.
Dims factored_grid(const Box& box, const Dims& axes, Index ranks) {
  Dims primes;
  for (Index prime = 2; ranks > 1; ++prime) {
    for (; ranks % prime == 0; ranks /= prime) primes.insert(primes.begin(), prime);
  }
  Dims grid(axes.size(), 1);
  for (const Index prime : primes) {
    const auto load_with = [&](Index i) {
      Dims trial = grid;
      trial[i] *= prime;
      return largest_part(box, axes, trial);
    };
    grid[std::ranges::min(all_axes(axes.size()), {}, load_with)] *= prime;
  }
  return grid;
}

// Slabs if they are about as even as any grid. Cutting an axis that is still whole turns pencils
// into pencils, and cutting an outer one keeps runs long.
// Batch axes, such as the components of a field, stay together unless ranks would idle.
ProcessGrid divide(const Box& box, Dims axes, const Dims& batch, Index ranks, const Dims& shape) {
  const Dims transformed = without(axes, batch);
  Index lines = 1;
  for (const Index axis : transformed) lines *= box.extent[axis];
  if (!transformed.empty() && lines >= ranks) axes = transformed;
  std::stable_partition(axes.begin(), axes.end(),
                        [&](Index axis) { return box.extent[axis] == shape[axis]; });
  const Dims grid = factored_grid(box, axes, ranks);
  const Index best = largest_part(box, axes, grid);
  for (const Index axis : axes) {
    if (at_most(largest_part(box, {axis}, {ranks}), 1.15, best)) return {{axis}, {ranks}};
  }
  return {axes, grid};
}

// Regions that are whole along `axes`. Ranks that hold the same lines between them share out just
// those, as the rows of a grid do, unless that is uneven.
Partition make_whole(const Partition& previous, const Dims& axes, const Dims& batch,
                     const Dims& shape) {
  const Box all = Box::whole(shape);
  const Dims free = without(all_axes(shape.size()), axes);
  if (free.empty()) {
    Partition::Builder regions(previous.size(), shape.size());
    regions.set(0, all);
    return std::move(regions).finish();
  }
  const ProcessGrid everyone = divide(all, free, batch, previous.size(), shape);

  std::map<Box, std::vector<int>> subsets;
  Box box;
  for (int rank = 0; rank < previous.size(); ++rank) {
    previous.read(rank, box);
    box = stretched(std::move(box), axes, shape);
    if (!box.empty()) subsets[box].push_back(rank);
  }
  // The subsets' lines cover the array, so they are apart if their volumes add up to no more.
  Index unclaimed = volume(all);
  std::vector<ProcessGrid> grids;
  for (const auto& [lines, ranks] : subsets) {
    unclaimed -= volume(lines);
    const ProcessGrid& grid =
        grids.emplace_back(divide(lines, free, batch, std::ssize(ranks), shape));
    if (unclaimed < 0 || !at_most(largest_part(lines, grid.axes, grid.sides), 1.25,
                                  largest_part(all, everyone.axes, everyone.sides)))
      return split(all, everyone.axes, everyone.sides);
  }
  Partition::Builder regions(previous.size(), shape.size());
  for (auto grid = grids.begin(); const auto& [lines, ranks] : subsets) {
    for (Index i = 0; i < std::ssize(ranks); ++i) {
      box = lines;
      box = part_of(std::move(box), grid->axes, grid->sides, i);
      regions.set(ranks[i], box);
    }
    ++grid;
  }
  return std::move(regions).finish();
}

class PhaseFinder {
 public:
  PhaseFinder(const FftProblem& problem, const Partition& signal)
      : problem_(problem),
        shape_(problem.used_shape()),
        left_(problem.axes),
        batch_(without(all_axes(shape_.size()), left_)),
        held_(intersection(signal, Box::whole(shape_))) {
    // The axis that makes a real signal complex, and then from the innermost on.
    if (problem.is_real()) leading_ = problem.last_fft_axis();
    std::ranges::sort(left_, std::greater{},
                      [this](Index axis) { return std::pair(axis == leading_, axis); });
  }

  std::vector<FftPhase> find(const Partition* spectrum) && {
    Dims last;
    if (spectrum != nullptr) last = whole_axes(*spectrum, problem_.spectrum_shape(), left_);
    const Dims first = allowed(whole_axes(held_, shape_, left_));
    // A signal that is scattered from a few ranks is better transformed afterwards.
    const bool waits = last == left_ && share_of(held_) > 2 * share_of(*spectrum);
    if (!first.empty() && !waits) add(first, held_);
    if (is_real() && last != left_) last = without(last, {left_.front()});
    while (!without(left_, last).empty()) add_between(without(left_, last));
    if (!left_.empty()) add(left_, *spectrum);
    return std::move(phases_);
  }

 private:
  bool is_real() const { return leading_ && is_listed(left_, *leading_); }

  // No other FFT comes before the leading one, but cosine and sine transforms may.
  Dims allowed(Dims axes) const {
    if (!is_real() || is_listed(axes, left_.front())) return axes;
    for (const AxisSpec& spec : problem_.axis_specs()) {
      if (spec.kind == AxisKind::fft) std::erase(axes, spec.axis);
    }
    return axes;
  }

  static double share_of(const Partition& boxes) {
    double total = 0;
    for (const Box& box : boxes) total += static_cast<double>(volume(box));
    return static_cast<double>(largest_volume(boxes)) / total;
  }

  bool must_share_lines(Index axis) const {
    const Index lines = volume(Box::whole(shape_)) / shape_[axis];
    const Index length = problem_.length_along(axis);
    const bool is_huge = length * bytes_of(complex_type(problem_.dtype)) > kLongestTileBytes;
    return problem_.is_plain() && length >= kShortestSharedLine &&
           lines < std::ssize(held_) * (is_huge ? 8 : 1);
  }

  void add_between(const Dims& wanted) {
    Dims axes = {wanted.front()};
    if (must_share_lines(axes.front())) return add(axes, {});
    Partition regions = make_whole(held_, axes, batch_, shape_);
    const Index load = largest_volume(regions);
    for (const Index axis : without(wanted, axes)) {
      // Pencils trade more exchanges for fewer partners in each.
      const bool is_whole = are_whole(regions, shape_, {axis});
      if (problem_.distribution == Distribution::pencil && !is_whole) continue;
      axes.push_back(axis);
      Partition wider = is_whole ? regions : make_whole(held_, axes, batch_, shape_);
      if (at_most(largest_volume(wider), 1.34, load)) {
        regions = std::move(wider);
      } else {
        axes.pop_back();
      }
    }
    add(axes, regions);
  }

  void add(Dims axes, Partition regions) {
    const Dims before = shape_;
    for (const Index axis : axes) shape_[axis] = problem_.spectrum_shape()[axis];
    regions = stretched(regions, axes, shape_);
    held_ = regions.empty() ? split(Box::whole(shape_), axes, {std::ssize(held_)}) : regions;
    left_ = without(left_, axes);
    std::ranges::reverse(axes);
    phases_.push_back({std::move(axes), std::move(regions), before, shape_});
  }

  const FftProblem& problem_;
  Dims shape_;
  Dims left_;
  Dims batch_;
  std::optional<Index> leading_;
  Partition held_;
  std::vector<FftPhase> phases_;
};

}  // namespace

std::vector<FftPhase> find_phases(const FftProblem& problem, const Partition& signal,
                                  const Partition* spectrum) {
  return PhaseFinder(problem, signal).find(spectrum);
}

}  // namespace dfft
