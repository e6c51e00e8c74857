// What the kernels of the stages are given: the descriptors of device/stage_values.hpp, with
// pointers.
#pragma once

#include <cuda_runtime_api.h>

#include "core/dtype.hpp"
#include "cuda/kernels/tiling.hpp"
#include "device/stage_values.hpp"

namespace dfft::cuda {

// The rows of one run.
struct RowRange {
  Index first;
  Index count;
  Index frames;
  Index first_frame;
  SignalSize size;
  const SignalSize* sizes;
  bool single;
};

// How threads share `count` elements of each row. A thread keeps to one row, so that it pays once
// for the divisions that find it.
struct RowSplit {
  static constexpr int kPerThread = 16;

  Index count;
  int lanes;     // threads on a piece of a row; a power of 2
  Index pieces;  // of a row
  bool across;   // neighbouring threads take neighbouring rows, not elements
};

struct ArrayAt {
  std::byte* buffer;
  Index origin;
  int axes;
  Index batch[kMaxLoops];
  Index strides[kMaxLoops];
  Index pitch;
  Index step;
  int width;  // reals in an element
  DType dtype;
};

struct TileAt {
  std::byte* first;
  Index pitch;
  Index step;
};

struct LoadArguments {
  RowRange rows;
  RowSplit cells;
  ArrayAt from;
  TileAt to;
  FrameLayout frames;
  SignalExtension extension;
  Index samples;  // negative: as the rows say
  const std::byte* window;
  bool window_follows;
  Index group;
  const std::byte* group_weights;
  double* sums;  // to remove the mean: room for two for each piece of each row
};

struct StoreArguments {
  RowRange rows;
  RowSplit cells;
  TileAt from;
  ArrayAt to;
  Epilogue epilogue;
  const Band* bands;
  const std::byte* weights;
  Index part_bytes;
};

// Each signal's frames are cut into slices, whose results for `count` reals go through `parts`.
struct FrameSlices {
  Index signals;
  Index count;
  Index slices;
  Index frames;  // in a slice
  double* parts;
};

struct SumArguments {
  RowRange rows;
  FrameSlices slices;
  TileAt from;
  TileAt sums;  // with the parts of PowerSums for elements
  std::byte* carries;
  const std::byte* weights;
};

struct PeakArguments {
  RowRange rows;
  FrameSlices slices;
  ArrayAt data;
  std::byte* peaks;
};

struct ClampArguments {
  RowRange rows;
  RowSplit cells;
  ArrayAt data;
  const std::byte* peaks;
  double range;
};

// Its rows are those that write.
struct OverlapAddArguments {
  RowRange rows;
  RowSplit cells;
  TileAt from;
  ArrayAt to;
  FrameLayout frames;
  Index overlap;
  Range samples;
  const std::byte* window;
  double least_weight;
  bool divides;
};

struct BinGradientArguments {
  RowRange rows;
  RowSplit cells;
  ArrayAt gradient;
  TileAt bins;
  Quantity quantity;
  const Band* bands;
  const std::byte* weights;
};

struct ProjectArguments {
  RowRange rows;
  Index frequencies;
  TileAt from;
  TileAt to;
  int width;
  FrameLayout frames;
  const double* cycles;
  const std::byte* phasors;
};

struct GatherArguments {
  RowRange rows;
  RowSplit cells;
  ArrayAt array;
  TileAt tile;
  bool to_tile;
  const std::byte* terms;
};

// Puts all the stages' kernels on the current GPU.
cudaError_t load_stages();

cudaError_t launch(const LoadArguments& arguments, cudaStream_t stream);
cudaError_t launch(const StoreArguments& arguments, cudaStream_t stream);
cudaError_t launch(const SumArguments& arguments, cudaStream_t stream);
cudaError_t launch(const PeakArguments& arguments, cudaStream_t stream);
cudaError_t launch(const ClampArguments& arguments, cudaStream_t stream);
cudaError_t launch(const OverlapAddArguments& arguments, cudaStream_t stream);
cudaError_t launch(const ProjectArguments& arguments, cudaStream_t stream);
cudaError_t launch(const BinGradientArguments& arguments, cudaStream_t stream);
cudaError_t launch(const GatherArguments& arguments, cudaStream_t stream);

}  // namespace dfft::cuda
