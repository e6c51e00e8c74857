// One direction of a plain transform as generated kernels: a pipeline along each axis.
#pragma once

#include "cuda/cufft/cufft_sequence.hpp"
#include "cuda/jit/fused_pipeline.hpp"
#include "cuda/transform_steps.hpp"

namespace dfft::cuda {

// Or else why cuFFT is used.
std::variant<std::unique_ptr<TransformSteps>, std::string> fuse_transform(
    const TransformSpec& spec, Direction direction, const CufftSequence& sequence, CudaRuntime& gpu,
    KernelLoader& loader);

}  // namespace dfft::cuda
