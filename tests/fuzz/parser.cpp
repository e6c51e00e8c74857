#include "parser.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <typeinfo>

#include "core/error.hpp"

namespace dfft::fuzz {
namespace {

struct Folder {
  Folder() {
    require(mkdtemp(path.data()) != nullptr, "a temporary folder can be made");
    setenv("TMPDIR", path.c_str(), 1);  // for the scratch files of tables
  }
  ~Folder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "dfft-fuzz-XXXXXX";
};

// So that what the caller has set changes no outcome.
void forget_environment() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    for (const char* prefix : {"DFFT_", "OMPI_", "PMI", "SLURM_"}) {
      if (text.starts_with(prefix)) names.emplace_back(text.substr(0, text.find('=')));
    }
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

}  // namespace

const std::vector<Parser>& parsers() {
  static const std::vector<Parser> all = [] {
    forget_environment();
    own_folder();
    return std::vector{options_parser(), launch_parser(),   rank_records_parser(), records_parser(),
                       cpus_parser(),    topology_parser(), tuning_parser(),       npy_parser(),
                       table_parser(),   sound_parser(),    sigmf_parser()};
  }();
  return all;
}

const Parser& parser_named(std::string_view name) {
  for (const Parser& parser : parsers()) {
    if (name == parser.name) return parser;
  }
  throw std::invalid_argument(concat("there is no parser called ", name));
}

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(concat("it is not so that ", promise));
}

bool library_accepts(const std::function<void()>& parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    const dfft_status status = error.status();
    if (status != DFFT_ERROR_ARGUMENT && status != DFFT_ERROR_MISMATCH) throw;
    check_message(error);
    return false;
  }
}

std::string_view take_field(std::string_view& input, char separator) {
  const std::string_view field = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(field.size() + 1, input.size()));
  return field;
}

const std::string& own_folder() {
  static const Folder folder;
  return folder.path;
}

Variable::Variable(std::string name, std::string_view value)
    : name_(std::move(name)), entry_(concat(name_, "=", value)) {
  putenv(entry_.data());
}

Variable::~Variable() { unsetenv(name_.c_str()); }

}  // namespace dfft::fuzz
