// dfft demo: a first look at a file or at the library, with nothing written.
#include <array>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <numbers>

#include "commands/commands.hpp"
#include "input/input_file.hpp"
#include "input/npy.hpp"
#include "out_of_core/tiles.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kRowsShown = 5;
constexpr Index kDemoTileBytes = 512 * kKiB;  // with its spectrum, it stays in a thread's cache
constexpr Index kInterleavedTileBytes = 128 * kMiB;  // each may take a pass over the file

// One second of each of 1000 tones, from 440 Hz in steps of 1 Hz.
class Tones final : public SignalArray {
 public:
  Tones() {
    format = {.dtype = Dtype::float32, .shape = {1000, kLength}, .sample_rate = kLength};
    for (Index i = 0; i < kLength; ++i) {
      period_[i] = static_cast<float>(std::sin(2 * std::numbers::pi * i / kLength));
    }
  }

  void read(const Box& box, std::byte* out) override {
    auto* sample = reinterpret_cast<float*>(out);
    const Range samples = box.last();
    for (Index hertz = kLowest + box.along(0).begin; hertz < kLowest + box.along(0).end; ++hertz) {
      for (Index i = samples.begin; i < samples.end; ++i) *sample++ = period_[hertz * i % kLength];
    }
  }

 private:
  static constexpr Index kLength = 8192;
  static constexpr Index kLowest = 440;

  std::array<float, kLength> period_{};
};

// One rank's findings. All but the time add up across the ranks.
struct DemoReport {
  std::array<Index, kRowsShown> peaks{};
  double signal_energy = 0;
  double error_energy = 0;
  double seconds = 0;
};

// The strongest bin other than DC, which an offset would win. 0 if there is none.
template <class Real>
Index peak_of(const Real* spectrum, Index bins) {
  Index peak = 0;
  double highest = 0;
  for (Index bin = 1; bin < bins; ++bin) {
    const double magnitude = std::hypot(spectrum[2 * bin], spectrum[2 * bin + 1]);
    if (magnitude > highest) {
      highest = magnitude;
      peak = bin;
    }
  }
  return peak;
}

template <class Real>
DemoReport examine(const Context& context, SignalArray& signals) {
  const SignalFormat& format = signals.format;
  const Index ndim = std::ssize(format.shape);
  const Index row_bytes = format.length() * bytes_of(format.dtype);
  const Index threads = max_over_ranks(context, context.query("threads"));
  const Index tile_bytes = format.interleaved ? kInterleavedTileBytes : kDemoTileBytes * threads;
  const TileGrid tiling(format.shape, fastest_first(ndim, format.interleaved, {ndim - 1}),
                        tile_bytes / row_bytes, context.size());
  const Shape rows = Box::whole(format.shape).without_last().extent;
  const Options options{{"distribution", "local"}};

  DemoReport findings;
  std::array<AlignedBuffer, 3> buffers;
  distribute_work(
      context, context.size(), tiling.count(), std::max(tile_bytes, row_bytes), [&](Index number) {
        const Box tile = tiling.at(number);
        const Box tile_rows = tile.without_last();
        const Plan plan = Plan::fft(context, format.dtype, tile.extent, {-1}, options);
        const Index bytes = bytes_of(plan.signal());
        auto* signal = reinterpret_cast<Real*>(buffers[0].at_least(bytes));
        auto* spectrum = reinterpret_cast<Real*>(buffers[1].at_least(bytes_of(plan.spectrum())));
        auto* back = reinterpret_cast<Real*>(buffers[2].at_least(bytes));
        signals.read(tile, reinterpret_cast<std::byte*>(signal));

        const auto start = std::chrono::steady_clock::now();
        execute(plan, Direction::forward, signal, spectrum);
        findings.seconds +=
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

        const Index bins = plan.spectrum().extent.back();
        for (Index row = 0; row < tile_rows.size(); ++row) {
          const Index position = tile_rows.position(row, rows);
          if (position < kRowsShown)
            findings.peaks[position] = peak_of(spectrum + 2 * row * bins, bins);
        }

        execute(plan, Direction::inverse, spectrum, back);
        for (Index i = 0; i < bytes / Index{sizeof(Real)}; ++i) {
          findings.signal_energy += std::pow(double{signal[i]}, 2);
          findings.error_energy += std::pow(double{back[i]} - signal[i], 2);
        }
      });
  return findings;
}

void combine(const Context& context, DemoReport& findings) {
  context.allreduce(findings.peaks, Op::sum);
  context.allreduce({&findings.signal_energy, 1}, Op::sum);
  context.allreduce({&findings.error_energy, 1}, Op::sum);
  context.allreduce({&findings.seconds, 1}, Op::max);
}

std::string describe_peak(Index bin, const SignalFormat& format) {
  if (bin == 0) return "no peak";
  const Index signed_bin = 2 * bin > format.length() ? bin - format.length() : bin;
  const double frequency =
      format.center_frequency + format.sample_rate.value_or(1) * signed_bin / format.length();
  return concat("peak at ", rounded(frequency, format.center_frequency != 0 ? 12 : 6),
                format.sample_rate ? " Hz" : " cycles a sample", " (bin ", bin, ')');
}

void print(const Context& context, const SignalFormat& format, const DemoReport& findings) {
  const double error =
      findings.error_energy == 0 ? 0 : std::sqrt(findings.error_energy / findings.signal_energy);
  std::cout << "shape " << tuple_text(format.shape) << ", ranks: " << context.size() << ", each on "
            << context.query_text("devices") << '\n';
  for (Index row = 0; row < std::min(kRowsShown, format.rows()); ++row) {
    std::cout << "row " << row << ": " << describe_peak(findings.peaks[row], format) << '\n';
  }
  std::cout << std::setprecision(3) << "round-trip error: " << error << " (relative L2)\n"
            << std::fixed << "forward transform: " << findings.seconds * 1e3 << " ms\n";
}

int run_demo(const CommandLine& arguments) {
  const InputSettings settings(arguments);
  if (!arguments.has("input") && !arguments.values.empty())
    fail<UsageError>(arguments.values.begin()->first, " needs a file");
  const Context context = join_ranks(arguments);
  std::unique_ptr<SignalArray> signals = std::make_unique<Tones>();
  if (arguments.has("input")) {
    InputFile job = open_input(context, settings, arguments.text("input"));
    job.report_notes();
    job.check_has_samples();
    signals = std::move(job.signals);
  }
  DemoReport findings = with_real_type(
      signals->format.dtype, [&]<class Real>(Real) { return examine<Real>(context, *signals); });
  combine(context, findings);
  report_warnings(context);
  if (context.rank() == 0) print(context, signals->format, findings);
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
