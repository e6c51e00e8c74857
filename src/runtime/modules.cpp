#include "runtime/modules.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>

#include "comm/progress_engine.hpp"
#include "core/os/files.hpp"
#include "core/os/nvidia_libraries.hpp"
#include "core/os/worker.hpp"
#include "cpu/isa.hpp"
#include "cpu/reduce/reduce.hpp"

namespace dfft {
namespace {

struct KnownModule {
  std::string_view name;
  const char* packages;
};

constexpr std::array<KnownModule, 4> kModules = {
    {{"mpi", "libopenmpi-dev and openmpi-bin (on Debian)"},
     {"gloo", "libgloo-dev (on Debian)"},
     {"cuda", "the toolkit of CUDA 12.4 or later, with cuFFT"},
     {"nccl", "NCCL and the toolkit of CUDA 12.4 or later"}}};

// The major versions that have a module each, newest first.
constexpr std::array kCudaVersions = {13, 12};

// The loader noted the library's folder when it loaded it, so a later chdir does no harm. Links are
// followed, since modules lie beside the real file.
std::string module_folder() {
  Dl_info library{};
  std::array<char, PATH_MAX> folder{};
  std::array<char, PATH_MAX> file{};
  void* handle = dladdr(&kModules, &library) != 0
                     ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                     : nullptr;
  if (handle != nullptr && dlinfo(handle, RTLD_DI_ORIGIN, folder.data()) == 0) {
    const std::string_view name = library.dli_fname;
    const std::string path = concat(folder.data(), "/", name.substr(name.rfind('/') + 1));
    const std::string_view real = realpath(path.c_str(), file.data()) ? file.data() : path.c_str();
    return concat(real.substr(0, real.rfind('/')), "/dfft");
  }
  fail(DFFT_ERROR_UNAVAILABLE, "modules lie beside libdfft.so, whose folder cannot be found");
}

[[noreturn]] void fail_as_missing(const KnownModule& known, std::string_view path) {
  fail(DFFT_ERROR_UNAVAILABLE, "the ", known.name, " module, ", path,
       ", is not installed; install the package libdfft1-", known.name, ", or ", known.packages,
       " and build dfft again");
}

// `nvidia_library` is one that the file needs, if any.
const Module& open_module(const KnownModule& known, const std::string& path,
                          const std::string& nvidia_library) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr && !nvidia_library.empty()) {
    open_nvidia_library(nvidia_library);
    handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  void* entry = handle != nullptr ? dlsym(handle, kModuleEntryName) : nullptr;
  if (entry == nullptr) {
    const char* reason = dlerror();
    fail(DFFT_ERROR_UNAVAILABLE, "the ", known.name,
         " module cannot be loaded: ", reason != nullptr ? reason : path.c_str(), "; install ",
         known.packages);
  }
  const Module& module = *reinterpret_cast<decltype(&dfft_module_entry)>(entry)();
  if (module.version != kModuleVersion) {
    fail(DFFT_ERROR_UNAVAILABLE, path, " is of dfft ", module.version, ", but the library is ",
         kModuleVersion, "; install both from one build");
  }
  module.check();
  return module;
}

// cuFFT's major version is one behind CUDA's.
std::string cufft_of(int cuda_version) { return concat("libcufft.so.", cuda_version - 1); }

// Asked first, so that no cuFFT is loaded in vain. If there is no driver, the module says so.
void require_driver_for(int cuda_version) {
  void* driver = dlopen(kNvidiaDriver, RTLD_LAZY | RTLD_LOCAL);
  void* ask = driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr;
  int newest = 0;
  if (ask != nullptr && reinterpret_cast<int (*)(int*)>(ask)(&newest) == 0 &&
      newest / 1000 < cuda_version) {
    fail(DFFT_ERROR_UNAVAILABLE, "the NVIDIA driver runs CUDA up to ", cuda_version_text(newest));
  }
}

// The first that works: a version that the process has loaded, and else the newest.
const Module& choose_cuda_module(const KnownModule& known) {
  std::array versions = kCudaVersions;
  std::ranges::stable_partition(versions, [](int version) {
    return is_loaded(concat("libcudart.so.", version)) || is_loaded(cufft_of(version));
  });
  std::vector<std::string> reasons;
  bool installed = false;
  for (const int version : versions) {
    const std::string path = concat(module_folder(), "/cuda", version, ".so");
    if (access(path.c_str(), F_OK) != 0) {
      reasons.push_back(concat("CUDA ", version, ": its module is not installed"));
      continue;
    }
    installed = true;
    try {
      require_driver_for(version);
      return open_module(known, path, cufft_of(version));
    } catch (const Error& error) {
      reasons.push_back(concat("CUDA ", version, ": ", error.what()));
    }
  }
  if (!installed) fail_as_missing(known, module_folder() + "/cuda12.so or cuda13.so");
  fail(DFFT_ERROR_UNAVAILABLE, join(reasons, ". "));
}

// A process keeps its first choice, whatever it loads later.
const Module& cuda_module(const KnownModule& known) {
  static std::atomic<const Module*> chosen = nullptr;
  if (const Module* module = chosen) {
    module->check();
    return *module;
  }
  const Module* none = nullptr;
  chosen.compare_exchange_strong(none, &choose_cuda_module(known));
  return *chosen;
}

}  // namespace

std::string module_names() {
  std::array<std::string_view, kModules.size()> names;
  std::ranges::transform(kModules, names.begin(), &KnownModule::name);
  return join(names, ",");
}

std::string cuda_version_text(int version) {
  return concat(version / 1000, ".", version % 1000 / 10);
}

const Module& load_module(std::string_view name) {
  const auto* known = std::ranges::find(kModules, name, &KnownModule::name);
  if (known == kModules.end()) {
    fail(DFFT_ERROR_ARGUMENT, "name is '", name, "'; it must be one of ", module_names());
  }
  reserve_standard_descriptors();
  if (name == "cuda") return cuda_module(*known);
  const std::string path = concat(module_folder(), "/", name, ".so");
  if (access(path.c_str(), F_OK) != 0) fail_as_missing(*known, path);
  return open_module(*known, path, name == "nccl" ? "libnccl.so.2" : "");
}

std::shared_ptr<comm::TransportLibrary> open_transport_library(
    std::string_view name, const comm::TransportSettings& settings) {
  return load_module(name).open(
      settings, {.in_background = Worker::in_background,
                 .some_wait_timed_out = comm::some_wait_timed_out,
                 .copy = cpu::reduce_kernels(cpu::resolve_isa(Isa::automatic)).copy});
}

}  // namespace dfft
