// Which files a command reads, where the result of each goes, and which rank works on it.
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>

#include "commands/commands.hpp"
#include "input/table/table.hpp"
#include "output/output_file.hpp"

namespace dfft::cli {
namespace {

namespace fs = std::filesystem;
using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;  // device and inode

constexpr FileIdentity kNoFile;

FileIdentity identity(const std::string& path) {
  struct stat status {};
  if ((path == "-" ? fstat(0, &status) : stat(path.c_str(), &status)) != 0) return kNoFile;
  return {status.st_dev, status.st_ino};
}

bool is_folder(const std::string& path) { return g_file_test(path.c_str(), G_FILE_TEST_IS_DIR); }

// Whether a file in a folder is meant as an input, even if dfft cannot read it. Text and pictures
// are told from recordings by their extensions, and any other file may be one.
bool is_recording(const std::string& path) {
  static const Regex recording(
      "^(npy|csv|tsv|txt|dat|lvm|asc|prn|sigmf-(data|meta)|wav|flac|aiff?|ogg|opus|mp[34]|m4a|aac|"
      "wma|webm)$");
  static const Regex document("^(png|jpe?g|gif|bmp|pdf|docx?|db|pyc)$");
  const std::string extension = extension_of(path);
  if (!iq_type(extension).empty() || recording.matches(extension)) return true;
  try {
    return !document.matches(extension) && !fs::is_other(path) &&
           !is_text(File::open_to_read(path));
  } catch (const std::runtime_error&) {
    return true;  // so that the failure is listed
  }
}

std::string filled(std::string pattern, const std::string& name) {
  return contains(pattern, "{}") ? pattern.replace(pattern.find("{}"), 2, name) : pattern;
}

fs::path full(const std::string& path) { return fs::absolute(path).lexically_normal(); }

class FileBatch {
 public:
  // Checks the usage.
  explicit FileBatch(const CommandLine& arguments) : arguments_(arguments) {
    const Strings& named = arguments.several;
    if (named.empty() && !arguments.has("--list")) fail<UsageError>("input is required");
    if (!arguments.has("--output") && !arguments.has("--plot")) {
      fail<UsageError>("--output is required, or --plot");
    }
    many = named.size() != 1 || arguments.has("--list") || is_folder(named[0]);
    for (const std::string& path : {arguments.text("--output"), arguments.text("--plot")}) {
      many = many || path.ends_with('/') || contains(path, "{}");
    }
    if (many && std::ranges::count(named, "-") > 0) {
      fail<UsageError>("standard input must be the only input, with files named for its results");
    }
    patterns_ = {read_pattern("--output", "npy", "csv"), read_pattern("--plot", "png", "svg")};
  }

  // Reads the list and the folders.
  void find() {
    Strings named = arguments_.several;
    if (arguments_.has("--list")) {
      RowReader list(decoded_text(File::open_to_read(arguments_.at("--list")), ""), 0);
      for (std::string line; list.next_line(line);) named.push_back(line);
      if (named.empty()) fail(arguments_.at("--list"), " names no file");
    }
    for (const std::string& path : named) {
      const std::size_t before = files.size();
      is_folder(path) ? add_folder(path, {}) : files.push_back(path);
      if (files.size() == before) fail(path, " has no .npy, sound, table or IQ file");
      if (!many) continue;
      const fs::path folder = full(is_folder(path) ? path + "/file" : path).parent_path();
      if (top_.empty()) top_ = folder;
      while (*folder.lexically_relative(top_).begin() == "..") top_ = top_.parent_path();
    }
    if (many) keep_each_input_once();
    named.insert(named.end(), {arguments_.text("--list"), arguments_.text("--filter")});
    named.insert(named.end(), files.begin(), files.end());
    for (const std::string& path : named) {
      if (identity(path) != kNoFile && !is_folder(path)) inputs_.insert(identity(path));
    }
  }

  // Fails if a result would replace an input, or among many and without --overwrite any file.
  // Among many, makes the folders of the results.
  OutputPaths prepare_output(const std::string& file) const {
    const auto [name, stem] = many ? name_and_stem(file) : std::array<std::string, 2>{};
    const std::string& chosen = many && name_uses_.at(stem) == 1 ? stem : name;
    const OutputPaths output{filled(patterns_.data, chosen), filled(patterns_.plot, chosen)};
    for (const std::string& path : {output.data, output.plot}) {
      if (path.empty() || path == "-") continue;
      if (inputs_.contains(identity(path)))
        fail("the output ", path, " is ", many ? "an" : "the", " input; choose another name");
      if (!many) continue;
      std::error_code reported_on_writing;
      if (!arguments_.has("--overwrite") &&
          fs::exists(fs::symlink_status(path, reported_on_writing)))
        fail("its result would replace ", path, "; give --overwrite to allow that");
      fs::create_directories(fs::path(path).parent_path(), reported_on_writing);
    }
    return output;
  }

  bool many = false;  // if not, there is one file
  Strings files;
  Index passed_over = 0;  // files that are no recordings

 private:
  // Any other extension would promise a format that the file does not have.
  std::string read_pattern(const std::string& flag, const char* usual, const char* other) const {
    if (!arguments_.has(flag)) return "";
    const std::string& path = arguments_.at(flag);
    const bool known = is_one_of(extension_of(path), {usual, other});
    if (many && !contains(path, "{}")) {
      if (!known && path != "-" && !path.empty()) return fs::path(path) / concat("{}.", usual);
      fail<UsageError>(flag, " is '", path, "', but there are many inputs; name a folder, or a ",
                       "pattern such as out/{}.", other);
    }
    if (known || (extension_of(path).empty() && !path.empty() && flag != "--plot")) return path;
    fail<UsageError>(flag, " is '", path, "'; name a .", usual, " or .", other, " file");
  }

  // Passes over hidden names, the folder of the results, and a link to a folder `above`.
  void add_folder(const std::string& folder, std::set<FileIdentity> above) {
    if (!above.insert(identity(folder)).second) return;
    const FileIdentity results = identity(patterns_.data.substr(0, patterns_.data.find("{}")));
    std::error_code error;
    const std::set<fs::path> paths(fs::directory_iterator(folder, error), {});
    if (error) fail("cannot read ", folder, ": ", error.message());
    for (const fs::path& path : paths) {
      if (path.filename().string().starts_with('.')) continue;
      if (!is_folder(path)) {
        is_recording(path) ? files.push_back(path) : void(++passed_over);
      } else if (identity(path) != results) {
        add_folder(path, above);
      }
    }
  }

  // A result has the stem of its input's path below the top, unless two would then be the same.
  std::array<std::string, 2> name_and_stem(const std::string& file) const {
    const fs::path name = full(file).lexically_relative(top_);
    return {name, fs::path(name).replace_extension()};
  }

  // The two files of a SigMF recording are one input, and the result of another input is none.
  void keep_each_input_once() {
    const Regex metadata(R"(\.sigmf-meta$)");
    std::set<fs::path> seen;
    std::erase_if(files, [&](const std::string& file) {
      return !seen.insert(full(metadata.replace(file, ".sigmf-data"))).second;
    });
    std::set<FileIdentity> results;
    for (const std::string& file : files) {
      for (const std::string& name : name_and_stem(file)) {
        const FileIdentity result = identity(filled(patterns_.data, name));
        if (result != kNoFile && result != identity(file)) results.insert(result);
      }
    }
    passed_over +=
        std::erase_if(files, [&](auto& file) { return results.contains(identity(file)); });
    for (const std::string& file : files) {
      const auto [name, stem] = name_and_stem(file);
      for (const std::string& used : std::set{name, stem}) ++name_uses_[used];
    }
  }

  const CommandLine& arguments_;
  OutputPaths patterns_;
  fs::path top_;  // the deepest folder that holds all that the user named
  std::map<std::string, int> name_uses_;
  std::set<FileIdentity> inputs_;
};

// The first of the `files` that has a sample rate, if any has.
SignalArray first_with_rate(const Strings& files, const InputSettings& settings) {
  for (const std::string& path : files) {
    try {
      const SignalArray signals = open_signals(File::open_to_read(path), settings);
      if (signals.sample_rate) return {.name = path, .sample_rate = signals.sample_rate};
    } catch (const std::runtime_error&) {
      continue;  // it fails again when its turn comes
    }
  }
  return {};
}

// A short file fills one GPU at most. So if there are enough files, each of the context's GPUs
// takes its own, with a share of the memory and the threads.
std::vector<NamedValues> lanes_for(const Context& context, Index files, Index memory) {
  const Index gpus = context.query("gpus");
  if (gpus < 2 || gpus > kMostFilesAtOnce || files < gpus * context.size() || memory < gpus * kMiB)
    return {};
  std::vector<NamedValues> lanes;
  for (const std::string& word : split(context.query_text("devices"), ' ')) {
    if (!word.starts_with("cuda:")) continue;
    lanes.push_back({{"devices", word},
                     {"threads", concat(divide_up(context.query("threads"), gpus))},
                     {"plan_cache_bytes", concat(memory / 16 / gpus)}});
  }
  return lanes;
}

// Collective. Each file is left to one rank. A failure is reported, and the others go on.
void run_many(const Context& context, const Strings& files, const std::vector<NamedValues>& lanes,
              const std::function<void(const Context&, const std::string&)>& run_one) {
  const bool terminal = context.rank() == 0 && isatty(STDERR_FILENO) != 0;
  const Index count = std::ssize(files);
  std::vector<char> has_failed(count);
  const auto visit = [&](const Context& alone, Index i) {
    // The cursor goes back to the start, so that a message overwrites the line.
    if (terminal) std::cerr << concat("\x1b[K", i + 1, " of ", count, " files\r");
    try {
      run_one(alone, files[i]);
    } catch (const std::exception& error) {
      const std::string cause = describe(error);
      report(contains(cause, files[i]) ? "" : files[i] + ": ", cause);
      has_failed[i] = 1;
    }
  };
  distribute_without_timeout(context, count, visit, lanes);
  std::string mine;
  for (Index i = 0; i < count; ++i)
    mine += has_failed[i] != 0 ? "\n  " + printable(files[i], 4096) : "";
  if (terminal) std::cerr << "\x1b[K";
  std::string failed;
  for (int rank = 0; rank < context.size(); ++rank) failed += broadcast_text(context, rank, mine);
  on_every_rank(context, [&] {
    if (!failed.empty())
      fail(std::ranges::count(failed, '\n'), " of ", count, " files failed:", failed);
  });
}

}  // namespace

int for_each_input(const CommandLine& arguments, const std::function<void(InputFile&)>& work,
                   InputRules rules) {
  InputSettings settings(arguments);
  settings.mono_sound = rules.mono_sound;
  if (settings.resample && !settings.sample_rate && !rules.resamples)
    fail<UsageError>("--resample needs the --sample-rate to convert to");
  const Index memory = arguments.integer("--memory", 1, INT64_MAX).value_or(kDefaultMemory);
  if (memory < kMiB)
    fail<UsageError>("--memory is ", memory, " bytes; give at least 1M, such as 512M");
  FileBatch batch(arguments);

  std::signal(SIGXFSZ, SIG_IGN);  // a write past `ulimit -f` then fails like any other
  // Tiles differ in their plans, which would otherwise pile up in the cache.
  const Context context = join_ranks(
      arguments, {{"plan_cache_entries", "4"}, {"plan_cache_bytes", concat(memory / 16)}});
  // glibc would else keep freed blocks of up to 32 MiB, beyond what --memory allows.
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(std::clamp(memory / 64, kMiB / 4, 32 * kMiB)));
  on_every_rank(context, [&] { batch.find(); });
  check_ranks_agree(context, "the number of files is", concat(batch.files.size()));
  if (context.rank() == 0 && batch.passed_over > 0)
    report("note: passed over as documents, pictures or earlier results: ", batch.passed_over);

  const std::vector<NamedValues> lanes = lanes_for(context, std::ssize(batch.files), memory);
  std::optional<SignalArray> first;
  std::once_flag finding_first;
  const auto run_one = [&](const Context& ranks, const std::string& path) {
    if (batch.many && rules.one_rate)
      std::call_once(finding_first, [&] { first = first_with_rate(batch.files, settings); });
    const OutputPaths output =
        make_on_every_rank(ranks, [&] { return batch.prepare_output(path); });
    InputFile input(ranks, settings, path, memory / std::max<Index>(std::ssize(lanes), 1));
    input.output = output;
    if (first && first->sample_rate && input.sample_rate &&
        !is_same_rate(*input.sample_rate, *first->sample_rate)) {
      fail(path, " is at ", to_text(*input.sample_rate), " Hz, but ", first->name, " is at ",
           to_text(*first->sample_rate),
           " Hz, so their bands would differ; give --resample and a --sample-rate for all");
    }
    work(input);
    report_warnings(ranks);
  };
  batch.many ? run_many(context, batch.files, lanes, run_one) : run_one(context, batch.files[0]);
  return 0;
}

std::vector<Parameter> with_file_parameters(const std::vector<Parameter>& parameters) {
  using Kind = Parameter::Kind;
  std::vector<Parameter> all = {
      {"input", "A .npy, sound, table or raw IQ file; several; a folder; or - for standard input.",
       Kind::several},
      {"--list", "A text file that names inputs, one on each line."},
      {"--output",
       "A .npy or .csv file, or - to print CSV. For many inputs, a folder, or a pattern such as "
       "out/{}.csv.",
       Kind::value, "-o"},
      {"--plot", "A .png or .svg file. For many inputs, a folder or a pattern."},
      flag("--overwrite", "For many inputs, replace files that have the names of results."),
      {"--memory", "What each rank may take. By default, 512M.", Kind::bytes}};
  all.insert(all.end(), parameters.begin(), parameters.end());
  return with_input_parameters(std::move(all));
}

}  // namespace dfft::cli
