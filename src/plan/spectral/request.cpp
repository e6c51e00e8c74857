#include "plan/spectral/request.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace dfft::spectral {
namespace {

std::string_view name_of(PlanKind kind) {
  constexpr std::string_view kNames[] = {"fft",      "stft", "welch", "bins",
                                         "convolve", "dct",  "dst",   "stream"};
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
  switch (kind) {
    case PlanKind::fft:
      return stage || key == norm || key == length || key == in_place;
    case PlanKind::stft:
      return stage || framing || key == norm || key == length;
    case PlanKind::stream:
      return uses(PlanKind::stft, key) && key != frames && key != signal_lengths && key != pad_to;
    case PlanKind::welch:
      return stage || key == length || key == window_length || key == hop || key == signal_lengths;
    case PlanKind::bins:
      return stage || key == norm || key == split_frequencies;
    case PlanKind::convolve:
      return key == mode || key == correlate;
    default:
      return key == type || key == norm || key == length || key == in_place;
  }
}

// Only a transform has a choice of exchanges, and a stream's arrays are packed and on one rank.
void check_layout_options(PlanKind kind, const Options& options) {
  using enum Key;
  options.refuse_unused({periodic}, name_of(kind));
  if (kind == PlanKind::fft) return;
  options.refuse_unused({spectrum_layout}, name_of(kind));
  if (options.choice<ExchangeMethod>(exchange) == ExchangeMethod::shared) {
    options.refuse_unused({exchange}, name_of(kind));
  }
  if (kind != PlanKind::stream) return;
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
  if (request.kind == PlanKind::bins) {
    text += concat(" frequencies=", list(bytes_in<double>(request.frequencies)));
  }
  if (request.kind == PlanKind::convolve) {
    text += concat(" filter_shape=", join(request.filter_shape, "x"),
                   " filter=", list(bytes_in(request.filter)));
  }
  return text;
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
      return plan_trigonometric(request, context);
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

PlanningCall planning_call(const SpectralRequest& request) {
  const auto write = [&request](const FftProblem& problem, const PlanningContext& context) {
    SpectralRequest variant = request;
    variant.problem = problem;
    PlanDraft draft = draft_of(variant, context);
    draft.title = variant.describe();
    return draft;
  };
  const std::optional<std::string> key = request.cache_key();
  PlanningCall call{request.problem, write, request.describe(), key.has_value(),
                    request.kind == PlanKind::fft};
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
