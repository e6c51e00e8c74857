// Plans that transform, multiply and transform back: filters, the analytic signal, and the chirp-z
// transform.
#include <cmath>
#include <complex>
#include <numbers>

#include "core/checked.hpp"
#include "core/error.hpp"
#include "plan/fft.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {
namespace {

// `parts` are the signal's. The output has the same cuts, in proportion along an axis that changes.
PlanDraft draft_for(const FftProblem& problem, const Decomposition& parts,
                    const PlanningContext& context, DType dtype, const Dims& shape,
                    std::string no_inverse) {
  const Box own = split_alike(parts.signal.boxes[context.placement.rank], problem.shape, shape);
  PlanDraft draft{PlanArray(problem.shape, parts.signal.layout),
                  array_of(shape, dtype, own, problem.spectrum), std::move(no_inverse)};
  if (problem.in_place && !problem.spectrum.strides) draft.spectrum = draft.signal;
  return draft;
}

void write(PlanDraft& draft, const FftProblem& problem, const Decomposition& parts,
           const PlanningContext& context, const Response& response) {
  const SideDistribution output{
      split_alike(parts.signal.boxes, problem.shape, draft.spectrum.shape), draft.spectrum.layout};
  add_round_trip(draft.forward, problem, parts, context, response, output, draft.spectrum.shape);
  draft.facts["flops"] = draft.forward.costs.flops;
}

// Has the value at first + i * step for index box.lower + i of one axis, whatever the other
// indices.
ArrayView vector_along(Index axis, const Box& box, DType dtype, Address first) {
  ArrayView vector{Operand{dtype, first, Dims(box.extent.size(), 0)}, box};
  vector.strides[axis] = bytes_of(dtype);
  return vector;
}

Response filter_response(PlanDraft& draft, const SpectralRequest& request, const Layout& spectrum) {
  const FftProblem& problem = request.problem;
  const Options& options = request.options;
  const auto form = options.choice<ResponseForm>(Key::response_form);
  const DType dtype = options.flag(Key::real_response) ? real_type(spectrum.dtype) : spectrum.dtype;
  if (form != ResponseForm::reciprocal_sum)
    options.refuse_unused({Key::response_at_zero}, "a response that is no reciprocal_sum");
  const ArrayView array =
      add_response_array(draft, request, problem.spectrum_shape(), dtype, spectrum.box);
  if (form == ResponseForm::array) return {{array}};

  options.refuse_unused({Key::channel_axes}, "a response of one vector for each axis");
  if (problem.axes.size() > kMaxResponseTerms) {
    fail(DFFT_ERROR_UNSUPPORTED, "option response_form is ", choice_name(Key::response_form, form),
         ", which takes at most ", kMaxResponseTerms, " axes, but naxes is ", problem.axes.size(),
         "; use response_form=array");
  }
  Response response{{},
                    {form == ResponseForm::reciprocal_sum, options.number(Key::response_at_zero)}};
  draft.response_bytes = 0;
  for (const Index axis : problem.axes) {
    response.terms.push_back(
        vector_along(axis, spectrum.box, dtype, {buffer::kOperand, draft.response_bytes}));
    draft.response_bytes += draft.response.value().layout.box.extent[axis] * bytes_of(dtype);
  }
  return response;
}

// exp(i 2 pi turns) * exp(growth). Turns are reduced in a wider precision, since they reach n^2.
std::complex<double> spiral(long double turns, long double growth) {
  const auto angle =
      static_cast<double>(2 * std::numbers::pi_v<long double> * (turns - std::round(turns)));
  return std::polar(static_cast<double>(std::exp(growth)), angle);
}

// A table of value(i) for each i below `count`, which only a plan that runs computes.
template <class Value>
Address add_complex_table(Program& program, DType dtype, Index count, const Value& value) {
  return program.tables->add(
      checked_multiply(count, bytes_of(dtype), "the plan's tables"), [=](std::byte* to) {
        in_precision(dtype, [&]<class T>(T /*precision*/) {
          for (Index i = 0; i < count; ++i)
            reinterpret_cast<std::complex<T>*>(to)[i] = std::complex<T>(value(i));
        });
      });
}

// The problem of a round trip on complex numbers along the last axis.
FftProblem widened(FftProblem problem, Index length) {
  if (problem.shape.back() == 0)
    fail(DFFT_ERROR_ARGUMENT, "shape ", problem.shape, " has no samples along its last axis");
  problem.lengths = {length};
  problem.full_spectrum = problem.is_real();
  problem.round_trip = true;
  problem.norm = Norm::none;
  return problem;
}

}  // namespace

PlanDraft plan_filter(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const Decomposition parts = decompose_round_trip(problem, context);
  PlanDraft draft =
      draft_for(problem, parts, context, problem.dtype, problem.shape, "it is a filter");
  draft.axes = problem.axis_specs();
  write(draft, problem, parts, context, filter_response(draft, request, parts.spectrum.layout));
  return draft;
}

// Positive frequencies are doubled, and negative ones dropped.
PlanDraft plan_analytic(const SpectralRequest& request, const PlanningContext& context) {
  if (!request.problem.is_real()) {
    fail(DFFT_ERROR_ARGUMENT, "dtype is ", name_of(request.problem.dtype),
         ", but only a real signal has an analytic one");
  }
  const Index n = request.problem.lengths[0];
  const FftProblem problem = widened(request.problem, n);
  const DType dtype = complex_type(problem.dtype);
  const Decomposition parts = decompose_round_trip(problem, context);
  PlanDraft draft = draft_for(problem, parts, context, dtype, problem.spectrum_shape(),
                              "it gives the analytic signal");
  const Box& box = parts.spectrum.layout.box;
  const Address weights =
      add_complex_table(draft.forward, dtype, box.empty() ? 0 : n, [n](Index k) {
        return std::complex<double>((k == 0 || 2 * k == n ? 1.0
                                     : 2 * k < n          ? 2.0
                                                          : 0.0) /
                                    static_cast<double>(n));
      });
  write(draft, problem, parts, context,
        {{vector_along(problem.axes[0], box, dtype, weights)}, {}, true});
  return draft;
}

// X[k] = sum of x[j] a^-j w^(j k), and j k = (j^2 + k^2 - (k - j)^2) / 2 makes that a convolution.
PlanDraft plan_czt(const SpectralRequest& request, const PlanningContext& context) {
  const Options& options = request.options;
  const Index n = request.problem.shape.back();
  const Index m = request.count;
  const Index length = 2 * next_fast_length(ceil_div(n + m - 1, 2));
  const FftProblem problem = widened(request.problem, length);
  const DType dtype = complex_type(problem.dtype);
  const long double rate = options.has(Key::sample_rate) ? options.number(Key::sample_rate) : 1;
  const long double first = request.frequencies[0] / rate;
  const long double step = request.frequencies[1] / rate;
  const long double log_a = std::log(static_cast<long double>(options.number(Key::start_radius)));
  const long double log_w = -std::log(static_cast<long double>(options.number(Key::radius_ratio)));
  // Rounding errors grow by the span of the chirp's magnitudes.
  const auto longest = static_cast<long double>(std::max(n, m) - 1);
  const long double digits = std::abs(log_w) * longest * longest / 2 / std::numbers::ln10;
  const int spare_digits = dtype == DType::complex64 ? 3 : 8;
  if (!(digits <= spare_digits) || !std::isfinite(log_a)) {
    fail(DFFT_ERROR_ARGUMENT, "options start_radius and radius_ratio are ",
         options.number(Key::start_radius), " and ", options.number(Key::radius_ratio),
         "; both must be positive, and so many points with that ratio must not cost more than ",
         spare_digits,
         " digits of the result; bring radius_ratio nearer to 1, or take fewer points");
  }
  // w^(j^2 / 2) or its reciprocal, times z^j.
  const auto chirp = [step, log_w](Index index, long double sign, long double turns = 0,
                                   long double growth = 0) {
    const auto j = static_cast<long double>(index);
    return spiral(j * turns - sign * step * j * j / 2, j * growth + sign * log_w * j * j / 2);
  };

  Dims shape = problem.shape;
  shape.back() = m;
  const Decomposition parts = decompose_round_trip(problem, context);
  PlanDraft draft = draft_for(problem, parts, context, dtype, shape, "it is a chirp-z transform");
  draft.facts = {{"sample_rate", static_cast<double>(rate)}, {"frequencies", m}};
  Program& program = draft.forward;
  const Address kernel = add_complex_table(program, dtype, length, [=](Index i) {
    return i < m ? chirp(i, -1) : i > length - n ? chirp(length - i, -1) : 0;
  });
  const Layout line{dtype, Box::whole({length}), {1}};
  const TransformSpec spec{
      line, line, {0}, {length}, true, 1 / static_cast<double>(length), 1, Direction::forward};
  program.add_setup().add(TransformStep{spec, Direction::forward, kernel, kernel});
  Response response{
      {vector_along(problem.axes[0], parts.spectrum.layout.box, dtype, kernel)}, {}, true};
  response.load_factors =
      add_complex_table(program, dtype, n, [=](Index j) { return chirp(j, 1, -first, -log_a); });
  response.store_factors =
      add_complex_table(program, dtype, m, [=](Index k) { return chirp(k, 1); });
  write(draft, problem, parts, context, response);
  return draft;
}

}  // namespace dfft::spectral
