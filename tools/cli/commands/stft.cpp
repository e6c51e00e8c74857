// dfft stft and dfft features: the spectra of a signal's frames, or their mel bands.
#include <cmath>
#include <limits>

#include "commands/commands.hpp"
#include "input/npy.hpp"
#include "out_of_core/piecewise_plan.hpp"
#include "output/result.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kProbeSamples = Index{1} << 24;  // longer than any preset's frame
constexpr Index kWhisperSamples = 30 * 16000;

Plan plan_stft(const InputFile& job, const Shape& shape, const Options& options) {
  return Plan::stft(job.context, job.format().dtype, shape, options);
}

Plan plan_whole(const InputFile& job, const Shape& shape, const CommandLine& arguments) {
  return plan_stft(job, shape, arguments.options({{"distribution", "local"}}));
}

bool is_whisper(const CommandLine& arguments) {
  return arguments.option("preset", "") == "whisper";
}

bool has_bands(const CommandLine& arguments) {
  return arguments.option("output", "").ends_with("mel") || arguments.option("mels", "0") != "0";
}

// Bands lie at frequencies in Hz, and a model knows the levels of samples within ±1.
void check_rate_and_scale(InputFile& job, const CommandLine& arguments) {
  const SignalFormat& format = job.format();
  if (!format.sample_rate &&
      (has_bands(arguments) || is_whisper(arguments) || job.settings.resample)) {
    fail(job.name, " has no sample rate; give --sample-rate");
  }
  if (format.integers && has_bands(arguments)) {
    fail(job.name,
         " holds integers of an unknown scale; give --full-scale, such as 32768 for 16 bits, ",
         "or 1 to take them as they are");
  }
  if (is_whisper(arguments) && format.rows() > format.length() && format.length() <= 8) {
    fail(job.name, " has shape ", tuple_text(format.shape), "; time must be its last axis");
  }
  if (!is_whisper(arguments) && (!job.settings.resample || job.settings.sample_rate)) return;

  const Options preset{{"preset", arguments.option("preset", "librosa")},
                       {"output", "complex"},
                       {"distribution", "local"}};
  const double usual = plan_stft(job, {kProbeSamples}, preset).query("sample_rate");
  if (is_same_rate(*format.sample_rate, usual)) {
    job.signals->format.sample_rate = usual;
  } else if (job.settings.resample) {
    job.signals = resampled(*job.signals, usual);
  } else {
    fail(job.name, " is at ", shortest(*format.sample_rate), " Hz, but --preset whisper is for ",
         usual, " Hz; give --resample to convert it");
  }
}

// The library's preset is librosa unless one is named, but its floor and range are not the
// command's.
CommandLine with_defaults(const InputFile& job, const CommandLine& given) {
  CommandLine arguments = given.at_rate(job.format().sample_rate.value_or(1));
  auto& options = arguments.library_options;
  if (is_whisper(given)) options.emplace("pad_to", concat(kWhisperSamples));
  if (!options.contains("preset") && is_one_of(options["output"], {"db", "log_mel"})) {
    options.emplace("dynamic_range", "0");
    options.emplace("log_floor", with_real_type(job.format().dtype, []<class Real>(Real) {
                      return shortest(double{std::numeric_limits<Real>::min()});
                    }));
  }
  return arguments;
}

PlotScale scale_of_features(const std::string& kind, const std::string& preset) {
  if (kind == "mel") return scale_of(preset == "tensorflow" ? "magnitude" : "power");
  if (kind != "log_mel") return scale_of(kind);
  if (preset != "whisper") return scale_of(preset == "tensorflow" ? "log" : "db");
  return {.label = "power (dB)", .factor = 40, .offset = -40};  // from (log10 power + 4) / 4
}

ResultFormat result_format(const InputFile& job, const CommandLine& arguments, const Plan& whole) {
  const Shape shape = whole.spectrum().extent;
  const Index last = std::ssize(shape) - 1;
  const char* const usual =
      arguments.option("preset", "") == "tensorflow" ? "time_frequency" : "frequency_time";
  const Index time = arguments.option("order", usual) == "frequency_time" ? last : last - 1;
  if (shape[time] == 0) {
    fail(job.name, " has ", job.format().length(), " samples, too few for a frame of ",
         whole.query("length"), "; give a shorter --length, or --pad-to");
  }
  const Index bins = time == last ? last - 1 : last;

  const std::optional<double> rate = job.format().sample_rate;
  const std::string kind = arguments.option("output", "");
  ResultFormat format{
      .dtype = whole.spectrum().dtype,
      .shape = shape,
      .kind = kind,
      .scale = scale_of_features(kind, arguments.option("preset", "")),
      .along = time_axis(time, rate, job.start_along(last - 1) + whole.query("frame_origin"),
                         whole.query("hop"))};
  if (kind == "frames") {
    format.scale = scale_of("value");
    format.across = time_axis(bins, {});
  } else {
    format.across = frequency_axis(bins, rate.has_value(), job.format().center_frequency,
                                   [all = whole.frequencies()](Index bin) { return all[bin]; });
  }
  return format;
}

// A part cannot know its signal's peak, so values are raised to `range` below it in a second pass.
template <class Real>
void run_and_clamp(const InputFile& job, const PiecewisePlan& parts, const TileGrid& tiling,
                   FileArray& out, double range) {
  const Shape rows(out.format.shape.begin(), out.format.shape.end() - 2);
  std::vector<double> peaks(product(rows), -INFINITY);
  const auto for_each_value = [&](const Box& tile, std::byte* values, const auto& visit) {
    const Box signals = tile.without_last().without_last();
    const Index each = tile.size() / signals.size();
    for (Index signal = 0; signal < signals.size(); ++signal) {
      double& peak = peaks[signals.position(signal, rows)];
      for (Index i = 0; i < each; ++i)
        visit(reinterpret_cast<Real*>(values)[signal * each + i], peak);
    }
  };
  parts.run(job, tiling, out, [&](const Box& tile, std::byte* values) {
    for_each_value(tile, values,
                   [](Real value, double& peak) { peak = std::max<double>(peak, value); });
  });
  job.context.allreduce(peaks, Op::max);

  AlignedBuffer buffer;
  const Index bytes = product(tiling.extent()) * Index{sizeof(Real)};
  distribute_work(job.context, job.context.size(), tiling.count(), bytes, [&](Index number) {
    const Box tile = tiling.at(number);
    std::byte* const values = buffer.at_least(bytes);
    out.read(tile, values);
    for_each_value(tile, values, [&](Real& value, double peak) {
      value = std::max(value, static_cast<Real>(peak) - static_cast<Real>(range));
    });
    out.write(tile, values);
  });
}

void analyse(InputFile& job, const CommandLine& given) {
  job.check_has_samples();
  check_frame_fits(job, given);
  on_every_rank(job.context, [&] { check_rate_and_scale(job, given); });
  const CommandLine arguments = with_defaults(job, given);
  const Shape& shape = job.format().shape;
  std::optional<Plan> whole;
  std::optional<ResultFormat> format;
  on_every_rank(job.context, [&] {
    whole = plan_whole(job, shape, arguments);
    format = result_format(job, arguments, *whole);
  });

  const Index time = format->along.number;
  const Index bins = format->across->number;
  const auto hop = static_cast<Index>(whole->query("hop"));
  const Index frame_bytes =
      hop * bytes_of(job.format().dtype) + format->shape[bins] * bytes_of(format->dtype);
  const TileGrid tiling = tiles_in_time(job, format->shape, time, {bins}, frame_bytes, 1);
  PiecewisePlan parts{
      job.format().dtype, fastest_first(std::ssize(shape) - 1, false, {}), arguments,
      [&](const Shape& part, const Options& options) { return plan_stft(job, part, options); }};

  ResultWriter result(job, *format);
  const double range = whole->query("dynamic_range");
  whole.reset();
  if (range > 0 && tiling.extent()[time] < format->shape[time]) {
    parts.arguments = arguments.with("dynamic_range", "0");
    with_real_type(format->dtype, [&]<class Real>(Real) {
      run_and_clamp<Real>(job, parts, tiling, result.array(), range);
    });
  } else {
    parts.run(job, tiling, result.array(), {});
  }
  result.finish();
}

std::vector<std::string> framing_keys() {
  std::vector<std::string> keys = spectral_keys();
  keys.insert(keys.begin(), {"preset", "window_length", "hop", "length", "norm", "center",
                             "padding", "tail", "window_position", "order", "pad_to"});
  keys.insert(keys.end(), {"dynamic_range", "log_offset", "mels", "mel_min", "mel_max", "mel_scale",
                           "mel_norm", "mel_triangles", "mel_grid"});
  return with_context_keys(keys);
}

int run_frames(CommandLine arguments, const char* usual_kind) {
  arguments.library_options.emplace("output", usual_kind);
  const bool keeps_channels = arguments.has("--keep-channels");
  if (keeps_channels && arguments.has("--mono"))
    fail<UsageError>("--keep-channels and --mono exclude each other");
  const bool converts =
      arguments.has("--resample") || arguments.has("--sample-rate") || is_whisper(arguments);
  return for_each_input(arguments, [&](InputFile& job) { analyse(job, arguments); },
                        {.one_rate = has_bands(arguments) && !converts,
                         .mono_sound = is_whisper(arguments) && !keeps_channels,
                         .resamples = arguments.option("preset", "") != "scipy"});
}

std::vector<Parameter> framing_parameters() {
  return with_file_parameters(
      {flag("--keep-channels", "With --preset whisper, do not mix a sound's channels.")});
}

}  // namespace

Command stft_command() {
  return {.name = "stft",
          .summary = "Write the spectra of a signal's frames, as (frequency, time)",
          .parameters = framing_parameters(),
          .option_keys = framing_keys(),
          .run = [](const CommandLine& arguments) { return run_frames(arguments, "complex"); }};
}

Command features_command() {
  return {.name = "features",
          .summary = "Write log-mel features, as librosa, Whisper, torchaudio or TensorFlow does",
          .parameters = framing_parameters(),
          .option_keys = framing_keys(),
          .run = [](const CommandLine& arguments) { return run_frames(arguments, "log_mel"); }};
}

}  // namespace dfft::cli
