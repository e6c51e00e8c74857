#include "plan/geometry/fft_phases.hpp"

#include <algorithm>
#include <map>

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
  std::erase_if(axes, [&](Index axis) {
    return std::ranges::any_of(
        boxes, [&](const Box& box) { return !box.empty() && box.extent[axis] < shape[axis]; });
  });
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
Partition divide(const Box& box, Dims axes, const Dims& batch, Index ranks, const Dims& shape) {
  const Dims transformed = without(axes, batch);
  Index lines = 1;
  for (const Index axis : transformed) lines *= box.extent[axis];
  if (!transformed.empty() && lines >= ranks) axes = transformed;
  std::stable_partition(axes.begin(), axes.end(),
                        [&](Index axis) { return box.extent[axis] == shape[axis]; });
  const Dims grid = factored_grid(box, axes, ranks);
  const Index best = largest_part(box, axes, grid);
  for (const Index axis : axes) {
    if (at_most(largest_part(box, {axis}, {ranks}), 1.15, best)) return split(box, {axis}, {ranks});
  }
  return split(box, axes, grid);
}

// Regions that are whole along `axes`. Ranks that hold the same lines between them share out just
// those, as the rows of a grid do, unless that is uneven.
Partition make_whole(const Partition& previous, const Dims& axes, const Dims& batch,
                     const Dims& shape) {
  const Box all = Box::whole(shape);
  const Dims free = without(all_axes(shape.size()), axes);
  Partition regions(previous.size(), Box::whole(Dims(shape.size(), 0)));
  if (free.empty()) {
    regions.front() = all;
    return regions;
  }
  Partition everyone = divide(all, free, batch, std::ssize(previous), shape);

  std::map<std::pair<Dims, Dims>, std::vector<int>> subsets;
  for (int rank = 0; rank < std::ssize(previous); ++rank) {
    const Box lines = stretched(previous[rank], axes, shape);
    if (!lines.empty()) subsets[{lines.lower, lines.extent}].push_back(rank);
  }
  // The subsets' lines cover the array, so they are apart if their volumes add up to no more.
  Index unclaimed = volume(all);
  for (const auto& [corners, ranks] : subsets) {
    const Box lines{corners.first, corners.second};
    unclaimed -= volume(lines);
    if (unclaimed < 0) return everyone;
    const Partition parts = divide(lines, free, batch, std::ssize(ranks), shape);
    for (std::size_t i = 0; i < ranks.size(); ++i) regions[ranks[i]] = parts[i];
  }
  return at_most(largest_volume(regions), 1.25, largest_volume(everyone)) ? regions : everyone;
}

class PhaseFinder {
 public:
  PhaseFinder(const FftProblem& problem, const Partition& signal)
      : problem_(problem),
        shape_(problem.used_shape()),
        left_(problem.axes),
        batch_(without(all_axes(shape_.size()), left_)) {
    for (const Box& box : signal) held_.push_back(intersection(box, Box::whole(shape_)));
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
      const bool is_whole = !whole_axes(regions, shape_, {axis}).empty();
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
    for (Box& region : regions) region = stretched(region, axes, shape_);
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
