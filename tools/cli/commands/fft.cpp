// dfft fft: the spectrum of a file along any of its axes, or its inverse.
#include <cmath>

#include "commands/commands.hpp"
#include "out_of_core/transform.hpp"
#include "output/result.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxLength = Index{1} << 40;  // the library's

Shape lengths_of(const CommandLine& arguments) {
  const std::string text = arguments.option("length", "");
  return text.empty() ? Shape{} : integer_list("--length", text, 1, kMaxLength);
}

void check_usage(const CommandLine& arguments) {
  lengths_of(arguments);
  named_axes(arguments, {});
  if (!arguments.has("--inverse")) {
    if (arguments.has("--real")) fail<UsageError>("--real goes with --inverse");
    return;
  }
  for (const char* flag : {"--start", "--duration", "--resample", "--center-frequency"}) {
    if (arguments.has(flag)) fail<UsageError>(flag, " is for a signal, not for --inverse");
  }
  for (const std::string& key : spectral_keys()) {
    if (arguments.library_options.contains(key)) {
      fail<UsageError>(flag_for(key), " is for the forward transform, not for --inverse");
    }
  }
}

// A half spectrum of m bins is that of 2m - 2 samples if its last bin is real, and else of 2m - 1.
// A bin within the rounding of the others tells nothing, nor does a spectrum that is all real.
Index length_of_half_spectrum(InputFile& job) {
  const SignalFormat& format = job.format();
  const Index even = 2 * (format.length() - 1);
  const std::optional<double> rate = format.grid->in_hertz ? job.settings.sample_rate : 1;
  if (even == 0) return 1;
  if (rate && std::abs(*rate / format.grid->step - static_cast<double>(even) - 0.5) < 0.6) {
    return std::llround(*rate / format.grid->step);
  }
  const Box rows = Box::whole(format.shape).without_last();
  for (Index row = 0; row < rows.size(); ++row) {
    std::vector<std::complex<double>> bins;
    double energy = 0;
    double imaginary = 0;
    Range{0, format.length()}.in_pieces(64 * kKiB, [&](Range piece) {
      bins.resize(piece.size());
      job.signals->read(rows.element(row).then(piece), reinterpret_cast<std::byte*>(bins.data()));
      for (const std::complex<double> bin : bins) {
        energy += std::norm(bin);
        imaginary = std::max(imaginary, std::abs(bin.imag()));
      }
    });
    const double rounding = 2e-6 * std::sqrt(energy / static_cast<double>(format.length()));
    if (std::abs(bins.back().imag()) > rounding) return even + 1;
    if (bins.back().imag() == 0 && std::min(std::abs(bins.back().real()), imaginary) > rounding)
      return even;
  }
  fail(job.name, " is the spectrum of ", even, " or of ", even + 1, " samples; give --length");
}

// A spectrum in a table shows by its frequencies whether its signal was real, and at what rate.
CommandLine with_frequency_grid(InputFile& job, CommandLine arguments) {
  const std::optional<FrequencyGrid> grid = job.format().grid;
  if (!grid) return arguments;
  if (grid->two_sided && arguments.has("--real")) {
    fail(job.name, " is the full spectrum of a complex signal; leave out --real");
  }
  Index length = job.format().length();
  if (!grid->two_sided && (length > 1 || arguments.has("--real"))) {
    arguments.values["--real"] = "";
    if (lengths_of(arguments).empty())
      arguments.library_options["length"] = concat(length_of_half_spectrum(job));
  }
  if (!lengths_of(arguments).empty()) length = lengths_of(arguments).back();
  if (grid->in_hertz && grid->step > 0 && !job.format().sample_rate) {
    job.signals->format.sample_rate = grid->step * static_cast<double>(length);
  }
  return arguments;
}

FftRequest read_transform(const InputFile& job, const CommandLine& arguments) {
  const SignalFormat& format = job.format();
  FftRequest transform{format.dtype,
                       Direction::forward,
                       named_axes(arguments, format.shape),
                       lengths_of(arguments),
                       {}};
  transform.arguments = arguments.at_rate(job.sample_rate_along(transform.axes.back()));
  if (arguments.has("--inverse")) {
    transform.direction = Direction::inverse;
    transform.dtype =
        arguments.has("--real") ? real_type(format.dtype) : complex_type(format.dtype);
  }
  if (transform.lengths.empty()) {
    for (const Index axis : transform.axes) transform.lengths.push_back(format.shape[axis]);
    if (arguments.has("--real")) transform.lengths.back() = 2 * (transform.lengths.back() - 1);
    if (std::ranges::min(transform.lengths) < 1) refuse_no_samples(job.name, format.shape);
  }
  if (transform.lengths.size() != transform.axes.size()) {
    fail("--length has ", transform.lengths.size(), " values; it needs one for each of the ",
         transform.axes.size(), " axes");
  }
  check_size(concat("the result of ", job.name), transform.out_shape(format.shape));
  check_axes(job, transform.axes);
  return transform;
}

ResultFormat result_format(const InputFile& job, const FftRequest& transform) {
  const Index axis = transform.axes.back();
  const Index length = transform.lengths.back();
  const std::optional<double> rate = job.sample_rate_along(axis);
  const bool two_sided = is_complex(transform.dtype);
  const auto frequency = [=](Index bin) {
    if (two_sided && 2 * bin >= length) bin -= length;
    return rate.value_or(1) * static_cast<double>(bin) / static_cast<double>(length);
  };
  const std::string kind =
      transform.inverse() ? "value" : transform.arguments.option("output", "complex");
  const double center =
      axis + 1 == std::ssize(job.format().shape) ? job.format().center_frequency : 0;
  ResultAxis along = transform.inverse()
                         ? time_axis(axis, rate)
                         : frequency_axis(axis, rate.has_value(), center, frequency);
  if (transform.axes.size() > 1) along.name.insert(0, concat("axis ", axis, ' '));
  return {.dtype = transform.out_dtype(),
          .shape = transform.out_shape(job.format().shape),
          .kind = kind,
          .scale = scale_of(kind),
          .along = along};
}

int run_fft(const CommandLine& arguments) {
  check_usage(arguments);
  return for_each_input(arguments, [&](InputFile& job) {
    std::optional<FftRequest> transform;
    on_every_rank(job.context,
                  [&] { transform = read_transform(job, with_frequency_grid(job, arguments)); });
    ResultWriter result(job, result_format(job, *transform));
    run_transform(job, *transform, *job.signals, result.array(), job.context.size());
    result.finish();
  });
}

}  // namespace

Command fft_command() {
  std::vector<std::string> keys = spectral_keys();
  keys.insert(keys.begin(), {"length", "norm"});
  return {
      .name = "fft",
      .summary =
          "Transform a file along its last axis or any others; real input gives the "
          "half spectrum",
      .parameters = with_file_parameters(
          {{"--axes", "The axes to transform, with commas between, or all. By default, the last."},
           flag("--inverse", "Go from a spectrum back to its signal."),
           flag("--real",
                "With --inverse: the input is the half spectrum of a real signal, whose "
                "length is even unless --length gives it.")}),
      .option_keys = with_context_keys(keys),
      .run = run_fft};
}

}  // namespace dfft::cli
