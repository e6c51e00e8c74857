// dfft convolve: a file convolved or correlated with a filter from another.
#include "commands/commands.hpp"
#include "input/npy.hpp"
#include "out_of_core/piecewise_plan.hpp"
#include "output/result.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

// In the precision of the signal, and complex if either is.
struct FilterTaps {
  Dtype dtype{};
  Shape shape;
  std::vector<std::byte> values;
};

// Collective.
FilterTaps read_filter(const InputFile& job, const std::string& path) {
  const InputSettings plain({});  // the flags describe the signal's file
  InputFile source = open_input(job.context, plain, path);
  source.report_notes();
  const std::optional<double> wanted = job.format().sample_rate;
  const std::optional<double> own = source.format().sample_rate;
  if (wanted && own && !is_same_rate(*own, *wanted)) {
    if (!job.settings.resample) {
      fail_on_all(job.context,
                  concat(job.name, " is at ", shortest(*wanted), " Hz, but its filter is at ",
                         shortest(*own), " Hz; give --resample to convert the filter"));
    }
    on_every_rank(job.context, [&] { source.signals = resampled(*source.signals, *wanted); });
  }
  // More taps for the same response would make the filter louder.
  const double gain = wanted && own && !is_same_rate(*own, *wanted) ? *own / *wanted : 1;

  const SignalFormat& format = source.format();
  const Dtype precision = job.format().dtype;
  FilterTaps filter{
      is_complex(format.dtype) ? complex_type(precision) : precision, format.shape, {}};
  const Index count = product(filter.shape);
  job.check_memory("its filter", 32 * static_cast<double>(count * bytes_of(real_type(precision))));
  on_every_rank(job.context, [&] {
    const Dtype stored = is_complex(filter.dtype) ? complex_type(format.dtype) : format.dtype;
    std::vector<std::byte> taps(count * bytes_of(stored));
    source.signals->read_padded(Box::whole(filter.shape), stored, taps.data());
    filter.values.resize(count * bytes_of(filter.dtype));
    with_real_type(stored, [&]<class From>(From) {
      with_real_type(filter.dtype, [&]<class To>(To) {
        const auto* from = reinterpret_cast<const From*>(taps.data());
        const std::size_t reals = taps.size() / sizeof(From);
        std::transform(from, from + reals, reinterpret_cast<To*>(filter.values.data()),
                       [&](From tap) { return static_cast<To>(tap * gain); });
      });
    });
  });
  return filter;
}

// Which values of the full convolution along an axis are kept. A correlation's lag 0 is at taps
// - 1.
Range kept_of(const std::string& mode, bool correlate, Index samples, Index taps) {
  if (mode == "full") return {0, samples + taps - 1};
  if (mode == "valid") return {std::min(samples, taps) - 1, std::max(samples, taps)};
  const Index first = mode == "same" ? (taps - 1) / 2 : correlate ? taps - 1 : 0;
  return {first, first + samples};
}

void convolve(InputFile& job, const CommandLine& given) {
  const FilterTaps filter = read_filter(job, given.text("--filter"));
  const Shape& shape = job.format().shape;
  Shape axes;
  PiecewisePlan parts{filter.dtype,
                      {},
                      given.with("correlate", given.has("--correlate") ? "1" : "0"),
                      [&](const Shape& part, const Options& options) {
                        return Plan::convolve(
                            job.context, part, {axes.begin(), axes.end()}, filter.shape,
                            {filter.values.data(), product(filter.shape), filter.dtype}, options);
                      }};
  on_every_rank(job.context, [&] {
    axes = named_axes(given, shape);
    if (shape[axes.back()] == 0) refuse_no_samples(job.name, shape);
    if (axes.size() != filter.shape.size()) {
      fail("the filter ", given.text("--filter"), " has shape ", tuple_text(filter.shape),
           "; give ", "one signal, or with --axes name an axis of ", job.name,
           " for each of the filter's");
    }
    check_axes(job, axes);
    if (product(filter.shape) == 0) refuse_no_samples(given.text("--filter"), filter.shape);
  });
  const bool correlate = given.has("--correlate");
  Shape result_shape = shape;
  Range kept;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    kept = kept_of(given.option("mode", "full"), correlate, shape[axes[i]], filter.shape[i]);
    result_shape[axes[i]] = kept.size();
  }
  parts.batch = fastest_first(std::ssize(shape), false, axes);

  // The slowest of the axes is cut. Each part reads a filter's length more than it writes.
  const Index cut = std::ranges::min_element(axes) - axes.begin();
  Shape whole = axes;
  whole.erase(whole.begin() + cut);
  Index cell_bytes = (whole.empty() ? 2 : 8) * bytes_of(filter.dtype);
  for (const Index axis : whole) cell_bytes *= result_shape[axis];
  const TileGrid tiling =
      tiles_in_time(job, result_shape, axes[cut], whole, cell_bytes, 2 * filter.shape[cut]);

  const Index last = axes.back();
  const Index lag = correlate ? kept.begin - (filter.shape.back() - 1) : 0;
  ResultAxis along = time_axis(last, job.sample_rate_along(last),
                               job.start_along(last) + static_cast<double>(lag));
  if (correlate) along.name = "lag";
  ResultWriter result(job, {.dtype = filter.dtype,
                            .shape = result_shape,
                            .kind = "value",
                            .scale = scale_of("value"),
                            .along = along});
  parts.run(job, tiling, result.array(), {});
  result.finish();
}

int run_convolve(const CommandLine& given) {
  CommandLine arguments = given;
  if (!arguments.has("--filter")) {
    if (arguments.several.size() != 2)
      fail<UsageError>("name an input and a filter, or give --filter");
    arguments.values["--filter"] = arguments.several.back();
    arguments.several.pop_back();
  }
  named_axes(arguments, {});
  if (arguments.has("--center-frequency"))
    fail<UsageError>("--center-frequency does not apply to convolve");
  return for_each_input(arguments, [&](InputFile& job) { convolve(job, arguments); },
                        {.resamples = true});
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
