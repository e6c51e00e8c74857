// dfft convolve: a file convolved or correlated with a filter from another.
#include "commands/commands.hpp"
#include "out_of_core/tiles.hpp"
#include "output/result.hpp"

namespace dfft::cli {
namespace {

// Brings `filter` to the rate of `input`, and returns its taps as `dtype`.
std::vector<std::byte> read_taps(const InputFile& input, SignalArray& filter, Dtype dtype) {
  double gain = 1;
  if (input.sample_rate && filter.sample_rate &&
      !is_same_rate(*filter.sample_rate, *input.sample_rate)) {
    if (!input.settings.resample) {
      fail(input.name, " is at ", to_text(*input.sample_rate), " Hz, but its filter is at ",
           to_text(*filter.sample_rate), " Hz; give --resample to convert the filter");
    }
    gain = *filter.sample_rate / *input.sample_rate;  // more taps would make the filter louder
    resample(filter, *input.sample_rate);
  }
  const Index count = product(filter.shape);
  if (count == 0) filter.refuse_no_samples();
  input.check_fits("its filter", 32 * static_cast<double>(count) * bytes_of(real_type(dtype)));
  const Dtype stored = is_complex(dtype) ? complex_type(filter.dtype) : filter.dtype;
  std::vector<std::byte> values(count * bytes_of(stored));
  std::vector<std::byte> taps(count * bytes_of(dtype));
  filter.read_padded(Box::whole(filter.shape), stored, values.data());
  as_reals(stored, values.data(), [&](const auto* from) {
    as_reals(dtype, taps.data(), [&]<class Real>(Real* to) {
      for (Index i = 0; i < count * reals_in(dtype); ++i) to[i] = static_cast<Real>(from[i] * gain);
    });
  });
  return taps;
}

// Which values of the full convolution along an axis are kept. Lag 0 is at taps - 1.
Range kept_of(const std::string& mode, bool correlate, Index samples, Index taps) {
  if (mode == "full") return {0, samples + taps - 1};
  if (mode == "valid") return {std::min(samples, taps) - 1, std::max(samples, taps)};
  const Index first = mode == "same" ? (taps - 1) / 2 : correlate ? taps - 1 : 0;
  return {first, first + samples};
}

void convolve(const InputFile& input, const CommandLine& arguments) {
  const InputSettings plain({});  // the flags describe the signal's file
  InputFile filter(input.context, plain, arguments.at("--filter"));
  const Dtype dtype = is_complex(filter.dtype) ? complex_type(input.dtype) : input.dtype;
  std::vector<std::byte> taps;
  Shape axes;
  on_every_rank(input.context, [&] {
    taps = read_taps(input, filter, dtype);
    axes = input.chosen_axes();
    if (input.shape[axes.back()] == 0) input.refuse_no_samples();
    if (std::ssize(axes) == filter.ndim()) return;
    fail("the filter ", filter.name, " has shape ", tuple_text(filter.shape), "; give one signal, ",
         "or with --axes name an axis of ", input.name, " for each of the filter's");
  });
  const bool correlate = arguments.has("--correlate");
  const std::string mode = arguments.options.text("mode", "full");
  Shape shape = input.shape;
  Range kept;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    kept = kept_of(mode, correlate, input.shape[axes[i]], filter.shape[i]);
    shape[axes[i]] = kept.size();
  }

  // The slowest of the axes is cut. Each part reads a filter's length more than it writes.
  const Index cut = std::ranges::min_element(axes) - axes.begin();
  Shape whole = axes;
  whole.erase(whole.begin() + cut);
  Index cell_bytes = (whole.empty() ? 2 : 8) * bytes_of(dtype);
  for (const Index axis : whole) cell_bytes *= shape[axis];
  const TileGrid tiles =
      tiles_in_time(input, shape, axes[cut], whole, cell_bytes, 2 * filter.shape[cut]);
  const auto make_plan = [&](const Shape& part, const Options& options) {
    return Plan::convolve(input.context, part, {axes.begin(), axes.end()}, filter.shape,
                          {taps.data(), product(filter.shape), dtype}, options);
  };

  const Index last = axes.back();
  const Index lag = correlate ? kept.begin - (filter.length() - 1) : 0;
  ResultAxis along = time_axis(last, input.sample_rate_along(last),
                               input.start_along(last) + static_cast<double>(lag));
  if (correlate) along.name = "lag";
  write_result(input, {dtype, shape, "value", along}, [&](const SignalArray& out) {
    compute_tiles(input, fastest_first(input.ndim(), axes), tiles,
                  arguments.options.with("correlate", correlate ? "1" : "0"), out, make_plan);
  });
}

int run_convolve(const CommandLine& given) {
  CommandLine arguments = given;
  if (!arguments.has("--filter")) {
    if (arguments.several.size() != 2)
      fail<UsageError>("name an input and a filter, or give --filter");
    arguments["--filter"] = arguments.several.back();
    arguments.several.pop_back();
  }
  if (arguments.has("--center-frequency"))
    fail<UsageError>("--center-frequency does not apply to convolve");
  const auto work = [&](InputFile& input) { convolve(input, arguments); };
  return for_each_input(arguments, work, {.resamples = true});
}

}  // namespace

Command convolve_command() {
  return {.name = "convolve",
          .summary = "Convolve or correlate a file with a filter",
          .parameters = with_file_parameters(
              {{"--filter", "A file with the filter's taps. By default, the second of two inputs."},
               flag("--correlate", "Correlate: reverse and conjugate the filter."),
               {"--axes",
                "An axis of the input for each of the filter's, with commas between, or "
                "all. By default, the last."}}),
          .option_keys = with_context_keys({"mode"}),
          .run = run_convolve};
}

}  // namespace dfft::cli
