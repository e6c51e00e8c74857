// Plans that sum over all of a signal: Welch's method, and chosen frequencies.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/checked.hpp"
#include "device/generic_kernels.hpp"
#include "plan/spectral/stft.hpp"

namespace dfft::spectral {
namespace {

// Each signal's sums, over the frames of some pipelines and perhaps of other ranks.
class FrameSums {
 public:
  // `out` has them along its last axis. A lone pipeline that has all the frames finishes them.
  FrameSums(Program& program, DType dtype, const ArrayView& out, const Epilogue& epilogue,
            bool across_ranks, std::size_t pipelines)
      : program_(program),
        result_{Lines(out, {std::ssize(out.strides) - 1}), epilogue},
        layout_{dtype, result_.to.length()},
        bytes_(checked_multiply(volume(result_.to.batch.box), layout_.pitch(),
                                "the size of the sums")),
        across_ranks_(across_ranks),
        in_parts_(across_ranks || pipelines != 1) {}

  // For each of the pipelines.
  SumFrames next_store(std::optional<Address> weights) {
    if (!in_parts_) return {layout_, weights, result_};
    return {layout_, weights, parts_.emplace_back(program_.scratch(bytes_))};
  }

  // After them all; or in their place, for parts from elsewhere.
  void finish(const std::vector<Address>& others = {}) {
    parts_.insert(parts_.end(), others.begin(), others.end());
    if (bytes_ == 0 || !in_parts_) return;
    const DType real = real_type(layout_.dtype);
    if (parts_.empty())
      program_.add(zeros(real, parts_.emplace_back(program_.scratch(bytes_)), bytes_));
    const Index reals = bytes_ / bytes_of(real);
    const Address total = program_.add_reduction({real, Op::sum}, parts_, reals, across_ranks_);
    program_.add(StoreStage::of_sums(layout_, total, result_), LineRows(result_.to).job,
                 volume(result_.to.batch.box));
  }

 private:
  Program& program_;
  StoreLines result_;
  SumsLayout layout_;
  Index bytes_;
  bool across_ranks_;
  bool in_parts_;
  std::vector<Address> parts_;
};

Dims with_last(Dims shape, Index extent) {
  shape.back() = extent;
  return shape;
}

void refuse_spectrum_boxes(const PlanningContext& context) {
  if (!context.boxes.spectrum) return;
  fail(DFFT_ERROR_UNSUPPORTED, "option spectrum_lower is set, but this plan's results follow from ",
       "the signal's boxes; leave it out");
}

// Ranks that share a signal each get all of its results.
Box results_box(const Box& own, const Dims& shape, bool across_ranks) {
  return across_ranks ? Box::whole(shape)
                      : with_range(own, std::ssize(shape) - 1,
                                   {0, own.extent.back() > 0 ? shape.back() : 0});
}

void require_frames(const Framing& framing, const Dims& lengths) {
  if (lengths.empty() || framing.count(std::ranges::min(lengths)) > 0) return;
  fail(DFFT_ERROR_ARGUMENT, "a signal has ", std::ranges::min(lengths),
       " samples, but window_length is ", framing.frames.count,
       "; Welch's method needs a whole window");
}

// A real signal's bins stand for their negative twins too, which DC and Nyquist lack.
std::vector<double> bin_weights(const StftSettings& stft) {
  std::vector<double> weights(stft.bins(), 1);
  for (Index bin = 1; !is_complex(stft.dtype) && 2 * bin < stft.framing.length; ++bin)
    weights[bin] = 2;
  return weights;
}

RowJob welch_job(PlanDraft& draft, const SpectralRequest& request, const StftSettings& stft,
                 const Box& signals) {
  return jobs_for(draft, request, stft, {signals}, std::bind_front(require_frames, stft.framing))
      .front();
}

// Where the host finds the sums that each tile has left for the signals of `out`.
std::vector<Address> sums_of_tiles(Index tiles, const ArrayView& out, Index pitch) {
  std::vector<Address> parts(tiles, {buffer::kIn});
  const Index bytes = count_signals(out.box, std::ssize(out.strides) - 1) * pitch;
  for (Index tile = 0; tile < tiles; ++tile) parts[tile].offset = tile * bytes;
  return parts;
}

void add_cross_sums(Program& program, const StftSettings& stft, const RowJob& job,
                    const ArrayView& in, Address sums) {
  const Index time = std::ssize(in.strides) - 1;
  const ArrayView first = in.part(with_range(in.box, time - 1, {0, 1}));
  RowPipeline pipeline =
      frames_pipeline(stft, add_window(program, stft), count_signals(first.box, time), job,
                      signals_of(first, time), SumCrossSpectra{stft.bins(), sums});
  std::get<LoadFrames>(pipeline.load).partner = in.strides[time - 1];
  program.add(std::move(pipeline));
}

void finish_cross_sums(Program& program, const StftSettings& stft, const RowJob& sizes,
                       const std::vector<Address>& parts, const ArrayView& out, bool across_ranks) {
  const Index time = std::ssize(out.strides) - 1;
  const Index signals = count_signals(out.box, time);
  const Address sums = program.add_reduction({DType::float64, Op::sum}, parts,
                                             signals * stft.bins() * kCrossSums, across_ranks);
  program.add(
      CrossSpectrumStage{
          {stft.bins(), sums}, signals_of(out, time), program.tables->add(bin_weights(stft))},
      sizes, signals);
}

// Ranks share the pairs as they would single signals, so the work is planned for the first of each.
PlanDraft plan_pairs(const SpectralRequest& request, const PlanningContext& context,
                     const StftSettings& stft) {
  const FftProblem& problem = request.problem;
  const Index time = problem.axes[0];
  const Index pair = time - 1;
  if (pair < 0 || problem.shape[pair] != 2) {
    fail(DFFT_ERROR_ARGUMENT, "option pair is set, but shape ", problem.shape,
         " has no extent of 2 before its last axis");
  }
  request.options.refuse_unused(
      {Key::output, Key::log_floor, Key::log_offset, Key::output_scale, Key::output_offset},
      "a pair's spectrum");
  FftProblem firsts = problem;
  firsts.shape[pair] = 1;
  if (context.boxes.signal && !are_whole(*context.boxes.signal, problem.shape, {pair})) {
    fail(DFFT_ERROR_UNSUPPORTED,
         "options signal_lower and signal_extent part the two signals of a pair; give a rank both");
  }
  const auto with_both = [&](const Box& box, int) {
    return with_range(box, pair, {0, box.extent[pair] > 0 ? 2 : 0});
  };
  PlanningContext paired = context;
  if (!paired.boxes.signal)
    paired.boxes.signal = default_boxes(firsts, firsts.shape, context).with_each(with_both);
  const InputBoxFunction needs = samples_needed(request, stft);
  const Dims frames_shape = with_last(problem.shape, stft.framing.count(problem.shape[time]));
  const SidePartitions division =
      SidePartitions::of(problem, paired, frames_shape, std::nullopt, needs);
  const bool across_ranks = shares_signals(division.signal, problem.shape, time);
  const Box own = division.signal[context.placement.rank];

  const Dims shape = with_last(firsts.shape, stft.bins());
  const auto first_of = [&](const Box& box) {
    return with_range(box, pair, {0, std::min<Index>(box.extent[pair], 1)});
  };
  const bool coherence = request.options.choice<PairOutput>(Key::pair) == PairOutput::coherence;
  PlanDraft draft{
      array_of(problem.shape, problem.dtype, own, problem.signal),
      array_of(shape, coherence ? real_type(problem.dtype) : complex_type(problem.dtype),
               results_box(first_of(own), shape, across_ranks), problem.spectrum),
      "it averages over frames", facts_of(stft, problem.shape[time])};
  Program& program = draft.forward;
  const ArrayView out = draft.output(Direction::forward);
  const RowJob sizes = welch_job(draft, request, stft, out.box);
  const Index signals = out.box.empty() ? 0 : count_signals(out.box, time);
  const Index bytes =
      checked_multiply(signals, SumCrossSpectra{stft.bins(), {}}.pitch(), "the size of the sums");
  const DistributedArray held{problem.shape, division.signal, draft.input(Direction::forward)};
  std::vector<Address> parts;
  for (const auto& [box, source] : fetch(program, context, held, division.results, time, needs)) {
    add_cross_sums(program, stft, on_frames(sizes, range_of(box, time)), source,
                   parts.emplace_back(program.scratch(bytes)));
  }
  if (bytes == 0) return draft;
  if (parts.empty())
    program.add(zeros(DType::float64, parts.emplace_back(program.scratch(bytes)), bytes));
  finish_cross_sums(program, stft, sizes, parts, out, across_ranks);

  draft.tiles.uncut_axes = {pair};
  std::optional<TimeTiles>& tiles = draft.tiles.by_time[0] = frame_tiles(request, stft);
  if (!tiles) return draft;
  tiles->axis.sum_bytes = bytes / signals;
  tiles->write = [=](Program& tile, Range frames, const ArrayView& in, const ArrayView& sums) {
    add_cross_sums(tile, stft, on_frames(sizes, frames), in, sums.first);
  };
  tiles->finish = [=](Program& host, Index count, const ArrayView& to) {
    finish_cross_sums(host, stft, sizes, sums_of_tiles(count, to, bytes / signals), to, false);
  };
  return draft;
}

// A frequency beyond these is an alias, and most often one in hertz without a sample rate.
void check_frequencies(const SpectralRequest& request, double sample_rate) {
  const bool complex = is_complex(request.problem.dtype);
  const double highest = complex ? sample_rate : sample_rate / 2;
  for (std::size_t i = 0; i < request.frequencies.size(); ++i) {
    if (std::abs(request.frequencies[i]) <= highest) continue;
    fail(DFFT_ERROR_ARGUMENT, "frequencies[", i, "] is ", request.frequencies[i], ", but a ",
         complex ? "complex" : "real", " signal with sample_rate=", sample_rate, " reaches ",
         highest, "; set sample_rate, in the unit of the frequencies");
  }
}

// See Project.
std::vector<double> phasors_of(const std::vector<double>& cycles, bool complex, double scale) {
  std::vector<double> table(cycles.size() * 2 * kProjectionBlock);
  double* real = table.data();
  for (const double each : cycles) {
    double* imaginary = real + kProjectionBlock;
    for (Index i = 0; i < kProjectionBlock; ++i) {
      const double angle = 2 * std::numbers::pi * turns_at(each, complex ? i / 2 : i);
      const bool turned = complex && i % 2 == 1;  // the real is the factor of i
      real[i] = scale * (turned ? std::sin(angle) : std::cos(angle));
      imaginary[i] = scale * (turned ? std::cos(angle) : -std::sin(angle));
    }
    real += 2 * kProjectionBlock;
  }
  return table;
}

// Sums over the samples of `in`, cut into frames so that lanes can share a long signal.
void add_projections(Program& program, FrameSums& sums, const SpectralRequest& request,
                     const StageOptions& stages, const ArrayView& in, Range chosen) {
  const FftProblem& problem = request.problem;
  const Index time = problem.axes[0];
  const DType dtype = problem.dtype;
  const Index width = reals_in(dtype);
  const Range held = range_of(in.box, time);
  const Index frame = stages.removes_mean ? held.size() : std::min<Index>(held.size(), 4096);
  const Index frames = ceil_div(held.size(), frame);
  const RowJob job{real_type(dtype), frames, 0, {held.size(), frames}};
  const Window window(request.options, problem.shape[time]);
  LoadFrames load{signals_of(in, time), {0, frame, frame}};
  load.from.origin = in.first;
  load.removes_mean = stages.removes_mean;
  if (!window.is_rectangular()) {
    std::vector<double> weights = window.values(held);
    weights.resize(frames * frame);
    load.window = program.tables->add_reals(weights, dtype, width);
    load.window_follows = true;
  }

  std::vector<double> cycles;
  for (Index k = chosen.begin; k < chosen.end; ++k) {
    cycles.push_back(std::remainder(request.frequencies[k], stages.sample_rate) /
                     stages.sample_rate);
  }
  const double scale =
      window.factor(stages.scaling, stages.sample_rate) * problem.scale(Direction::forward);
  const Project project{held.begin, chosen.size(), program.tables->add(cycles),
                        program.tables->add_reals(phasors_of(cycles, width == 2, scale), dtype)};
  const SumFrames store = sums.next_store(std::nullopt);
  program.add(RowPipeline{"projections", count_signals(in.box, time), job, load, {project}, store});
}

}  // namespace

PlanDraft plan_welch(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const Index time = problem.axes[0];
  const StftSettings stft =
      StftSettings::read(request.options, PlanKind::welch, problem.dtype, problem.shape[time]);
  require_frames(stft.framing, {problem.shape[time]});
  refuse_spectrum_boxes(context);
  if (request.options.choice<PairOutput>(Key::pair) != PairOutput::none)
    return plan_pairs(request, context, stft);
  const InputBoxFunction needs = samples_needed(request, stft);
  const Dims frames_shape = with_last(problem.shape, stft.framing.count(problem.shape[time]));
  const SidePartitions division =
      SidePartitions::of(problem, context, frames_shape, std::nullopt, needs);
  const bool across_ranks = shares_signals(division.signal, problem.shape, time);
  const Box own = division.signal[context.placement.rank];
  const Dims shape = with_last(problem.shape, stft.bins());
  const DType real = real_type(problem.dtype);
  PlanDraft draft{array_of(problem.shape, problem.dtype, own, problem.signal),
                  array_of(shape, real, results_box(own, shape, across_ranks), problem.spectrum),
                  "it averages power", facts_of(stft, problem.shape[time])};

  Program& program = draft.forward;
  const ArrayView out = draft.output(Direction::forward);
  const RowJob sizes = welch_job(draft, request, stft, out.box);
  const DistributedArray held{problem.shape, division.signal, draft.input(Direction::forward)};
  const std::vector<OutputWithInput> regions =
      fetch(program, context, held, division.results, time, needs);
  Epilogue epilogue = stft.stages.epilogue;
  epilogue.quantity = epilogue.quantity == Quantity::magnitude ? Quantity::root : Quantity::value;
  FrameSums sums(program, real, out, epilogue, across_ranks, regions.size());
  for (const auto& [box, source] : regions) {
    program.add(
        frames_pipeline(stft, add_window(program, stft), count_signals(box, time),
                        on_frames(sizes, range_of(box, time)), signals_of(source, time),
                        sums.next_store(program.tables->add_reals(bin_weights(stft), real))));
  }
  sums.finish();

  std::optional<TimeTiles>& tiles = draft.tiles.by_time[0] = frame_tiles(request, stft);
  if (!tiles) return draft;
  const SumsLayout layout{real, stft.bins()};
  tiles->axis.sum_bytes = layout.pitch();
  tiles->write = [=](Program& tile, Range frames, const ArrayView& in, const ArrayView& to) {
    const SumFrames store{layout, tile.tables->add_reals(bin_weights(stft), real), to.first};
    tile.add(frames_pipeline(stft, add_window(tile, stft), count_signals(in.box, time),
                             on_frames(sizes, frames), signals_of(in, time), store));
  };
  tiles->finish = [=](Program& host, Index count, const ArrayView& to) {
    FrameSums(host, real, to, epilogue, false, 0).finish(sums_of_tiles(count, to, layout.pitch()));
  };
  return draft;
}

PlanDraft plan_bins(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const Index time = problem.axes[0];
  const auto [rank, ranks] = context.placement;
  const StageOptions stages = StageOptions::read(request.options, PlanKind::bins, problem.dtype);
  check_frequencies(request, stages.sample_rate);
  const bool by_frequency = request.options.flag(Key::split_frequencies);
  refuse_spectrum_boxes(context);
  const Partition boxes = context.boxes.signal ? *context.boxes.signal
                          : by_frequency       ? Partition(ranks, Box::whole(problem.shape))
                                               : default_boxes(problem, problem.shape, context);
  check_within(boxes, problem.shape, "signal");
  const bool partial = !are_whole(boxes, problem.shape, {time});
  const bool across_ranks = ranks > 1 && shares_signals(boxes, problem.shape, time);
  if (const std::string cover_error = across_ranks && context.boxes.signal
                                          ? find_cover_error(boxes, problem.shape, "signal")
                                          : "";
      !cover_error.empty()) {
    fail(DFFT_ERROR_ARGUMENT, cover_error);
  }
  if (partial &&
      (stages.removes_mean || by_frequency || (ranks == 1 && stages.output != Output::complex))) {
    fail(DFFT_ERROR_UNSUPPORTED, "this rank has only a part of each signal, but ",
         stages.removes_mean ? "detrend=mean"
         : by_frequency      ? "split_frequencies=1"
                             : "a real output",
         " needs all of it");
  }

  const Dims shape = with_last(problem.shape, std::ssize(request.frequencies));
  Box results = results_box(boxes[rank], shape, across_ranks);
  if (by_frequency) results = with_range(results, time, balanced_share(shape[time], ranks, rank));
  PlanDraft draft{
      array_of(problem.shape, problem.dtype, boxes[rank], problem.signal),
      array_of(shape, stages.result_type(problem.dtype), results, problem.spectrum),
      "it keeps only some frequencies",
      {{"sample_rate", stages.sample_rate}, {"frequencies", request.frequencies.size()}}};
  const bool has_terms = !results.empty() && !boxes[rank].empty();
  FrameSums sums(draft.forward, complex_type(problem.dtype), draft.output(Direction::forward),
                 stages.epilogue, across_ranks, has_terms ? 1 : 0);
  if (has_terms) {
    add_projections(draft.forward, sums, request, stages, draft.input(Direction::forward),
                    range_of(results, time));
  }
  sums.finish();
  return draft;
}

}  // namespace dfft::spectral
