#include "commands/batch.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "input/table/rows.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kName = "{}";

bool is_folder(const std::string& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

std::optional<FileIdentity> identity(const std::string& path) {
  struct stat status {};
  if ((path == "-" ? fstat(0, &status) : stat(path.c_str(), &status)) != 0) return std::nullopt;
  return std::pair{status.st_dev, status.st_ino};
}

// Whether a file in a folder is meant as an input, even if dfft cannot read it. Text and pictures
// are told from recordings by their extensions, and any other file may be one.
bool is_recording(const std::string& path) {
  const std::string extension = extension_of(path);
  if (!iq_type(extension).empty() ||
      is_one_of(extension, {"npy",        "csv",        "tsv", "txt",  "dat", "lvm",  "asc", "prn",
                            "sigmf-data", "sigmf-meta", "wav", "flac", "aif", "aiff", "ogg", "opus",
                            "mp3",        "m4a",        "mp4", "aac",  "wma", "webm"})) {
    return true;
  }
  if (is_one_of(extension, {"png", "jpg", "jpeg", "gif", "bmp", "pdf", "doc", "docx", "db", "pyc"}))
    return false;
  try {
    return !fs::is_other(path) && !is_text(File::open_to_read(path));
  } catch (const std::runtime_error&) {
    return true;  // so that the failure is listed
  }
}

bool is_pattern(const std::string& path) {
  return path.ends_with('/') || path.find(kName) != std::string::npos;
}

// Any other extension would promise a format that the file does not have.
std::string read_pattern(const CommandLine& arguments, const std::string& flag, bool many,
                         const std::string& usual, const std::string& other) {
  if (!arguments.has(flag)) return "";
  const std::string& path = arguments.text(flag);
  const std::string extension = extension_of(path);
  const bool known = extension == usual || extension == other;
  if (many && path.find(kName) == std::string::npos) {
    if (known || path == "-" || path.empty()) {
      fail<UsageError>(flag, " is '", path, "', but there are many inputs; name a folder, or a ",
                       "pattern such as out/{}.", other);
    }
    return fs::path(path) / concat(kName, '.', usual);
  }
  if (!known && (!extension.empty() || path.empty() || flag == "--plot")) {
    fail<UsageError>(flag, " is '", path, "'; name a .", usual, " or .", other, " file");
  }
  return path;
}

std::string filled(std::string pattern, const std::string& name) {
  const std::size_t at = pattern.find(kName);
  return at == std::string::npos ? pattern : pattern.replace(at, kName.size(), name);
}

fs::path full(const std::string& path) { return fs::absolute(path).lexically_normal(); }

// The deepest folder that holds all `files`.
fs::path common_folder(const std::vector<std::string>& files) {
  fs::path top = full(files[0]).parent_path();
  for (const std::string& file : files) {
    while (*full(file).lexically_relative(top).begin() == "..") top = top.parent_path();
  }
  return top;
}

// Each file's path below `top`, without its extension unless two would then be the same.
std::vector<std::string> names_of(const std::vector<std::string>& files, const fs::path& top) {
  std::map<std::string, int> uses;
  std::vector<std::string> names;
  for (const std::string& file : files) {
    fs::path name = full(file).lexically_relative(top);
    ++uses[names.emplace_back(name)];
    if (name.has_extension()) ++uses[name.replace_extension()];
  }
  for (std::string& name : names) {
    const std::string stem = fs::path(name).replace_extension();
    if (uses[stem] == 1) name = stem;
  }
  return names;
}

// Removes each file that lies where `pattern` puts the result of another. Returns their number.
Index remove_results(std::vector<std::string>& files, const fs::path& top,
                     const std::string& pattern) {
  std::set<FileIdentity> results;
  for (const std::string& file : files) {
    const fs::path name = full(file).lexically_relative(top);
    for (const fs::path& stem : {name, fs::path(name).replace_extension()}) {
      const std::optional<FileIdentity> result = identity(filled(pattern, stem));
      if (result && result != identity(file)) results.insert(*result);
    }
  }
  return static_cast<Index>(std::erase_if(files, [&](const std::string& file) {
    return results.contains(identity(file).value_or(FileIdentity{}));
  }));
}

}  // namespace

FileBatch::FileBatch(const CommandLine& arguments)
    : named_(arguments.several), overwrite_(arguments.has("--overwrite")) {
  if (arguments.has("--list")) list_file_ = also_read_.emplace_back(arguments.text("--list"));
  if (arguments.has("--filter")) also_read_.push_back(arguments.text("--filter"));
  if (named_.empty() && list_file_.empty()) fail<UsageError>("input is required");
  if (!arguments.has("--output") && !arguments.has("--plot")) {
    fail<UsageError>("--output is required, or --plot");
  }
  many = named_.size() != 1 || !list_file_.empty() || is_folder(named_[0]);
  for (const char* flag : {"--output", "--plot"}) {
    many = many || (arguments.has(flag) && is_pattern(arguments.text(flag)));
  }
  if (many && std::ranges::count(named_, "-") > 0) {
    fail<UsageError>("standard input must be the only input, with files named for its results");
  }
  patterns_ = {read_pattern(arguments, "--output", many, "npy", "csv"),
               read_pattern(arguments, "--plot", many, "png", "svg")};
}

// Hidden names are passed over, and so are the folder of the results and a link to a folder
// `above`.
void FileBatch::add_folder(const std::string& folder, std::set<FileIdentity> above,
                           std::vector<std::string>& files) {
  if (!above.insert(identity(folder).value_or(FileIdentity{})).second) return;
  const auto results = identity(patterns_.data.substr(0, patterns_.data.find(kName)));
  std::error_code error;
  const std::set<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) fail("cannot read ", folder, ": ", error.message());
  for (const fs::directory_entry& entry : entries) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.')) continue;
    if (!is_folder(path)) {
      is_recording(path) ? files.push_back(path) : void(++passed_over);
    } else if (identity(path) != results) {
      add_folder(path, above, files);
    }
  }
}

void FileBatch::find() {
  if (!list_file_.empty()) {
    const File text = decoded_text(File::open_to_read(list_file_), "");
    RowReader reader(text, 0);
    for (std::string line; reader.next_line(line);) named_.push_back(line);
    if (named_.empty()) fail(list_file_, " names no file");
  }
  std::vector<std::string> files;
  std::vector<std::string> roots;  // a file in each folder that the user named
  for (const std::string& path : named_) {
    const bool folder = is_folder(path);
    const std::size_t before = files.size();
    folder ? add_folder(path, {}, files) : files.push_back(path);
    if (files.size() == before) fail(path, " has no .npy, sound, table or IQ file");
    roots.push_back(folder ? concat(path, "/file") : path);
  }
  std::vector<std::string> names = files;
  if (many) {
    std::set<fs::path> seen;  // the two files of a SigMF recording are one input
    std::erase_if(files, [&](const std::string& file) {
      return !seen.insert(full(replaced(file, ".sigmf-meta", ".sigmf-data"))).second;
    });
    const fs::path top = common_folder(roots);
    passed_over += remove_results(files, top, patterns_.data);
    names = names_of(files, top);
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    list.push_back(
        {files[i], {filled(patterns_.data, names[i]), filled(patterns_.plot, names[i])}});
  }
  files.insert(files.end(), also_read_.begin(), also_read_.end());
  files.insert(files.end(), named_.begin(), named_.end());
  for (const std::string& file : files) {
    if (const auto known = identity(file); known && !is_folder(file)) inputs_.insert(*known);
  }
}

void FileBatch::prepare(const BatchItem& task) const {
  for (const std::string& path : {task.destination.data, task.destination.plot}) {
    if (path.empty() || path == "-") continue;
    if (const auto known = identity(path); known && inputs_.contains(*known)) {
      fail("the output ", path, " is ", many ? "an" : "the", " input; choose another name");
    }
    std::error_code reported_on_writing;
    if (many && !overwrite_ && fs::exists(fs::symlink_status(path, reported_on_writing))) {
      fail("its result would replace ", path, "; give --overwrite to allow that");
    }
    if (many) fs::create_directories(fs::path(path).parent_path(), reported_on_writing);
  }
}

}  // namespace dfft::cli
