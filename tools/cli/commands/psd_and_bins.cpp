// dfft psd and dfft bins: spectra that are sums over the pieces of a signal, however long it is.
#include "commands/commands.hpp"
#include "out_of_core/transform.hpp"
#include "output/result.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxPiecesAlone = 16;   // so that no rank waits long for another
constexpr Index kWindowedSamples = 12;  // the room of a sample, with its weight in each cached plan

// What one piece of some rows adds to their spectra.
struct PartialSum {
  Plan plan;     // gives a power, or a complex value, for each row and frequency
  Shape origin;  // of the plan's signal within the input
  double weight;
  Plan powers = {};  // for a coherence, those of the pair, which follow its cross spectrum
};

struct SpectrumSum {
  std::string summed_kind;  // "power", "complex" or "coherence"
  // Time is counted in `steps` that each work on `step_samples`.
  Index steps;
  Index step_samples;
  Index fewest_steps;                          // in a piece
  std::function<PartialSum(const Box&)> plan;  // for a box of rows and steps
};

// Writes the `sums` of some `rows` as the kind that `options` ask for. A power becomes another kind
// by way of its root, which stands for the spectrum.
void write_sums(const Context& context, const NamedValues& options, const std::string& summed_kind,
                std::vector<double> sums, const Box& rows, const SignalArray& out) {
  if (summed_kind == "coherence") {
    for (Index k = 0, n = out.length(); k < n; ++k) {
      const double cross = std::hypot(sums[2 * k], sums[2 * k + 1]);
      sums[k] = cross / sums[2 * n + k] * (cross / sums[3 * n + k]);
    }
    return out.write(rows, sums.data());
  }
  const bool converts = options.text("output", summed_kind) != summed_kind;
  const bool powers = summed_kind == "power";
  const Dtype dtype = powers ? real_type(out.dtype) : complex_type(out.dtype);
  std::array<AlignedBuffer, 2> memory;
  Span values(memory[0].at_least(rows.size() * bytes_of(dtype)), rows.size(), dtype);
  as_reals(dtype, values.data(), [&]<class Real>(Real* value) {
    for (const double sum : sums)
      *value++ = static_cast<Real>(powers && converts ? std::sqrt(sum) : sum);
  });
  if (converts) values = convert_spectrum(context, options, values, memory[1]);
  out.write(rows, values.data());
}

// Collective. Ranks share the rows, or if those are few or long, the pieces of each.
void compute_sum(const InputFile& input, const NamedValues& options, const SpectrumSum& sum,
                 const SignalArray& out) {
  const Context& context = input.context;
  Shape shape = out.shape;
  shape.back() = sum.steps;
  const Index row_bytes = out.length() * 4 * bytes_of(Dtype::complex128);
  const Index step_bytes =
      input.rows() / std::max<Index>(out.rows(), 1) * sum.step_samples * bytes_of(input.dtype) +
      divide_up(row_bytes, sum.fewest_steps);
  const TileGrid tiles =
      tiles_in_time(input, shape, out.ndim() - 1, {}, step_bytes, sum.fewest_steps);
  const Index pieces = divide_up(sum.steps, tiles.extent().back());
  const Index groups = tiles.count() / pieces;
  const Index bytes = product(tiles.extent()) * step_bytes;

  PlanBuffers buffers;
  std::vector<double> sums;
  const auto start = [&](Index group) {
    const Box rows = tiles.at(group * pieces).with_last({0, out.length()});
    sums.assign(rows.size() * (sum.summed_kind == "power"     ? 1
                               : sum.summed_kind == "complex" ? 2
                                                              : 4),
                0);
    return rows;
  };
  const auto add = [&](Index tile) {
    const PartialSum piece = sum.plan(tiles.at(tile));
    input.check_fits(piece.plan);
    auto total = sums.begin();
    for (const Plan* plan : {&piece.plan, &piece.powers}) {
      if (!*plan) continue;
      as_reals(out.dtype, buffers.run(*plan, input, piece.origin), [&](const auto* terms) {
        for (Index i = 0; i < buffers.out.count() * reals_in(buffers.out.dtype()); ++i)
          *total++ += piece.weight * terms[i];
      });
    }
  };
  if (groups >= context.size() && pieces <= kMaxPiecesAlone) {
    return distribute_work(context, groups, bytes * pieces, [&](Index group) {
      const Box rows = start(group);
      for (Index i = 0; i < pieces; ++i) add(group * pieces + i);
      write_sums(context, options, sum.summed_kind, sums, rows, out);
    });
  }
  for (Index group = 0; group < groups; ++group) {
    const Box rows = start(group);
    distribute_work(context, pieces, bytes, [&](Index i) { add(group * pieces + i); });
    context.reduce(sums, sums, Op::sum, 0);
    on_first_rank(context, [&] { write_sums(context, options, sum.summed_kind, sums, rows, out); });
  }
}

ResultDescriptor describe_spectrum(const InputFile& input, const std::string& kind,
                                   const Plan& plan) {
  return {plan.spectrum().dtype, plan.spectrum().extent, kind, frequency_axis(input, plan)};
}

// The powers of a faint signal would underflow in single precision.
void read_as_pair(SignalArray& signals) {
  if (signals.ndim() != 2 || signals.rows() != 2)
    fail(signals.name, " has shape ", tuple_text(signals.shape),
         "; --pair needs two channels, which --channels can choose");
  if (!is_single(signals.dtype)) return;
  signals.read = [source = signals](const Box& box, void* out) {
    std::vector<float> values(box.size() * reals_in(source.dtype));
    source.read(box, values.data());
    std::ranges::copy(values, static_cast<double*>(out));
  };
  signals.dtype = is_complex(signals.dtype) ? Dtype::complex128 : Dtype::float64;
}

void write_psd(InputFile& input, const NamedValues& options) {
  const std::string pair = options.text("pair", "none");
  const std::string summed = pair == "none" ? "power" : pair == "cross" ? "complex" : pair;
  const auto make_plan = [&](const Shape& shape, const NamedValues& chosen) {
    return Plan::welch(input.context, input.dtype, shape,
                       local_options(at_rate(chosen, input.sample_rate)));
  };
  Plan whole = make_on_every_rank(input.context, [&] {
    if (pair != "none") read_as_pair(input);
    check_frames_fit(input, options);
    return make_plan(input.shape, options);
  });
  ResultDescriptor descriptor = describe_spectrum(input, options.text("output", summed), whole);
  if (pair != "none") descriptor.shape = {descriptor.shape.back()};
  descriptor.along.number = std::ssize(descriptor.shape) - 1;
  if (pair == "cross") descriptor.scale = scale_of("power");
  if (pair != "coherence" && options.text("scaling", "density") == "density")
    descriptor.scale.label = input.sample_rate ? "power density (dB/Hz)" : "power density (dB)";
  const auto segments = static_cast<Index>(whole.query("frames"));
  const auto hop = static_cast<Index>(whole.query("hop"));
  const auto window = static_cast<Index>(whole.query("window_length"));
  whole = Plan();

  const auto plan_piece = [&](const Box& tile) {
    const Box part =
        (pair == "none" ? tile : Box::whole(input.shape))
            .with_last({tile.last().begin * hop, (tile.last().end - 1) * hop + window});
    const NamedValues linear = options.without({"output", "log_floor", "pair"});
    return PartialSum{
        make_plan(part.extent, pair == "none" ? linear : linear.with("pair", "cross")), part.lower,
        static_cast<double>(tile.last().size()) / static_cast<double>(segments),
        pair == "coherence" ? make_plan(part.extent, linear) : Plan()};
  };
  const Index fewest = std::clamp<Index>(64 * kKiB / window, 1, std::min<Index>(segments, 32));
  write_result(input, descriptor, [&](const SignalArray& out) {
    compute_sum(input, options, {summed, segments, std::max(hop, window), fewest, plan_piece}, out);
  });
}

// Moves the `frequencies` to the signal's own band. One beyond it is an alias, and most often one
// in Hz for a file without a sample rate.
void to_baseband(const InputFile& input, std::vector<double>& frequencies) {
  const double center = input.center_frequency;
  const double highest = input.sample_rate.value_or(1) / (is_complex(input.dtype) ? 1 : 2);
  for (double& frequency : frequencies) {
    frequency -= center;
    if (std::abs(frequency) <= highest) continue;
    fail(input.name, " has no frequency ", to_text(center + frequency), ": it reaches ", highest,
         input.sample_rate ? " Hz" : " cycles a sample; for Hz, give --sample-rate",
         center != 0 ? concat(" around its center frequency of ", to_text(center), " Hz") : "");
  }
}

// What --scaling multiplies by. It takes a pass over the whole window, which is too slow to repeat
// for each piece, so it is read once from what the middle sample contributes with it and without.
double scaling_factor(const InputFile& input, const NamedValues& given) {
  const auto contribution = [&](const std::string& scaling) {
    Options options = local_options(given.with("scaling", scaling));
    options.set("signal_lower", Shape{input.length() / 2}).set("signal_extent", Shape{1});
    const double sample = 1;
    std::complex<double> sum;
    Plan::bins(input.context, Dtype::float64, {input.length()}, {0.0}, options)
        .forward({&sample, 1}, {&sum, 1});
    return sum.real();
  };
  return contribution(given.text("scaling", "none")) / contribution("none");
}

void write_bins(const InputFile& input, const NamedValues& given, std::vector<double> frequencies) {
  const Index length = input.length();
  const NamedValues options = at_rate(given, input.sample_rate);
  const auto make_plan = [&](const Box& rows, Index samples, const Options& chosen) {
    const Shape shape = rows.with_last({0, samples}).extent;
    return Plan::bins(input.context, input.dtype, shape, frequencies, chosen);
  };
  ResultDescriptor descriptor = make_on_every_rank(input.context, [&] {
    if (length == 0) input.refuse_no_samples();
    to_baseband(input, frequencies);
    // The result's descriptor does not depend on the length, but the plan's size does.
    const Plan brief = make_plan(Box::whole(input.shape), std::min<Index>(length, 63),
                                 local_options(options.without({"window_values"})));
    return describe_spectrum(input, options.text("output", "complex"), brief);
  });
  descriptor.separate_points = true;

  const NamedValues complex = options.without({"output", "log_floor"});
  std::optional<double> factor;
  const auto plan_piece = [&](const Box& tile) {
    Options chosen = local_options(complex);
    if (const Box part = Box::whole(tile.extent).with_last(tile.last());
        tile.last().size() < length) {
      if (!factor) factor = scaling_factor(input, complex);
      chosen.set("scaling", "none")
          .set("signal_lower", part.lower)
          .set("signal_extent", part.extent);
    }
    return PartialSum{make_plan(tile, length, chosen), tile.with_last({}).lower,
                      factor.value_or(1)};
  };
  const bool stays_whole =
      options.text("detrend", "none") != "none" || options.has("window_values");
  const Index fewest = stays_whole ? length : std::min(length, 16 * kKiB);
  write_result(input, descriptor, [&](const SignalArray& out) {
    compute_sum(input, options, {"complex", length, kWindowedSamples, fewest, plan_piece}, out);
  });
}

int run_psd(const CommandLine& arguments) {
  return for_each_input(arguments, [&](InputFile& input) { write_psd(input, arguments.options); });
}

int run_bins(const CommandLine& arguments) {
  const auto frequencies = read_list<double>(arguments, "--frequencies", -1e18, 1e18);
  return for_each_input(
      arguments, [&](InputFile& input) { write_bins(input, arguments.options, frequencies); });
}

}  // namespace

Command psd_command() {
  return {.name = "psd",
          .summary = "Estimate the power spectral density by Welch's method, as SciPy does",
          .parameters = with_file_parameters({}),
          .option_keys =
              with_context_keys(with_spectral_keys({"window_length", "hop", "length", "pair"})),
          .run = run_psd};
}

Command bins_command() {
  return {.name = "bins",
          .summary = "Measure chosen frequencies, on or between the bins of a transform",
          .parameters = with_file_parameters(
              {{.name = "--frequencies",
                .help = "In Hz, with commas between; without a sample rate, in cycles a sample.",
                .required = true}}),
          .option_keys = with_context_keys(with_spectral_keys()),
          .run = run_bins};
}

}  // namespace dfft::cli
