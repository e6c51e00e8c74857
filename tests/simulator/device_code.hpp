// Included ahead of a .cu file, this lets the host's compiler build its kernels for the simulator.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <functional>
#include <memory>

#include "simulator/intrinsics.hpp"
#include "simulator/simulator.hpp"

namespace simulator {

// The kernel faults on all but the allocations that its parameters point into, and that its GPU may
// use. `parameters` is changed to that end.
SIMULATOR_API cudaError_t launch_threads(const cudaLaunchConfig_t& config, void* parameters,
                                         std::size_t bytes, std::function<void()> thread,
                                         const void* kernel);

// A kernel that nothing has loaded is loaded by its first launch, which waits for the GPU. Sources
// that are compiled with SIMULATOR_NO_LAZY_LOADING must not leave it to that.
SIMULATOR_API void load_lazily(const void* kernel, bool allowed);

template <class Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Arguments),
                   const Arguments& arguments) {
#ifdef SIMULATOR_NO_LAZY_LOADING
  load_lazily(reinterpret_cast<const void*>(kernel), false);
#else
  load_lazily(reinterpret_cast<const void*>(kernel), true);
#endif
  const auto own = std::make_shared<Arguments>(arguments);
  return launch_threads(
      *config, own.get(), sizeof arguments, [=] { kernel(*own); },
      reinterpret_cast<const void*>(kernel));
}

}  // namespace simulator

#define cudaLaunchKernelEx simulator::launch
