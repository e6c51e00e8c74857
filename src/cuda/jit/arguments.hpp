// What a generated kernel is given, and the sizes that its code and the host must agree on.
//
// All that does not shape the code is here, so one kernel serves any batch, signal length, strides
// and alignment. Offsets and strides count bytes.
#pragma once

#include "device/response.hpp"

namespace dfft::cuda {

// n / value is the upper half of 2n * multiplier, shifted, for any n from 0 to 2^63.
struct Divisor {
  Index value;
  std::uint64_t multiplier;
  int shift;
};

// How an array's rows lie: with their elements adjacent; with any step; or nearer to each other
// than their elements are.
enum class Access { contiguous, strided, across };

constexpr int kMaxBatchAxes = 8;

// As Signals. The outermost axis of the batch comes last, and needs no divisor.
struct StridedArray {
  char* buffer;
  Index origin;
  Index pitch;
  Index step;
  int inner_axes;
  Index outer_stride;
  Divisor extents[kMaxBatchAxes - 1];
  Index strides[kMaxBatchAxes - 1];
};

// As LinePiece. Its array has no buffer of its own, and starts where element 0 would lie.
struct ArrayPiece {
  StridedArray array;
  int buffer;  // 0 or 1
  int begin;
  int end;
};

struct PiecewiseArray {
  char* buffers[2];
  const ArrayPiece* pieces;
  const int* piece_of;  // by the index in a line
};

struct KernelArguments {
  // Row r is frame r % inner of signal r / inner, or with `signals_inner` the other way round.
  Index rows;
  Divisor inner;
  bool signals_inner;
  Index first_frame;
  SignalSize size;
  const SignalSize* sizes;

  StridedArray from;
  PiecewiseArray from_pieces;
  FrameLayout loaded;
  Index samples;  // negative: as the sizes say
  SignalExtension extension;
  const void* window;
  Index partner;

  bool inverse;
  double scale;
  double end_weight;
  StridedArray terms[kMaxResponseTerms];  // or the gradient of a BinGradient
  const void* gradient_weights;
  TermCombination combination;
  int response_count;  // of a row
  const void* load_factors;
  const void* store_factors;
  const void* chirp;
  const void* turns;
  const void* inverse_turns;  // of the cosine transform that ends a round trip

  StridedArray to;
  PiecewiseArray to_pieces;
  FrameLayout stored;
  Range stored_samples;
  Epilogue epilogue;
  const Band* bands;
  const void* weights;  // of bands, of powers, or the window of an overlap-add
  double least_weight;
  bool divides;
  double dynamic_range;
  void* peaks;
  void* lows;  // the least result of each group of lanes

  // A kernel that loops takes so many turns. In a sum, a row is a run of that many frames or
  // blocks, and leaves `stored.count` partial sums.
  int rounds;
  Index frames;  // of the job
  Index signals;
  void* partials;
  int slices;        // threads that share the partials of one sum
  Index part_bytes;  // if not 0, sums are stored unfinished, as a SumsLayout says
  const double* cycles;
  Index first_sample;
};

// The threads of the kernel that adds partial sums.
constexpr int kCombiningThreads = 512;
// A warp projects on so many bytes of frequencies' phasors at a time: 4 in single precision.
constexpr int kProjectedBytes = 32;
constexpr int kProjectingThreads = 128;
// Signals of up to so many reals are not shared among warps.
constexpr Index kWarpProjection = 65536;
// So many terms are added plainly, before their sum joins a compensated one.
constexpr int kPlainTerms = 32;

// Of a tile in shared memory: an odd multiple of the banks that each row gets when a warp reads one
// element of several rows. With `split`, a row's odd elements start at tile_half().
constexpr int tile_half(int length) { return (length + 63) / 64 * 32 + 16; }
constexpr int tile_pitch(int length, int element_bytes, int rows, bool split) {
  const int used = split ? tile_half(length) + length / 2 : length;
  int share = 128 / element_bytes;
  while (share > 1 && share * rows * element_bytes > 128) share /= 2;
  return rows == 1 ? used : (used + share - 1) / (2 * share) * 2 * share + share;
}

}  // namespace dfft::cuda
