// What each kernel is given, and the functions that launch them. Offsets and strides count bytes.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/kernels/tiling.hpp"
#include "device/reduction.hpp"
#include "device/response.hpp"

namespace dfft::cuda {

// Each puts all the kernels of one source on the current GPU.
cudaError_t load_copies();
cudaError_t load_pointwise();
cudaError_t load_reductions();

// ---- Copies ----

constexpr int kMaxCopyBuffers = 8;
// A tile that goes through shared memory is a square of this side.
constexpr int kTransposeShift = 5;

// One strided copy, in units of 1 to 16 bytes.
struct UnitCopy {
  static constexpr std::size_t kTo = 0;
  static constexpr std::size_t kFrom = 1;

  LoopTiling<2> tiling;
  Index first_tile;  // among those of all pieces
  Index offsets[2];
  int buffers[2];  // no source, -1, gives zeros
  int unit;
  bool transposes;  // the source is nearest along y
  // Unless a piece is plain, word w of a unit becomes (word & keep[w]) ^ flip[w], and then its
  // numbers, of `real_bytes` each, are scaled.
  bool plain;
  int real_bytes;
  std::uint32_t keep[4];
  std::uint32_t flip[4];
  double scale;
};

struct CopyArguments {
  UnitCopy only;  // if there is no table
  const UnitCopy* table;
  int count;
  bool transposes;  // some piece does
  Index tiles;
  std::byte* buffers[kMaxCopyBuffers];
};

cudaError_t launch(const CopyArguments& arguments, cudaStream_t stream);

// ---- Arithmetic on complex numbers ----

// The operands are to, from and the terms.
struct ProductArguments {
  LoopTiling<2 + kMaxResponseTerms> tiling;
  std::byte* to;
  const std::byte* from;
  const std::byte* terms[kMaxResponseTerms];
  int term_count;
  bool complex_terms;
  TermCombination combination;
  bool single;
  bool real_from;
  bool real_to;
  bool conjugate;
  double scale;
};

// In these two the operands are the data, and an element's indices along two axes.
struct TwiddleArguments {
  LoopTiling<3> tiling;
  std::byte* data;
  bool single;
  bool conjugate;
  Index lower[2];
  Index length;
};

// X[a, b] becomes (X[a, b] + conj X[-a, -b]) / 2.
struct HermitianArguments {
  LoopTiling<3> tiling;
  std::byte* data;
  bool single;
  Index lengths[2];
  Index strides[2];
};

cudaError_t launch(const ProductArguments& arguments, cudaStream_t stream);
cudaError_t launch(const TwiddleArguments& arguments, cudaStream_t stream);
cudaError_t launch(const HermitianArguments& arguments, cudaStream_t stream);

// ---- Reductions ----

constexpr int kMaxReduceOperands = 16;
// What a thread takes of each operand.
constexpr Index kPackBytes = 16;

// More operands than fit take several launches, between which `carry` holds the unrounded results:
// twice kPackBytes for each pack.
struct ReduceArguments {
  Reduction reduction;
  const std::byte* operands[kMaxReduceOperands];
  int operand_count;
  bool resumes;    // starts from `carry`
  std::byte* out;  // NULL: ends in `carry`
  std::byte* carry;
  Index bytes;
};

cudaError_t launch(const ReduceArguments& arguments, cudaStream_t stream);

}  // namespace dfft::cuda
