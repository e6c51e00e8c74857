// Sums of the spectra of pairs of signals, for pipelines that are not fused.
#include "cuda/kernels/cross_spectra.hpp"
#include "cuda/kernels/rows.cuh"
#include "device/response.hpp"

namespace dfft::cuda {
namespace {

// A thread takes one bin through a slice of the run's frames of one signal.
template <class T>
__global__ void sum_cross_slices(const __grid_constant__ CrossSumArguments a) {
  const FrameSlices& slices = a.slices;
  const Index bins = slices.count / kCrossSums;
  for_each_index(slices.signals * slices.slices * bins, [&](Index cell) {
    const Index signal = a.rows.first / a.rows.frames + cell / bins / slices.slices;
    const Index start = signal * a.rows.frames - a.rows.first;  // in the run
    const Index first = (start > 0 ? start : 0) + cell / bins % slices.slices * slices.frames;
    const Index end = lesser(first + slices.frames, lesser(start + a.rows.frames, a.rows.count));
    double sums[kCrossSums] = {};
    for (Index row = first; row < end; ++row) {
      const T* x = Line<T>(a.first, row)[cell % bins];
      const T* y = Line<T>(a.second, row)[cell % bins];
      add_cross_terms(sums, x[0], x[1], y[0], y[1]);
    }
    for (int part = 0; part < kCrossSums; ++part)
      slices.parts[cell * kCrossSums + part] = sums[part];
  });
}

__global__ void add_cross_slices(const __grid_constant__ CrossSumArguments a) {
  const FrameSlices& slices = a.slices;
  for_each_index(slices.signals * slices.count, [&](Index cell) {
    const Index i = cell % slices.count;
    a.sums[a.rows.first / a.rows.frames * slices.count + cell] +=
        sum_of(slices.parts + (cell - i) * slices.slices + i, slices.slices, slices.count);
  });
}

template <class T>
__global__ void finish_cross_spectra(const __grid_constant__ CrossSpectrumArguments a) {
  for_each_index(a.rows.count * a.count, [&](Index cell) {
    const Row row(a.rows, cell / a.count);
    const Index bin = cell % a.count;
    finish_cross_sums(a.sums + (row.signal * a.count + bin) * kCrossSums, a.to.width == 1,
                      a.weights[bin] / static_cast<double>(row.size.frames),
                      Line<T>(a.to, row)[bin]);
  });
}

}  // namespace

cudaError_t load_cross_spectra() {
  return load_kernels(sum_cross_slices<float>, sum_cross_slices<double>, add_cross_slices,
                      finish_cross_spectra<float>, finish_cross_spectra<double>);
}

cudaError_t launch(const CrossSumArguments& arguments, cudaStream_t stream) {
  const FrameSlices& slices = arguments.slices;
  const Index sums = slices.signals * slices.count;
  return launches(arguments, stream)
      .on_indices(sum_cross_slices<float>, sum_cross_slices<double>,
                  sums / kCrossSums * slices.slices)
      .on_indices(add_cross_slices, add_cross_slices, sums)
      .result;
}

cudaError_t launch(const CrossSpectrumArguments& arguments, cudaStream_t stream) {
  return launches(arguments, stream)
      .on_indices(finish_cross_spectra<float>, finish_cross_spectra<double>,
                  arguments.rows.count * arguments.count)
      .result;
}

}  // namespace dfft::cuda
