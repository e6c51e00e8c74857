// dfft fft: the spectrum of a file along any of its axes, or its inverse.
#include "commands/commands.hpp"
#include "out_of_core/transform.hpp"
#include "output/result.hpp"

namespace dfft::cli {
namespace {

// A half spectrum of m bins is that of 2m - 2 samples if its last bin is real, and else of 2m - 1.
// A bin within the rounding of the others tells nothing, nor does a spectrum that is all real.
Index length_of_half_spectrum(const InputFile& input) {
  const Index even = 2 * (input.length() - 1);
  const std::optional<double> rate = input.grid->in_hertz ? input.settings.sample_rate : 1;
  if (even == 0) return 1;
  if (rate && std::abs(*rate / input.grid->step - static_cast<double>(even) - 0.5) < 0.6) {
    return std::llround(*rate / input.grid->step);
  }
  for (Index row = 0; row < input.rows(); ++row) {
    std::vector<std::complex<double>> bins;
    double energy = 0;
    double imaginary = 0;
    Range{0, input.length()}.in_pieces(64 * kKiB, [&](Range piece) {
      bins.resize(piece.size());
      input.read(input.row(row).with_last(piece), bins.data());
      for (const std::complex<double> bin : bins) {
        energy += std::norm(bin);
        imaginary = std::max(imaginary, std::abs(bin.imag()));
      }
    });
    const double rounding = 2e-6 * std::sqrt(energy / static_cast<double>(input.length()));
    if (std::abs(bins.back().imag()) > rounding) return even + 1;
    if (bins.back().imag() == 0 && std::min(std::abs(bins.back().real()), imaginary) > rounding)
      return even;
  }
  fail(input.name, " is the spectrum of ", even, " or of ", even + 1, " samples; give --length");
}

FftRequest read_request(InputFile& input, const CommandLine& arguments, Shape lengths) {
  bool real = arguments.has("--real");
  // A spectrum in a table shows by its frequencies whether its signal was real, and at what rate.
  if (const std::optional<FrequencyColumn>& grid = input.grid) {
    if (grid->two_sided && real)
      fail(input.name, " is the full spectrum of a complex signal; leave out --real");
    real = real || (!grid->two_sided && input.length() > 1);
    if (real && lengths.empty()) lengths = {length_of_half_spectrum(input)};
    if (grid->in_hertz && grid->step > 0 && !input.sample_rate)
      input.sample_rate = grid->step * (lengths.empty() ? input.length() : lengths.back());
  }
  const Shape axes = input.chosen_axes();
  if (lengths.empty()) {
    for (const Index axis : axes) lengths.push_back(input.shape[axis]);
    if (real) lengths.back() = 2 * (lengths.back() - 1);
    if (std::ranges::min(lengths) < 1) input.refuse_no_samples();
  }
  if (lengths.size() != axes.size()) {
    fail("--length has ", lengths.size(), " values; it needs one for each of the ", axes.size(),
         " axes");
  }
  FftRequest fft{input.dtype, Direction::forward, axes, lengths,
                 at_rate(arguments.options, input.sample_rate_along(axes.back()))};
  if (arguments.has("--inverse")) {
    fft.direction = Direction::inverse;
    fft.dtype = real ? real_type(input.dtype) : complex_type(input.dtype);
  }
  check_size("the result of " + input.name, fft.out_shape(input.shape));
  return fft;
}

ResultDescriptor describe_result(const InputFile& input, const FftRequest& fft) {
  const Index axis = fft.axes.back();
  const Index length = fft.lengths.back();
  const std::optional<double> rate = input.sample_rate_along(axis);
  const auto frequency = [=, two_sided = is_complex(fft.dtype)](Index bin) {
    if (two_sided && 2 * bin >= length) bin -= length;
    return rate.value_or(1) * static_cast<double>(bin) / static_cast<double>(length);
  };
  ResultAxis along = fft.inverse() ? time_axis(axis, rate) : frequency_axis(input, axis, frequency);
  if (fft.axes.size() > 1) along.name.insert(0, concat("axis ", axis, ' '));
  const std::string kind = fft.inverse() ? "value" : fft.options.text("output", "complex");
  return {fft.out_dtype(), fft.out_shape(input.shape), kind, along};
}

int run_fft(const CommandLine& arguments) {
  const Shape lengths = read_list(arguments.options, "length", 1, Index{1} << 40);
  const bool inverse = arguments.has("--inverse");
  if (arguments.has("--real") && !inverse) fail<UsageError>("--real goes with --inverse");
  for (const char* flag : {"--start", "--duration", "--resample", "--center-frequency"}) {
    if (inverse && arguments.has(flag))
      fail<UsageError>(flag, " is for a signal, not for --inverse");
  }
  for (const std::string& key : with_spectral_keys()) {
    if (inverse && arguments.options.has(key))
      fail<UsageError>(flag_for(key), " is for the forward transform, not for --inverse");
  }
  return for_each_input(arguments, [&](InputFile& input) {
    const FftRequest fft =
        make_on_every_rank(input.context, [&] { return read_request(input, arguments, lengths); });
    write_result(input, describe_result(input, fft), [&](const SignalArray& out) {
      run_transform(input.context, input, fft, input, out);
    });
  });
}

}  // namespace

Command fft_command() {
  return {
      .name = "fft",
      .summary = "Transform a file along any of its axes; real input gives the half spectrum",
      .parameters = with_file_parameters(
          {{"--axes", "The axes to transform, with commas between, or all. By default, the last."},
           flag("--inverse", "Go from a spectrum back to its signal."),
           flag("--real",
                "With --inverse: the input is the half spectrum of a real signal, whose "
                "length is even unless --length gives it.")}),
      .option_keys = with_context_keys(with_spectral_keys({"length", "norm"})),
      .run = run_fft};
}

}  // namespace dfft::cli
