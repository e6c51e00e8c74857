#include "runtime/modules.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "comm/progress_engine.hpp"
#include "core/os/files.hpp"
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
     {"cuda", "the CUDA 13 toolkit, with cuFFT"},
     {"nccl", "NCCL and the CUDA 13 toolkit"}}};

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

}  // namespace

std::string module_names() {
  std::array<std::string_view, kModules.size()> names;
  std::ranges::transform(kModules, names.begin(), &KnownModule::name);
  return join(names, ",");
}

const Module& load_module(std::string_view name) {
  const auto* known = std::ranges::find(kModules, name, &KnownModule::name);
  if (known == kModules.end()) {
    fail(DFFT_ERROR_ARGUMENT, "name is '", name, "'; it must be one of ", module_names());
  }
  const std::string path = concat(module_folder(), "/", name, ".so");
  if (access(path.c_str(), F_OK) != 0) {
    fail(DFFT_ERROR_UNAVAILABLE, "the ", name, " module, ", path,
         ", is not installed; install the package libdfft1-", name, ", or ", known->packages,
         " and build dfft again");
  }
  reserve_standard_descriptors();
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, kModuleEntryName) : nullptr;
  if (entry == nullptr) {
    const char* reason = dlerror();
    fail(DFFT_ERROR_UNAVAILABLE, "the ", name,
         " module cannot be loaded: ", reason != nullptr ? reason : path.c_str(), "; install ",
         known->packages);
  }
  const Module& module = *reinterpret_cast<decltype(&dfft_module_entry)>(entry)();
  if (module.version != kModuleVersion) {
    fail(DFFT_ERROR_UNAVAILABLE, path, " is of dfft ", module.version, ", but the library is ",
         kModuleVersion, "; install both from one build");
  }
  module.check();
  return module;
}

std::shared_ptr<comm::TransportLibrary> open_transport_library(
    std::string_view name, const comm::TransportSettings& settings) {
  return load_module(name).open(
      settings, {.in_background = Worker::in_background,
                 .some_wait_timed_out = comm::some_wait_timed_out,
                 .copy = cpu::reduce_kernels(cpu::resolve_isa(Isa::automatic)).copy});
}

}  // namespace dfft
