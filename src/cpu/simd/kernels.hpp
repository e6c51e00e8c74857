// What the FFT engine asks of an instruction set. Everything else in the engine is compiled once.
//
// A *strip* is `lanes` independent columns, one in each lane of a vector. One *element* of a strip
// is 2 * lanes reals, either interleaved as in the caller's arrays, or split into a vector of real
// parts and a vector of imaginary parts. A *panel* is a run of split strips in scratch memory.
// Every stride here counts reals.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/index.hpp"
#include "core/options/option_values.hpp"
#include "device/response.hpp"
#include "device/stage_values.hpp"

namespace dfft::cpu {

// Radices above this are odd primes, up to kMaxPrimeRadix, and share one looping kernel.
constexpr int kMaxUnrolledRadix = 32;
constexpr int kMaxPrimeRadix = 127;
// That kernel computes this many pairs of outputs at once, at most.
constexpr int kPrimeBlock = 4;

constexpr Index kMostStreamedStrips = 33;

// Memory traffic that kernels carry along between butterflies, a few cache lines at a time, so that
// it overlaps their arithmetic.
struct MemoryStreams {
  static constexpr Index kRateUnit = 1024;

  // A prefetch goes through this many parts of its memory side by side, since the hardware fetches
  // ahead within each page that is being read.
  static constexpr Index kParts = 4;

  struct LineStream {
    const std::byte* next = nullptr;
    Index lines = 0;
    Index rate = 0;  // lines for every kRateUnit elements that a kernel handles
    // The rest is for a prefetch, where all else describes the first part.
    Index part_pitch = 0;
    // It may go on with more runs, each after a gap.
    Index runs = 0;
    Index run_lines = 0;
    Index gap_bytes = 0;
    Index owed = kRateUnit - 1;  // the fraction of a line that is due
  };

  LineStream input;  // is prefetched
  // Is prefetched if `destination` is null, and otherwise copied there past the cache.
  LineStream output;
  std::byte* destination = nullptr;  // the start of a line
};

// Element i of strip s lies at data + i * stride + min(s * step, last). Where the columns do not
// fill the last strip, it is moved back to overlap its neighbour, so no kernel needs a mask.
template <class T>
struct Strips {
  T* data;
  Index stride;
  Index step;
  Index last;
};

// One decimation-in-time pass of a column transform, which joins `radix` transforms of length
// `span` into one.
template <class T>
struct RadixPass {
  int radix;
  Index span;
  Index butterflies;           // in one column
  const std::uint32_t* slots;  // first pass: the element at which each butterfly's outputs start
  const T* twiddles;           // later passes: radix - 1 complex factors for each of `span`
  const T* prime_matrix;       // looping kernel: (cos, sin) by block of outputs, input and output
};

// A first pass computes an inverse transform by reading element -i mod n in place of element i.
template <class T>
using PassKernel = void (*)(const RadixPass<T>& pass, const Strips<const T>& from,
                            const Strips<T>& to, Index strips, bool inverse,
                            MemoryStreams* traffic);

// The middle of a four-step transform of `height` x `width` points: square blocks of a panel are
// transposed and twiddled. Block b, which starts at row min(b * lanes, height - lanes), goes to
// split strip b of the target, whose elements are the columns.
template <class T>
struct TwiddleTranspose {
  Index height;
  Index width;
  Index blocks;  // in one strip
  // Split elements, by strip, block and column. If `coarse` is set they go by block and column
  // alone, and each is multiplied by `coarse`, which goes by strip and block.
  const T* twiddles;
  const T* coarse;
  bool streamed = false;  // the target is written past the cache
};

// Equally spaced contiguous rows.
template <class T>
struct ContiguousRows {
  T* data;
  Index pitch;
};

// The turn of `rows` whole matrices and, with the radix as their width, the transforms along it.
// The panel has strip 0 of every matrix, then strip 1, and so on for the full strips. The columns
// beyond them are the last of each matrix's strip in `tails`, whose other lanes are not used.
// Twiddles go by block and column, without column 0.
template <class T>
using LastPassKernel = void (*)(const TwiddleTranspose<T>& turn, const T* panel,
                                ContiguousRows<const T> tails, ContiguousRows<T> to, Index rows,
                                bool inverse, T scale, MemoryStreams* traffic);

// Some rows of a panel's strips. If they are `mirrored`, the interleaved numbers that correspond to
// a row are its conjugates, in reverse order.
template <class T>
struct PanelRows {
  T* data;
  Index rows;
  Index strips;
  Index strip_pitch;
  bool mirrored = false;
};

template <class T>
struct RadixKernels {
  PassKernel<T> first_from_interleaved;  // into a panel
  PassKernel<T> first_from_split;        // into a panel
  PassKernel<T> only_to_interleaved;     // from split strips; the radix is the whole length
  PassKernel<T> later_in_panel;
  PassKernel<T> last_to_interleaved;  // from a panel
  LastPassKernel<T> closing;          // null for most
};

template <class T>
struct PassKernels {
  RadixKernels<T> unrolled[kMaxUnrolledRadix + 1];  // null for a radix that does not pay here
  RadixKernels<T> prime;
};

// Whole rows of one short length, in registers. Both kernels are null if it has none.
template <class T>
struct RegisterRowKernels {
  using Kernel = void (*)(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows, T scale,
                          MemoryStreams* traffic);

  Kernel forward;
  Kernel inverse;
  int rows;      // at once
  int row_work;  // the elements that a row counts for in MemoryStreams

  // For a lone row, forward and inverse. Null where the call is a small part of its time.
  using LoneKernel = void (*)(const T* in, T* out, T scale);
  std::array<LoneKernel, 2> one = {};
};

// Lines in memory, which go to strips `lanes` at a time. Real q of line l lies at
// data + l * pitch + (q / 2) * pair_stride + (q % 2) * odd_offset.
template <class T>
struct StridedLines {
  T* data;
  Index count;
  Index pitch;
  Index reals;
  Index pair_stride;
  Index odd_offset;
};

// The strips of StridedLines. Real q of the lines of strip s is the vector at data + s * pitch + q
// * step.
template <class T>
struct SplitVectors {
  T* data;
  Index step;
  Index pitch;
};

// Equally spaced runs of bytes.
struct ByteRuns {
  const std::byte* from;
  Index from_pitch;
  std::byte* to;
  Index to_pitch;
  Index bytes;
  Index count;
};

// The real terms of a response along a line: adjacent ones, or one for all of it.
template <class T>
struct RealTerms {
  const T* first[kMaxResponseTerms];
  bool varies[kMaxResponseTerms];
  int count;
  TermCombination combination;
};

// Around the real FFT within a cosine or sine transform of 2 * half points; see cosine_row.cpp. No
// array overlaps another, and `half` is at least the lanes.
template <class T>
struct CosineKernels {
  // From x to v, and back. Odd samples are multiplied by `sign`.
  void (*unfold)(const T* samples, T* to, Index half, T sign, MemoryStreams* traffic);
  void (*fold)(const T* from, T* samples, Index half, T sign, MemoryStreams* traffic);
  // From the products V[k] factors[k] to y[k] and y[n - k], for k from 1 to half; and from those
  // to V[k] in the same way. With `reversed`, y is.
  void (*split)(const T* spectrum, const T* factors, T* to, Index half, bool reversed,
                MemoryStreams* traffic);
  void (*join)(const T* from, const T* factors, T* spectrum, Index half, bool reversed,
               MemoryStreams* traffic);
  // The terms of any such step, on the vectors of strips.
  void (*combine)(ContiguousRows<const T> from, const GatherTerm<T>* terms, Index count,
                  ContiguousRows<T> to, Index strips);
};

template <class T>
struct DataKernels {
  int lanes;
  // Which of `lanes` interleaved numbers a lane holds once they are split.
  int (*number_in)(int lane);

  // The panel holds `strips` of the matrix. The inverse conjugates the twiddles.
  void (*turn)(const TwiddleTranspose<T>& turn, const T* panel, T* to, Range strips, bool inverse,
               T scale, MemoryStreams* traffic);
  // The turn of a real matrix, and its inverse; see real_four_step.cpp.
  void (*turn_pairs)(const TwiddleTranspose<T>& turn, const T* panel, T* to, Range strips,
                     MemoryStreams* traffic);
  void (*turn_to_pairs)(const TwiddleTranspose<T>& turn, const T* panel, T* to, Range blocks,
                        MemoryStreams* traffic);
  // Fills an interleaved strip with `columns` of each of lanes / columns matrices, side by side.
  // `columns` is a power of two.
  void (*pack_columns)(const T* const* matrices, Index stride, Index height, Index columns, T* to);
  void (*gather)(const StridedLines<const T>& from, const SplitVectors<T>& to,
                 MemoryStreams* traffic);
  void (*scatter)(const SplitVectors<const T>& from, const StridedLines<T>& to, T scale,
                  MemoryStreams* traffic);
  // Scaled copies of a panel's strips.
  void (*scale_in_panel)(T* panel, Index elements, T scale);
  void (*scale_from_interleaved)(const Strips<const T>& from, const PanelRows<T>& to, T scale,
                                 MemoryStreams* traffic);
  void (*scale_to_interleaved)(const PanelRows<const T>& from, const Strips<T>& to, T scale,
                               MemoryStreams* traffic);
  // The same past the cache, for up to kMostStreamedStrips adjacent strips.
  void (*stream_to_interleaved)(const PanelRows<const T>& from, const Strips<T>& to, T scale,
                                MemoryStreams* traffic);

  // Interleaved rows: to[i] = from[i] * factors[i] * scale for i in `range`, which holds at least
  // `lanes` indices, and a multiple of that in place.
  void (*multiply)(const T* from, const T* factors, T* to, Range range, bool conjugate, T scale,
                   MemoryStreams* traffic);
  // Of a multiple of `lanes` interleaved numbers.
  void (*scale_by_terms)(const T* from, const RealTerms<T>& terms, T* to, Index count);

  // row[i] *= factors[i] * (common_re + i common_im), for a multiple of `lanes` indices.
  void (*twiddle)(T* row, const T* factors, T common_re, T common_im, Index count);

  // Between the transform of a real row's `half` pairs and its half spectrum (see fft/real.hpp).
  // Entries k and half - k go together, and `from` may be `to`. Rows are interleaved, and `range`
  // holds at least `lanes` of the k from 1 to half / 2. Strips are split, and done for all k.
  void (*untangle_row)(const T* from, const T* factors, T* to, Index half, Range range,
                       bool inverse, MemoryStreams* traffic);
  void (*untangle_strips)(ContiguousRows<const T> from, const T* factors, ContiguousRows<T> to,
                          Index strips, Index half, bool inverse);

  CosineKernels<T> cosine;

  // With `streamed`, the target's whole cache lines are written past the cache.
  void (*copy_runs)(const ByteRuns& runs, bool streamed);

  // Completes the copy, if any.
  void (*finish_traffic)(MemoryStreams& traffic);
  // Orders the copies before whatever this thread does next.
  void (*fence)();
};

// Specialised by the sources of this folder, once for each instruction set.
template <Isa kIsa>
struct KernelsOf {
  static const PassKernels<float>& passes(float);
  static const PassKernels<double>& passes(double);
  static const DataKernels<float>& data(float);
  static const DataKernels<double>& data(double);
  // For `points` complex numbers, or pairs of reals.
  static RegisterRowKernels<float> held(float, Index points, bool real);
  static RegisterRowKernels<double> held(double, Index points, bool real);
};

}  // namespace dfft::cpu
