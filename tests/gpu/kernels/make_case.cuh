// Cases from template arguments.
#pragma once

#include <cuda_runtime.h>

#include "case.hpp"
#include "kernels.cuh"

namespace dfft::test {

using device::BlockFft;
using device::RealBlockFft;

template <class Arguments>
cudaError_t launch_blocks(void (*kernel)(Arguments), int blocks, int threads,
                          const Arguments& arguments, int shared_bytes = 0) {
  if (shared_bytes > 0) {
    succeed(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                                 cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  }
  cudaLaunchConfig_t config = {};
  config.dynamicSmemBytes = shared_bytes;
  config.gridDim = blocks;
  config.blockDim = threads;
  const cudaError_t result = cudaLaunchKernelEx(&config, kernel, arguments);
  return result != cudaSuccess ? result : cudaDeviceSynchronize();
}

template <class Fft, class T, void (*kKernel)(Arrays), class... Tables>
Case case_of(bool real, int bins) {
  const auto launch = [](const void* signal, void* forward, const void* spectrum, void* inverse) {
    const auto with = [&](const auto&... tables) {
      (tables.get()->fill(), ...);
      return launch_blocks(kKernel, Case::kBlocks, kPerBlock<Fft> * Fft::kThreads,
                           Arrays{signal, forward, spectrum, inverse, tables.get()...},
                           kIsDynamic<Fft> ? Fft::kSharedBytes : 0);
    };
    return with(Managed<Tables>(1)...);
  };
  return {Fft::kThreads,  Fft::kElements, Fft::kThreads * bins, Case::kBlocks * kPerBlock<Fft>,
          sizeof(T) == 4, real,           Fft::kSharedBytes,    launch};
}

// The options are the elements per thread, the exchange and so on, as far as they are given.
template <int kLength, class T, auto... kOptions>
Case complex_case() {
  using Fft = BlockFft<kLength, T, kOptions...>;
  static_assert(Fft::kThreads * Fft::kElements == kLength);
  return case_of<Fft, T, complex_rows<Fft, T>>(false, Fft::kElements);
}

template <int kLength, class T, auto... kOptions>
Case real_case() {
  using Fft = RealBlockFft<kLength, T, kOptions...>;
  static_assert(Fft::kThreads * Fft::kElements == kLength);
  return case_of<Fft, T, real_rows<Fft, T>>(true, Fft::kBins);
}

// Its threads divide the length.
template <int kLength, class T, class... Padded>
Case bluestein_case() {
  using Fft = device::BluesteinFft<kLength, T, Padded...>;
  using Tables = typename Fft::Tables;
  static_assert(Fft::kThreads * Fft::kElements == kLength);
  return case_of<Fft, T, complex_rows<Fft, T, Tables>, Tables>(false, Fft::kElements);
}

template <int kLength, class T>
Case thread_case() {
  using Fft = Alone<device::ThreadFft<kLength, T>, kLength>;
  return case_of<Fft, T, complex_rows<Fft, T>>(false, kLength);
}

template <int kLength, class T>
Case real_thread_case() {
  using Fft = Alone<device::RealThreadFft<kLength, T>, kLength>;
  return case_of<Fft, T, real_rows<Fft, T>>(true, Fft::kBins);
}

// Complex and real, in both precisions, at the default settings.
template <int... kLengths>
void add_lengths(std::vector<Case>& all) {
  all.insert(all.end(), {complex_case<kLengths, float>()..., complex_case<kLengths, double>()...,
                         real_case<kLengths, float>()..., real_case<kLengths, double>()...});
}

}  // namespace dfft::test
