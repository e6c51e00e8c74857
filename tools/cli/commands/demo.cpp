// dfft demo: a first look at a file or at the library, with nothing written.
#include <chrono>
#include <iomanip>
#include <numbers>

#include "commands/commands.hpp"
#include "out_of_core/tiles.hpp"

namespace dfft::cli {
namespace {

constexpr Index kRowsShown = 5;
constexpr Index kDemoTileBytes = 512 * kKiB;  // with its spectrum, it stays in a thread's cache

// One second of each of 1000 tones, from 440 Hz in steps of 1 Hz.
SignalArray tones() {
  constexpr Index kLength = 8192;
  std::vector<float> period(kLength);
  for (Index i = 0; i < kLength; ++i) {
    period[i] = static_cast<float>(std::sin(2 * std::numbers::pi * i / kLength));
  }
  const auto read = [period](const Box& box, void* out) {
    auto* sample = static_cast<float*>(out);
    const Range samples = box.last();
    for (Index hertz = 440 + box.along(0).begin; hertz < 440 + box.along(0).end; ++hertz) {
      for (Index i = samples.begin; i < samples.end; ++i) *sample++ = period[hertz * i % kLength];
    }
  };
  return {.dtype = Dtype::float32, .shape = {1000, kLength}, .read = read, .sample_rate = kLength};
}

// The strongest bin other than DC, which an offset would win. 0 if there is none.
Index peak_of(const auto* spectrum, Index bins) {
  Index peak = 0;
  double highest = 0;
  for (Index bin = 1; bin < bins; ++bin) {
    const double magnitude = std::hypot(spectrum[2 * bin], spectrum[2 * bin + 1]);
    if (magnitude > highest) peak = bin;
    highest = std::max(highest, magnitude);
  }
  return peak;
}

std::string describe_peak(Index bin, const SignalArray& signals) {
  if (bin == 0) return "no peak";
  const Index signed_bin = 2 * bin > signals.length() ? bin - signals.length() : bin;
  const double frequency =
      signals.center_frequency + signals.sample_rate.value_or(1) * signed_bin / signals.length();
  return concat("peak at ", rounded(frequency, signals.center_frequency != 0 ? 12 : 6),
                signals.sample_rate ? " Hz" : " cycles a sample", " (bin ", bin, ')');
}

// Collective.
void demonstrate(const Context& context, const SignalArray& signals) {
  const Index row_bytes = signals.length() * bytes_of(signals.dtype);
  const Index bytes = kDemoTileBytes * over_ranks(context, Op::max, context.query("threads"));
  const TileGrid tiles(signals.shape, fastest_first(signals.ndim(), {signals.ndim() - 1}),
                       bytes / row_bytes, context.size());
  std::array<Index, kRowsShown> peaks{};
  std::array<double, 2> energies{};  // of the signal, and of the error
  std::chrono::duration<double> time{};
  PlanBuffers buffers;
  AlignedBuffer back_memory;
  distribute_work(context, tiles.count(), std::max(bytes, row_bytes), [&](Index number) {
    const Box tile = tiles.at(number);
    const Plan plan = Plan::fft(context, signals.dtype, tile.extent, {-1}, local_options({}));
    buffers.load(plan, signals, tile.lower);
    const auto start = std::chrono::steady_clock::now();
    plan.forward(buffers.in, buffers.out);
    time += std::chrono::steady_clock::now() - start;

    const Span back = back_memory.sized_for(plan.signal());
    plan.inverse(buffers.out, back);
    as_reals(signals.dtype, buffers.in.data(), [&]<class Real>(const Real* signal) {
      const Index bins = plan.spectrum().extent.back();
      const Index first = tile.position(0, strides_of(signals.shape)) / signals.length();
      for (Index row = 0; row < std::min(kRowsShown - first, tile.size() / signals.length()); ++row)
        peaks[first + row] = peak_of(static_cast<Real*>(buffers.out.data()) + 2 * row * bins, bins);
      for (Index i = 0; i < tile.size() * reals_in(signals.dtype); ++i) {
        energies[0] += std::pow(double{signal[i]}, 2);
        energies[1] += std::pow(double{static_cast<Real*>(back.data())[i]} - signal[i], 2);
      }
    });
  });
  context.allreduce(peaks, Op::sum);
  context.allreduce(energies, Op::sum);
  const double seconds = over_ranks(context, Op::max, time.count());
  report_warnings(context);
  if (context.rank() != 0) return;

  std::cout << "shape " << tuple_text(signals.shape) << ", ranks: " << context.size()
            << ", each on " << context.query_text("devices") << '\n';
  for (Index row = 0; row < std::min(kRowsShown, signals.rows()); ++row) {
    std::cout << "row " << row << ": " << describe_peak(peaks[row], signals) << '\n';
  }
  const double error = energies[1] == 0 ? 0 : std::sqrt(energies[1] / energies[0]);
  std::cout << std::setprecision(3) << "round-trip error: " << error << " (relative L2)\n"
            << std::fixed << "forward transform: " << seconds * 1e3 << " ms\n";
}

int run_demo(const CommandLine& arguments) {
  const InputSettings settings(arguments);
  if (!arguments.has("input") && !arguments.empty())
    fail<UsageError>(arguments.begin()->first, " needs a file");
  const Context context = join_ranks(arguments);
  SignalArray signals = tones();
  if (arguments.has("input")) {
    const InputFile input(context, settings, arguments.at("input"));
    if (input.length() == 0) on_every_rank(context, [&] { input.refuse_no_samples(); });
    signals = input;
  }
  demonstrate(context, signals);
  return 0;
}

}  // namespace

Command demo_command() {
  return {.name = "demo",
          .summary = "Print a file's peak frequencies, round-trip error and transform time",
          .parameters = with_input_parameters(
              {{"input", "A file that dfft fft reads. By default, 1000 tones of 8192 samples."}}),
          .option_keys = with_context_keys(),
          .run = run_demo};
}

}  // namespace dfft::cli
