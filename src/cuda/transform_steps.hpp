// One direction of a Transform on a GPU.
#pragma once

#include <cstddef>
#include <string>

#include "core/index.hpp"

namespace dfft::cuda {

// As cudaMalloc aligns.
constexpr Index kScratchAlignment = 256;

class TransformSteps {
 public:
  virtual ~TransformSteps() = default;

  // In the current Scope. `scratch` has scratch_bytes(), with that alignment.
  virtual void run(std::byte* in, std::byte* out, std::byte* scratch) const = 0;

  virtual Index scratch_bytes() const = 0;
  virtual Index table_bytes() const = 0;
  virtual Index launches() const = 0;
  // A line for each step, after `prefix`.
  virtual std::string describe(const std::string& prefix) const = 0;
};

}  // namespace dfft::cuda
