// A GPU's Transforms. Each direction takes generated kernels or cuFFT.
#pragma once

#include "cuda/cufft/cufft_steps.hpp"
#include "cuda/jit/kernel_loader.hpp"

namespace dfft::cuda {

std::unique_ptr<Transform> make_transform(const TransformSpec& spec, CudaRuntime& gpu,
                                          FftCache& ffts, KernelLoader& loader);

}  // namespace dfft::cuda
