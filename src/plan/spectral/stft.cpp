#include "plan/spectral/stft.hpp"

#include <algorithm>
#include <limits>

#include "core/error.hpp"

namespace dfft::spectral {
namespace {

Dims inserted(Dims values, Index axis, Index value) {
  values.insert(values.begin() + axis, value);
  return values;
}

// The last two axes of a spectrogram. Without that of the bins, it has the axes of its signal.
struct SpectrogramAxes {
  Index frames;
  Index bins;
  Index bin_count;

  SpectrogramAxes(const StftSettings& stft, Index time)
      : frames(stft.order == SpectrogramOrder::frequency_time ? time + 1 : time),
        bins(2 * time + 1 - frames),
        bin_count(stft.results()) {}

  Box with_bins(const Box& box) const {
    return {inserted(box.lower, bins, 0), inserted(box.extent, bins, bin_count)};
  }

  std::optional<Partition> without_bins(const std::optional<Partition>& boxes) const {
    if (!boxes) return boxes;
    return boxes->with_each([this](Box box, int) {
      if (box.empty()) {
        box.extent[frames] = 0;
      } else if (range_of(box, bins) != Range{0, bin_count}) {
        fail(DFFT_ERROR_UNSUPPORTED, "options spectrum_lower and spectrum_extent give the box ",
             describe(box), "; it must have all ", bin_count, " indices of axis ", bins);
      }
      box.lower.erase(box.lower.begin() + bins);
      box.extent.erase(box.extent.begin() + bins);
      return box;
    });
  }
};

void add_clamp(Program& program, const StftSettings& stft, const RowJob& job, Index signals,
               const Signals& data, std::vector<Address> peaks, bool across_ranks) {
  const DType real = job.precision;
  if (peaks.empty()) {
    // This rank has no frames.
    peaks.push_back(program.scratch(signals * bytes_of(real)));
    const Address lowest =
        program.tables->add_reals({-std::numeric_limits<double>::infinity()}, real);
    program.add(
        Copies{{{signals}, Operand{real, lowest, {0}}, {real, peaks[0], {bytes_of(real)}}}});
  }
  const Address peak = program.add_reduction({real, Op::max}, peaks, signals, across_ranks);
  program.add(ClampStage{{data, stft.results(), peak}, stft.dynamic_range}, job,
              signals * job.frames);
}

double least_weight(const StftSettings& stft) {
  const auto [low, high] = std::ranges::minmax(stft.window);
  return 1e-10 * std::max(low * low, high * high);
}

// The frames that cover these samples.
Range frames_for(const FrameLayout& frames, Index frame_count, Range samples) {
  const Index end = std::clamp<Index>(frame_at(frames, samples.end - 1) + 1, 0, frame_count);
  return {std::clamp<Index>(frame_at(frames, samples.begin) - overlap_of(frames), 0, end), end};
}

void write_inverse(Program& program, const SpectralRequest& request, const PlanningContext& context,
                   const StftSettings& stft, const SpectrogramAxes& axes, const RowJob& sizes,
                   const DistributedArray& spectrogram, const Partition& signal,
                   const ArrayView& out) {
  const Index time = request.problem.axes[0];
  const auto needs = [&](const Box& box) {
    const Range frames =
        frames_for(stft.framing.frames, spectrogram.shape[axes.frames], range_of(box, time));
    return axes.with_bins(with_range(box, time, frames));
  };
  const Address window = add_window(program, stft);
  for (const OutputWithInput& region : fetch(program, context, spectrogram, signal, time, needs)) {
    program.add(overlap_add_pipeline(stft, window, count_signals(region.results, time), sizes,
                                     range_of(region.results, time),
                                     signals_of(region.source, axes.bins, axes.frames),
                                     signals_of(out.part(region.results), time)));
  }
}

void write_forward(Program& program, const SpectralRequest& request, const PlanningContext& context,
                   const StftSettings& stft, const SpectrogramAxes& axes, const RowJob& job,
                   const DistributedArray& signal, const Partition& results,
                   const Dims& result_shape, const ArrayView& out) {
  const Index time = request.problem.axes[0];
  const bool clamps = stft.dynamic_range > 0;
  const bool across_ranks = clamps && shares_signals(results, result_shape, time);
  if (across_ranks && !find_cover_error(results, result_shape, "spectrum").empty()) {
    fail(DFFT_ERROR_ARGUMENT, "option dynamic_range is ", stft.dynamic_range,
         ", but a part of the frames does not tell a signal's peak; set it to 0");
  }
  const Box own = results[context.placement.rank];
  const Signals to = signals_of(out, axes.bins, axes.frames);
  const auto regions =
      fetch(program, context, signal, results, time, samples_needed(request, stft));
  std::vector<Address> peaks;
  const Address window = add_window(program, stft);
  for (const auto& [box, source] : regions) {
    const Index signals = count_signals(box, time);
    StoreFrames store = store_of(program, stft, to);
    if (clamps && (across_ranks || regions.size() > 1))
      store.peaks = peaks.emplace_back(program.scratch(signals * bytes_of(job.precision)));
    program.add(frames_pipeline(stft, window, signals, on_frames(job, range_of(box, time)),
                                signals_of(source, time), store));
  }
  if (across_ranks || !peaks.empty()) {
    add_clamp(program, stft, on_frames(job, own.empty() ? Range{} : range_of(own, time)),
              count_signals(across_ranks ? Box::whole(result_shape) : own, time), to, peaks,
              across_ranks);
  }
}

// A tile raises its results to within the range of its own peak, which the signal's is not below.
void allow_time_tiles(PlanTiles& tiles, const SpectralRequest& request, const StftSettings& stft,
                      const SpectrogramAxes& axes, const RowJob& job) {
  std::optional<TimeTiles>& forward = tiles.by_time[0] = frame_tiles(request, stft);
  if (!forward) return;
  const Index time = request.problem.axes[0];
  forward->axis.output_axis = axes.frames;
  forward->write = [=](Program& program, Range frames, const ArrayView& in, const ArrayView& out) {
    program.add(frames_pipeline(stft, add_window(program, stft), count_signals(in.box, time),
                                on_frames(job, frames), signals_of(in, time),
                                store_of(program, stft, signals_of(out, axes.bins, axes.frames))));
  };
  if (stft.dynamic_range > 0) {
    forward->finish = [=](Program& program, Index /*tiles*/, const ArrayView& out) {
      const RowJob all = on_frames(job, {0, job.size.frames});
      const Index signals = volume(out.box) / (all.frames * stft.results());
      const Signals data = signals_of(out, axes.bins, axes.frames);
      const Address peaks = program.scratch(signals * bytes_of(job.precision));
      program.add(PeakStage{data, stft.results(), peaks}, all, signals * all.frames);
      add_clamp(program, stft, all, signals, data, {peaks}, false);
    };
  }
  if (request.problem.adjoint) return;
  TimeTiles& inverse = tiles.by_time[1].emplace();
  inverse.axis = {.range = {0, job.size.samples},
                  .input_axis = axes.frames,
                  .input_of = std::bind_front(frames_for, stft.framing.frames, job.size.frames),
                  .period = stft.framing.frames.hop,
                  .output_axis = time};
  inverse.write = [=](Program& program, Range samples, const ArrayView& in, const ArrayView& out) {
    program.add(overlap_add_pipeline(stft, add_window(program, stft), count_signals(out.box, time),
                                     job, samples, signals_of(in, axes.bins, axes.frames),
                                     signals_of(out, time)));
  };
}

void check_lengths(const Dims& lengths, const Dims& shape) {
  const Index total = count_signals(Box::whole(shape), std::ssize(shape) - 1);
  if (std::ssize(lengths) != total) {
    fail(DFFT_ERROR_ARGUMENT, "option signal_lengths has ", lengths.size(), " values; shape ",
         shape, " needs ", total);
  }
  if (const auto longest = std::ranges::max_element(lengths);
      total > 0 && *longest > shape.back()) {
    fail(DFFT_ERROR_ARGUMENT, "option signal_lengths gives signal ", longest - lengths.begin(), " ",
         *longest, " samples, but shape ", shape, " has room for ", shape.back());
  }
}

void add_sizes(std::vector<SignalSize>& sizes, const Dims& lengths, const Dims& shape,
               const Box& signals, const Framing& framing) {
  const Index time = std::ssize(shape) - 1;
  for (Index own = 0, count = count_signals(signals, time); own < count; ++own) {
    Index global = 0;
    for (Index axis = time - 1, rest = own, stride = 1; axis >= 0; stride *= shape[axis--]) {
      global += (signals.lower[axis] + rest % signals.extent[axis]) * stride;
      rest /= signals.extent[axis];
    }
    // An empty box may lie anywhere.
    const Index length = global >= 0 && global < std::ssize(lengths) ? lengths[global] : 0;
    sizes.push_back({length, framing.count(length)});
  }
}

}  // namespace

std::vector<RowJob> jobs_for(PlanDraft& draft, const SpectralRequest& request,
                             const StftSettings& stft, const std::vector<Box>& boxes,
                             const std::function<void(const Dims&)>& check) {
  const Index samples = request.problem.shape.back();
  std::vector<RowJob> jobs(boxes.size(), {.precision = real_type(stft.dtype),
                                          .size = {samples, stft.framing.count(samples)}});
  if (!request.options.has(Key::signal_lengths)) return jobs;
  // Boxes of the same signals share their sizes.
  const Index time = std::ssize(request.problem.shape) - 1;
  std::vector<Box> distinct;
  Index signals = 0;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Box box = with_range(boxes[i], time, {0, 1});
    if (distinct.empty() || box != distinct.back()) signals += volume(distinct.emplace_back(box));
    jobs[i].sizes = {buffer::kOperand, (signals - volume(box)) * Index{sizeof(SignalSize)}};
  }
  draft.tiles.operand_strides = packed_strides(distinct.front().extent);
  for (Index& stride : draft.tiles.operand_strides) stride *= sizeof(SignalSize);
  // The two signals of a pair have one length.
  Dims shape = request.problem.shape;
  if (request.options.choice<PairOutput>(Key::pair) != PairOutput::none) shape.end()[-2] = 1;
  draft.signal_sizes = [shape, distinct, check, framing = stft.framing](const Dims& lengths) {
    check_lengths(lengths, shape);
    if (check) check(lengths);
    std::vector<SignalSize> sizes;
    for (const Box& box : distinct) add_sizes(sizes, lengths, shape, box, framing);
    return sizes;
  };
  draft.tiles.default_operand = draft.signal_sizes(request.options.integers(Key::signal_lengths));
  draft.forward.default_operand = draft.forward.tables->add(draft.tiles.default_operand);
  return jobs;
}

RowJob on_frames(RowJob job, Range frames) {
  job.first_frame = frames.begin;
  job.frames = frames.size();
  return job;
}

StoreFrames store_of(Program& program, const StftSettings& stft, const Signals& to) {
  StoreFrames store{to, stft.results(), stft.stages.epilogue, std::nullopt, stft.dynamic_range};
  store.adjacent_frames = stft.order == SpectrogramOrder::frequency_time;
  if (stft.mel) {
    store.bands = {program.tables->add(stft.mel->bands),
                   program.tables->add_reals(stft.mel->weights, stft.dtype)};
  }
  return store;
}

Address add_window(Program& program, const StftSettings& stft) {
  const Index width = reals_in(stft.dtype);
  if (!stft.takes_window) return program.tables->add_reals(stft.window, stft.dtype, width);
  const DType real = real_type(stft.dtype);
  const ArrayView window = program.scratch(Box::whole({stft.framing.frames.count, width}), real);
  const Operand given{real, {buffer::kOperand}, {bytes_of(real), 0}};
  const Operand factor{real, program.tables->add_reals({stft.window[0]}, real), {0, 0}};
  program.add(Operation(Product{window.box.extent, given, factor, window}));
  return window.first;
}

RowPipeline frames_pipeline(const StftSettings& stft, Address window, Index signals,
                            const RowJob& job, const Signals& from,
                            const decltype(RowPipeline::store)& store) {
  const Framing& framing = stft.framing;
  LoadFrames load{from, framing.frames, framing.extension, window};
  load.removes_mean = stft.stages.removes_mean;
  std::vector<RowPipeline::Step> steps;
  if (stft.stages.output == Output::frames) {
    load.frames.lead = 0;
  } else {
    steps.emplace_back(
        Fft{Direction::forward, stft.dtype, {framing.length}, 1, {}, stft.one_sided ? 2.0 : 1.0});
  }
  return {"frames", signals, job, load, steps, store};
}

std::string why_no_inverse(const StftSettings& stft) {
  if (stft.stages.epilogue.quantity != Quantity::value) {
    return concat("its output is ", choice_name(Key::output, stft.stages.output), ", not complex");
  }
  if (stft.stages.removes_mean) return "it removes each frame's mean";
  if (stft.takes_window) return "its window comes at execution; only adjoint=1 goes back with that";
  const FrameLayout& frames = stft.framing.frames;
  const double least = least_weight(stft);
  for (Index phase = 0; phase < frames.hop; ++phase) {
    double squares = 0;
    for (Index i = phase; i < frames.count; i += frames.hop)
      squares += stft.window[i] * stft.window[i];
    if (squares > least) continue;
    return concat("its window cannot be inverted: with window_length=", frames.count,
                  " and hop=", frames.hop, ", sample ", phase,
                  " of each hop has no weight; shorten the hop");
  }
  return "";
}

Index frame_at(const FrameLayout& frames, Index sample) {
  const Index distance = sample - frames.start;
  return distance >= 0 ? distance / frames.hop : -ceil_div(-distance, frames.hop);
}

RowPipeline overlap_add_pipeline(const StftSettings& stft, Address window, Index signals,
                                 const RowJob& sizes, Range samples, const Signals& from,
                                 const Signals& to) {
  const FrameLayout& frames = stft.framing.frames;
  const Index overlap = overlap_of(frames);
  const RowJob job = on_frames(
      sizes, {frame_at(frames, samples.begin) - overlap, frame_at(frames, samples.end - 1) + 1});
  // As a signal, a frame of the spectrogram has its bins for samples.
  const Index count = stft.results();
  const LoadFrames load{.from = from, .frames = {.count = count}, .samples = count};
  std::vector<RowPipeline::Step> steps;
  FrameLayout placed = frames;
  if (stft.stages.output == Output::frames) {
    placed.lead = 0;
  } else {
    const Index length = stft.framing.length;
    steps.emplace_back(Fft{Direction::inverse,
                           stft.dtype,
                           {length},
                           1 / static_cast<double>(length),
                           {},
                           stft.one_sided ? 2.0 : 1.0});
  }
  const OverlapAdd store{to, placed, overlap, samples, window, least_weight(stft)};
  return {"overlap-add", signals, job, load, steps, store};
}

InputBoxFunction samples_needed(const SpectralRequest& request, const StftSettings& stft) {
  const Index time = request.problem.axes[0];
  const Index samples = request.problem.shape[time];
  // The reflected end of a shorter signal reaches back by less than this.
  const bool ragged = request.options.has(Key::signal_lengths);
  const Index slack = ragged ? 2 * stft.framing.extension.margin + 1 : 0;
  return [framing = stft.framing, time, samples, slack](const Box& box) {
    const Range frames = range_of(box, time);
    const Range read = framing.samples_for(frames, samples);
    // All frames take all samples, also those that they drop.
    if (frames == Range{0, framing.count(samples)}) return with_range(box, time, {0, samples});
    return with_range(box, time, {std::max<Index>(read.begin - slack, 0), read.end});
  };
}

std::optional<TimeTiles> frame_tiles(const SpectralRequest& request, const StftSettings& stft) {
  if (request.options.has(Key::signal_lengths)) return std::nullopt;
  const Index time = request.problem.axes[0];
  const Index samples = request.problem.shape[time];
  TimeTiles tiles;
  tiles.axis.range = {0, stft.framing.count(samples)};
  tiles.axis.input_axis = time;
  tiles.axis.input_of = [samples, framing = stft.framing](Range frames) {
    return framing.samples_for(frames, samples);
  };
  return tiles;
}

PlanFacts facts_of(const StftSettings& stft, Index samples) {
  const Framing& framing = stft.framing;
  const Epilogue& epilogue = stft.stages.epilogue;
  return {{"sample_rate", stft.stages.sample_rate},
          {"length", framing.length},
          {"window_length", framing.frames.count},
          {"hop", framing.frames.hop},
          {"frames", framing.count(samples)},
          {"frame_origin", framing.span / 2 - framing.extension.margin},
          {"mels", stft.mel ? stft.results() : 0},
          {"dynamic_range", stft.dynamic_range},
          {"frames_axis", stft.order == SpectrogramOrder::frequency_time ? -1 : -2},
          {"exponent", epilogue.quantity == Quantity::magnitude ? 1
                       : epilogue.quantity == Quantity::power   ? 2
                                                                : 0},
          {"logarithm", epilogue.logarithm ? 1 : 0},
          {"log_floor", epilogue.floor},
          {"log_offset", epilogue.offset},
          {"result_scale", epilogue.scale},
          {"result_offset", epilogue.shift},
          {"frequencies", stft.stages.output == Output::frames ? 0 : stft.results()}};
}

PlanDraft plan_stft(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const Index time = problem.axes[0];
  const StftSettings stft =
      StftSettings::read(request.options, PlanKind::stft, problem.dtype, problem.shape[time]);
  const SpectrogramAxes axes(stft, time);
  Dims result_shape = problem.shape;
  result_shape[time] = stft.framing.count(problem.shape[time]);
  const Dims shape = axes.with_bins(Box::whole(result_shape)).extent;
  const SidePartitions division =
      SidePartitions::of(problem, context, result_shape, axes.without_bins(context.boxes.spectrum),
                         samples_needed(request, stft));
  const Partition spectrogram =
      division.results.with_each([&](const Box& box, int) { return axes.with_bins(box); });

  const int rank = context.placement.rank;
  PlanDraft draft{
      array_of(problem.shape, problem.signal_type(), division.signal[rank], problem.signal),
      array_of(shape, stft.stages.result_type(problem.dtype), spectrogram[rank], problem.spectrum)};
  if (stft.takes_window) {
    const Dims count = {stft.framing.frames.count};
    draft.response_bytes =
        draft.response.emplace(array_of(count, real_type(problem.dtype), Box::whole(count), {}))
            .touched.size();
  }
  const std::vector<RowJob> jobs =
      jobs_for(draft, request, stft, {division.results[rank], division.signal[rank]});
  write_forward(draft.forward, request, context, stft, axes, jobs[0],
                {problem.shape, division.signal, draft.input(Direction::forward)}, division.results,
                result_shape, draft.output(Direction::forward));
  if (context.streams_host_arrays) allow_time_tiles(draft.tiles, request, stft, axes, jobs[0]);
  draft.facts = facts_of(stft, problem.shape[time]);
  draft.warning = stft.warning();
  if (problem.adjoint) {
    if (!are_whole(division.signal, problem.shape, {time}) ||
        !are_whole(division.results, result_shape, {time})) {
      fail(DFFT_ERROR_UNSUPPORTED,
           "option adjoint is 1, but a rank holds only part of a signal; use distribution=batch");
    }
    write_adjoint(draft, request, stft, jobs[1],
                  signals_of(draft.input(Direction::inverse), axes.bins, axes.frames));
    return draft;
  }
  std::string& reason = draft.no_inverse;
  reason = why_no_inverse(stft);
  if (reason.empty() && problem.gives_boxes())
    reason = find_cover_error(division.signal, problem.shape, "signal");
  if (reason.empty() && problem.gives_boxes())
    reason = find_cover_error(spectrogram, shape, "spectrum");
  if (!reason.empty()) return draft;
  write_inverse(draft.program_for(Direction::inverse), request, context, stft, axes, jobs[1],
                {shape, spectrogram, draft.input(Direction::inverse)}, division.signal,
                draft.output(Direction::inverse));
  return draft;
}

}  // namespace dfft::spectral
