#include "comm/tuning/tuning_file.hpp"

#include <sys/stat.h>

#include <charconv>
#include <cstdio>

#include "core/os/files.hpp"

namespace dfft::comm {
namespace {

constexpr std::string_view kHeading = "dfft tuning ";
constexpr std::string_view kVersion = "1";
constexpr Index kLargestFileBytes = 1 * kMiB;

std::string checksum_line(std::string_view text) {
  return concat("checksum ", Digest::of(text).call, "\n");
}

std::string processor_name() {
  const std::string text = read_file("/proc/cpuinfo").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("model name") || line.starts_with("CPU part")) {
      return std::string(trim(line.substr(line.find(':') + 1)));
    }
  }
  return "unknown";
}

bool read_whole(std::string_view word, Index& number) {
  const char* end = word.data() + word.size();
  return std::from_chars(word.data(), end, number).ptr == end;
}

// "PATTERN BYTES ALGORITHM SEGMENT_BYTES"
void read_measurement(Tuning& tuning, const std::vector<std::string_view>& words) {
  Index bytes = 0;
  if (words.size() != 4 || !read_whole(words[1], bytes) || bytes < 1) {
    fail(DFFT_ERROR_ARGUMENT, "it has the line '", join(words, " "), "'");
  }
  Options options;
  options.set(spec_of(Key::algorithm), words[2]);
  if (words[3] != "auto") options.set(spec_of(Key::segment_bytes), words[3]);
  const Collective call =
      Collective::outline({pattern_named(words[0])}, options, Options::none(), 0, 1);
  tuning.measured[{call.pattern, size_class_of(bytes)}] = {call.algorithm, call.segment_bytes};
}

// The lines before the speeds are the identity, and those after them measurements.
Tuning read_lines(std::span<const std::string_view> lines) {
  Tuning tuning{LinkSpeeds::typical("")};
  Options speeds;
  for (const std::string_view line : lines) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (speeds.has(Key::reduce_bandwidth)) {
      read_measurement(tuning, words);
    } else if (words.size() == 2 &&
               (words[0].starts_with("link_") || words[0] == "reduce_bandwidth")) {
      speeds.set(find_option(words[0]), words[1]);
    }
  }
  for (const Key key : {Key::link_latency, Key::link_bandwidth, Key::reduce_bandwidth}) {
    if (!speeds.has(key)) fail(DFFT_ERROR_ARGUMENT, "it has no ", spec_of(key).name);
  }
  tuning.links = tuning.links.under(speeds);
  return tuning;
}

std::string read_tuning_file(const std::string& path, const std::string& name) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 &&
      (!S_ISREG(status.st_mode) || status.st_size > kLargestFileBytes)) {
    fail(DFFT_ERROR_ARGUMENT, name, " is not one that dfft tune wrote; run it again");
  }
  const std::optional<std::string> text = read_file(path);
  if (!text) {
    fail(DFFT_ERROR_ARGUMENT, name, " cannot be read: ", system_reason(),
         "; write it with dfft tune");
  }
  return *text;
}

}  // namespace

std::string identity_of(const Group& group) {
  const Topology& topology = group.selector().topology();
  // Which ranks lie where does not matter, since the algorithms follow the order.
  Digest shape;
  std::array<int, kLevelCount> last{};
  for (const int rank : topology.order()) {
    for (int level = 0; level < kLevelCount; ++level) {
      const int part = topology.part_of(static_cast<TopologyLevel>(level), rank);
      shape = shape.then(std::exchange(last[level], part) == part ? 0 : 1);
    }
  }
  return concat("ranks ", topology.size(), "\nhosts ", topology.host_count(), "\nracks ",
                topology.count(TopologyLevel::rack), "\ntopology ", shape.call, "\ntransport ",
                group.transport_name(), "\nprocessor ", processor_name(), "\n");
}

std::string to_text(const Tuning& tuning, const std::string& identity) {
  std::string text =
      concat(kHeading, kVersion, "\n", identity, "link_latency ", join(tuning.links.latency, ","),
             "\nlink_bandwidth ", join(tuning.links.bandwidth, ","), "\nreduce_bandwidth ",
             tuning.links.reduce_bandwidth, "\n");
  for (const auto& [call, choice] : tuning.measured) {
    text += concat(name_of(call.first), " ", Index{1} << call.second, " ",
                   choice_name(Key::algorithm, choice.algorithm), " ",
                   choice.segment_bytes == 0 ? "auto" : concat(choice.segment_bytes), "\n");
  }
  return text + checksum_line(text);
}

Tuning from_text(std::string_view text, const std::string& identity, const std::string& name) {
  const auto refuse = [&](const auto&... reason) {
    fail(DFFT_ERROR_ARGUMENT, name, " is ", escaped(concat(reason...)), "; run dfft tune again");
  };
  if (!text.starts_with(kHeading)) refuse("not one that dfft tune wrote");
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  if (lines[0] != concat(kHeading, kVersion)) {
    refuse("'", lines[0].substr(0, 40), "', but this dfft reads version ", kVersion);
  }
  const std::string_view body = text.substr(0, text.rfind("\nchecksum ") + 1);
  if (text.substr(body.size()) != checksum_line(body)) refuse("damaged: its checksum is wrong");
  std::size_t number = 0;
  for (const std::string_view own : split(trim(identity), '\n')) {
    const std::string_view theirs = ++number < lines.size() ? lines[number] : "";
    if (theirs != own) refuse("for another group: it has '", theirs, "', and this one '", own, "'");
  }
  try {
    return read_lines(std::span(lines).first(lines.size() - 1));
  } catch (const Error& error) {
    fail(DFFT_ERROR_ARGUMENT, name, " is damaged: ", escaped(error.what()));
  }
}

Tuning read_tuning(const Group& group, const Options& options, bool imagined) {
  Tuning tuning = group.selector().tuning();
  // A lone rank has nothing to choose, and may well inherit a job's environment.
  if (options.has(Key::tuning_file) && group.selector().topology().size() > 1) {
    const std::string& path = options.text(Key::tuning_file);
    const std::string name = concat("the tuning file ", escaped(path));
    tuning = from_text(read_tuning_file(path, name), imagined ? "" : identity_of(group), name);
    if (imagined) tuning.measured.clear();
  }
  tuning.links = tuning.links.under(options);
  return tuning;
}

void share_tuning(Group& group, const Options& options) {
  SubsetRendezvous ranks(group.progress());
  const std::vector<std::string> texts = all_or_none(ranks, [&] {
    return group.rank() == 0 ? to_text(read_tuning(group, options, false), "") : "";
  });
  group.selector().adopt(from_text(texts[0], "", "the tuning of rank 0"));
}

AtomicFile::AtomicFile(std::string path)
    : path_(std::move(path)), draft_(concat(path_, ".", getpid(), ".draft")) {
  struct stat status {};
  if (path_.empty() || (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    fail(DFFT_ERROR_ARGUMENT, "path is '", escaped(path_),
         "', which is not a regular file; name one");
  }
  // Only a trial, so that nothing is left if the process is ended before the commit.
  if (!write_file(draft_, "", kEveryonesFile)) refuse();
  unlink(draft_.c_str());
}

AtomicFile::~AtomicFile() { unlink(draft_.c_str()); }

void AtomicFile::commit(std::string_view text) const {
  if (!write_file(draft_, text, kEveryonesFile) || rename(draft_.c_str(), path_.c_str()) != 0)
    refuse();
}

void AtomicFile::refuse() const {
  fail(DFFT_ERROR_ARGUMENT, "cannot write ", escaped(path_), ": ", system_reason(),
       "; choose another path");
}

}  // namespace dfft::comm
