// y[o] = sum over k of h[k] x[o + shift - k], by transform, product and inverse on each tile.
#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {
namespace {

struct ConvolutionAxis {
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

std::vector<ConvolutionAxis> axes_of(const SpectralRequest& request) {
  const auto mode = request.options.choice<ConvolutionMode>(Key::mode);
  std::vector<ConvolutionAxis> axes;
  for (std::size_t i = 0; i < request.problem.axes.size(); ++i) {
    const Index axis = request.problem.axes[i];
    const Index samples = request.problem.shape[axis];
    const Index taps = request.filter_shape[i];
    ConvolutionAxis& next = axes.emplace_back(ConvolutionAxis{axis, samples, taps, samples, 0});
    if (mode == ConvolutionMode::full) next.results = samples + taps - 1;
    if (mode == ConvolutionMode::same) next.shift = (taps - 1) / 2;
    if (mode == ConvolutionMode::valid) {
      next.results = std::abs(samples - taps) + 1;
      next.shift = std::min(samples, taps) - 1;
    }
    if (mode == ConvolutionMode::circular && request.options.flag(Key::correlate))
      next.shift = taps - 1;
  }
  return axes;
}

// Tap k goes to index (k - delay) mod length along each axis. Correlation is convolution with the
// filter reversed and conjugated.
template <class T>
std::vector<T> laid_out(const SpectralRequest& request, const Dims& lengths, const Dims& delays,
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

// The steps of a circular convolution.
std::vector<RowPipeline::Step> filter_steps(Program& program, const SpectralRequest& request,
                                            const Dims& lengths, const Dims& delays) {
  const DType dtype = request.problem.dtype;
  const Fft forward{Direction::forward, dtype, lengths};
  const Fft inverse{Direction::inverse, dtype, lengths};
  const Dims bins = forward.bins();
  Dims padded = bins;
  if (!is_complex(dtype)) padded.back() *= 2;
  const Layout taps{dtype, Box::whole(lengths), packed_strides(padded)};
  const Index reals = 2 * volume(Box::whole(bins));
  const Address factors = in_precision(dtype, [&]<class T>(T /*precision*/) {
    return program.tables->add(laid_out<T>(request, lengths, delays, taps, reals));
  });
  const TransformSpec spec{taps,
                           Layout{complex_type(dtype), Box::whole(bins), packed_strides(bins)},
                           all_axes(lengths.size()),
                           lengths,
                           true,
                           1 / static_cast<double>(volume(taps.box)),
                           1,
                           Direction::forward};
  program.add_setup().add(TransformStep{spec, Direction::forward, factors, factors});
  return {forward, Multiply{factors}, inverse};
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

struct OverlapSaveBlocks {
  Index length;
  Index overlap;
};

// For one kernel, blocks are powers of two, and their hops whole memory sectors. On an H200,
// complex blocks of four times the overlap were fastest, from 16 KiB on.
OverlapSaveBlocks blocking_for(Index longest, DType dtype, Index taps, Index results) {
  const Index overlap = round_up(taps - 1, 8);
  if (longest == 0 || longest < std::min(2 * overlap, overlap + results))
    return {block_length(taps, results), taps - 1};
  const Index best = std::max(16 * kKiB / bytes_of(dtype), (is_complex(dtype) ? 4 : 8) * overlap);
  const Index wanted = std::clamp<Index>(overlap + results, 64, best);
  return {std::min(longest, static_cast<Index>(std::bit_ceil<std::uint64_t>(wanted))), overlap};
}

// Overlap-save: of each block's circular convolution, all but taps - 1 results are right.
void add_blocks(Program& program, const SpectralRequest& request, const PlanningContext& context,
                const ConvolutionAxis& axis, const OutputWithInput& region, const ArrayView& out,
                bool wraps) {
  const DType dtype = request.problem.dtype;
  const Range wanted = range_of(region.results, axis.axis);
  const Range held = range_of(region.source.box, axis.axis);
  const auto [length, overlap] =
      blocking_for(context.longest_fused_row, dtype, axis.taps, wanted.size());
  const Index hop = length - overlap;
  const Index frames = ceil_div(wanted.size(), hop);
  LoadFrames load{signals_of(region.source, axis.axis),
                  {wanted.begin + axis.shift - overlap - held.begin, hop, length},
                  {wraps ? Padding::wrap : Padding::zeros, axis.taps}};
  load.from.origin = region.source.first;
  const OverlapAdd store{signals_of(out, axis.axis), {wanted.begin, hop, hop, overlap}, 0, wanted};
  const std::vector steps = filter_steps(program, request, {length}, {0});
  program.add(RowPipeline{"overlap-save",
                          count_signals(region.results, axis.axis),
                          {real_type(dtype), frames, 0, {held.size(), frames}},
                          load,
                          steps,
                          store});
}

void add_whole(Program& program, const SpectralRequest& request,
               const std::vector<ConvolutionAxis>& axes, const OutputWithInput& region,
               const ArrayView& out, bool circular) {
  Dims lengths;
  Dims delays;
  for (const ConvolutionAxis& axis : axes) {
    const Range held = range_of(region.source.box, axis.axis);
    const Range wanted = range_of(region.results, axis.axis);
    const Range reach = axis.reach(wanted);
    // Whatever the results reach beyond the samples must wrap around onto zeros.
    const Index least = std::max({reach.end - held.begin, held.end - reach.begin, wanted.size()});
    const bool periodic = circular && held == Range{0, axis.samples};
    lengths.push_back(periodic ? axis.samples : 2 * next_fast_length(ceil_div(least, 2)));
    delays.push_back(wanted.begin + axis.shift - held.begin);
  }
  const LoadLines load{Lines(region.source, request.problem.axes)};
  const StoreLines store{Lines(out, request.problem.axes)};
  program.add(RowPipeline::of_lines("convolutions", load,
                                    filter_steps(program, request, lengths, delays), store));
}

// Whether one kernel can take a periodic signal as it is, without any overlap.
bool fits_one_period(const PlanningContext& context, Index samples) {
  return samples <= context.longest_fused_row && samples % 2 == 0 &&
         next_fast_length(samples) == samples;
}

}  // namespace

PlanDraft plan_convolution(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const std::vector<ConvolutionAxis> axes = axes_of(request);
  const bool circular =
      request.options.choice<ConvolutionMode>(Key::mode) == ConvolutionMode::circular;
  // Only an exchange can fetch a halo from the far end; a caller who reads it holds all samples.
  const bool fetches_around = circular && context.placement.size > 1 && !context.boxes.spectrum;
  const auto needs = [&](Box box) {
    for (const ConvolutionAxis& axis : axes) {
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
  for (const ConvolutionAxis& axis : axes) shape[axis.axis] = axis.results;
  const SidePartitions division =
      SidePartitions::of(problem, context, shape, context.boxes.spectrum, needs);
  const int rank = context.placement.rank;
  PlanDraft draft{array_of(problem.shape, problem.dtype, division.signal[rank], problem.signal),
                  array_of(shape, problem.dtype, division.results[rank], problem.spectrum),
                  "it is a convolution"};

  const auto is_cut = [&](Index axis) {
    return !are_whole(division.signal, problem.shape, {axis});
  };
  const auto cut = std::ranges::find_if(problem.axes, is_cut);
  const DistributedArray held{problem.shape, division.signal, draft.input(Direction::forward)};
  for (const OutputWithInput& region :
       fetch(draft.forward, context, held, division.results,
             cut != problem.axes.end() ? *cut : problem.axes[0], needs, circular)) {
    const ArrayView out = draft.output(Direction::forward).part(region.results);
    const bool wraps =
        circular && range_of(region.source.box, axes[0].axis) == Range{0, axes[0].samples};
    if (axes.size() > 1 || (wraps && fits_one_period(context, axes[0].samples))) {
      add_whole(draft.forward, request, axes, region, out, circular);
    } else {
      add_blocks(draft.forward, request, context, axes[0], region, out, wraps);
    }
  }
  return draft;
}

}  // namespace dfft::spectral
