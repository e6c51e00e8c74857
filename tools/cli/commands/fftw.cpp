// dfft fftw: becomes a program that finds dfft's libraries under FFTW's names. So the program's
// signals and status are the command's.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <filesystem>

#include "commands/commands.hpp"
#include "support/failure.hpp"

namespace dfft::cli {
namespace {

// As a shell's.
constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

// Beside the libdfft that this command has loaded.
std::string fftw_folder() {
  std::array<char, PATH_MAX> origin{};
  void* library = dlopen("libdfft.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr || dlinfo(library, RTLD_DI_ORIGIN, origin.data()) != 0) fail(dlerror());
  const std::filesystem::path folder = std::filesystem::canonical(origin.data()) / "dfft/fftw";
  if (!std::filesystem::exists(folder / "libfftw3.so.3")) {
    fail("the FFTW-compatible libraries are not in ", folder.string(),
         "; install the package dfft-fftw, or build with DFFT_WITH_FFTW_INTERFACE=ON");
  }
  if (folder.string().find_first_of(":;") != std::string::npos) {
    fail("LD_LIBRARY_PATH cannot hold ", folder.string(), "; move dfft to a path without : and ;");
  }
  return folder;
}

int run_on_dfft(const CommandLine& arguments) {
  if (arguments.trailing.empty()) fail<UsageError>("name the program to run, after --");
  std::string path = fftw_folder();
  // An empty entry would stand for the working directory.
  const char* rest = std::getenv("LD_LIBRARY_PATH");
  if (rest != nullptr && *rest != '\0') path += concat(":", rest);
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);
  setenv("DFFT_LOG", "error", 0);  // FFTW's interface has no other way to tell why a plan is NULL
  if (arguments.has("--report")) setenv("DFFT_FFTW_REPORT", "1", 1);

  std::vector<std::string> words = arguments.trailing;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  execvp(argv[0], argv.data());
  const int error = errno;
  report(concat("cannot run ", words[0], ": ", std::strerror(error)));
  return error == ENOENT ? kExitNotFound : kExitCannotRun;
}

}  // namespace

Command fftw_command() {
  return {.name = "fftw",
          .summary = "Run a program that uses FFTW on dfft instead",
          .parameters = {flag("--report", "At its end, list its transforms and their times"),
                         {.name = "program",
                          .help = "After --, the program and its arguments",
                          .kind = Parameter::Kind::trailing}},
          .option_keys = {},
          .run = run_on_dfft};
}

}  // namespace dfft::cli
