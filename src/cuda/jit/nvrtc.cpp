#include "cuda/jit/nvrtc.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/stat.h>

#include <array>

#include "core/error.hpp"
#include "core/os/nvidia_libraries.hpp"

namespace dfft::cuda {

// The text of parts/ and what it includes, which the build joins.
extern const std::string_view kKernelParts;

namespace {

constexpr std::array kCompilerOptions = {"-std=c++20", "-default-device"};

// That of the runtime's major version, whose cubins any driver that runs this module takes. It
// stays loaded, as the module does.
void* open_nvrtc() {
  void* library = open_nvidia_library(concat("libnvrtc.so.", CUDART_VERSION / 1000));
  if (library == nullptr) fail(DFFT_ERROR_UNAVAILABLE, "NVRTC cannot be loaded (", dlerror(), ")");
  return library;
}

template <class Function>
Function symbol_in(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (found == nullptr) fail(DFFT_ERROR_UNAVAILABLE, "NVRTC lacks ", name);
  return reinterpret_cast<Function>(found);
}

// Patch releases share a version, but not a file.
std::string file_stamp(void* symbol) {
  Dl_info library{};
  struct stat file {};
  if (dladdr(symbol, &library) != 0) stat(library.dli_fname, &file);
  return concat(file.st_size, " bytes of ", file.st_mtime);
}

}  // namespace

struct Nvrtc::Functions {
  void* library = open_nvrtc();
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that it declares
#define DFFT_NVRTC(name) decltype(&::name) name = symbol_in<decltype(&::name)>(library, #name)
  DFFT_NVRTC(nvrtcVersion);
  DFFT_NVRTC(nvrtcGetErrorString);
  DFFT_NVRTC(nvrtcCreateProgram);
  DFFT_NVRTC(nvrtcDestroyProgram);
  DFFT_NVRTC(nvrtcCompileProgram);
  DFFT_NVRTC(nvrtcGetProgramLogSize);
  DFFT_NVRTC(nvrtcGetProgramLog);
  DFFT_NVRTC(nvrtcGetCUBINSize);
  DFFT_NVRTC(nvrtcGetCUBIN);
#undef DFFT_NVRTC

  void check(nvrtcResult result, std::string_view details = "") const {
    if (result == NVRTC_SUCCESS) return;
    fail(DFFT_ERROR_UNAVAILABLE, "NVRTC failed with ", nvrtcGetErrorString(result), details);
  }

  template <class Size, class Read>
  std::string fetch(nvrtcProgram program, Size size, Read read) const {
    std::size_t bytes = 0;
    check(size(program, &bytes));
    std::string text(bytes, '\0');
    check(read(program, text.data()));
    return text;
  }
};

Nvrtc::Nvrtc(int architecture)
    : functions_(std::make_unique<Functions>()), architecture_(concat("-arch=sm_", architecture)) {
  int major = 0;
  int minor = 0;
  functions_->check(functions_->nvrtcVersion(&major, &minor));
  identity_ = concat("NVRTC ", major, ".", minor, ", ",
                     file_stamp(reinterpret_cast<void*>(functions_->nvrtcVersion)), "\n",
                     architecture_, " ", join(kCompilerOptions, " "), "\nparts ",
                     kKernelParts.size(), " ", std::hash<std::string_view>()(kKernelParts), "\n");
}

Nvrtc::~Nvrtc() = default;

std::string Nvrtc::compile(const std::string& source) const {
  const Functions& nvrtc = *functions_;
  nvrtcProgram program = nullptr;
  nvrtc.check(nvrtc.nvrtcCreateProgram(&program, concat(kKernelParts, source).c_str(), "dfft.cu", 0,
                                       nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc.nvrtcDestroyProgram)> owner(
      &program, nvrtc.nvrtcDestroyProgram);
  const std::array options = {architecture_.c_str(), kCompilerOptions[0], kCompilerOptions[1]};
  const nvrtcResult result = nvrtc.nvrtcCompileProgram(program, options.size(), options.data());
  if (result != NVRTC_SUCCESS) {
    const std::string log =
        nvrtc.fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    nvrtc.check(result, concat(": ", log.substr(0, log.find_first_of({'\n', '\0'}))));
  }
  return nvrtc.fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
}

}  // namespace dfft::cuda
