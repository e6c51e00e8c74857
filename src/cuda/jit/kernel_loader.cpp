#include "cuda/jit/kernel_loader.hpp"

#include "core/lru_cache.hpp"

namespace dfft::cuda {

struct ModuleDriver {
  template <class Function>
  struct DriverFunction {
    explicit DriverFunction(const char* name)
        : call(reinterpret_cast<Function>(driver_function(name))) {}
    Function call;
  };

  DriverFunction<PFN_cuModuleLoadData_v2000> load{"cuModuleLoadData"};
  DriverFunction<PFN_cuModuleUnload_v2000> unload{"cuModuleUnload"};
  DriverFunction<PFN_cuModuleGetFunction_v2000> get_function{"cuModuleGetFunction"};
  DriverFunction<PFN_cuFuncSetAttribute_v9000> set_attribute{"cuFuncSetAttribute"};
  DriverFunction<PFN_cuLaunchKernel_v4000> launch{"cuLaunchKernel"};
};

namespace {

// The runtime's errors have the numbers of the driver's.
void check_driver(CUresult result, std::string_view doing) {
  check(static_cast<cudaError_t>(result), doing);
}

struct Cubin {
  std::string code;

  Index bytes() const { return std::ssize(code); }
};

// Of all the process's contexts and GPUs, by the key of the disk cache. It is never destroyed,
// since threads may outlive main().
struct CompiledKernels {
  static CompiledKernels& instance() {
    static auto* const kernels = new CompiledKernels;
    return *kernels;
  }

  LruCache<std::string, Cubin> cubins{{.entries = 4096, .bytes = 64 * kMiB}};
  // By a key's hash. Ranks that are threads then compile each kernel once.
  std::array<std::mutex, 16> compiling;
};

GpuLimits limits_of(const cudaDeviceProp& gpu) {
  return {gpu.major * 10 + gpu.minor, gpu.multiProcessorCount, gpu.maxThreadsPerMultiProcessor,
          static_cast<int>(gpu.sharedMemPerMultiprocessor),
          static_cast<int>(gpu.sharedMemPerBlockOptin)};
}

}  // namespace

// Asking for a function loads it, which its first launch would otherwise wait for.
LoadedKernel::LoadedKernel(const KernelDesign& design, const std::string& cubin,
                           const ModuleDriver& driver, CudaRuntime& gpu)
    : driver_(driver), bytes_(std::ssize(cubin)) {
  const Gpu::Scope current(gpu, nullptr);
  CUmodule module = nullptr;
  CUresult result = driver.load.call(&module, cubin.data());
  if (result == CUDA_ERROR_OUT_OF_MEMORY && gpu.trim())
    result = driver.load.call(&module, cubin.data());
  check_driver(result, "loading a generated kernel");
  module_.reset(module, [&gpu, unload = driver.unload.call](CUmodule loaded) {
    gpu.release_when_idle([&] { unload(loaded); });
  });
  check_driver(driver.get_function.call(&entries_[kFirst], module, "first"), "finding a kernel");
  if (design.has_second)
    check_driver(driver.get_function.call(&entries_[kSecond], module, "second"),
                 "finding a kernel");
  check_driver(
      driver.set_attribute.call(entries_[kFirst], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                design.shared_bytes),
      "giving a kernel shared memory");
  // Its twiddles may still be on their way, in the legacy stream.
  gpu.finish();
}

void LoadedKernel::launch(const Launch& launch, const KernelArguments& arguments,
                          cudaStream_t stream) const {
  std::array<void*, 1> parameters = {const_cast<KernelArguments*>(&arguments)};
  check_driver(driver_.launch.call(entries_[launch.entry], static_cast<unsigned>(launch.blocks), 1,
                                   1, launch.threads, 1, 1, launch.shared_bytes, stream,
                                   parameters.data(), nullptr),
               "launching a generated kernel");
}

KernelLoader::KernelLoader(CudaRuntime& gpu, const GpuSettings& settings)
    : gpu_(gpu),
      limits_(limits_of(gpu.properties())),
      fuse_(settings.fuse),
      disk_(settings.kernel_cache),
      driver_(std::make_unique<ModuleDriver>()) {
  try {
    nvrtc_.emplace(limits_.architecture);
  } catch (const Error& error) {
    no_nvrtc_ = error.what();
  }
}

KernelLoader::~KernelLoader() = default;

std::string KernelLoader::unless_forced(const FusionSettings& fusion,
                                        const std::string& reason) const {
  if (choice(fusion) != Fuse::always) return reason;
  fail(DFFT_ERROR_UNAVAILABLE, "option fuse is 1, but ", reason,
       "; install the NVRTC of a CUDA that knows this GPU, or use fuse=auto");
}

std::string KernelLoader::why_not(const FusionSettings& fusion) const {
  if (choice(fusion) == Fuse::never) return "fuse is 0";
  return nvrtc_ ? "" : unless_forced(fusion, no_nvrtc_);
}

std::shared_ptr<const LoadedKernel> KernelLoader::find_loaded(const std::string& source) {
  const std::lock_guard lock(mutex_);
  const auto found = loaded_.find(source);
  return found != loaded_.end() ? found->second.lock() : nullptr;
}

std::pair<std::string, std::string> KernelLoader::cubin_of(const std::string& source) const {
  const std::string key = nvrtc_.value().identity() + source;
  CompiledKernels& kernels = CompiledKernels::instance();
  const std::lock_guard lock(
      kernels.compiling[std::hash<std::string>()(key) % kernels.compiling.size()]);
  std::string origin = "from memory";
  const auto cubin = kernels.cubins.find_or_make(key, [&] {
    std::optional<std::string> code = disk_.find(key);
    origin = code ? "from the disk cache" : "compiled";
    if (!code) disk_.insert(key, code.emplace(nvrtc_->compile(source)));
    return std::make_shared<const Cubin>(Cubin{std::move(*code)});
  });
  return {cubin->code, origin};
}

auto KernelLoader::load(const KernelDesign& design, const FusionSettings& fusion) -> LoadResult {
  if (auto kernel = find_loaded(design.source)) return {std::move(kernel), "from memory"};
  // Another GPU may have compiled it.
  if (!fusion.may_compile &&
      !CompiledKernels::instance().cubins.find(nvrtc_.value().identity() + design.source))
    return {nullptr, "execution compiles nothing"};
  std::pair<std::string, std::string> cubin;
  try {
    cubin = cubin_of(design.source);
  } catch (const Error& error) {
    return {nullptr, unless_forced(fusion, error.what())};
  }
  auto kernel = std::make_shared<const LoadedKernel>(design, cubin.first, *driver_, gpu_);
  const std::lock_guard lock(mutex_);
  std::erase_if(loaded_, [](const auto& entry) { return entry.second.expired(); });
  loaded_[design.source] = kernel;
  return {std::move(kernel), cubin.second};
}

}  // namespace dfft::cuda
