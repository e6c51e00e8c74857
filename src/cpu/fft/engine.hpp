// The CPU's FFT engine: what its transforms share, and the way to plan one.
#pragma once

#include <memory>

#include "core/options/option_values.hpp"
#include "cpu/scratch_pool.hpp"
#include "cpu/thread_pool.hpp"
#include "device/pipeline.hpp"

namespace dfft::cpu {

// Thread-safe. Outlives its transforms.
class FftEngine {
 public:
  FftEngine(Isa isa, ThreadTeam team, ScratchPool& scratch);
  ~FftEngine();

  std::unique_ptr<Transform> plan(const TransformSpec& spec);

  // NULL unless the engine can do all of it.
  std::unique_ptr<PipelineKernel> compile(const RowPipeline& pipeline);

  struct Resources;

 private:
  std::unique_ptr<Resources> resources_;
};

}  // namespace dfft::cpu
