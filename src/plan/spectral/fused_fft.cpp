// A transform with a load stage before it and a store stage after it.
#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "plan/fft.hpp"
#include "plan/spectral/conventions.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {
namespace {

// One window for each transformed axis, over the samples that the transform keeps.
class AxisWindows {
 public:
  AxisWindows(const SpectralRequest& request, const StageOptions& stages) {
    const FftProblem& problem = request.problem;
    for (const Index axis : problem.axes) {
      windows_.emplace_back(request.options, problem.used_shape()[axis]);
      factor_ *= windows_.back().factor(stages.scaling, stages.sample_rate);
    }
  }

  const Window& operator[](std::size_t i) const { return windows_[i]; }
  bool are_rectangular() const { return std::ranges::all_of(windows_, &Window::is_rectangular); }
  double factor() const { return factor_; }

  // The product of all but the last, for each line of a unit.
  std::vector<double> line_weights(const Dims& extent) const {
    std::vector<double> products = {1};
    for (std::size_t i = 0; i + 1 < windows_.size(); ++i) {
      const std::vector<double> values = windows_[i].values({0, extent[i]});
      std::vector<double> next;
      for (const double product : products) {
        for (const double value : values) next.push_back(product * value);
      }
      products = std::move(next);
    }
    return products;
  }

 private:
  std::vector<Window> windows_;
  double factor_ = 1;
};

void add_local(Program& program, const SpectralRequest& request, const StageOptions& stages,
               const ArrayView& in, const ArrayView& out) {
  const FftProblem& problem = request.problem;
  const DType dtype = problem.dtype;
  const AxisWindows windows(request, stages);
  LoadLines load{
      Lines(in.part(intersection(in.box, Box::whole(problem.used_shape()))), problem.axes)};
  load.removes_mean = stages.removes_mean;
  if (!windows.are_rectangular()) {
    const Dims& extent = load.from.row.box.extent;
    load.window = program.tables->add_reals(windows[extent.size() - 1].values({0, extent.back()}),
                                            dtype, reals_in(dtype));
    if (extent.size() > 1)
      load.line_weights = program.tables->add_reals(windows.line_weights(extent), dtype);
  }
  const Fft fft{Direction::forward, dtype, problem.lengths,
                windows.factor() * problem.scale(Direction::forward)};
  const StoreLines store{Lines(out, problem.axes), stages.epilogue};
  program.add(RowPipeline::of_lines("transforms", load, {fft}, store));
}

// Ranks exchange tiles between the stages, so these take a pass each, through scratch arrays.
void add_spanning(Program& program, const SpectralRequest& request, const PlanningContext& context,
                  const Decomposition& parts, const StageOptions& stages, const ArrayView& in,
                  const ArrayView& out) {
  if (stages.removes_mean) {
    fail(DFFT_ERROR_UNSUPPORTED, "option detrend is mean, but the ranks share each transform; ",
         "leave it out, or use distribution=batch");
  }
  const FftProblem& problem = request.problem;
  const DType dtype = complex_type(problem.dtype);
  const AxisWindows windows(request, stages);
  const Dims order = all_axes(problem.shape.size());
  const ArrayView signal = program.make_array(in.box, problem.dtype, buffer::kSignal, order);
  const ArrayView spectrum = program.make_array(out.box, dtype, buffer::kSpectrum, order);
  program.reserved[buffer::kSpectrum] += kTileSlack;
  const Box used = intersection(in.box, Box::whole(problem.used_shape()));
  for (std::size_t i = 0; i < problem.axes.size() && !used.empty(); ++i) {
    std::vector<double> factors;
    for (const double weight : windows[i].values(range_of(used, problem.axes[i]))) {
      factors.insert(factors.end(), {weight, 0});
    }
    Dims strides(used.extent.size(), 0);
    strides[problem.axes[i]] = bytes_of(dtype);
    program.add(Product{used.extent, i == 0 ? in : signal,
                        Operand{dtype, program.tables->add_reals(factors, dtype), strides}, signal,
                        false, i == 0 ? windows.factor() : 1});
    if (windows.are_rectangular()) break;
  }
  add_distributed_fft(program, problem, parts, context);
  if (out.box.empty()) return;
  const Lines lines = Lines(out, {std::ssize(problem.shape) - 1});
  const LineRows to(lines);
  const Index count = lines.length();
  program.add(StoreStage{{dtype, spectrum.first, count * bytes_of(dtype), bytes_of(dtype)},
                         to.signals,
                         count,
                         stages.epilogue},
              to.job, volume(lines.batch.box));
}

}  // namespace

PlanDraft plan_fused_fft(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const StageOptions stages = StageOptions::read(request.options, PlanKind::fft, problem.dtype);
  request.options.refuse_unused({Key::split_complex, Key::adjoint}, "a transform with stages");
  if (!problem.is_plain()) {
    fail(DFFT_ERROR_UNSUPPORTED,
         "one of the options kinds, modes, full_spectrum and one_sided is set, but a transform "
         "with a ",
         "window, a scaling, mean removal or a real output is an FFT with all of its modes");
  }
  if (problem.in_place) {
    fail(DFFT_ERROR_UNSUPPORTED,
         "option in_place is 1, but a transform with stages needs two buffers");
  }
  if (Box::whole(problem.used_shape()).empty() && !Box::whole(problem.spectrum_shape()).empty()) {
    fail(DFFT_ERROR_ARGUMENT, "shape ", problem.shape, " leaves the stages no samples");
  }
  // The transform itself works on packed arrays.
  FftProblem packed = problem;
  packed.signal.strides = packed.spectrum.strides = std::nullopt;
  const Decomposition parts = decompose(packed, context.placement, context.boxes);
  PlanDraft draft{array_of(problem.shape, problem.dtype, parts.signal.layout.box, problem.signal),
                  array_of(problem.spectrum_shape(), stages.result_type(problem.dtype),
                           parts.spectrum.layout.box, problem.spectrum),
                  "it has a window, a scaling, mean removal or a real output"};
  draft.axes = problem.axis_specs();
  const ArrayView in = draft.input(Direction::forward);
  const ArrayView out = draft.output(Direction::forward);
  if (!parts.is_local) {
    add_spanning(draft.forward, request, context, parts, stages, in, out);
  } else if (!out.box.empty()) {
    add_local(draft.forward, request, stages, in, out);
  }
  return draft;
}

}  // namespace dfft::spectral
