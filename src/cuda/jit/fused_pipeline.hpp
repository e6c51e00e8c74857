// A RowPipeline as one generated kernel, and a second where the store joins rows of several blocks.
#pragma once

#include "cuda/jit/kernel_loader.hpp"

namespace dfft::cuda {

struct FusionResult {
  std::unique_ptr<PipelineKernel> kernel;
  std::string why_not;  // if there is none
};

FusionResult fuse(const RowPipeline& pipeline, CudaRuntime& gpu, KernelLoader& loader);

// What fuse() would build, without compiling it.
DesignResult design_of(const RowPipeline& pipeline, const KernelLoader& loader);

}  // namespace dfft::cuda
