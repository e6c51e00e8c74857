// The kernel for a RowPipeline: its source, composed from parts/, and the shape of its blocks. A
// pure function.
#pragma once

#include <string>
#include <variant>

#include "cuda/jit/fft_setting.hpp"
#include "cuda/jit/row_order.hpp"

namespace dfft::cuda {

struct GpuLimits {
  int architecture;  // as in sm_90
  int multiprocessors;
  int threads;  // of a multiprocessor
  int shared_bytes;
  int block_shared_bytes;
};

struct KernelDesign {
  // It follows the text of parts/, and has the kernels `first` and, if a store needs it, `second`.
  std::string source = {};
  bool has_second = false;
  int threads = 0;  // of a block
  int rows = 1;
  int shared_bytes = 0;
  int blocks = 1;  // that a multiprocessor holds
  std::optional<FftSetting> fft = {};
  bool coalesced = true;  // its blocks have rows enough to use whole sectors of strided arrays
};

// Or else why there is none.
using DesignResult = std::variant<KernelDesign, std::string>;
DesignResult design_kernel(const RowPipeline& pipeline, const RowOrder& order,
                           const GpuLimits& gpu);

// The same for an Fft of several axes, of which a block takes `rows` whole planes.
DesignResult design_planes(const RowPipeline& pipeline, const RowOrder& order,
                           const GpuLimits& gpu);

// That a multiprocessor holds, if each of their threads is to have so many registers.
int resident_blocks(const KernelDesign& design, int registers, const GpuLimits& gpu);

// The longest power of two whose contiguous rows fit a block.
Index longest_row(DType signal, const GpuLimits& gpu);

}  // namespace dfft::cuda
