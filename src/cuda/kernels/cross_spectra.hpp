// The launches of the stages that sum the spectra of pairs of signals.
#pragma once

#include "cuda/kernels/stages.hpp"

namespace dfft::cuda {

struct CrossSumArguments {
  RowRange rows;
  FrameSlices slices;  // with kCrossSums parts for each bin
  TileAt first;
  TileAt second;
  double* sums;
};

struct CrossSpectrumArguments {
  RowRange rows;
  Index count;
  const double* sums;
  const double* weights;
  ArrayAt to;
};

cudaError_t load_cross_spectra();
cudaError_t launch(const CrossSumArguments& arguments, cudaStream_t stream);
cudaError_t launch(const CrossSpectrumArguments& arguments, cudaStream_t stream);

}  // namespace dfft::cuda
