// y[o] = sum over k of h[k] x[o + shift - k], by transform, product and inverse on each tile.
#include "plan/spectral/convolution.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "device/generic_kernels.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {
namespace {

struct ConvolutionAxis {
  Index axis;
  Index samples = 0;
  Index taps;
  Index results = 0;
  Index shift = 0;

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

// Tap k of each kernel goes to index (k - delay) mod length, in arrays of zeros.
Copies placed_taps(const SpectralRequest& request, const ArrayView& taps, const ArrayView& padded,
                   const Dims& delays) {
  const bool correlates = request.options.flag(Key::correlate);
  std::vector<std::array<ArrayView, 2>> parts = {{taps, padded}};
  for (std::size_t i = 0; i < delays.size(); ++i) {
    const Index axis = request.problem.axes[i];
    const Index count = request.filter_shape[i];
    const Index length = padded.box.extent[axis];
    const Index first = (length - delays[i] % length) % length;
    const Index unwrapped = std::min(count, length - first);
    std::vector<std::array<ArrayView, 2>> cut;
    for (auto [from, to] : parts) {
      if (correlates) from.first.offset += (count - 1) * from.strides[axis];
      if (correlates) from.strides[axis] *= -1;
      for (const auto& [range, index] :
           {std::pair(Range{0, unwrapped}, first), {{unwrapped, count}, 0}}) {
        if (range.size() == 0) continue;
        cut.push_back({from.part(with_range(from.box, axis, range)),
                       to.part(with_range(to.box, axis, {index, index + range.size()}))});
      }
    }
    parts = std::move(cut);
  }
  const bool conjugates = correlates && is_complex(taps.dtype);
  Copies copies;
  for (const auto& [from, to] : parts)
    copies.push_back(
        {to.box.extent, from, to, conjugates ? ImaginaryPart::negated : ImaginaryPart::kept});
  return copies;
}

// Adds the steps that transform an execution's kernels, and gives their spectra.
Multiply spectra_of(Program& program, const SpectralRequest& request, const ArrayView& kernels,
                    const Fft& fft, const Dims& delays) {
  const Dims& axes = request.problem.axes;
  const Dims shared = other_axes(kernels.strides.size(), axes);
  Box box = kernels.box;
  for (const Index axis : shared)
    box.extent[axis] = kernels.strides[axis] == 0 ? 1 : box.extent[axis];
  Box bins = box;
  Box points = box;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    bins.extent[axes[i]] = fft.bins()[i];
    points.extent[axes[i]] = fft.lengths[i];
  }
  const auto scratch = [&](const Box& extent, DType dtype) {
    Dims order = shared;
    order.insert(order.end(), axes.begin(), axes.end());
    ArrayView array = ArrayView::packed(extent, dtype, {}, order);
    array.first = program.scratch(array.bytes());
    return array;
  };
  const ArrayView padded = scratch(points, fft.signal);
  ArrayView spectra = scratch(bins, complex_type(fft.signal));
  program.add(zeros(real_type(fft.signal), padded.first, padded.bytes()));
  program.add(placed_taps(request, kernels.part(box), padded, delays));
  program.add_transform(padded, spectra, axes, fft.lengths, Direction::forward,
                        1 / static_cast<double>(product_of(fft.lengths)));
  for (const Index axis : shared) {
    if (box.extent[axis] == 1) spectra.strides[axis] = 0;
    spectra.box.extent[axis] = kernels.box.extent[axis];
  }
  return {{Lines(spectra, axes)}, {}, true};
}

// The steps of a circular convolution of the signals in `box`. `kernels` are an execution's, if
// any.
std::vector<RowPipeline::Step> filter_steps(Program& program, const SpectralRequest& request,
                                            const ArrayView* kernels, const Box& box,
                                            const Dims& lengths, const Dims& delays) {
  const DType dtype = request.problem.dtype;
  const Fft forward{Direction::forward, dtype, lengths};
  const Fft inverse{Direction::inverse, dtype, lengths};
  if (kernels != nullptr) {
    Box own = box;
    for (const Index axis : request.problem.axes)
      own = with_range(own, axis, range_of(kernels->box, axis));
    return {forward, spectra_of(program, request, kernels->part(own), forward, delays), inverse};
  }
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
  Dims batch;
  for (const Index axis : other_axes(box.extent.size(), request.problem.axes))
    batch.push_back(box.extent[axis]);
  return {forward, Multiply::by_table(complex_type(dtype), factors, bins, batch), inverse};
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
void add_blocks(Program& program, const SpectralRequest& request, OverlapSaveBlocks blocks,
                const ConvolutionAxis& axis, const OutputWithInput& region, const ArrayView& out,
                const ArrayView* kernels, bool wraps) {
  const DType dtype = request.problem.dtype;
  const Range wanted = range_of(region.results, axis.axis);
  const Range held = range_of(region.source.box, axis.axis);
  const auto [length, overlap] = blocks;
  const Index hop = length - overlap;
  const Index frames = ceil_div(wanted.size(), hop);
  LoadFrames load{signals_of(region.source, axis.axis),
                  {wanted.begin + axis.shift - overlap - held.begin, hop, length},
                  {wraps ? Padding::wrap : Padding::zeros, axis.taps}};
  load.from.origin = region.source.first;
  const OverlapAdd store{signals_of(out, axis.axis), {wanted.begin, hop, hop, overlap}, 0, wanted};
  const std::vector steps = filter_steps(program, request, kernels, out.box, {length}, {0});
  program.add(RowPipeline{"overlap-save",
                          count_signals(region.results, axis.axis),
                          {real_type(dtype), frames, 0, {held.size(), frames}},
                          load,
                          steps,
                          store});
}

void add_whole(Program& program, const SpectralRequest& request,
               const std::vector<ConvolutionAxis>& axes, const OutputWithInput& region,
               const ArrayView& out, const ArrayView* kernels, bool circular) {
  Dims lengths;
  Dims delays;
  for (const ConvolutionAxis& axis : axes) {
    const Range held = range_of(region.source.box, axis.axis);
    const Range wanted = range_of(region.results, axis.axis);
    const Range reach = axis.reach(wanted);
    // Whatever the results reach beyond the samples must wrap around onto zeros.
    const Index least = std::max({reach.end - held.begin, held.end - reach.begin, wanted.size(),
                                  kernels != nullptr ? axis.taps : 1});
    const bool periodic = circular && held == Range{0, axis.samples};
    lengths.push_back(periodic ? axis.samples : 2 * next_fast_length(ceil_div(least, 2)));
    delays.push_back(wanted.begin + axis.shift - held.begin);
  }
  const LoadLines load{Lines(region.source, request.problem.axes)};
  const StoreLines store{Lines(out, request.problem.axes)};
  program.add(RowPipeline::of_lines(
      "convolutions", load, filter_steps(program, request, kernels, out.box, lengths, delays),
      store));
}

// Whether one kernel can take a periodic signal as it is, without any overlap.
bool fits_one_period(const PlanningContext& context, Index samples) {
  return samples <= context.longest_fused_row && samples % 2 == 0 &&
         next_fast_length(samples) == samples;
}

TimeTiles time_tiles(const SpectralRequest& request, const PlanningContext& context,
                     const ConvolutionAxis& axis, const std::optional<ArrayView>& kernels) {
  const OverlapSaveBlocks blocks =
      blocking_for(context.longest_fused_row, request.problem.dtype, axis.taps, axis.results);
  TimeTiles tiles;
  tiles.axis.range = {0, axis.results};
  tiles.axis.input_axis = tiles.axis.output_axis = axis.axis;
  tiles.axis.input_of = [axis](Range results) {
    const Range read = axis.reach(results);
    return Range{std::max<Index>(read.begin, 0), std::min(read.end, axis.samples)};
  };
  tiles.write = [=](Program& program, Range /*results*/, const ArrayView& in,
                    const ArrayView& out) {
    std::optional<ArrayView> own = kernels;
    if (own) own->box = with_range(out.box, axis.axis, {0, axis.taps});
    add_blocks(program, request, blocks, axis, {out.box, in}, out, own ? &*own : nullptr, false);
  };
  return tiles;
}

}  // namespace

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

void add_overlap_save(Program& program, const SpectralRequest& request, OverlapSaveBlocks blocks,
                      const ArrayView& in, const ArrayView& out) {
  const ConvolutionAxis axis{.axis = request.problem.axes[0], .taps = request.filter_shape[0]};
  add_blocks(program, request, blocks, axis, {out.box, in}, out, nullptr, false);
}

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
  PlanDraft draft{
      array_of(problem.shape, problem.signal_type(), division.signal[rank], problem.signal),
      array_of(shape, problem.signal_type(), division.results[rank], problem.spectrum),
      "it is a convolution"};

  std::optional<ArrayView> kernels;
  if (request.filter.empty()) {
    Box box = division.results[rank];
    for (const ConvolutionAxis& axis : axes) {
      if (circular && axis.taps > axis.samples) {
        fail(DFFT_ERROR_UNSUPPORTED, "filter_shape is ", request.filter_shape,
             ", but the kernels of a circular convolution that ",
             "are given at execution must be no longer than the signal; pass the filter at "
             "planning");
      }
      box = with_range(box, axis.axis, {0, shape[axis.axis] = axis.taps});
    }
    kernels = add_response_array(draft, request, shape, problem.dtype, box);
  } else {
    request.options.refuse_unused({Key::channel_axes},
                                  "a convolution whose filter is given at planning");
  }
  if (context.streams_host_arrays && axes.size() == 1 && !circular)
    draft.tiles.by_time[0] = time_tiles(request, context, axes[0], kernels);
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
      add_whole(draft.forward, request, axes, region, out, kernels ? &*kernels : nullptr, circular);
    } else {
      const OverlapSaveBlocks blocks =
          blocking_for(context.longest_fused_row, problem.dtype, axes[0].taps,
                       region.results.extent[axes[0].axis]);
      add_blocks(draft.forward, request, blocks, axes[0], region, out,
                 kernels ? &*kernels : nullptr, wraps);
    }
  }
  return draft;
}

}  // namespace dfft::spectral
