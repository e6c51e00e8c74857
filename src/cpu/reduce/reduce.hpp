// The CPU's reductions, copies and compression. Every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <span>

#include "core/options/option_values.hpp"
#include "device/codec.hpp"
#include "device/reduction.hpp"

namespace dfft::cpu {

// As Device::reduce and Device::copy.
struct ReduceKernels {
  void (*reduce)(const Reduction& reduction, std::span<const std::byte* const> operands,
                 std::byte* out, Index count, StoreMode store);
  void (*copy)(const std::byte* from, std::byte* to, Index bytes, StoreMode store);
};

// Specialised by each copy of kernels.cpp.
template <Isa kIsa>
const ReduceKernels& reduce_kernels_for();

// Specialised by each copy of codec.cpp.
template <Isa kIsa>
const Codec& codec_for();

const ReduceKernels& reduce_kernels(Isa isa);
const Codec& codec(Isa isa);

}  // namespace dfft::cpu
