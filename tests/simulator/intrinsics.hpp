// What device code may use without including anything, for the host's compiler. It takes no
// large header, since each generated kernel is compiled with it.
#pragma once

#include <vector_types.h>

#include <cstddef>

#define SIMULATOR_API __attribute__((visibility("default")))

namespace simulator {

SIMULATOR_API extern uint3 thread_index;
SIMULATOR_API extern uint3 block_index;
SIMULATOR_API extern dim3 block_size;
SIMULATOR_API extern dim3 grid_size;

SIMULATOR_API void barrier();
// Tells whether any thread of the block passed true.
SIMULATOR_API int barrier_or(bool vote);
// Only masks of the whole warp are simulated. Lanes that have returned are not waited for.
SIMULATOR_API void warp_barrier(unsigned mask);
SIMULATOR_API void shuffle_bytes(unsigned mask, void* value, std::size_t bytes, int source,
                                 int width);
// How many barriers of either kind the running thread has passed, or -1 outside a kernel.
SIMULATOR_API int barriers_passed();

template <class T>
T shuffle(unsigned mask, T value, int source, int width) {
  shuffle_bytes(mask, &value, sizeof value, source, width);
  return value;
}

template <class T>
T shuffle_xor(unsigned mask, T value, int bits) {
  return shuffle(mask, value, static_cast<int>(thread_index.x) ^ bits, 32);
}

template <class T>
void sine_and_cosine_of_half_turns(T half_turns, T* sine, T* cosine) {
  const long double angle = 3.14159265358979323846L * half_turns;
  *sine = static_cast<T>(__builtin_sinl(angle));
  *cosine = static_cast<T>(__builtin_cosl(angle));
}

// A kernel of a simulated cubin.
struct Entry {
  void (*run)(const void* arguments);
  std::size_t argument_bytes;
  unsigned most_threads;
};

}  // namespace simulator

#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
// Blocks run one after another, so each finds what the last one left.
#define __shared__ static
#define __grid_constant__
#define __launch_bounds__(...)
#define __syncthreads simulator::barrier
#define __syncthreads_or simulator::barrier_or
#define __syncwarp simulator::warp_barrier
#define __shfl_sync simulator::shuffle
#define __shfl_xor_sync simulator::shuffle_xor
#define threadIdx simulator::thread_index
#define blockIdx simulator::block_index
#define sincospi simulator::sine_and_cosine_of_half_turns<double>
#define sincospif simulator::sine_and_cosine_of_half_turns<float>

// Not macros, since a launch's configuration has members of these names.
static const dim3& blockDim [[maybe_unused]] = simulator::block_size;
static const dim3& gridDim [[maybe_unused]] = simulator::grid_size;
