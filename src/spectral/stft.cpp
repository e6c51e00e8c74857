#include "spectral/stft.hpp"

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
struct Axes {
  Index frames;
  Index bins;
  Index bin_count;

  Axes(const Stft& stft, Index time)
      : frames(stft.order == Order::frequency_time ? time + 1 : time),
        bins(2 * time + 1 - frames),
        bin_count(stft.results()) {}

  Box with_bins(const Box& box) const {
    return {inserted(box.lower, bins, 0), inserted(box.extent, bins, bin_count)};
  }

  std::optional<Partition> without_bins(std::optional<Partition> boxes) const {
    if (!boxes) return boxes;
    for (Box& box : *boxes) {
      if (box.empty()) {
        box.extent[frames] = 0;
      } else if (range_of(box, bins) != Range{0, bin_count}) {
        fail(DFFT_ERROR_UNSUPPORTED, "options spectrum_lower and spectrum_extent give the box ",
             describe(box), "; it must have all ", bin_count, " indices of axis ", bins);
      }
      box.lower.erase(box.lower.begin() + bins);
      box.extent.erase(box.extent.begin() + bins);
    }
    return boxes;
  }
};

// Vectors run across frames if bands are summed, or if frames are adjacent in the result.
Index frame_granule(const Stft& stft, const Device& device) {
  const bool wanted =
      stft.mel || (stft.order == Order::frequency_time && stft.stages.output != Output::frames);
  if (!wanted) return 1;
  return std::clamp<Index>(4 * kMiB / frame_bytes(stft), 1, device.lanes().adjacent_rows);
}

void add_clamp(Program& program, const Site& site, const Stft& stft, const Job& job, Index signals,
               const Signals& data, std::vector<Address> peaks, bool across_ranks) {
  const DType real = job.precision;
  if (peaks.empty()) {
    // This rank has no frames.
    peaks.push_back(program.scratch(signals * bytes_of(real)));
    const Address lowest = program.reals({-std::numeric_limits<double>::infinity()}, real);
    program.add(
        Copies{{{signals}, Operand{real, lowest, {0}}, {real, peaks[0], {bytes_of(real)}}}});
  }
  const Address peak = program.combine(peaks, signals, real, Op::max);
  if (across_ranks) program.allreduce(site, peak, signals, real, Op::max);
  TileLoop loop(program, {signals, job.frames, stft.results() * bytes_of(real)});
  loop.add(Clamp{{data, stft.results(), peak}, stft.dynamic_range}, job);
  loop.finish("clamp");
}

double least_weight(const Stft& stft) {
  const auto [low, high] = std::ranges::minmax(stft.window);
  return 1e-10 * std::max(low * low, high * high);
}

std::string why_no_inverse(const Stft& stft) {
  if (stft.stages.finish.measure != Measure::value) {
    return concat("its output is ", choice_name(Key::output, stft.stages.output), ", not complex");
  }
  if (stft.stages.removes_mean) return "it removes each frame's mean";
  const Frames& frames = stft.framing.frames;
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

// The frame whose first `hop` samples include this one, if frames went on for ever both ways.
Index frame_at(const Frames& frames, Index sample) {
  const Index distance = sample - frames.start;
  return distance >= 0 ? distance / frames.hop : -ceil_div(-distance, frames.hop);
}

void add_inverse(Program& program, const Request& request, const Stft& stft, const Axes& axes,
                 const Stretch& stretch, const View& out, Index overlap) {
  const Index time = request.problem.axes[0];
  const Frames& frames = stft.framing.frames;
  const Range samples = range_of(stretch.results, time);
  const Job job =
      on_frames(job_for(program, request, stft, stretch.results),
                {frame_at(frames, samples.begin) - overlap, frame_at(frames, samples.end - 1) + 1});
  TileLoop loop(
      program,
      {.signals = count_signals(stretch.results, time),
       .frames = job.frames,
       .unit_bytes = frame_bytes(stft),
       .overlap = overlap,
       .wanted_tile = stft.order == Order::frequency_time ? TileLoop::kAcrossUnits + overlap : 1});

  // As a signal, a frame of the spectrogram has its bins for samples.
  const Index count = stft.results();
  const Block spectra = loop.rows(stretch.source.layout.dtype, {count});
  Load load{
      stretch.source.signals(axes.bins, axes.frames), spectra.tile(), {.count = count}, count};
  load.samples = count;
  loop.add(load, job);
  Block rows = spectra;
  Frames placed = frames;
  if (stft.stages.output == Output::frames) {
    placed.lead = 0;
  } else {
    const Index length = stft.framing.length;
    rows = loop.rows(stft.dtype, {length});
    loop.transform(Direction::inverse, rows, spectra, {length}, 1 / static_cast<double>(length));
  }
  loop.add(
      OverlapAdd{rows.tile(), out.within(stretch.results).signals(time), placed, overlap, samples,
                 program.reals(stft.window, stft.dtype, reals_in(stft.dtype)), least_weight(stft)},
      job);
  loop.finish("overlap-add");
}

Program write_inverse(const Request& request, const Site& site, const Stft& stft, const Axes& axes,
                      const Holding& spectrogram, const Partition& signal, const View& out) {
  const Index time = request.problem.axes[0];
  const Frames& frames = stft.framing.frames;
  const Index overlap = ceil_div(frames.count, frames.hop) - 1;
  const Index frame_count = spectrogram.shape[axes.frames];
  const auto needs = [&](const Box& box) {
    const Range samples = range_of(box, time);
    const Index end = std::clamp<Index>(frame_at(frames, samples.end - 1) + 1, 0, frame_count);
    const Index begin = std::clamp<Index>(frame_at(frames, samples.begin) - overlap, 0, end);
    return axes.with_bins(with_range(box, time, {begin, end}));
  };
  Program program(site.workshop.device());
  for (const Stretch& stretch : fetch(program, site, spectrogram, signal, time, needs)) {
    add_inverse(program, request, stft, axes, stretch, out, overlap);
  }
  return program;
}

Program write_forward(const Request& request, const Site& site, const Stft& stft, const Axes& axes,
                      const Holding& signal, const Partition& results, const Dims& result_shape,
                      const View& out) {
  const Index time = request.problem.axes[0];
  Program program(site.workshop.device());
  const bool clamps = stft.dynamic_range > 0;
  const bool across_ranks = clamps && shares_signals(results, result_shape, time);
  if (across_ranks && !flaw_of(results, result_shape, "spectrum").empty()) {
    fail(DFFT_ERROR_ARGUMENT, "option dynamic_range is ", stft.dynamic_range,
         ", but a part of the frames does not tell a signal's peak; set it to 0");
  }
  const Box& own = results[site.placement.rank];
  const Job job = job_for(program, request, stft, own);
  const Signals to = out.signals(axes.bins, axes.frames);
  const auto stretches = fetch(program, site, signal, results, time, samples_needed(request, stft));
  std::vector<Address> peaks;
  for (const auto& [box, source] : stretches) {
    const std::vector<Address> found =
        add_frames(program, stft, on_frames(job, range_of(box, time)), count_signals(box, time),
                   source.signals(time), to, stretches.size() == 1 && !across_ranks);
    peaks.insert(peaks.end(), found.begin(), found.end());
  }
  if (across_ranks || !peaks.empty()) {
    add_clamp(program, site, stft, on_frames(job, own.empty() ? Range{} : range_of(own, time)),
              count_signals(across_ranks ? Box::whole(result_shape) : own, time), to, peaks,
              across_ranks);
  }
  return program;
}

}  // namespace

Job job_for(Program& program, const Request& request, const Stft& stft, const Box& signals) {
  const Dims& shape = request.problem.shape;
  const Index time = request.problem.axes[0];
  Job job{.precision = real_type(stft.dtype),
          .size = {shape[time], stft.framing.count(shape[time])}};
  if (!request.options.has(Key::signal_lengths)) return job;
  const Dims& lengths = request.options.integers(Key::signal_lengths);
  const Index total = count_signals(Box::whole(shape), time);
  if (std::ssize(lengths) != total) {
    fail(DFFT_ERROR_ARGUMENT, "option signal_lengths has ", lengths.size(), " values; shape ",
         shape, " needs ", total);
  }
  if (const auto longest = std::ranges::max_element(lengths); total > 0 && *longest > shape[time]) {
    fail(DFFT_ERROR_ARGUMENT, "option signal_lengths gives signal ", longest - lengths.begin(), " ",
         *longest, " samples, but shape ", shape, " has room for ", shape[time]);
  }
  std::vector<SignalSize> sizes(count_signals(signals, time));
  for (Index own = 0; own < std::ssize(sizes); ++own) {
    Index global = 0;
    for (Index axis = time - 1, rest = own, stride = 1; axis >= 0; stride *= shape[axis--]) {
      global += (signals.lower[axis] + rest % signals.extent[axis]) * stride;
      rest /= signals.extent[axis];
    }
    sizes[own] = {lengths[global], stft.framing.count(lengths[global])};
  }
  job.sizes = program.table(sizes);
  return job;
}

Job on_frames(Job job, Range frames) {
  job.first_frame = frames.begin;
  job.frames = frames.size();
  return job;
}

Index frame_bytes(const Stft& stft) {
  return stft.framing.length * bytes_of(stft.dtype) +
         stft.bins() * bytes_of(complex_type(stft.dtype));
}

Block add_spectra(TileLoop& loop, Program& program, const Stft& stft, const Job& job,
                  const Signals& from, bool adjacent_frames) {
  const Framing& framing = stft.framing;
  const bool transforms = stft.stages.output != Output::frames;
  const Index length = transforms ? framing.length : framing.frames.count;
  Block rows = loop.rows(stft.dtype, {length});
  Load load{
      from,   rows.tile(),       framing.frames,
      length, framing.extension, program.reals(stft.window, stft.dtype, reals_in(stft.dtype))};
  load.removes_mean = stft.stages.removes_mean;
  if (!transforms) load.frames.lead = 0;
  loop.add(load, job);
  if (!transforms) return rows;
  const DType dtype = complex_type(stft.dtype);
  Block spectra =
      adjacent_frames ? loop.columns(dtype, stft.bins()) : loop.rows(dtype, {stft.bins()});
  loop.transform(Direction::forward, rows, spectra, {length});
  return spectra;
}

std::vector<Address> add_frames(Program& program, const Stft& stft, const Job& job, Index signals,
                                const Signals& from, const Signals& to, bool has_all_frames) {
  const bool clamps = stft.dynamic_range > 0;
  const Index granule = frame_granule(stft, program.device());
  TileLoop loop(program, {.signals = signals,
                          .frames = job.frames,
                          .unit_bytes = frame_bytes(stft),
                          .granule = granule,
                          .slot_bytes = clamps ? signals * bytes_of(job.precision) : 0});
  const Block spectra = add_spectra(loop, program, stft, job, from, granule > 1);
  Deliver deliver{spectra.tile(), to, stft.results(), stft.stages.finish};
  if (stft.mel) {
    deliver.bands = {program.table(stft.mel->bands), program.reals(stft.mel->weights, stft.dtype)};
  }
  loop.add(deliver, job);

  // A task that has whole signals clamps them while they are in cache.
  const bool settles = has_all_frames && loop.slots().size() == 1;
  const Peak peak{to, stft.results(), {kSlot}};
  if (clamps) loop.add_closing(peak, job);
  if (clamps && settles) loop.add_closing(Clamp{peak, stft.dynamic_range}, job);
  loop.finish("frames");
  return settles ? std::vector<Address>{} : loop.slots();
}

Needs samples_needed(const Request& request, const Stft& stft) {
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

std::map<std::string, double, std::less<>> facts_of(const Stft& stft, Index samples) {
  const Framing& framing = stft.framing;
  return {{"sample_rate", stft.stages.sample_rate},
          {"length", framing.length},
          {"window_length", framing.frames.count},
          {"hop", framing.frames.hop},
          {"frames", framing.count(samples)},
          {"frame_origin", framing.span / 2 - framing.extension.margin},
          {"mels", stft.mel ? stft.results() : 0},
          {"dynamic_range", stft.dynamic_range},
          {"frequencies", stft.stages.output == Output::frames ? 0 : stft.results()}};
}

Blueprint plan_stft(const Request& request, const Site& site) {
  const FftProblem& problem = request.problem;
  const Index time = problem.axes[0];
  const Stft stft = Stft::read(request.options, Kind::stft, problem.dtype, problem.shape[time]);
  const Axes axes(stft, time);
  Dims result_shape = problem.shape;
  result_shape[time] = stft.framing.count(problem.shape[time]);
  const Dims shape = axes.with_bins(Box::whole(result_shape)).extent;
  const Division division =
      Division::of(problem, site, result_shape, axes.without_bins(site.boxes.spectrum),
                   samples_needed(request, stft));
  Partition spectrogram;
  for (const Box& box : division.results) spectrogram.push_back(axes.with_bins(box));

  const int rank = site.placement.rank;
  const Plan::Array signal =
      array_of(problem.shape, problem.dtype, division.signal[rank], problem.signal);
  const Plan::Array spectrum =
      array_of(shape, stft.stages.result_type(problem.dtype), spectrogram[rank], problem.spectrum);
  Blueprint blueprint{signal, spectrum,
                      write_forward(request, site, stft, axes,
                                    {problem.shape, division.signal, {signal.layout, {kIn}}},
                                    division.results, result_shape, {spectrum.layout, {kOut}})};
  blueprint.facts = facts_of(stft, problem.shape[time]);
  std::string& reason = blueprint.no_inverse;
  reason = why_no_inverse(stft);
  if (reason.empty() && problem.gives_boxes())
    reason = flaw_of(division.signal, problem.shape, "signal");
  if (reason.empty() && problem.gives_boxes()) reason = flaw_of(spectrogram, shape, "spectrum");
  if (!reason.empty()) return blueprint;
  blueprint.inverse =
      write_inverse(request, site, stft, axes, {shape, spectrogram, {spectrum.layout, {kIn}}},
                    division.signal, {signal.layout, {kOut}});
  return blueprint;
}

}  // namespace dfft::spectral
