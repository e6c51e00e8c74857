// The transform of one contiguous row, with the row's own points filling the lanes.
#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "cpu/fft/algorithms/factor_search.hpp"
#include "cpu/fft/algorithms/table.hpp"
#include "cpu/thread_pool.hpp"
#include "device/pipeline.hpp"

namespace dfft::cpu {

// What one execution lends to the parts of a transform.
template <class T>
struct RunContext {
  bool inverse;
  T scale;
  T* scratch;  // aligned to a cache line
  ThreadTeam team;
  MemoryStreams* traffic;         // null unless the team is one thread
  bool streams = false;           // nothing reads the output while a cache could hold it
  const T* next_input = nullptr;  // of the thread's next run of as many lines, if any

  RunContext with_reused_output() const { return {inverse, scale, scratch, team, traffic}; }
};

template <class T>
class RowFft {
 public:
  virtual ~RowFft() = default;

  // `in` is `out`, or they do not overlap.
  virtual void run(const T* in, T* out, const RunContext<T>& run) const = 0;

  // A row's output may be its own input, but overlaps no other row's.
  virtual void run_rows(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows,
                        const RunContext<T>& run) const {
    for (Index row = 0; row < rows; ++row) {
      this->run(in.data + row * in.pitch, out.data + row * out.pitch, run);
    }
  }

  // If one of these is all that run() calls.
  virtual const RegisterRowKernels<T>* register_kernels() const { return nullptr; }
  // run_rows() does best with a multiple of this many.
  virtual Index granule() const { return 1; }
  // Whether a team shares a row.
  virtual bool is_shared() const = 0;
  virtual Index scratch_reals(int workers) const = 0;
  // The strip elements that kernels handle in one run, which paces their traffic.
  virtual Index work() const = 0;
  virtual Index table_bytes() const = 0;
  virtual std::string describe() const = 0;
};

// Short rows go through each kernel several at a time, as many as leave the L1 cache free.
template <class T>
Index rows_at_once(Index row_reals) {
  return std::max<Index>(1, 4 * kKiB / (row_reals * kRealBytes<T>));
}

template <class T>
std::unique_ptr<RowFft<T>> make_four_step(const FourStepFactors<T>& factors);
template <class T>
std::unique_ptr<RowFft<T>> make_narrow_four_step(const FourStepFactors<T>& factors);
// Between reals and their half spectrum. The width is even if the length is.
template <class T>
std::unique_ptr<RowFft<T>> make_real_four_step(const FourStepFactors<T>& factors);

// Null unless one of the sets has a kernel that holds the row in registers, as AVX2 and AVX-512 do
// for some short powers of two.
template <class T>
std::unique_ptr<RowFft<T>> make_register_row(Index length, bool real, const KernelSets<T>& sets);

// Any length, as a cyclic convolution of at least 2 * length - 1 points.
template <class T>
std::unique_ptr<RowFft<T>> make_bluestein(Index length, std::unique_ptr<RowFft<T>> convolution,
                                          Index convolution_length, const KernelSet<T>& kernels);

// A prime length, as a cyclic convolution of one point fewer, which is real if the rows are.
template <class T>
std::unique_ptr<RowFft<T>> make_rader(Index prime, bool real,
                                      std::unique_ptr<RowFft<T>> convolution,
                                      const KernelSet<T>& kernels);

// `length` reals to and from length / 2 + 1 complex numbers, through a complex transform of
// complex_points(length) points.
template <class T>
std::unique_ptr<RowFft<T>> make_real_row(Index length, std::unique_ptr<RowFft<T>> complex,
                                         const KernelSets<T>& sets);

// Of type 2 or 3, on a real transform of the same even length, which is at least twice the lanes.
template <class T>
std::unique_ptr<RowFft<T>> make_cosine_row(const Trigonometric& transform,
                                           std::shared_ptr<const RowFft<T>> real,
                                           const KernelSet<T>& kernels);

// Shares [0, count) among a team in ranges of at least `lanes`, which start at multiples of it.
template <class Body>
void for_each_vectors(const ThreadTeam& team, Index count, Index lanes, const Body& body) {
  const Index vectors = count / lanes;
  team.for_each(vectors, [&](Range share, int /*worker*/) {
    body(Range{share.begin * lanes, share.end == vectors ? count : share.end * lanes});
  });
}

}  // namespace dfft::cpu
