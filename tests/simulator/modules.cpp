// The driver's modules and launches, for the cubins of nvrtc.cpp.

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <list>

#include "simulator/device_code.hpp"
#include "simulator/machine.hpp"

struct CUfunc_st {
  CUmodule module;
  const simulator::Entry* entry;
  unsigned most_shared_bytes = simulator::kStaticSharedBytes;
};

struct CUmod_st {
  int gpu;
  void* library;  // NULL for a source that was only written down
  std::shared_ptr<bool> loaded = std::make_shared<bool>(true);
  std::list<CUfunc_st> functions = {};
};

namespace simulator {
namespace {

void* open_library(const char* bytes, std::size_t count) {
  if (count == 0) return nullptr;
  std::string name = std::filesystem::temp_directory_path() / "simulated-cubin-XXXXXX";
  const int file = mkstemp(name.data());
  require(write(file, bytes, count) == static_cast<ssize_t>(count), "there is no room for a cubin");
  close(file);
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(name.c_str());
  if (library == nullptr) violation(std::string("a cubin is damaged: ") + dlerror());
  return library;
}

CUresult load_module(CUmodule* module, const void* image) {
  return call<CUresult>("cuModuleLoadData", [&] {
    may_wait("loading a module");
    CubinHeader header{};
    std::memcpy(&header, image, sizeof header);
    require(header.architecture == architecture().number, "a cubin is for another GPU");
    *module = new CUmod_st{
        current_gpu(), open_library(static_cast<const char*>(image) + sizeof header, header.bytes)};
    ++usage(current_gpu()).modules;
  });
}

CUresult unload_module(CUmodule module) {
  return call<CUresult>("cuModuleUnload", [&] {
    may_wait("unloading a module");
    require(module->gpu == current_gpu(), "a module is unloaded on another GPU");
    --usage(module->gpu).modules;
    *module->loaded = false;
    if (module->library != nullptr) dlclose(module->library);
    delete module;
  });
}

CUresult get_function(CUfunction* function, CUmodule module, const char* name) {
  return call<CUresult>("cuModuleGetFunction", [&] {
    const void* entry = nullptr;
    if (module->library != nullptr) {
      entry = dlsym(module->library, ("entry_" + std::string(name)).c_str());
      if (entry == nullptr) return CUDA_ERROR_NOT_FOUND;
    }
    *function =
        &module->functions.emplace_back(CUfunc_st{module, static_cast<const Entry*>(entry)});
    return CUDA_SUCCESS;
  });
}

CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call<CUresult>("cuFuncSetAttribute", [&] {
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            "that attribute is not simulated");
    if (value > architecture().block_shared_bytes) return CUDA_ERROR_INVALID_VALUE;
    function->most_shared_bytes = value;
    return CUDA_SUCCESS;
  });
}

CUresult launch_kernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                       unsigned x, unsigned y, unsigned z, unsigned shared_bytes, CUstream stream,
                       void** parameters, void** /*extra*/) {
  return call<CUresult>("cuLaunchKernel", [&] {
    const Entry* entry = function->entry;
    require(entry != nullptr, "a kernel is launched whose source was only written down");
    require(function->module->gpu == current_gpu(), "a kernel is launched on another GPU");
    require(x <= entry->most_threads && shared_bytes <= function->most_shared_bytes,
            "a launch exceeds its kernel's bounds");
    const auto arguments = std::make_shared<std::vector<char>>(entry->argument_bytes);
    std::memcpy(arguments->data(), parameters[0], arguments->size());
    const cudaLaunchConfig_t config{
        {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, stream, nullptr, 0};
    enqueue_kernel(config, arguments->data(), arguments->size(),
                   [entry, arguments, loaded = function->module->loaded] {
                     require(*loaded, "a module was unloaded before its kernel had run");
                     entry->run(arguments->data());
                   });
  });
}

}  // namespace

std::map<std::string, void*> module_functions() {
  return {{"cuModuleLoadData", reinterpret_cast<void*>(load_module)},
          {"cuModuleUnload", reinterpret_cast<void*>(unload_module)},
          {"cuModuleGetFunction", reinterpret_cast<void*>(get_function)},
          {"cuFuncSetAttribute", reinterpret_cast<void*>(set_attribute)},
          {"cuLaunchKernel", reinterpret_cast<void*>(launch_kernel)}};
}

}  // namespace simulator
