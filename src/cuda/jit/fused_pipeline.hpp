// A RowPipeline as one generated kernel, and a second where the store joins rows of several blocks.
#pragma once

#include "cuda/jit/kernel_loader.hpp"

namespace dfft::cuda {

struct Fused {
  std::unique_ptr<PipelineKernel> kernel;
  std::string obstacle;  // if there is none
};

Fused fuse(const RowPipeline& pipeline, Runtime& gpu, KernelLoader& loader);

// What fuse() would build, without compiling it.
Design design_of(const RowPipeline& pipeline, const KernelLoader& loader);

}  // namespace dfft::cuda
