// NVRTC. The host's compiler turns the source into a shared library, which modules.cpp loads.

#include <nvrtc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "simulator/machine.hpp"

struct _nvrtcProgram {
  std::string source;
  std::string log = {};
  std::string cubin = {};
};

namespace simulator {
namespace {

namespace fs = std::filesystem;

std::function<std::string(std::string)> edit;
std::int64_t compiled = 0;

std::string text_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// An Entry for each kernel, all of which are declared as in "__launch_bounds__(128, 4) name(".
std::string entries_of(const std::string& source) {
  constexpr std::string_view kStart = "extern \"C\" __global__ void __launch_bounds__(";
  std::ostringstream entries;
  for (auto at = source.find(kStart); at != std::string::npos; at = source.find(kStart, at + 1)) {
    std::istringstream declaration(source.substr(at + kStart.size(), 100));
    int threads = 0;
    std::string name;
    (declaration >> threads).ignore(100, ')') >> std::ws;
    std::getline(declaration, name, '(');
    entries << "extern \"C\" SIMULATOR_API const simulator::Entry entry_" << name
            << " = simulator::entry_of<" << name << ">(" << name << ", " << threads << ");\n";
  }
  return entries.str();
}

// A GPU faults on a misaligned access, which the host would let pass. For profile.hpp, every access
// of the source stays, and calls a function.
bool build(_nvrtcProgram& program) {
  std::string name = fs::temp_directory_path() / "simulated-nvrtc-XXXXXX";
  require(mkdtemp(name.data()) != nullptr, "there is no room for the compiler's files");
  const fs::path folder = name;
  std::ofstream(folder / "kernel.cpp") << program.source << entries_of(program.source);
  const char* level =
      std::getenv("SIMULATOR_PROFILES") == nullptr
          ? " -Og"
          : " -O0 -fsanitize=kernel-address --param=asan-stack=0 --param=asan-globals=0"
            " --param=asan-instrumentation-with-call-threshold=0";
  const std::string command =
      "cd '" + name + "' && " SIMULATOR_COMPILER + level +
      " -std=c++20 -w -pipe -fPIC -shared -nostdlib -fvisibility=hidden -fno-exceptions"
      " -fno-strict-aliasing -fno-threadsafe-statics -fsanitize=alignment"
      " -fsanitize-undefined-trap-on-error kernel.cpp " SIMULATOR_LIBRARY " -lm -o kernel.so 2>log";
  const bool built =
      std::system(command.c_str()) == 0;  // NOLINT(cert-env33-c, bugprone-command-processor)
  program.log = text_of(folder / "log");
  program.cubin = text_of(folder / "kernel.so");
  fs::remove_all(folder);
  return built;
}

}  // namespace

void edit_kernels(std::function<std::string(std::string)> change) { edit = std::move(change); }

std::int64_t compilations() {
  const Lock lock = lock_machine();
  return compiled;
}

}  // namespace simulator

using namespace simulator;

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return call<nvrtcResult>(__func__, [&] {
    *major = CUDART_VERSION / 1000;
    *minor = 0;
  });
}

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "a simulated error"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* /*name*/,
                               int numHeaders, const char* const* /*headers*/,
                               const char* const* /*names*/) {
  require(numHeaders == 0, "headers of NVRTC are not simulated");
  *prog = new _nvrtcProgram{edit ? edit(src) : src};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  delete *prog;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char* const* options) {
  const auto allowed = call<nvrtcResult>(__func__, [] { ++compiled; });
  if (allowed != NVRTC_SUCCESS) return allowed;
  CubinHeader header{};
  std::string words;
  for (const std::string_view option : std::span(options, numOptions)) {
    if (option.starts_with("-arch=sm_"))
      header.architecture = std::stoi(std::string(option.substr(9)));
    words.append(" ").append(option);
  }
  if (const char* folder = std::getenv("SIMULATOR_SOURCES")) {
    std::ofstream(fs::path(folder) / (std::to_string(compilations()) + ".cu"))
        << "//" << words << "\n"
        << prog->source;
  } else if (!build(*prog)) {
    violation("a generated kernel does not compile:\n" + prog->log);
  }
  header.bytes = prog->cubin.size();
  prog->cubin.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t* logSizeRet) {
  *logSizeRet = prog->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char* log) {
  std::memcpy(log, prog->log.c_str(), prog->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  *cubinSizeRet = prog->cubin.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  std::ranges::copy(prog->cubin, cubin);
  return NVRTC_SUCCESS;
}
