// dfft stft and dfft features: the spectra of a signal's frames, or their mel bands.
#include <cfloat>

#include "commands/commands.hpp"
#include "out_of_core/transform.hpp"
#include "output/result.hpp"

namespace dfft::cli {
namespace {

constexpr Index kProbeSamples = Index{1} << 24;  // longer than any preset's frame
constexpr Index kWhisperSamples = 30 * 16000;

bool has_bands(const NamedValues& options) {
  return options.text("output").ends_with("mel") || options.text("mels", "0") != "0";
}

// Bands lie at frequencies in Hz, and a model knows the levels of samples within ±1.
void check_rate_and_scale(InputFile& input, const NamedValues& options) {
  const std::string preset = options.text("preset", "librosa");
  const bool whisper = preset == "whisper";
  if (!input.sample_rate && (has_bands(options) || whisper || input.settings.resample)) {
    fail(input.name, " has no sample rate; give --sample-rate");
  }
  if (input.integers && has_bands(options)) {
    fail(input.name, " holds integers of an unknown scale; give --full-scale, such as 32768 for ",
         "16 bits, or 1 to take them as they are");
  }
  if (whisper && input.rows() > input.length() && input.length() <= 8) {
    fail(input.name, " has shape ", tuple_text(input.shape), "; time must be its last axis");
  }
  if (!whisper && (!input.settings.resample || input.settings.sample_rate)) return;

  const Options probe = local_options({{"preset", preset}, {"output", "complex"}});
  const double usual =
      Plan::stft(input.context, input.dtype, {kProbeSamples}, probe).query("sample_rate");
  if (is_same_rate(*input.sample_rate, usual)) {
    input.sample_rate = usual;
  } else if (input.settings.resample) {
    resample(input, usual);
  } else {
    fail(input.name, " is at ", to_text(*input.sample_rate), " Hz, but --preset whisper is for ",
         usual, " Hz; give --resample to convert it");
  }
}

// The library's preset is librosa unless one is named, but its floor and range are not the
// command's.
NamedValues with_defaults(const InputFile& input, NamedValues options) {
  if (options.text("preset") == "whisper") options.emplace("pad_to", concat(kWhisperSamples));
  if (!options.has("preset") && is_one_of(options["output"], {"db", "log_mel"})) {
    options.emplace("dynamic_range", "0");
    options.emplace("log_floor", to_text(is_single(input.dtype) ? FLT_MIN : DBL_MIN));
  }
  return at_rate(options, input.sample_rate.value_or(1));
}

PlotScale scale_of_features(const std::string& kind, const std::string& preset) {
  if (kind == "mel") return scale_of(preset == "tensorflow" ? "magnitude" : "power");
  if (kind != "log_mel") return scale_of(kind);
  if (preset != "whisper") return scale_of(preset == "tensorflow" ? "log" : "db");
  return {.label = "power (dB)", .factor = 40, .offset = -40};  // from (log10 power + 4) / 4
}

ResultDescriptor describe_spectrogram(const InputFile& input, const NamedValues& options,
                                      const Plan& whole) {
  const std::string preset = options.text("preset");
  const std::string kind = options.text("output");
  const char* const usual = preset == "tensorflow" ? "time_frequency" : "frequency_time";
  Index bins = input.ndim() - 1;
  Index time = input.ndim();
  if (options.text("order", usual) != "frequency_time") std::swap(bins, time);
  if (whole.spectrum().extent[time] == 0) {
    fail(input.name, " has ", input.length(), " samples, too few for a frame of ",
         whole.query("length"), "; give a shorter --length, or --pad-to");
  }
  ResultAxis across = kind == "frames" ? time_axis(0, {}) : frequency_axis(input, whole);
  across.number = bins;
  const double first = input.start_along(input.ndim() - 1) + whole.query("frame_origin");
  return {.dtype = whole.spectrum().dtype,
          .shape = whole.spectrum().extent,
          .kind = kind,
          .along = time_axis(time, input.sample_rate, first, whole.query("hop")),
          .across = across,
          .scale = scale_of_features(kind, preset)};
}

// Collective. Raises the values of each signal to `range` below its peak, which no tile could know
// by itself. Each rank visits the tiles that it has written.
void limit_range(const Context& context, const TileGrid& tiles, const SignalArray& out,
                 double range) {
  const Index per_signal = product(out.shape, out.ndim() - 2, out.ndim());
  std::vector<double> peaks(product(out.shape) / per_signal, -HUGE_VAL);
  std::vector<std::byte> buffer(product(tiles.extent()) * bytes_of(out.dtype));
  for (const bool raises : {false, true}) {
    distribute_work(context, tiles.count(), std::ssize(buffer), [&](Index number) {
      const Box tile = tiles.at(number);
      const Shape strides = strides_of(out.shape);
      out.read(tile, buffer.data());
      Range{0, tile.size()}.in_pieces(
          product(tile.extent, out.ndim() - 2, out.ndim()), [&](Range signal) {
            double& peak = peaks[tile.position(signal.begin, strides) / per_signal];
            as_reals(out.dtype, buffer.data(), [&]<class Real>(Real* values) {
              const Real least = static_cast<Real>(peak) - static_cast<Real>(range);
              for (Index i = signal.begin; i < signal.end; ++i) {
                peak = std::max<double>(peak, values[i]);
                if (raises) values[i] = std::max(values[i], least);
              }
            });
          });
      if (raises) out.write(tile, buffer.data());
    });
    if (!raises) context.allreduce(peaks, Op::max);
  }
}

void write_spectrogram(InputFile& input, NamedValues options) {
  const auto make_plan = [&](const Shape& shape, const Options& chosen) {
    return Plan::stft(input.context, input.dtype, shape, chosen);
  };
  Index hop = 0;
  double range = 0;
  const ResultDescriptor descriptor = make_on_every_rank(input.context, [&] {
    check_frames_fit(input, options);
    check_rate_and_scale(input, options);
    options = with_defaults(input, options);
    const Plan whole = make_plan(input.shape, local_options(options));
    hop = static_cast<Index>(whole.query("hop"));
    range = whole.query("dynamic_range");
    return describe_spectrogram(input, options, whole);
  });

  const Index time = descriptor.along.number;
  const Index bins = descriptor.across->number;
  const Index frame_bytes =
      hop * bytes_of(input.dtype) + descriptor.shape[bins] * bytes_of(descriptor.dtype);
  const TileGrid tiles = tiles_in_time(input, descriptor.shape, time, {bins}, frame_bytes, 1);
  const bool limits_later = range > 0 && tiles.extent()[time] < descriptor.shape[time];
  if (limits_later) options["dynamic_range"] = "0";
  write_result(input, descriptor, [&](const SignalArray& out) {
    compute_tiles(input, fastest_first(input.ndim() - 1), tiles, options, out, make_plan);
    if (limits_later) limit_range(input.context, tiles, out, range);
  });
}

int run_frames(const CommandLine& arguments) {
  NamedValues options = arguments.options;
  options.emplace("output", arguments.command == "stft" ? "complex" : "log_mel");
  const bool whisper = options.text("preset") == "whisper";
  const bool keeps_channels = arguments.has("--keep-channels");
  if (keeps_channels && arguments.has("--mono"))
    fail<UsageError>("--keep-channels and --mono exclude each other");
  const bool converts = arguments.has("--resample") || arguments.has("--sample-rate") || whisper;
  return for_each_input(arguments, [&](InputFile& input) { write_spectrogram(input, options); },
                        {.one_rate = has_bands(options) && !converts,
                         .mono_sound = whisper && !keeps_channels,
                         .resamples = options.text("preset") != "scipy"});
}

Command frames_command(const char* name, const char* summary) {
  Strings keys = with_spectral_keys({"preset", "window_length", "hop", "length", "norm", "center",
                                     "padding", "tail", "window_position", "order", "pad_to"});
  keys.insert(keys.end(), {"dynamic_range", "log_offset", "mels", "mel_min", "mel_max", "mel_scale",
                           "mel_norm", "mel_triangles", "mel_grid"});
  const Parameter keep = flag("--keep-channels", "With --preset whisper, do not mix the channels.");
  return {name, summary, with_file_parameters({keep}), with_context_keys(keys), run_frames};
}

}  // namespace

Command stft_command() {
  return frames_command("stft", "Write the spectra of a signal's frames, as (frequency, time)");
}

Command features_command() {
  return frames_command(
      "features", "Write log-mel features, as librosa, Whisper, torchaudio or TensorFlow does");
}

}  // namespace dfft::cli
