// y[o] = sum over k of h[k] x[o + shift - k], by transform, product and inverse on each tile.
#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "spectral/shares.hpp"

namespace dfft::spectral {
namespace {

struct Axis {
  Index axis;
  Index samples;
  Index taps;
  Index results;
  Index shift;

  // What these results read, beyond the signal's ends too.
  Range reach(Range wanted) const {
    return {wanted.begin + shift - (taps - 1), wanted.end + shift};
  }
};

std::vector<Axis> axes_of(const Request& request) {
  const auto mode = request.options.choice<Mode>(Key::mode);
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < request.problem.axes.size(); ++i) {
    const Index axis = request.problem.axes[i];
    const Index samples = request.problem.shape[axis];
    const Index taps = request.filter_shape[i];
    Axis& next = axes.emplace_back(Axis{axis, samples, taps, samples, 0});
    if (mode == Mode::full) next.results = samples + taps - 1;
    if (mode == Mode::same) next.shift = (taps - 1) / 2;
    if (mode == Mode::valid) {
      next.results = std::abs(samples - taps) + 1;
      next.shift = std::min(samples, taps) - 1;
    }
    if (mode == Mode::circular && request.options.flag(Key::correlate)) next.shift = taps - 1;
  }
  return axes;
}

// Tap k goes to index (k - delay) mod length along each axis. Correlation is convolution with the
// filter reversed and conjugated.
template <class T>
std::vector<T> laid_out(const Request& request, const Dims& lengths, const Dims& delays,
                        const Layout& layout, Index reals) {
  const bool correlates = request.options.flag(Key::correlate);
  const Index width = reals_in(request.problem.dtype);
  const Dims& shape = request.filter_shape;
  std::vector<T> table(reals);
  for (Index tap = 0, taps = volume(Box::whole(shape)); tap < taps; ++tap) {
    Index at = 0;
    for (Index i = std::ssize(shape) - 1, rest = tap; i >= 0; rest /= shape[i--]) {
      const Index k = correlates ? shape[i] - 1 - rest % shape[i] : rest % shape[i];
      at += ((k - delays[i]) % lengths[i] + lengths[i]) % lengths[i] * layout.strides[i] * width;
    }
    T parts[2] = {};
    std::memcpy(parts, request.filter.data() + tap * width * sizeof(T), width * sizeof(T));
    table[at] += parts[0];
    if (width == 2) table[at + 1] += correlates ? -parts[1] : parts[1];
  }
  return table;
}

// The steps from `signal` to `results`, which is the start of a circular convolution.
void add_filter(TileLoop& loop, Program& program, const Request& request, const Block& signal,
                const Block& results, const Dims& lengths, const Dims& delays) {
  const DType dtype = request.problem.dtype;
  Dims bins = lengths;
  if (!is_complex(dtype)) bins.back() = lengths.back() / 2 + 1;
  Dims padded = bins;
  if (!is_complex(dtype)) padded.back() *= 2;
  const Layout taps{dtype, Box::whole(lengths), packed_strides(padded)};
  const Index reals = 2 * volume(Box::whole(bins));
  const Address factors =
      real_type(dtype) == DType::float32
          ? program.table(laid_out<float>(request, lengths, delays, taps, reals))
          : program.table(laid_out<double>(request, lengths, delays, taps, reals));
  program.transform_table(
      {taps, Layout{complex_type(dtype), Box::whole(bins), packed_strides(bins)},
       all_axes(lengths.size()), lengths, true, 1 / static_cast<double>(volume(taps.box)), 1,
       Direction::forward},
      factors);
  const Block spectrum = loop.rows(complex_type(dtype), bins);
  loop.transform(Direction::forward, signal, spectrum, lengths);
  loop.multiply(spectrum, factors);
  loop.transform(Direction::inverse, results, spectrum, lengths);
}

// Long blocks waste less on their overlap, and short ones stay in cache.
Index block_length(Index taps, Index results) {
  const Index least = std::max({Index{1024}, std::min(15 * taps, Index{1} << 16), 3 * taps});
  const auto block = static_cast<Index>(std::bit_ceil<std::uint64_t>(least));
  const Index blocks = ceil_div(results, block - (taps - 1));
  if (blocks > 8) return block;
  // A few blocks are made equal, in multiples that fill vectors.
  const Index needed = ceil_div(results, blocks) + taps - 1;
  const Index unit = needed > 1024 ? 128 : 2;
  return std::min(block, unit * next_fast_length(ceil_div(needed, unit)));
}

// Overlap-save: of each block's circular convolution, all but taps - 1 results are right.
void add_blocks(Program& program, const Request& request, const Axis& axis, const Stretch& stretch,
                const View& out, bool wraps) {
  const DType dtype = request.problem.dtype;
  const Range wanted = range_of(stretch.results, axis.axis);
  const Range held = range_of(stretch.source.layout.box, axis.axis);
  const Index length = block_length(axis.taps, wanted.size());
  const Index hop = length - (axis.taps - 1);
  const Index frames = ceil_div(wanted.size(), hop);
  const Job job{real_type(dtype), frames, 0, {held.size(), frames}};
  TileLoop loop(program,
                {count_signals(stretch.results, axis.axis), frames, 3 * length * bytes_of(dtype)});
  const Block rows = loop.rows(dtype, {length});
  Load load{stretch.source.signals(axis.axis),
            rows.tile(),
            {axis.reach(wanted).begin - held.begin, hop, length},
            length,
            {wraps ? Padding::wrap : Padding::zeros, axis.taps}};
  load.from.origin = stretch.source.first;
  loop.add(load, job);
  add_filter(loop, program, request, rows, rows, {length}, {0});
  loop.add(
      OverlapAdd{
          rows.tile(), out.signals(axis.axis), {wanted.begin, hop, hop, axis.taps - 1}, 0, wanted},
      job);
  loop.finish("overlap-save");
}

void add_whole(Program& program, const Request& request, const std::vector<Axis>& axes,
               const Stretch& stretch, const View& out, bool circular) {
  Dims lengths;
  Dims delays;
  for (const Axis& axis : axes) {
    const Range held = range_of(stretch.source.layout.box, axis.axis);
    const Range wanted = range_of(stretch.results, axis.axis);
    const Range reach = axis.reach(wanted);
    // Whatever the results reach beyond the samples must wrap around onto zeros.
    const Index least = std::max({reach.end - held.begin, held.end - reach.begin, wanted.size()});
    const bool periodic = circular && held == Range{0, axis.samples};
    lengths.push_back(periodic ? axis.samples : 2 * next_fast_length(ceil_div(least, 2)));
    delays.push_back(wanted.begin + axis.shift - held.begin);
  }
  const DType dtype = request.problem.dtype;
  const Lines from(stretch.source, request.problem.axes);
  const Lines to(out, request.problem.axes);
  TileLoop loop(program, {to.units, 1, 3 * volume(Box::whole(lengths)) * bytes_of(dtype)});
  const Block signal = from.block ? *from.block : loop.rows(dtype, from.extent);
  const Block results = to.block ? *to.block : loop.rows(dtype, to.extent);
  const Index count = from.extent.back();
  if (!from.block) {
    loop.add(Load{from.signals, signal.tile(), {.count = count}, count}, from.job,
             from.rows_per_unit);
  }
  add_filter(loop, program, request, signal, results, lengths, delays);
  if (!to.block)
    loop.add(Deliver{results.tile(), to.signals, to.extent.back()}, to.job, to.rows_per_unit);
  loop.finish("convolutions");
}

}  // namespace

Blueprint plan_convolution(const Request& request, const Site& site) {
  const FftProblem& problem = request.problem;
  const std::vector<Axis> axes = axes_of(request);
  const bool circular = request.options.choice<Mode>(Key::mode) == Mode::circular;
  // Only an exchange can fetch a halo from the far end; a caller who reads it holds all samples.
  const bool fetches_around = circular && site.placement.size > 1 && !site.boxes.spectrum;
  const auto needs = [&](Box box) {
    for (const Axis& axis : axes) {
      const Range all{0, axis.samples};
      Range read = axis.reach(range_of(box, axis.axis));
      if (!circular) {
        read = {std::max<Index>(read.begin, 0), std::min(read.end, all.end)};
      } else if (read.size() >= all.size() ||
                 (!fetches_around && (read.begin < 0 || read.end > all.end))) {
        read = all;
      }
      box = with_range(box, axis.axis, read);
    }
    return box;
  };
  Dims shape = problem.shape;
  for (const Axis& axis : axes) shape[axis.axis] = axis.results;
  const Division division = Division::of(problem, site, shape, site.boxes.spectrum, needs);
  const int rank = site.placement.rank;
  Blueprint blueprint{array_of(problem.shape, problem.dtype, division.signal[rank], problem.signal),
                      array_of(shape, problem.dtype, division.results[rank], problem.spectrum),
                      Program(site.workshop.device()), std::nullopt, "it is a convolution"};

  const auto is_cut = [&](Index axis) {
    return !are_whole(division.signal, problem.shape, {axis});
  };
  const auto cut = std::ranges::find_if(problem.axes, is_cut);
  const Holding held{problem.shape, division.signal, {blueprint.signal.layout, {kIn}}};
  for (const Stretch& stretch :
       fetch(blueprint.forward, site, held, division.results,
             cut != problem.axes.end() ? *cut : problem.axes[0], needs, circular)) {
    const View out = View{blueprint.spectrum.layout, {kOut}}.within(stretch.results);
    if (axes.size() > 1) {
      add_whole(blueprint.forward, request, axes, stretch, out, circular);
      continue;
    }
    const bool wraps =
        circular && range_of(stretch.source.layout.box, axes[0].axis) == Range{0, axes[0].samples};
    add_blocks(blueprint.forward, request, axes[0], stretch, out, wraps);
  }
  return blueprint;
}

}  // namespace dfft::spectral
