#include "input/input_file.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <iostream>

#include "commands/batch.hpp"
#include "input/npy.hpp"
#include "out_of_core/transpose.hpp"
#include "parser.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kDefaultMemory = 512 * kMiB;
constexpr Index kProgramBytes = 16 * kMiB;

// What arrays and plans leave to the program itself, of a `limit`.
Index reserve_of(Index limit) { return std::min(limit / 2, kProgramBytes + limit / 16); }

Index memory_limit(const CommandLine& arguments) {
  const Index limit = size_in_bytes(arguments, "--memory", kDefaultMemory);
  if (limit < kMiB)
    fail<UsageError>("--memory is ", limit, " bytes; give at least 1M, such as 512M");
  return limit;
}

bool is_pipe(const std::string& path) {
  struct stat status {};
  return path == "-" || (stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode));
}

File open_pipe(const std::string& path, const std::string& name) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("read", name);
  File pipe(descriptor, name);
  if (isatty(descriptor) != 0) fail(name, " is a terminal; pipe the data in, or name a file");
  return pipe;
}

// Collective. Headers and transforms need the whole length, so every rank keeps a copy.
File copy_of_pipe(const Context& context, const std::string& path, const std::string& name) {
  std::optional<File> pipe;
  std::optional<File> copy;
  on_first_rank(context, [&] { pipe.emplace(open_pipe(path, name)); });
  on_every_rank(context, [&] { copy.emplace(File::scratch()); });
  for (std::string piece = " "; !piece.empty();) {
    on_first_rank(context, [&] { piece = pipe->read_next(kMiB); });
    piece = broadcast_text(context, 0, piece);
    on_every_rank(context, [&] { copy->append(piece); });
  }
  copy->rename(name);
  return std::move(*copy);
}

// Collective. Hosts may have different files of one name.
void check_same_everywhere(const InputFile& job, const File& file) {
  if (job.context.size() == 1) return;
  constexpr Index kSampleBytes = 64 * kKiB;
  std::string sample;
  on_every_rank(job.context, [&] {
    for (const Index offset : {Index{0}, file.size() / 2, file.size() - kSampleBytes}) {
      sample += file.read_text(std::max<Index>(offset, 0), kSampleBytes);
    }
  });
  const std::string mine = concat("shape ", tuple_text(job.format().shape), ", rate ",
                                  job.format().sample_rate.value_or(0), ", checksum ", std::hex,
                                  std::hash<std::string>()(sample));
  const std::string first = broadcast_text(job.context, 0, mine);
  on_every_rank(job.context, [&] {
    if (mine != first) fail(job.name, " has ", mine, " here, but ", first, " on rank 0");
  });
}

void apply_settings(InputFile& job) {
  const InputSettings& settings = job.settings;
  const std::optional<double> own = job.format().sample_rate;
  const std::optional<double> given = settings.sample_rate;
  const bool differs = own && given && !is_same_rate(*own, *given);
  if (differs && !settings.resample) {
    fail(job.name, " is at ", shortest(*own), " Hz, but --sample-rate is ", shortest(*given),
         "; give --resample to convert it");
  }
  if (given && !differs) {
    job.signals->format.sample_rate = given;
    job.signals->format.rate_source = "--sample-rate";
  }
  job.signals =
      mixed(row_major(excerpt(std::move(job.signals), job.name, settings)), job.name, settings);
  if (differs) job.signals = resampled(*job.signals, *given);
  SignalFormat& format = job.signals->format;
  if (settings.center_frequency && !(is_complex(format.dtype) && format.sample_rate)) {
    fail(job.name, ": --center-frequency needs a complex signal and its --sample-rate");
  }
  if (format.sample_rate)
    format.center_frequency = settings.center_frequency.value_or(format.center_frequency);
  if (!format.sample_rate) format.center_frequency = 0;
}

class BatchRunner {
 public:
  BatchRunner(const CommandLine& arguments, const std::function<void(InputFile&)>& work,
              InputRules rules)
      : settings_(arguments), memory_(memory_limit(arguments)), work_(work), rules_(rules) {
    settings_.mono_sound = rules.mono_sound;
    if (settings_.resample && !settings_.sample_rate && !rules.resamples) {
      fail<UsageError>("--resample needs the --sample-rate to convert to");
    }
  }

  void run_one(const Context& context, const BatchItem& task) const {
    InputFile job = open_input(context, settings_, task.input);
    job.destination = task.destination;
    job.memory = -max_over_ranks(context, reserve_of(memory_) - memory_);
    const std::optional<double> rate = job.format().sample_rate;
    if (rate && first_rate_ && !is_same_rate(*rate, *first_rate_)) {
      fail(job.name, " is at ", shortest(*rate), " Hz, but ", first_name_, " is at ",
           shortest(*first_rate_),
           " Hz, so their bands would differ; give --resample and a --sample-rate for all");
    }
    job.report_notes();
    work_(job);
    report_warnings(context);
  }

  // Each file is left to one rank. Returns the names of those that failed, a line for each.
  std::string run_many(const Context& context, const FileBatch& tasks) {
    const Context alone = context.split(context.rank());
    const bool terminal = context.rank() == 0 && isatty(STDERR_FILENO) != 0;
    const Index count = std::ssize(tasks.list);
    std::string mine;
    distribute_without_timeout(context, count, [&](Index i) {
      if (rules_.one_rate && i == context.rank()) find_first_rate(tasks);
      // The cursor goes back to the start, so that a message overwrites the line.
      if (terminal) std::cerr << concat("\x1b[K", i + 1, " of ", count, " files\r");
      if (!attempt(alone, tasks, tasks.list[i]))
        mine += concat("\n  ", printable(tasks.list[i].input, 4096));
    });
    if (terminal) std::cerr << "\x1b[K";
    std::string failed;
    for (int rank = 0; rank < context.size(); ++rank) failed += broadcast_text(context, rank, mine);
    return failed;
  }

 private:
  void find_first_rate(const FileBatch& tasks) {
    for (auto task = tasks.list.begin(); task != tasks.list.end() && !first_rate_; ++task) {
      first_name_ = task->input;
      try {
        first_rate_ = open_signals(File::open_to_read(task->input), settings_)->format.sample_rate;
      } catch (const std::runtime_error&) {
        continue;  // it fails again when its turn comes
      }
    }
  }

  bool attempt(const Context& alone, const FileBatch& tasks, const BatchItem& task) const {
    try {
      tasks.prepare(task);
      run_one(alone, task);
      return true;
    } catch (const std::exception& error) {
      const std::string cause = describe(error);
      report(cause.find(task.input) == std::string::npos ? concat(task.input, ": ", cause) : cause);
      return false;
    }
  }

  InputSettings settings_;
  Index memory_;
  const std::function<void(InputFile&)>& work_;
  InputRules rules_;
  std::optional<double> first_rate_;
  std::string first_name_;
};

}  // namespace

void InputFile::report_notes() const {
  for (const std::string& note : format().notes) {
    if (context.rank() == 0) report(concat("note: ", name, ": ", note));
  }
}

void InputFile::check_has_samples() const {
  on_every_rank(context, [&] {
    if (format().length() == 0) refuse_no_samples(name, format().shape);
  });
}

double InputFile::start_along(Index axis) const {
  return axis + 1 == std::ssize(format().shape) ? format().start * format().sample_rate.value_or(1)
                                                : 0;
}

std::optional<double> InputFile::sample_rate_along(Index axis) const {
  const bool known = axis + 1 == std::ssize(format().shape) || settings.sample_rate;
  return known ? format().sample_rate : std::nullopt;
}

void InputFile::check_fits(const std::string& what, double bytes, const std::string& remedy) const {
  if (bytes <= static_cast<double>(memory)) return;
  const double limit =
      std::min(2 * bytes, (bytes + kProgramBytes) * 16 / 15);  // undoes reserve_of()
  fail(name, ": ", what, " needs more memory; raise --memory to ", std::llround(limit / kMiB + 1),
       'M', remedy);
}

// Below the size of the program itself, the limit holds only for the arrays.
void InputFile::check_fits(const Plan& plan) const {
  const auto arrays = static_cast<double>(bytes_of(plan.signal()) + bytes_of(plan.spectrum()));
  const double all =
      arrays + static_cast<double>(plan.workspace_bytes()) + plan.query("table_bytes");
  // With more memory the pieces grow, so the refusal asks for more than this one needs.
  const double needed = all > kProgramBytes ? all : arrays;
  if (needed > static_cast<double>(memory))
    check_fits("the shortest piece", 1.25 * needed + kProgramBytes);
}

void InputFile::check_memory(const std::string& what, double bytes,
                             const std::string& remedy) const {
  on_every_rank(context, [&] { check_fits(what, bytes, remedy); });
}

InputFile open_input(const Context& context, const InputSettings& settings,
                     const std::string& path) {
  InputFile job{context,
                settings,
                path == "-" ? "standard input" : path,
                nullptr,
                OutputPaths{},
                kDefaultMemory,
                max_over_ranks(context, context.query("threads"))};
  std::optional<File> file;
  if (!broadcast_text(context, 0, is_pipe(path) ? "pipe" : "").empty()) {
    file.emplace(copy_of_pipe(context, path, job.name));
  }
  on_every_rank(context, [&] {
    if (!file) file.emplace(File::open_to_read(path));
    job.signals = open_signals(file->duplicate(), settings);
  });
  check_same_everywhere(job, *file);
  on_every_rank(context, [&] { apply_settings(job); });
  return job;
}

std::vector<Parameter> with_file_parameters(const std::vector<Parameter>& parameters) {
  std::vector<Parameter> all = {
      {.name = "input",
       .help = "A .npy, sound, table or raw IQ file; several; a folder; or - for standard input.",
       .kind = Parameter::Kind::several},
      {"--list", "A text file that names inputs, one on each line."},
      {.name = "--output",
       .help = "A .npy or .csv file, or - to print CSV. For many inputs, a folder, or a pattern "
               "such as out/{}.csv.",
       .short_name = "-o"},
      {"--plot", "A .png or .svg file. For many inputs, a folder or a pattern."},
      flag("--overwrite",
           "For many inputs, replace the files that have the names of their results."),
      {"--memory", "What each rank may take. By default, 512M."}};
  all.insert(all.end(), parameters.begin(), parameters.end());
  return with_input_parameters(std::move(all));
}

Shape named_axes(const CommandLine& arguments, const Shape& shape) {
  const Index ndim = std::ssize(shape);
  const std::string text = arguments.has("--axes") ? arguments.text("--axes") : "-1";
  if (text == "all") return fastest_first(ndim, true, {});
  Shape axes = integer_list("--axes", text, -max_dims, max_dims - 1);
  if (ndim == 0) return {};
  for (Index& axis : axes) {
    if (axis < -ndim || axis >= ndim)
      fail("there is no axis ", axis, " in shape ", tuple_text(shape));
    axis = (axis + ndim) % ndim;
    if (std::count(axes.data(), &axis, axis) > 0) fail("--axes names axis ", axis, " twice");
  }
  return axes;
}

void check_axes(const InputFile& job, const Shape& axes) {
  const InputSettings& settings = job.settings;
  if ((settings.start || settings.duration || settings.center_frequency) &&
      std::ranges::max(axes) + 1 < std::ssize(job.format().shape)) {
    fail(
        "--start, --duration and --center-frequency are for the last axis, which --axes leaves "
        "out");
  }
  if (axes.size() > 1 && !job.destination.plot.empty()) {
    fail("--plot draws along one axis, not along ", axes.size());
  }
}

std::vector<std::string> spectral_keys() {
  return {"output",  "window",  "window_symmetric", "window_values",
          "detrend", "scaling", "log_floor"};
}

int for_each_input(const CommandLine& arguments, const std::function<void(InputFile&)>& work,
                   InputRules rules) {
  BatchRunner runner(arguments, work, rules);
  FileBatch tasks(arguments);
  std::signal(SIGXFSZ, SIG_IGN);  // a write past `ulimit -f` then fails like any other
  // Tiles differ in their plans, which would otherwise pile up in the cache.
  const Context context = join_ranks(
      arguments,
      {{"plan_cache_entries", "4"}, {"plan_cache_bytes", concat(memory_limit(arguments) / 16)}});
  // glibc would else keep freed blocks of up to 32 MiB, beyond what --memory allows.
  mallopt(M_MMAP_THRESHOLD,
          static_cast<int>(std::clamp(memory_limit(arguments) / 64, kMiB / 4, 32 * kMiB)));
  on_every_rank(context, [&] { tasks.find(); });
  if (!tasks.many) {
    on_every_rank(context, [&] { tasks.prepare(tasks.list[0]); });
    runner.run_one(context, tasks.list[0]);
    return 0;
  }

  const std::string count = concat(tasks.list.size());
  const std::string first_count = broadcast_text(context, 0, count);
  on_every_rank(context, [&] {
    if (count != first_count) fail("it finds ", count, " files, but rank 0 finds ", first_count);
  });
  if (context.rank() == 0 && tasks.passed_over > 0) {
    report(
        concat("note: passed over as documents, pictures or earlier results: ", tasks.passed_over));
  }
  const std::string failed = runner.run_many(context, tasks);
  if (failed.empty()) return 0;
  fail_on_all(context,
              concat(std::ranges::count(failed, '\n'), " of ", count, " files failed:", failed));
}

}  // namespace dfft::cli
