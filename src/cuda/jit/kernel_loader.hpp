// From a KernelDesign to code on a GPU, through the caches or NVRTC.
#pragma once

#include <map>
#include <mutex>

#include "cuda/jit/design.hpp"
#include "cuda/jit/disk_cache.hpp"
#include "cuda/jit/nvrtc.hpp"
#include "cuda/runtime/runtime.hpp"

namespace dfft::cuda {

// The functions of the driver that load and launch a cubin.
struct ModuleDriver;

class LoadedKernel {
 public:
  enum EntryPoint { kFirst, kSecond };
  struct Launch {
    EntryPoint entry;
    Index blocks;
    int threads;
    int shared_bytes;
  };

  LoadedKernel(const KernelDesign& design, const std::string& cubin, const ModuleDriver& driver,
               CudaRuntime& gpu);

  void launch(const Launch& launch, const KernelArguments& arguments, cudaStream_t stream) const;
  Index bytes() const { return bytes_; }

 private:
  const ModuleDriver& driver_;
  Index bytes_;
  std::shared_ptr<CUmod_st> module_;
  std::array<CUfunction, 2> entries_ = {};
};

// Thread-safe. Each kernel stays on the GPU for as long as some plan uses it.
class KernelLoader {
 public:
  struct LoadResult {
    std::shared_ptr<const LoadedKernel> kernel;  // or NULL
    std::string origin;                          // where it came from, or why there is none
  };

  KernelLoader(CudaRuntime& gpu, const GpuSettings& settings);
  ~KernelLoader();

  const GpuLimits& limits() const { return limits_; }
  Fuse choice(const FusionSettings& fusion) const { return fusion.fuse.value_or(fuse_); }
  // Why no pipeline gets a kernel; empty if they may. Fails if that is NVRTC, and fuse is 1.
  std::string why_not(const FusionSettings& fusion) const;
  // The same for a kernel that does not compile.
  LoadResult load(const KernelDesign& design, const FusionSettings& fusion);

 private:
  std::shared_ptr<const LoadedKernel> find_loaded(const std::string& source);
  // And where it came from.
  std::pair<std::string, std::string> cubin_of(const std::string& source) const;
  std::string unless_forced(const FusionSettings& fusion, const std::string& reason) const;

  CudaRuntime& gpu_;
  GpuLimits limits_;
  Fuse fuse_;
  DiskCache disk_;
  std::unique_ptr<const ModuleDriver> driver_;
  std::optional<Nvrtc> nvrtc_;
  std::string no_nvrtc_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const LoadedKernel>> loaded_;  // by source
};

}  // namespace dfft::cuda
