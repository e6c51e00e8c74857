// The adjoint of an STFT: frames are transformed back, windowed and summed, and what falls on the
// padding is added to the samples that it reflects.
#include "core/error.hpp"
#include "plan/spectral/stft.hpp"

namespace dfft::spectral {
namespace {

void check_adjoint(const SpectralRequest& request, const StftSettings& stft) {
  request.options.refuse_unused({Key::signal_lengths}, "an adjoint");
  const Epilogue& epilogue = stft.stages.epilogue;
  const SignalExtension& extension = stft.framing.extension;
  const Index samples = std::max(request.problem.shape.back(), extension.pad_to);
  const bool is_linear = epilogue.quantity == Quantity::value;
  const char* obstacle = nullptr;
  if (epilogue.logarithm || epilogue.quantity == Quantity::phase || stft.dynamic_range > 0)
    obstacle =
        "a logarithm, a phase or a dynamic range; apply that to a magnitude or power yourself";
  if (stft.stages.removes_mean) obstacle = "detrend=mean; remove the mean yourself";
  if (stft.takes_window && !is_linear)
    obstacle = "window=response and a real output; name a window";
  if (extension.margin > 0 && extension.padding != Padding::zeros &&
      (extension.padding != Padding::reflect || extension.margin >= samples))
    obstacle = "padding that is neither zeros nor one reflection; pad the signal yourself";
  if (obstacle != nullptr)
    fail(DFFT_ERROR_UNSUPPORTED, "option adjoint is 1, but the STFT has ", obstacle);
}

// For each bin, the bands that hold it. They follow one another, but for any that hold no bin.
Bands add_transposed(Program& program, const StftSettings& stft) {
  const MelBank& mel = stft.mel.value();
  std::vector<std::vector<double>> rows(stft.bins());
  std::vector<Band> transposed(stft.bins());
  for (Index i = 0; i < stft.results(); ++i) {
    const Band& band = mel.bands[i];
    for (Index bin = band.first; bin < band.first + band.count; ++bin) {
      if (rows[bin].empty()) transposed[bin].first = i;
      rows[bin].resize(i - transposed[bin].first);
      rows[bin].push_back(mel.weights[band.weights + bin - band.first]);
    }
  }
  std::vector<double> weights;
  for (Index bin = 0; bin < stft.bins(); ++bin) {
    transposed[bin].count = std::ssize(rows[bin]);
    transposed[bin].weights = std::ssize(weights);
    weights.insert(weights.end(), rows[bin].begin(), rows[bin].end());
  }
  return {program.tables->add(transposed), program.tables->add_reals(weights, stft.dtype)};
}

class StftAdjointWriter {
 public:
  StftAdjointWriter(PlanDraft& draft, const StftSettings& stft, const RowJob& sizes,
                    const Signals& gradient)
      : program_(draft.program_for(Direction::inverse)),
        stft_(stft),
        sizes_(sizes),
        gradient_(gradient),
        out_(draft.output(Direction::inverse)),
        time_(std::ssize(out_.strides) - 1),
        window_(add_window(program_, stft)) {
    const Quantity quantity = stft.stages.epilogue.quantity;
    if (quantity == Quantity::value) return;
    const PlanArray& signal = draft.signal;
    draft.response = array_of(signal.shape, signal.layout.dtype, signal.layout.box, {});
    draft.response_bytes = draft.response->touched.size();
    draft.only_inverse_takes_response = true;
    signal_ = signals_of(ArrayView::of(draft.response->layout, {buffer::kOperand}), time_);
    if (stft.mel) bands_ = add_transposed(program_, stft);
  }

  void write() && {
    if (out_.box.empty()) return;
    const Index samples = sizes_.size.samples;
    add_sums({0, samples}, signals_of(out_, time_));
    const auto& [padding, margin, pad_to] = stft_.framing.extension;
    if (padding == Padding::zeros) return;
    const Index last = std::max(samples, pad_to) - 1;
    add_reflection(0, {1, std::min(margin + 1, samples)});
    add_reflection(last, {last - margin, std::min(last, samples)});
  }

 private:
  // At these positions of the padded signal.
  void add_sums(Range positions, const Signals& to) {
    RowJob sizes = sizes_;
    sizes.size.samples = positions.end;
    RowPipeline pipeline = overlap_add_pipeline(stft_, window_, count_signals(out_.box, time_),
                                                sizes, positions, gradient_, to);
    pipeline.name = "adjoint";
    std::get<OverlapAdd>(pipeline.store).divides = false;
    if (!pipeline.steps.empty()) {
      // As in FftProblem::end_weight.
      Fft back = std::get<Fft>(pipeline.steps[0]);
      back.scale = is_complex(stft_.dtype) ? 1 : 0.5;
      back.end_weight = 1 / (back.scale * back.end_weight);
      pipeline.steps = {back};
      if (signal_) take_gradient(pipeline, back);
    }
    program_.add(std::move(pipeline));
  }

  // The gradient of |z| is z / |z|, and that of its square 2 z.
  void take_gradient(RowPipeline& pipeline, Fft back) const {
    const Epilogue& epilogue = stft_.stages.epilogue;
    const Framing& framing = stft_.framing;
    back.scale *= epilogue.scale * (epilogue.quantity == Quantity::power ? 2 : 1);
    LoadFrames load{signal_.value(), framing.frames, framing.extension, window_};
    load.samples = sizes_.size.samples;
    pipeline.load = load;
    const Fft there{Direction::forward, stft_.dtype, back.lengths};
    const BinGradient step{gradient_, epilogue.quantity, bands_};
    pipeline.steps = {there, step, back};
  }

  // Sample i also stands at position 2 mirror - i.
  void add_reflection(Index mirror, Range samples) {
    if (samples.size() <= 0) return;
    const ArrayView target = out_.part(with_range(out_.box, time_, samples));
    const ArrayView reflected = program_.scratch(target.box, target.dtype);
    const ArrayView own = program_.scratch(target.box, target.dtype);
    Signals to = signals_of(reflected, time_);
    to.origin.offset += 2 * mirror * to.step;
    to.step = -to.step;
    add_sums({2 * mirror - samples.end + 1, 2 * mirror - samples.begin + 1}, to);
    program_.add(copy_of(target, own));
    program_.add_reduction({real_type(target.dtype), Op::sum}, {own.first, reflected.first},
                           volume(target.box) * reals_in(target.dtype), false);
    program_.add(copy_of(own, target));
  }

  Program& program_;
  const StftSettings& stft_;
  RowJob sizes_;
  const Signals& gradient_;
  ArrayView out_;
  Index time_;
  Address window_;
  std::optional<Signals> signal_;  // at which the gradient of a magnitude or power is taken
  std::optional<Bands> bands_;
};

}  // namespace

void write_adjoint(PlanDraft& draft, const SpectralRequest& request, const StftSettings& stft,
                   const RowJob& sizes, const Signals& gradient) {
  check_adjoint(request, stft);
  StftAdjointWriter(draft, stft, sizes, gradient).write();
}

}  // namespace dfft::spectral
