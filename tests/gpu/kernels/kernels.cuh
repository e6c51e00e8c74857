// Kernels that transform rows both ways with dfft/device.cuh, for nvcc, NVRTC and the simulator.
#pragma once

#include "dfft/device.cuh"

namespace dfft::test {

using device::Complex;
using device::Exchange;

// Each holds one row for every transform of the grid.
struct Arrays {
  const void* signal;
  void* forward;
  const void* spectrum;
  void* inverse;
  const void* tables = nullptr;  // of a BluesteinFft
};

// Small transforms share a block of two warps or more, if shared memory allows.
// The kernels ask for one block at a time: otherwise ptxas may choose to spill to fit one more.
template <class Fft>
constexpr int kPerBlock = Fft::kSharedBytes > 16 * 1024 || Fft::kThreads > 64
                              ? 1
                              : (63 / Fft::kThreads + 1);

template <class Fft>
constexpr bool kIsDynamic = Fft::kSharedBytes > 48 * 1024;

template <class Fft>
__device__ typename Fft::Shared* block_shared() {
  if constexpr (kIsDynamic<Fft>) {
    return device::dynamic_shared<typename Fft::Shared>();
  } else {
    __shared__ typename Fft::Shared shared[kPerBlock<Fft>];
    return shared;
  }
}

// Tables are those of a BluesteinFft, or none.
template <class Fft, class T, class... Tables>
__global__ void __launch_bounds__(kPerBlock<Fft>* Fft::kThreads, 1) complex_rows(Arrays arrays) {
  typename Fft::Shared* shared = block_shared<Fft>();
  const unsigned own = threadIdx.x / Fft::kThreads;
  const unsigned first = (blockIdx.x * kPerBlock<Fft> + own) * Fft::kThreads * Fft::kElements;
  Complex<T> x[Fft::kElements];
  for (int i = 0; i < Fft::kElements; ++i)
    x[i] = static_cast<const Complex<T>*>(arrays.signal)[first + Fft::index(i)];
  Fft::forward(x, shared[own], *static_cast<const Tables*>(arrays.tables)...);
  for (int i = 0; i < Fft::kElements; ++i) {
    static_cast<Complex<T>*>(arrays.forward)[first + Fft::index(i)] = x[i];
    x[i] = static_cast<const Complex<T>*>(arrays.spectrum)[first + Fft::index(i)];
  }
  Fft::inverse(x, shared[own], *static_cast<const Tables*>(arrays.tables)...);
  for (int i = 0; i < Fft::kElements; ++i)
    static_cast<Complex<T>*>(arrays.inverse)[first + Fft::index(i)] = x[i];
}

// A row of bins has all kThreads * kBins, those beyond the middle too.
template <class Fft, class T>
__global__ void __launch_bounds__(kPerBlock<Fft>* Fft::kThreads, 1) real_rows(Arrays arrays) {
  typename Fft::Shared* shared = block_shared<Fft>();
  const unsigned own = threadIdx.x / Fft::kThreads;
  const unsigned threads_before = (blockIdx.x * kPerBlock<Fft> + own) * Fft::kThreads;
  const unsigned first_sample = threads_before * Fft::kElements;
  const unsigned first_bin = threads_before * Fft::kBins;
  T x[Fft::kElements];
  Complex<T> bins[Fft::kBins];
  for (int i = 0; i < Fft::kElements; ++i)
    x[i] = static_cast<const T*>(arrays.signal)[first_sample + Fft::sample_index(i)];
  Fft::forward(x, bins, shared[own]);
  for (int i = 0; i < Fft::kBins; ++i) {
    static_cast<Complex<T>*>(arrays.forward)[first_bin + Fft::bin_index(i)] = bins[i];
    bins[i] = static_cast<const Complex<T>*>(arrays.spectrum)[first_bin + Fft::bin_index(i)];
  }
  Fft::inverse(bins, x, shared[own]);
  for (int i = 0; i < Fft::kElements; ++i)
    static_cast<T*>(arrays.inverse)[first_sample + Fft::sample_index(i)] = x[i];
}

// ThreadFft and RealThreadFft, as those kernels take them.
template <class Fft, int kLength>
struct Alone {
  static constexpr int kThreads = 1;
  static constexpr int kElements = kLength;
  static constexpr int kBins = kLength / 2 + 1;
  static constexpr int kSharedBytes = 0;
  struct Shared {};

  static __device__ int index(int i) { return i; }
  static __device__ int sample_index(int i) { return i; }
  static __device__ int bin_index(int i) { return i; }

  template <class X>
  static __device__ void forward(X& x, Shared& /*shared*/) {
    Fft::forward(x);
  }
  template <class X>
  static __device__ void inverse(X& x, Shared& /*shared*/) {
    Fft::inverse(x);
  }
  template <class From, class To>
  static __device__ void forward(const From& from, To& to, Shared& /*shared*/) {
    Fft::forward(from, to);
  }
  template <class From, class To>
  static __device__ void inverse(const From& from, To& to, Shared& /*shared*/) {
    Fft::inverse(from, to);
  }
};

}  // namespace dfft::test
