#include "plan/spectral/request.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "plan/fft.hpp"

namespace dfft::spectral {
namespace {

std::string_view name_of(PlanKind kind) {
  constexpr std::string_view kNames[] = {"fft",      "stft",     "welch", "bins",
                                         "convolve", "dct",      "dst",   "stream",
                                         "filter",   "analytic", "czt",   "a filter's stream"};
  return kNames[static_cast<int>(kind)];
}

// The options that decide what is computed.
bool shapes_result(Key key) {
  return key == Key::norm || key == Key::length || key == Key::in_place ||
         (key >= Key::window && key <= Key::split_frequencies);
}

bool uses(PlanKind kind, Key key) {
  using enum Key;
  const bool stage = key >= window && key <= sample_rate;
  const bool framing = key >= preset && key <= mel_grid;
  const bool by_axis = key == length || key == in_place || key == kinds || key == modes;
  switch (kind) {
    case PlanKind::fft:
      return stage || by_axis || key == norm || (key >= full_spectrum && key <= adjoint);
    case PlanKind::filter:
      return by_axis || (key >= response_form && key <= channel_axes);
    case PlanKind::analytic:
      return key == length;
    case PlanKind::czt:
      return key == start_radius || key == radius_ratio;
    case PlanKind::filter_stream:
      return key == correlate || key == length;
    case PlanKind::stft:
      return stage || framing || key == norm || key == length || key == one_sided || key == adjoint;
    case PlanKind::stream:
      return key == inverse ||
             (uses(PlanKind::stft, key) && key != frames && key != signal_lengths &&
              key != pad_to && key != one_sided && key != adjoint);
    case PlanKind::welch:
      return stage || key == length || key == window_length || key == hop ||
             key == signal_lengths || key == pair;
    case PlanKind::bins:
      return stage || key == norm || key == split_frequencies;
    case PlanKind::convolve:
      return key == mode || key == correlate || key == channel_axes;
    default:
      return key == type || key == norm || key == orthogonalize || key == adjoint ||
             (by_axis && key != kinds);
  }
}

bool is_transform(PlanKind kind) {
  return kind == PlanKind::fft || kind == PlanKind::dct || kind == PlanKind::dst;
}
bool is_round_trip(PlanKind kind) {
  return kind == PlanKind::filter || kind == PlanKind::analytic || kind == PlanKind::czt;
}

void set_trigonometric_kinds(SpectralRequest& request) {
  FftProblem& problem = request.problem;
  const Dims& types = request.options.integers(Key::type);
  if (types.size() != 1 && types.size() != problem.axes.size()) {
    fail(DFFT_ERROR_ARGUMENT, "option type has ", types.size(),
         " values; it needs 1, or naxes, which is ", problem.axes.size());
  }
  const auto first =
      static_cast<Index>(request.kind == PlanKind::dct ? AxisKind::dct1 : AxisKind::dst1);
  for (std::size_t i = 0; i < problem.axes.size(); ++i)
    problem.kinds.push_back(static_cast<AxisKind>(first + types[types.size() == 1 ? 0 : i] - 1));
}

// Only a transform has a choice of exchanges, and a stream's arrays are packed and on one rank.
void check_layout_options(PlanKind kind, const Options& options) {
  using enum Key;
  options.refuse_unused({periodic}, name_of(kind));
  if (is_transform(kind)) return;
  options.refuse_unused({spectrum_layout, split_complex}, name_of(kind));
  if (is_round_trip(kind)) return;
  if (options.choice<ExchangeMethod>(exchange) == ExchangeMethod::shared) {
    options.refuse_unused({exchange}, name_of(kind));
  }
  if (kind != PlanKind::stream && kind != PlanKind::filter_stream) return;
  options.refuse_unused({signal_strides, spectrum_strides, signal_lower, signal_extent,
                         spectrum_lower, spectrum_extent, grid},
                        name_of(kind));
  if (options.choice<Distribution>(distribution) != Distribution::local) {
    options.refuse_unused({distribution}, name_of(kind));
  }
}

template <class T>
std::string_view bytes_in(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// `list` gives the text for the bytes of a list that may be long.
template <class List>
std::string value_of(const Options& options, const OptionSpec& spec, const List& list) {
  switch (spec.type) {
    case OptionType::choice:
      return std::string(choice_name(spec.key, options.integer(spec.key)));
    case OptionType::text:
      return options.text(spec.key);
    case OptionType::number:
      return concat(options.number(spec.key));
    case OptionType::numbers:
      return list(bytes_in<double>(options.numbers(spec.key)));
    case OptionType::integers: {
      const Dims& values = options.integers(spec.key);
      return values.size() <= DFFT_MAX_DIMS ? join(values, ",") : list(bytes_in<Index>(values));
    }
    default:
      return concat(options.integer(spec.key));
  }
}

template <class List>
std::string words_of(const SpectralRequest& request, const List& list) {
  const FftProblem& problem = request.problem;
  std::string text = concat(name_of(request.kind), " ", problem.ArrayProblem::describe(),
                            " axes=", join(problem.axes, ","));
  for (const OptionSpec& spec : option_table()) {
    const bool counts = shapes_result(spec.key) || spec.key == Key::spectrum_layout;
    if (!counts || spec.key == Key::in_place || !request.options.has(spec.key)) continue;
    text += concat(" ", spec.name, "=", value_of(request.options, spec, list));
  }
  if (problem.half) text += concat(" stored=", name_of(*problem.half));
  if (request.kind == PlanKind::czt) text += concat(" count=", request.count);
  if (request.kind == PlanKind::bins || request.kind == PlanKind::czt) {
    text += concat(" frequencies=", list(bytes_in<double>(request.frequencies)));
  }
  if (request.kind == PlanKind::convolve) {
    text += concat(" filter_shape=", join(request.filter_shape, "x"),
                   " filter=", list(bytes_in<std::byte>(request.filter)));
  }
  return text;
}

// A tile has fewer signals than the option lists. Its executions give the true lengths.
void fit_lengths_to_tile(SpectralRequest& request) {
  if (!request.options.has(Key::signal_lengths)) return;
  const Dims& shape = request.problem.shape;
  const Index pair = request.options.choice<PairOutput>(Key::pair) != PairOutput::none ? 2 : 1;
  const Index signals = product_of({shape.begin(), shape.end() - 1}) / pair;
  request.options.set(spec_of(Key::signal_lengths), join(Dims(signals, shape.back()), ","));
}

PlanDraft draft_of(const SpectralRequest& request, const PlanningContext& context) {
  switch (request.kind) {
    case PlanKind::fft:
      return plan_fused_fft(request, context);
    case PlanKind::welch:
      return plan_welch(request, context);
    case PlanKind::bins:
      return plan_bins(request, context);
    case PlanKind::convolve:
      return plan_convolution(request, context);
    case PlanKind::dct:
    case PlanKind::dst:
      return plan_fft(request.problem, context);
    case PlanKind::filter:
      return plan_filter(request, context);
    case PlanKind::analytic:
      return plan_analytic(request, context);
    case PlanKind::czt:
      return plan_czt(request, context);
    default:
      return plan_stft(request, context);
  }
}

}  // namespace

std::string SpectralRequest::describe() const {
  return words_of(*this, [](std::string_view bytes) {
    return concat("digest:", comm::Digest::of(bytes).call);
  });
}

std::optional<std::string> SpectralRequest::cache_key() const {
  bool too_large = false;
  std::string key = words_of(*this, [&](std::string_view bytes) {
    too_large = too_large || std::ssize(bytes) > 256 * kKiB;
    return too_large ? "" : concat(bytes.size(), ":", bytes);
  });
  if (too_large) return std::nullopt;
  return key;
}

void check_options(PlanKind kind, const Options& options) {
  for (const OptionSpec& spec : option_table()) {
    if (!options.has(spec.key) || !shapes_result(spec.key) || uses(kind, spec.key)) continue;
    if (spec.key == Key::sample_rate || (spec.key == Key::in_place && !options.flag(spec.key)))
      continue;
    fail(DFFT_ERROR_ARGUMENT, "option ", spec.name, " is set, but ", name_of(kind),
         " does not use it; leave it out");
  }
  check_layout_options(kind, options);
}

bool has_stages(const Options& options) {
  const auto chosen = [&](Key key) { return options.has(key) && options.integer(key) != 0; };
  return chosen(Key::detrend) || chosen(Key::scaling) || chosen(Key::output) ||
         options.has(Key::window_values) || options.has(Key::output_scale) ||
         options.has(Key::output_offset) ||
         (options.has(Key::window) && options.text(Key::window) != "rectangular");
}

PlanningCall planning_call(const std::shared_ptr<SpectralRequest>& shared) {
  SpectralRequest& request = *shared;
  if (request.kind == PlanKind::dct || request.kind == PlanKind::dst)
    set_trigonometric_kinds(request);
  const bool converts = request.kind == PlanKind::dct || request.kind == PlanKind::dst ||
                        request.kind == PlanKind::stft || request.kind == PlanKind::convolve;
  if (request.problem.half && !converts) {
    fail(DFFT_ERROR_UNSUPPORTED, "dtype is ", name_of(*request.problem.half),
         ", which only STFTs, convolutions and transforms without stages take; use float32");
  }
  request.problem.round_trip = request.kind == PlanKind::filter;
  request.problem.check_axes();
  const auto write = [shared](const FftProblem& problem, const PlanningContext& context) {
    SpectralRequest variant = *shared;
    variant.problem = problem;
    if (problem.shape != shared->problem.shape) fit_lengths_to_tile(variant);
    PlanDraft draft = draft_of(variant, context);
    draft.title = variant.describe();
    return draft;
  };
  const std::optional<std::string> key = request.cache_key();
  PlanningCall call{request.problem, write, request.describe(), key.has_value(),
                    is_transform(request.kind) || is_round_trip(request.kind)};
  call.problem.details = key.value_or("");
  return call;
}

Index next_fast_length(Index length) {
  Index best = 2 * length;
  for (Index fives = 1; fives < best; fives *= 5) {
    for (Index odd = fives; odd < best; odd *= 3) {
      Index candidate = odd;
      while (candidate < length) candidate *= 2;
      best = std::min(best, candidate);
    }
  }
  return best;
}

}  // namespace dfft::spectral
