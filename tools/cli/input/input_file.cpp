#include "input/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "out_of_core/tiles.hpp"

namespace dfft::cli {
namespace {

constexpr Index kProgramBytes = 16 * kMiB;

// Collective. Headers and transforms need the whole length, so every rank keeps a copy.
File copy_of_pipe(const Context& context, const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  std::optional<File> pipe;
  on_first_rank(context, [&] {
    pipe.emplace(path == "-" ? dup(0) : open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", name);
    if (isatty(pipe->descriptor()) != 0)
      fail(name, " is a terminal; pipe the data in, or name a file");
  });
  File copy = make_on_every_rank(context, File::scratch);
  for (std::string piece = " "; !piece.empty();) {
    on_first_rank(context, [&] {
      piece.resize(64 * kKiB);  // what a pipe holds
      const Index size = TEMP_FAILURE_RETRY(read(pipe->descriptor(), piece.data(), piece.size()));
      if (size < 0) fail_with_errno("read", name);
      piece.resize(size);
    });
    piece = broadcast_text(context, 0, piece);
    on_every_rank(context, [&] { copy.append(piece); });
  }
  copy.name = name;
  return copy;
}

// Hosts may have different files of one name. This tells them apart without reading all of each.
std::string fingerprint(const SignalArray& signals, const File& file) {
  constexpr Index kSampleBytes = 64 * kKiB;
  std::string sample;
  for (const Index offset : {Index{0}, file.size() / 2, file.size() - kSampleBytes}) {
    sample += file.read_text(std::max<Index>(offset, 0), kSampleBytes);
  }
  return concat("shape ", tuple_text(signals.shape), ", rate ", signals.sample_rate.value_or(0),
                ", checksum ", std::hex, std::hash<std::string>()(sample));
}

// Many long signals that are interleaved would take a pass over the file for each. So the first
// read copies them into rows.
void copy_to_rows_when_read(SignalArray& signals) {
  if (signals.file_order.empty() || signals.rows() <= 2 || signals.bytes() <= kCopyTileBytes)
    return;
  const auto copy = std::make_shared<SignalArray>();
  signals.read = [source = signals, copy](const Box& box, void* out) {
    if (!copy->read) copy_array(source, *copy = scratch_array(source.dtype, source.shape));
    copy->read(box, out);
  };
}

void apply_settings(SignalArray& signals, const InputSettings& settings) {
  const std::optional<double> own = signals.sample_rate;
  const std::optional<double> given = settings.sample_rate;
  const bool differs = own && given && !is_same_rate(*own, *given);
  if (differs && !settings.resample) {
    fail(signals.name, " is at ", to_text(*own), " Hz, but --sample-rate is ", to_text(*given),
         "; give --resample to convert it");
  }
  if (given && !differs) {
    signals.sample_rate = given;
    signals.rate_source = "--sample-rate";
  }
  select_time(signals, settings);
  copy_to_rows_when_read(signals);
  select_channels(signals, settings);
  if (differs) resample(signals, *given);
  if (settings.center_frequency && !(is_complex(signals.dtype) && signals.sample_rate)) {
    fail(signals.name, ": --center-frequency needs a complex signal and its --sample-rate");
  }
  signals.center_frequency =
      signals.sample_rate ? settings.center_frequency.value_or(signals.center_frequency) : 0;
}

}  // namespace

InputFile::InputFile(const Context& ranks, const InputSettings& wanted, const std::string& path,
                     Index memory_limit)
    : context(ranks), settings(wanted) {
  const Index for_the_program = std::min(memory_limit / 2, kProgramBytes + memory_limit / 16);
  memory = over_ranks(context, Op::min, memory_limit - for_the_program);
  threads = over_ranks(context, Op::max, context.query("threads"));

  std::error_code reported_on_opening;
  Index is_pipe = path == "-" || std::filesystem::is_fifo(path, reported_on_opening);
  context.broadcast({&is_pipe, 1}, 0);
  const File file = is_pipe ? copy_of_pipe(context, path)
                            : make_on_every_rank(context, [&] { return File::open_to_read(path); });
  std::string summary;
  on_every_rank(context, [&] {
    SignalArray::operator=(open_signals(file, settings));
    if (context.size() > 1) summary = fingerprint(*this, file);
  });
  check_ranks_agree(context, name + " has", summary);
  on_every_rank(context, [&] { apply_settings(*this, settings); });
  for (const std::string& note : notes) {
    if (context.rank() == 0 && settings.reports_notes) report("note: ", name, ": ", note);
  }
}

Shape InputFile::chosen_axes() const {
  Shape axes(settings.axes.empty() ? ndim() : 0);
  std::iota(axes.begin(), axes.end(), 0);
  for (Index axis : settings.axes) {
    if (axis < -ndim() || axis >= ndim())
      fail("there is no axis ", axis, " in shape ", tuple_text(shape));
    axis = (axis + ndim()) % ndim();
    if (std::ranges::count(axes, axis) > 0) fail("--axes names axis ", axis, " twice");
    axes.push_back(axis);
  }
  if ((settings.start || settings.duration || settings.center_frequency) &&
      std::ranges::max(axes) + 1 < ndim()) {
    fail("--start, --duration and --center-frequency are for the last axis, which --axes omits");
  }
  if (axes.size() > 1 && !output.plot.empty())
    fail("--plot draws along one axis, not along ", axes.size());
  return axes;
}

void InputFile::check_fits(const std::string& what, double needed,
                           const std::string& remedy) const {
  if (needed <= static_cast<double>(memory)) return;
  const double limit =
      std::min(2 * needed, (needed + kProgramBytes) * 16 / 15);  // with the program
  fail(name, ": ", what, " needs more memory; raise --memory to ", std::llround(limit / kMiB + 1),
       'M', remedy);
}

// Below the size of the program itself, the limit holds only for the arrays.
void InputFile::check_fits(const Plan& plan) const {
  const auto arrays = static_cast<double>(plan.signal().bytes() + plan.spectrum().bytes());
  const double all =
      arrays + static_cast<double>(plan.workspace_bytes()) + plan.query("table_bytes");
  // With more memory the pieces grow, so the refusal asks for more than this one needs.
  const double needed = all > kProgramBytes ? all : arrays;
  if (needed > static_cast<double>(memory))
    check_fits("the shortest piece", 1.25 * needed + kProgramBytes);
}

}  // namespace dfft::cli
