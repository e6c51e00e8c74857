#include "runtime/bootstrap/ancestry.hpp"

#include <algorithm>
#include <filesystem>

#include "core/os/files.hpp"
#include "core/text.hpp"

namespace dfft {
namespace {

// As in proc(5).
class Process {
 public:
  explicit Process(std::string number) : number_(std::move(number)) {
    const std::string status = read("stat");
    const std::size_t name_end = status.rfind(')');
    if (name_end == std::string::npos) return;
    for (const std::string_view field :
         split(trim(std::string_view(status).substr(name_end + 1)), ' '))
      fields_.emplace_back(field);
  }

  bool exists() const { return fields_.size() > kStartField; }
  Process parent() const { return Process(fields_[kParentField]); }
  std::string identity() const { return concat(number_, "@", fields_[kStartField]); }

  // As they were when its program started.
  bool has_variables(const std::vector<std::string>& marks) const {
    const std::string variables = '\0' + read("environ");
    return std::ranges::all_of(marks, [&](const std::string& mark) {
      return variables.find('\0' + mark + '\0') != std::string::npos;
    });
  }

  bool could_be_rank() const {
    const std::string mappings = read("maps");
    return program().starts_with("python") ||
           std::ranges::any_of(
               std::array{"/libdfft.so", "/libmpi", "/libtorch"},
               [&](const char* library) { return mappings.find(library) != std::string::npos; });
  }

  // A subshell, or a command that only runs another: each rank of a job may have its own.
  bool is_wrapper() const {
    constexpr unsigned long kForkedWithoutExec = 0x40;
    constexpr std::array<std::string_view, 6> kCommands = {"timeout", "time",    "setsid",
                                                           "strace",  "nsenter", "unshare"};
    return ((std::stoul(fields_[kFlagsField]) & kForkedWithoutExec) != 0 && !could_be_rank()) ||
           std::ranges::count(kCommands, program()) > 0;
  }

 private:
  // Counted from the field after the name.
  static constexpr std::size_t kParentField = 1;
  static constexpr std::size_t kFlagsField = 6;
  static constexpr std::size_t kStartField = 19;

  std::string read(const char* file) const {
    return read_file(concat("/proc/", number_, "/", file)).value_or("");
  }
  std::string program() const {
    std::error_code ignored;
    return std::filesystem::read_symlink(concat("/proc/", number_, "/exe"), ignored).filename();
  }

  std::string number_;
  std::vector<std::string> fields_;
};

}  // namespace

Ancestry trace_ancestry(const std::vector<std::string>& marks) {
  Ancestry ancestry;
  Process ancestor(concat(getppid()));
  for (; ancestor.exists() && ancestor.has_variables(marks); ancestor = ancestor.parent())
    ancestry.programs += ancestor.could_be_rank() ? 1 : 0;
  while (ancestor.exists() && ancestor.is_wrapper()) ancestor = ancestor.parent();
  if (ancestor.exists()) ancestry.launcher = ancestor.identity();
  return ancestry;
}

}  // namespace dfft
