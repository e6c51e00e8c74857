// Runs contiguous lines that are not in cache, a bundle at a time. While one bundle is transformed,
// the kernels prefetch the next and write out the previous, so memory and arithmetic overlap.
#pragma once

#include "cpu/fft/line_method.hpp"

namespace dfft::cpu {

enum class CacheStrategy {
  cached,      // the data is near; no traffic is carried
  prefetched,  // input and output are prefetched
  // The output is made in scratch and copied out past the cache, which saves reading its lines
  // first and works at any alignment.
  streamed,
};

template <class T>
class PrefetchLoop {
 public:
  // Falls back from `wanted` to what the shape allows.
  PrefetchLoop(const LineShape& shape, const LineMethod<T>& method, const DataKernels<T>& kernels,
               CacheStrategy wanted);

  CacheStrategy strategy() const { return strategy_; }
  Index scratch_reals() const { return 2 * stage_reals_ + method_.scratch_reals(1); }

  // On one thread.
  void run(const T* in, T* out, Index lines, const RunContext<T>& run) const {
    if (strategy_ == CacheStrategy::cached) return method_.run(in, out, lines, run);
    run_bundles(in, out, lines, run);
  }

 private:
  void run_bundles(const T* in, T* out, Index lines, RunContext<T> run) const;
  MemoryStreams::LineStream lines_ahead(const T* first, const LineSide& side, Index lines) const;
  void start_copy(const T* stage, T* out, Index lines, MemoryStreams& traffic) const;

  LineShape shape_;
  const LineMethod<T>& method_;
  const DataKernels<T>& kernels_;
  CacheStrategy strategy_;
  Index bundle_ = 0;  // lines
  Index work_ = 0;    // of a bundle
  Index stage_reals_ = 0;
};

}  // namespace dfft::cpu
