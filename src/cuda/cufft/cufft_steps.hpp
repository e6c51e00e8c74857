// Transforms on cuFFT.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "cuda/cufft/cufft_sequence.hpp"
#include "cuda/transform_steps.hpp"

namespace dfft::cuda {

class CufftPlan;

// A GPU's plans of cuFFT. Each lasts as long as some transform uses it. Thread-safe.
class FftCache {
 public:
  explicit FftCache(CudaRuntime& gpu) : gpu_(gpu) {}

  std::shared_ptr<CufftPlan> find_or_make(const FftShape& shape);

 private:
  CudaRuntime& gpu_;
  std::mutex mutex_;
  std::map<FftShape, std::weak_ptr<CufftPlan>> ffts_;
};

std::unique_ptr<TransformSteps> make_cufft_steps(const TransformSpec& spec, Direction direction,
                                                 const CufftSequence& sequence, CudaRuntime& gpu,
                                                 FftCache& ffts);

}  // namespace dfft::cuda
