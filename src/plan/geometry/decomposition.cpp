#include "plan/geometry/decomposition.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace dfft {
namespace {

// Users rely on this order of preference, so it never changes.
Dims axes_to_split(const ArrayProblem& problem, const Dims& transformed) {
  const bool batch_first =
      problem.distribution != Distribution::slab && problem.distribution != Distribution::pencil;
  Dims axes = all_axes(problem.shape.size());
  std::ranges::stable_sort(axes, {}, [&](Index axis) {
    if (problem.shape[axis] <= 1) return 2;
    return is_listed(transformed, axis) == batch_first ? 1 : 0;
  });
  if (problem.distribution != Distribution::batch) return axes;
  std::erase_if(axes, [&](Index axis) { return is_listed(transformed, axis); });
  if (!axes.empty()) return axes;
  fail(DFFT_ERROR_ARGUMENT, "option distribution is batch, but every axis of shape ", problem.shape,
       " is transformed; add an axis of extent 1 to leave the work to rank 0");
}

// The squarest grid that is about as even as any.
Dims choose_sides(Index rows, Index columns, Index ranks) {
  const auto load = [&](Index side) {
    return ceil_div(rows, side) * ceil_div(columns, ranks / side);
  };
  Dims sides;
  for (Index side = ranks; side >= 1; --side) {
    if (ranks % side == 0) sides.push_back(side);
  }
  const Index least = load(std::ranges::min(sides, {}, load));
  std::erase_if(sides, [&](Index side) { return load(side) - least > least / 8; });
  const Index side = std::ranges::min(sides, {}, [&](Index s) { return s + ranks / s; });
  return {side, ranks / side};
}

bool needs_no_other(const FftProblem& problem, const Partition& signals, const Partition& spectra) {
  const Dims bins = problem.spectrum_shape();
  const Dims axes = all_axes(bins.size());
  return std::ranges::equal(signals, spectra, [&](const Box& signal, const Box& spectrum) {
    if (spectrum.empty()) return signal.empty();
    return std::ranges::all_of(axes, [&](Index axis) {
      if (!problem.transforms(axis)) return range_of(signal, axis) == range_of(spectrum, axis);
      return signal.extent[axis] == problem.shape[axis] && spectrum.extent[axis] == bins[axis];
    });
  });
}

// In place, a whole real row is padded to hold its half spectrum.
Dims default_signal_strides(const FftProblem& problem, const Box& signal) {
  Dims padded = signal.extent;
  const Index halved = problem.axes.back();
  if (problem.in_place && problem.is_real() && problem.is_plain() &&
      padded[halved] == problem.shape[halved]) {
    padded[halved] = std::max(padded[halved], 2 * problem.spectrum_shape()[halved]);
  }
  return packed_strides(padded);
}

}  // namespace

Box split_alike(Box box, const Dims& from, const Dims& to) {
  __extension__ using Wide = __int128;
  if (box.empty()) return box;
  for (Index axis = 0; axis < std::ssize(from); ++axis) {
    if (from[axis] == to[axis]) continue;
    const auto moved = [&](Index cut) {
      return static_cast<Index>((Wide{cut} * to[axis] + from[axis] - 1) / from[axis]);
    };
    const Range range = range_of(box, axis);
    box = with_range(std::move(box), axis, {moved(range.begin), moved(range.end)});
  }
  return box;
}

Partition split_alike(const Partition& boxes, const Dims& from, const Dims& to) {
  return boxes.with_each([&](Box box, int) { return split_alike(std::move(box), from, to); });
}

ProcessGrid choose_grid(const ArrayProblem& problem, const Dims& transformed, int ranks) {
  if (problem.distribution == Distribution::local) return {};
  if (problem.distribution != Distribution::pencil) {
    return ranks == 1 ? ProcessGrid{}
                      : ProcessGrid{{axes_to_split(problem, transformed).front()}, {ranks}};
  }
  Dims axes = axes_to_split(problem, transformed);
  axes.resize(2);
  std::ranges::sort(axes);
  if (problem.grid.empty()) {
    return {axes, choose_sides(problem.shape[axes[0]], problem.shape[axes[1]], ranks)};
  }
  if (problem.grid[0] * problem.grid[1] != ranks) {
    fail(DFFT_ERROR_ARGUMENT, "option grid is ", problem.grid, ", but there are ", ranks,
         " ranks; the product of its sides must be that");
  }
  return {axes, problem.grid};
}

Decomposition decompose(const FftProblem& problem, RankAndSize placement, const GivenBoxes& given) {
  const Dims spectrum_shape = problem.spectrum_shape();
  const ProcessGrid grid = choose_grid(problem, problem.axes, placement.size);
  const auto by_grid = [&](const Dims& shape) {
    return split(Box::whole(shape), grid.axes, grid.sides);
  };
  const bool has_data = !Box::whole(problem.shape).empty();
  Decomposition parts;
  Partition& signal = parts.signal.boxes;
  Partition& spectrum = parts.spectrum.boxes;
  signal = given.signal ? *given.signal : by_grid(problem.shape);
  const bool follows_signal = has_data && (given.signal || spectrum_shape == problem.shape);
  spectrum = given.spectrum   ? *given.spectrum
             : follows_signal ? split_alike(signal, problem.shape, spectrum_shape)
                              : by_grid(spectrum_shape);
  parts.is_local = needs_no_other(problem, signal, spectrum);
  if (!parts.is_local && has_data) {
    const bool is_open = !given.spectrum && problem.spectrum_layout == SpectrumLayout::transposed;
    parts.phases = find_phases(problem, signal, is_open ? nullptr : &spectrum);
    if (is_open && !parts.phases.back().splits_axis()) spectrum = parts.phases.back().regions;
  }

  const Box read = signal[placement.rank];
  const Box written = spectrum[placement.rank];
  parts.signal.layout = {problem.dtype, read,
                         problem.signal.strides.value_or(default_signal_strides(problem, read))};
  parts.spectrum.layout = {problem.dtype_after(problem.axes), written,
                           problem.spectrum.strides.value_or(packed_strides(written.extent))};
  return parts;
}

}  // namespace dfft
