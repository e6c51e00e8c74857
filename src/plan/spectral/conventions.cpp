#include "plan/spectral/conventions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/checked.hpp"

namespace dfft::spectral {
namespace {

// Settings are "key=value" words; of two for one key, the first counts.
struct PresetSettings {
  std::string_view settings;
  std::string_view mel;      // for output=mel
  std::string_view log_mel;  // for output=log_mel
  Output logarithm;          // that which log_mel takes
  std::string_view limits;   // for that logarithm, with or without mel bands
  double decibels;           // its dynamic range
  Index default_length;      // of the transform, if it does not follow from the window's
  Index default_window;      // if it does not follow from the transform's
  Index hops_per_window;     // unless the settings have a hop
};

constexpr std::string_view kCommon =
    "window=hann center=1 padding=zeros tail=drop window_position=center order=frequency_time "
    "mels=0 mel_min=0 mel_scale=slaney mel_norm=slaney mel_triangles=hertz mel_grid=bins";

// In the order of Preset.
constexpr PresetSettings kConventions[] = {
    {"sample_rate=22050", "output=power mels=128", "output=db mels=128", Output::db,
     "log_floor=1e-10", 80, 2048, 0, 4},
    {"tail=pad window_position=left scaling=spectrum", "output=power mels=128",
     "output=db mels=128", Output::db, "", 0, 0, 256, 2},
    {"sample_rate=16000 padding=reflect mel_scale=htk mel_norm=none mel_grid=whole_nyquist",
     "output=power mels=128", "output=db mels=128", Output::db, "log_floor=1e-10", 0, 400, 0, 2},
    {"sample_rate=8000 center=0 window_position=left order=time_frequency mel_min=125 mel_max=3800 "
     "mel_scale=htk mel_norm=none mel_triangles=mel mel_grid=nyquist",
     "output=magnitude mels=20", "output=log mels=20", Output::log, "log_offset=1e-6", 0, 0, 1024,
     4},
    // (log10(x) + 4) / 4 is decibels / 40 + 1.
    {"sample_rate=16000 padding=reflect tail=drop_last hop=160 output=log_mel",
     "output=power mels=80", "output=db mels=80 output_scale=0.025 output_offset=1", Output::db,
     "log_floor=1e-10", 80, 400, 0, 0}};

constexpr std::string_view kWelch = "center=0 tail=drop detrend=mean scaling=density output=power";

void fill_in(Options& options, std::string_view settings) {
  for (const std::string_view setting : split(settings, ' ')) {
    const std::size_t equals = setting.find('=');
    const OptionSpec& spec = find_option(setting.substr(0, equals));
    if (!options.has(spec.key)) options.set(spec, setting.substr(equals + 1));
  }
}

template <class Choice>
Choice choice_or(const Options& options, Key key, Choice fallback) {
  return options.has(key) ? options.choice<Choice>(key) : fallback;
}

double number_or(const Options& options, Key key, double fallback) {
  return options.has(key) ? options.number(key) : fallback;
}

// Turns the outputs mel and log_mel into what they stand for, and adds what is not set.
Options with_preset(Options options, const PresetSettings& convention) {
  fill_in(options, convention.settings);
  const Output output = choice_or(options, Key::output, Output::complex);
  if (output == Output::mel || output == Output::log_mel) {
    Options features;
    fill_in(features, output == Output::mel ? convention.mel : convention.log_mel);
    options = options.over(features);
    options.set(spec_of(Key::output), choice_name(Key::output, features.integer(Key::output)));
    if (options.integer(Key::mels) == 0) {
      fail(DFFT_ERROR_ARGUMENT, "option mels is 0, but output is ",
           choice_name(Key::output, output), "; ask for at least one band");
    }
  }
  if (choice_or(options, Key::output, Output::complex) == convention.logarithm) {
    fill_in(options, convention.limits);
    const double range =
        convention.decibels * std::max(0.0, number_or(options, Key::output_scale, 1));
    if (!options.has(Key::dynamic_range))
      options.set(spec_of(Key::dynamic_range), std::array{range});
  }
  fill_in(options, kCommon);
  return options;
}

// The lengths of the transform and the window.
std::pair<Index, Index> read_lengths(const Options& options, Preset preset, Index default_window) {
  Index length = 0;
  Index window = 0;
  if (options.has(Key::length)) length = options.integers(Key::length).at(0);
  if (options.has(Key::window_values)) window = std::ssize(options.numbers(Key::window_values));
  if (options.has(Key::window_length)) window = options.integer(Key::window_length);
  const Index default_length = kConventions[static_cast<int>(preset)].default_length;
  if (window == 0) {
    window = length > 0 ? length : std::max(default_length, default_window);
    if (default_window > 0) window = std::min(window, default_window);
  }
  if (length == 0) {
    length = preset == Preset::tensorflow ? static_cast<Index>(std::bit_ceil<std::uint64_t>(window))
                                          : std::max(window, default_length);
  }
  if (length < window || length > kMaxFrameLength) {
    fail(DFFT_ERROR_ARGUMENT, "option length is ", length,
         "; it must be from window_length, which is ", window, ", to 2^28");
  }
  return {length, window};
}

Framing read_framing(const Options& options, Preset preset, Index default_window) {
  if (options.has(Key::length) && options.integers(Key::length).size() != 1) {
    fail(DFFT_ERROR_ARGUMENT, "option length has ", options.integers(Key::length).size(),
         " values; frames need one");
  }
  const auto [length, window] = read_lengths(options, preset, default_window);
  const Index hops = kConventions[static_cast<int>(preset)].hops_per_window;
  const Index hop = options.has(Key::hop)     ? options.integer(Key::hop)
                    : preset == Preset::scipy ? ceil_div(window, hops)
                                              : std::max<Index>(1, window / hops);
  const bool centred =
      options.choice<WindowPosition>(Key::window_position) == WindowPosition::center;
  const Index span = centred ? length : window;
  const Index lead = (span - window) / 2;
  const Index margin = options.flag(Key::center) ? span / 2 : 0;
  const SignalExtension extension{options.choice<Padding>(Key::padding), margin,
                                  options.integer(Key::pad_to)};
  checked_multiply(extension.pad_to, 64, "option pad_to");
  Framing framing{length,    {lead - margin, hop, window, lead},    span,
                  extension, options.choice<TailFrames>(Key::tail), {}};
  if (options.has(Key::frames)) {
    framing.fixed_count = options.integer(Key::frames);
    checked_multiply(*framing.fixed_count, 64 * hop, "option frames times the hop");
  }
  return framing;
}

void check_output(Output output, PlanKind kind) {
  const bool framed = kind == PlanKind::stft || kind == PlanKind::stream;
  const bool needs_frames = output >= Output::mel;
  const bool needs_phase = output == Output::complex || output == Output::phase;
  if ((needs_frames && !framed) || (needs_phase && kind == PlanKind::welch)) {
    fail(DFFT_ERROR_ARGUMENT, "option output is ", choice_name(Key::output, output),
         needs_frames ? ", which only an STFT gives" : ", but Welch's method averages power",
         "; choose magnitude, power, log, log_power or db");
  }
}

Epilogue read_finish(const Options& options, Output output, DType dtype) {
  using enum Output;
  const bool as_is = output == complex || output == frames;
  for (const Key key : {Key::output_scale, Key::output_offset}) {
    if (!as_is || !options.has(key)) continue;
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name, " is set, but output is ",
         choice_name(Key::output, output), "; leave it out, or choose a real output");
  }
  const double least = real_type(dtype) == DType::float32 ? std::numeric_limits<float>::min()
                                                          : std::numeric_limits<double>::min();
  return {.quantity = as_is                                  ? Quantity::value
                      : output == phase                      ? Quantity::phase
                      : output == magnitude || output == log ? Quantity::magnitude
                                                             : Quantity::power,
          .logarithm = output == log || output == log_power || output == db,
          .floor = number_or(options, Key::log_floor, least),
          .offset = number_or(options, Key::log_offset, 0),
          .scale = number_or(options, Key::output_scale, 1) *
                   (output == db ? 10 / std::numbers::ln10 : 1),
          .shift = number_or(options, Key::output_offset, 0)};
}

std::optional<MelBank> read_mel(const Options& options, const StftSettings& stft) {
  const Index mels = options.integer(Key::mels);
  if (mels == 0) return std::nullopt;
  const Quantity quantity = stft.stages.epilogue.quantity;
  if (is_complex(stft.dtype) || (quantity != Quantity::magnitude && quantity != Quantity::power)) {
    fail(DFFT_ERROR_ARGUMENT, "option mels is ", mels,
         ", with output=", choice_name(Key::output, stft.stages.output), " of a ",
         name_of(stft.dtype),
         " signal; mel bands need a real signal, and an output such as mel or log_mel");
  }
  if (!options.has(Key::sample_rate)) {
    fail(DFFT_ERROR_ARGUMENT,
         "mel bands need the option sample_rate, which this preset leaves open");
  }
  return MelBank::make(options, mels, stft.framing.length, stft.stages.sample_rate);
}

}  // namespace

StageOptions StageOptions::read(const Options& options, PlanKind kind, DType dtype) {
  const Output output = choice_or(options, Key::output, Output::complex);
  check_output(output, kind);
  const double sample_rate = number_or(options, Key::sample_rate, 1);
  if (sample_rate == 0) fail(DFFT_ERROR_ARGUMENT, "option sample_rate is 0; it must be positive");
  return {choice_or(options, Key::detrend, Detrend::none) == Detrend::mean,
          choice_or(options, Key::scaling, Scaling::none), sample_rate, output,
          read_finish(options, output, dtype)};
}

DType StageOptions::result_type(DType signal) const {
  if (output == Output::frames) return signal;
  return output == Output::complex ? complex_type(signal) : real_type(signal);
}

Index Framing::count(Index samples) const {
  samples = std::max(samples, extension.pad_to);
  if (samples == 0) return 0;
  const Index margin = extension.margin;
  if (fixed_count) return *fixed_count;
  const Index beyond_first = samples + 2 * margin - span;
  if (tail == TailFrames::pad) return 1 + ceil_div(std::max<Index>(beyond_first, 0), frames.hop);
  if (tail == TailFrames::pad_all) return ceil_div(samples + 2 * margin, frames.hop);
  return beyond_first < 0 ? 0 : beyond_first / frames.hop + (tail == TailFrames::drop ? 1 : 0);
}

Range Framing::samples_for(Range wanted, Index samples) const {
  if (wanted.size() == 0) return {};
  const Index first = frames.start + wanted.begin * frames.hop;
  const Index end = first + (wanted.size() - 1) * frames.hop + frames.count;
  Range read{first, end};
  if (extension.padding != Padding::zeros) {
    const Index padded = std::max(samples, extension.pad_to);
    if (first < 0) read.end = std::max(end, 1 - first);
    if (end > padded)
      read.begin = std::min(first, 2 * padded - 1 - std::min(end, padded + extension.margin));
  }
  read.begin = std::clamp<Index>(read.begin, 0, samples);
  return {read.begin, std::clamp(read.end, read.begin, samples)};
}

StftSettings StftSettings::read(const Options& given, PlanKind kind, DType dtype, Index samples) {
  const bool welch = kind == PlanKind::welch;
  const Preset preset = welch ? Preset::scipy : given.choice<Preset>(Key::preset);
  const PresetSettings& convention = kConventions[static_cast<int>(preset)];
  Options options = given;
  if (welch) {
    fill_in(options, kWelch);
    check_output(options.choice<Output>(Key::output), kind);
  }
  options = with_preset(std::move(options), convention);
  if (preset == Preset::whisper && options.number(Key::sample_rate) != 16000) {
    fail(DFFT_ERROR_ARGUMENT, "option sample_rate is ", options.number(Key::sample_rate),
         " Hz, but the preset whisper needs 16000 Hz; resample the signal");
  }

  StftSettings stft{.dtype = dtype,
                    .stages = StageOptions::read(options, kind, dtype),
                    .framing = read_framing(options, preset,
                                            welch ? std::min(convention.default_window, samples)
                                                  : convention.default_window),
                    .window = {},
                    .mel = {},
                    .order = options.choice<SpectrogramOrder>(Key::order),
                    .dynamic_range = number_or(options, Key::dynamic_range, 0)};
  if (stft.dynamic_range > 0 && stft.stages.epilogue.quantity == Quantity::value) {
    fail(DFFT_ERROR_ARGUMENT, "option dynamic_range is ", stft.dynamic_range, ", but output is ",
         choice_name(Key::output, stft.stages.output), "; leave it out, or choose a real output");
  }
  stft.mel = read_mel(options, stft);

  const Index count = stft.framing.frames.count;
  if (preset == Preset::tensorflow && count % 2 == 1) fill_in(options, "window_symmetric=1");
  stft.one_sided = options.flag(Key::one_sided);
  if (stft.stages.output != Output::complex)
    options.refuse_unused({Key::one_sided}, "an output that is not complex");
  stft.takes_window = kind == PlanKind::stft && options.text(Key::window) == "response";
  if (stft.takes_window) {
    if (stft.stages.scaling != Scaling::none || given.has(Key::window_values) ||
        given.has(Key::signal_lengths)) {
      fail(DFFT_ERROR_ARGUMENT, "option window is response, which does not go with window_values, ",
           "signal_lengths or a scaling; set scaling=none, and leave the others out");
    }
    options.set(spec_of(Key::window), "rectangular");
  }
  const Window window(options, count);
  const double factor = (stft.one_sided ? 2 : 1) *
                        window.factor(stft.stages.scaling, stft.stages.sample_rate) *
                        norm_factor(options.choice<Norm>(Key::norm), Direction::forward,
                                    static_cast<double>(stft.framing.length));
  stft.window = window.values({0, count});
  for (double& weight : stft.window) weight *= factor;
  return stft;
}

Index StftSettings::results() const {
  if (mel) return std::ssize(mel->bands);
  return stages.output == Output::frames ? framing.frames.count : bins();
}

std::string StftSettings::warning() const {
  const Index empty = mel ? std::ranges::count(mel->bands, 0, &Band::count) : 0;
  if (empty == 0) return "";
  return concat(empty, " of ", results(), " mel bands hold no bin of a transform of ",
                framing.length, " points, and give a constant; use fewer mels or a greater length");
}

std::vector<double> StftSettings::frequencies() const {
  if (mel) return mel->peaks;
  if (stages.output == Output::frames) {
    fail(DFFT_ERROR_ARGUMENT, "the plan's output is frames, which have no frequencies");
  }
  std::vector<double> hertz(bins());
  for (Index bin = 0; bin < bins(); ++bin) {
    hertz[bin] = bin_frequency(bin, framing.length, !is_complex(dtype), stages.sample_rate);
  }
  return hertz;
}

}  // namespace dfft::spectral
