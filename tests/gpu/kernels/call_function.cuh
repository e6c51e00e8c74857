// Included ahead of device functions in Numba's convention, this lets Python call them on the
// simulator.
#pragma once

#include "simulator/device_code.hpp"

// In one block, with one or two arrays that have a row for each thread. Gives 0 if all threads do.
extern "C" int call_function(void (*function)(), int threads, int arrays, char* const* data,
                             const int* row_bytes) {
  int statuses = 0;
  cudaLaunchConfig_t config = {};
  config.gridDim = 1;
  config.blockDim = threads;
  const auto thread = [&] {
    void* result = nullptr;
    char* const first = data[0] + threadIdx.x * row_bytes[0];
    char* const second = data[1] + threadIdx.x * row_bytes[1];
    const int status =
        arrays == 1
            ? reinterpret_cast<int (*)(void*, void*)>(function)(&result, first)
            : reinterpret_cast<int (*)(void*, void*, void*)>(function)(&result, first, second);
    statuses |= status;
  };
  const auto* kernel = reinterpret_cast<const void*>(function);
  if (simulator::launch_threads(config, &statuses, 0, thread, kernel) != cudaSuccess) return -1;
  return cudaDeviceSynchronize() == cudaSuccess ? statuses : -1;
}
