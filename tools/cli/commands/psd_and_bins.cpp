// dfft psd and dfft bins: spectra that are sums over the pieces of a signal, however long it is.
#include <cmath>

#include "commands/commands.hpp"
#include "out_of_core/piecewise_plan.hpp"
#include "out_of_core/transform.hpp"
#include "output/result.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxPiecesAlone = 16;  // so that no rank waits long for another

constexpr Index kWindowedSamples = 12;  // the room of a sample, with its weight in each cached plan

struct PartialSum {
  Plan plan;  // gives a power, or a complex value, for each row and frequency
  Range samples;
  double weight;
};

class SpectrumAccumulator {
 public:
  // Time is counted in `steps` that each work on `step_samples`. `piece` plans a box of rows and
  // steps.
  SpectrumAccumulator(const InputFile& job, const CommandLine& arguments, ResultFormat format,
                      bool of_powers, std::function<PartialSum(const Box&)> piece)
      : job_(job),
        arguments_(arguments),
        format_(std::move(format)),
        parts_(of_powers ? 1 : 2),
        piece_(std::move(piece)) {}

  // Collective. Ranks share the rows, or if those are few or long, the pieces of each.
  void run(Index steps, Index step_samples, Index fewest_steps) {
    const Context& context = job_.context;
    Shape shape = job_.format().shape;
    shape.back() = steps;
    const Index row_bytes = bins() * 4 * bytes_of(Dtype::complex128);
    const Index step_bytes =
        step_samples * bytes_of(job_.format().dtype) + divide_up(row_bytes, fewest_steps);
    const TileGrid tiling =
        tiles_in_time(job_, shape, std::ssize(shape) - 1, {}, step_bytes, fewest_steps);
    const Index pieces = divide_up(steps, tiling.extent().back());
    const Index groups = tiling.count() / pieces;
    const Index bytes = product(tiling.extent()) * step_bytes;

    ResultWriter result(job_, format_);
    if (groups >= context.size() && pieces <= kMaxPiecesAlone) {
      distribute_work(context, context.size(), groups, bytes * pieces, [&](Index group) {
        const Box rows = start(tiling.at(group * pieces));
        for (Index i = 0; i < pieces; ++i) add(tiling.at(group * pieces + i));
        write(rows, result.array());
      });
    } else {
      for (Index group = 0; group < groups; ++group) {
        const Box rows = start(tiling.at(group * pieces));
        distribute_work(context, context.size(), pieces, bytes,
                        [&](Index i) { add(tiling.at(group * pieces + i)); });
        context.reduce(sums_, sums_, Op::sum, 0);
        on_first_rank(context, [&] { write(rows, result.array()); });
      }
    }
    result.finish();
  }

 private:
  Index bins() const { return format_.shape.back(); }

  Box start(const Box& tile) {
    Box rows = tile.with_last({0, bins()});
    sums_.assign(rows.size() * parts_, 0);
    return rows;
  }

  void add(const Box& tile) {
    const PartialSum piece = piece_(tile);
    job_.check_fits(piece.plan);
    std::byte* const values = input_.at_least(bytes_of(piece.plan.signal()));
    std::byte* const results = output_.at_least(bytes_of(piece.plan.spectrum()));
    job_.signals->read(tile.with_last(piece.samples), values);
    execute(piece.plan, Direction::forward, values, results);
    with_real_type(format_.dtype, [&]<class Real>(Real) {
      const auto* terms = reinterpret_cast<const Real*>(results);
      for (double& sum : sums_) sum += piece.weight * *terms++;
    });
  }

  // A power is turned into another kind by way of its root, which stands for the spectrum.
  void write(const Box& rows, FileArray& out) {
    const bool as_summed = format_.kind == (parts_ == 1 ? "power" : "complex");
    const Index bytes = rows.size() * bytes_of(complex_type(format_.dtype));
    std::byte* const values = input_.at_least(bytes);
    with_real_type(format_.dtype, [&]<class Real>(Real) {
      std::ranges::transform(sums_, reinterpret_cast<Real*>(values), [&](double sum) {
        return static_cast<Real>(parts_ == 1 && !as_summed ? std::sqrt(sum) : sum);
      });
    });
    if (as_summed) return out.write(rows, values);
    const Dtype dtype = parts_ == 1 ? real_type(format_.dtype) : complex_type(format_.dtype);
    std::byte* const results = output_.at_least(bytes);
    convert_spectrum(job_.context, arguments_, dtype, rows.size(), values, results);
    out.write(rows, results);
  }

  const InputFile& job_;
  const CommandLine& arguments_;
  ResultFormat format_;
  Index parts_;
  std::function<PartialSum(const Box&)> piece_;
  std::vector<double> sums_;
  AlignedBuffer input_;
  AlignedBuffer output_;
};

Options local_options(const InputFile& job, const CommandLine& arguments) {
  return arguments.at_rate(job.format().sample_rate).options({{"distribution", "local"}});
}

// Collective. A plan for all rows, which checks the options and tells the result's format.
std::pair<Plan, ResultFormat> plan_whole(const InputFile& job, const std::string& kind,
                                         const std::function<Plan()>& make) {
  std::optional<Plan> whole;
  job.check_has_samples();
  on_every_rank(job.context, [&] { whole = make(); });
  const Shape shape = whole->spectrum().extent;
  ResultFormat format{
      .dtype = whole->spectrum().dtype,
      .shape = shape,
      .kind = kind,
      .scale = scale_of(kind),
      .along = frequency_axis(std::ssize(shape) - 1, job.format().sample_rate.has_value(),
                              job.format().center_frequency,
                              [all = whole->frequencies()](Index bin) { return all[bin]; })};
  return {std::move(*whole), std::move(format)};
}

void psd(InputFile& job, const CommandLine& arguments) {
  check_frame_fits(job, arguments);
  const auto plan = [&](const Shape& shape, const Options& options) {
    return Plan::welch(job.context, job.format().dtype, shape, options);
  };
  auto [whole, format] = plan_whole(job, arguments.option("output", "power"), [&] {
    return plan(job.format().shape, local_options(job, arguments));
  });
  if (arguments.option("scaling", "density") == "density") {
    format.scale.label = job.format().sample_rate ? "power density (dB/Hz)" : "power density (dB)";
  }
  const auto segments = static_cast<Index>(whole.query("frames"));
  const auto hop = static_cast<Index>(whole.query("hop"));
  const auto window = static_cast<Index>(whole.query("window_length"));
  whole = Plan();
  const Options options = local_options(job, arguments.without({"output", "log_floor"}));
  SpectrumAccumulator(
      job, arguments, format, true,
      [&](const Box& tile) {
        const Range samples{tile.last().begin * hop, (tile.last().end - 1) * hop + window};
        return PartialSum{plan(tile.with_last(samples).extent, options), samples,
                          static_cast<double>(tile.last().size()) / static_cast<double>(segments)};
      })
      .run(segments, std::max(hop, window),
           std::clamp<Index>(64 * kKiB / window, 1, std::min<Index>(segments, 32)));
}

// A frequency beyond these is an alias, and most often one in Hz for a file without a sample rate.
void check_frequencies(const InputFile& job, const std::vector<double>& frequencies) {
  const std::optional<double> rate = job.format().sample_rate;
  const double highest = rate.value_or(1) / (is_complex(job.format().dtype) ? 1 : 2);
  for (const double frequency : frequencies) {
    if (std::abs(frequency) <= highest) continue;
    const double center = job.format().center_frequency;
    fail(job.name, " has no frequency ", shortest(center + frequency), ": it reaches ", highest,
         rate ? " Hz" : " cycles a sample; for Hz, give --sample-rate",
         center != 0 ? concat(" around its center frequency of ", shortest(center), " Hz") : "");
  }
}

// What --scaling multiplies by. It takes a pass over the whole window, which is too slow to repeat
// for each piece, so it is read once from what the middle sample contributes with it and without.
double scaling_factor(const InputFile& job, const CommandLine& arguments) {
  const Index length = job.format().length();
  const auto contribution = [&](const std::string& scaling) {
    Options options = local_options(job, arguments.with("scaling", scaling));
    options.set("signal_lower", Shape{length / 2});
    options.set("signal_extent", Shape{1});
    const double sample = 1;
    std::complex<double> sum;
    Plan::bins(job.context, Dtype::float64, {length}, {0.0}, options)
        .forward({&sample, 1}, {&sum, 1});
    return sum.real();
  };
  return contribution(arguments.option("scaling", "none")) / contribution("none");
}

void bins(InputFile& job, const CommandLine& arguments, std::vector<double> frequencies) {
  for (double& frequency : frequencies) frequency -= job.format().center_frequency;
  const auto plan = [&](const Shape& shape, const Options& options) {
    return Plan::bins(job.context, job.format().dtype, shape, frequencies, options);
  };
  auto [whole, format] = plan_whole(job, arguments.option("output", "complex"), [&] {
    check_frequencies(job, frequencies);
    // The result's format does not depend on the length, but the plan's size does.
    const Shape brief = Box::whole(job.format().shape)
                            .with_last({0, std::min<Index>(job.format().length(), 63)})
                            .extent;
    return plan(brief, local_options(job, arguments.without({"window_values"})));
  });
  format.separate_points = true;
  const Index length = job.format().length();
  const bool stays_whole = arguments.option("detrend", "none") != "none" ||
                           arguments.library_options.contains("window_values");
  const CommandLine complex = arguments.without({"output", "log_floor"});
  std::optional<double> factor;
  SpectrumAccumulator(job, arguments, format, false, [&](const Box& tile) {
    const Box part = Box::whole(tile.extent).with_last(tile.last());
    Options options = local_options(job, complex);
    if (part.last().size() < length) {
      if (!factor) factor = scaling_factor(job, complex);
      options.set("scaling", "none");
      options.set("signal_lower", part.lower);
      options.set("signal_extent", part.extent);
    }
    return PartialSum{plan(tile.with_last({0, length}).extent, options), tile.last(),
                      factor.value_or(1)};
  }).run(length, kWindowedSamples, stays_whole ? length : std::min(length, 16 * kKiB));
}

int run_bins(const CommandLine& arguments) {
  std::vector<double> frequencies;
  for (const std::string& word : split(arguments.text("--frequencies"), ',')) {
    frequencies.push_back(read_number("--frequencies", std::string(trimmed(word)), -1e18, 1e18));
  }
  return for_each_input(arguments, [&](InputFile& job) { bins(job, arguments, frequencies); });
}

}  // namespace

Command psd_command() {
  std::vector<std::string> keys = spectral_keys();
  keys.insert(keys.begin(), {"window_length", "hop", "length"});
  return {.name = "psd",
          .summary = "Estimate the power spectral density by Welch's method, as SciPy does",
          .parameters = with_file_parameters({}),
          .option_keys = with_context_keys(keys),
          .run = [](const CommandLine& arguments) {
            return for_each_input(arguments, [&](InputFile& job) { psd(job, arguments); });
          }};
}

Command bins_command() {
  return {.name = "bins",
          .summary = "Measure chosen frequencies, on or between the bins of a transform",
          .parameters = with_file_parameters(
              {{.name = "--frequencies",
                .help = "In Hz, with commas between; without a sample rate, in cycles a sample.",
                .required = true}}),
          .option_keys = with_context_keys(spectral_keys()),
          .run = run_bins};
}

}  // namespace dfft::cli
