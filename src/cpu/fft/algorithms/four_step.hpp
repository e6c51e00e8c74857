// What the four-step transforms share.
//
// With n = height * width, x[n1 * width + n2] and X[k1 + height * k2]:
//   X = sum over n2 of w_width^(n2 k2) * w_n^(n2 k1) * (sum over n1 of w_height^(n1 k1) * x).
// Both sums run down adjacent columns, so a row fills the lanes by itself.
#pragma once

#include <algorithm>

#include "core/roots.hpp"
#include "cpu/cache.hpp"
#include "cpu/fft/algorithms/column_fft.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"
#include "cpu/fft/line_stream.hpp"

namespace dfft::cpu {

// Appends scale * w_n^(column * k1) for the k1 of one block of `rows`, as a split element.
template <class T>
T* append_twiddles(T* next, const RootsOfUnity<T>& roots, const DataKernels<T>& kernels, Index rows,
                   Index block, Index column, T scale = 1) {
  const Index first_row = std::min(block * kernels.lanes, rows - kernels.lanes);
  for (int lane = 0; lane < kernels.lanes; ++lane) {
    const auto root = roots((first_row + kernels.number_in(lane)) * column);
    next[lane] = scale * root.re;
    next[lane + kernels.lanes] = scale * root.im;
  }
  return next + 2 * kernels.lanes;
}

// Two column transforms, with a turn into a middle array between them.
template <class T>
class WideFourStep : public RowFft<T> {
 public:
  bool is_shared() const override { return true; }
  Index scratch_reals(int workers) const override {
    return middle_reals_ + workers * worker_reals_;
  }

  Index table_bytes() const override {
    return first_.table_bytes() + second_.table_bytes() + twiddles_.bytes() + coarse_.bytes();
  }

  std::string describe() const override;

 protected:
  // Of a real matrix, adjacent columns are paired, and the second step needs half of the rows.
  WideFourStep(const FourStepFactors<T>& factors, bool real);

  Index height() const { return first_.length(); }
  Index width() const { return second_.length(); }
  const DataKernels<T>& kernels() const { return *first_.kernels().data; }
  // A row beyond the cache prefetches for itself, a panel ahead.
  bool is_distant() const { return row_bytes() > 512 * kKiB; }
  T* panel_of(int worker, const RunContext<T>& run) const {
    return run.scratch + middle_reals_ + worker * worker_reals_;
  }

  // Transforms the columns of `in` a panel at a time, and calls turn(panel, strips, traffic).
  template <class Turn>
  void first_step(const T* in, const RunContext<T>& run, const Turn& turn) const {
    const auto source = [&](Range of) { return first_panels_.in_matrix(in, stride(), of); };
    run.team.for_each(first_panels_.full_strips(), [&](Range share, int worker) {
      first_panels_.for_each(share, [&](Range strips, Range next) {
        MemoryStreams ahead;
        MemoryStreams* traffic = is_distant() ? &ahead : run.traffic;
        if (is_distant() && next.size() > 0) {
          ahead.input = prefetch_of(source(next), next.size(), height(),
                                    strips.size() * height() * (first_.passes() + 1));
        }
        first_.run({source(strips), true}, panel_of(worker, run), strips.size(), run.inverse,
                   traffic);
        turn(panel_of(worker, run), strips, traffic);
      });
      if (turn_.streamed) kernels().fence();
    });
  }

  // Calls finish(source, strips, panel, traffic) for each panel of the middle array, whose columns
  // are those of `fft`.
  template <class Finish>
  void last_step(const ColumnFft<T>& fft, const Panels& panels, const RunContext<T>& run,
                 const Finish& finish) const {
    const auto source = [&](Range of) -> const T* {
      return run.scratch + of.begin * fft.strip_reals();
    };
    run.team.for_each(panels.full_strips(), [&](Range share, int worker) {
      panels.for_each(share, [&](Range strips, Range next) {
        MemoryStreams ahead;
        if (is_distant()) {
          ahead.input = prefetch_of(source(next), next.size() * fft.strip_reals() * kRealBytes<T>,
                                    strips.size() * fft.length() * fft.passes());
        }
        finish({fft.panel_strips(source(strips), strips.size()), false}, strips,
               panel_of(worker, run), is_distant() ? &ahead : run.traffic);
      });
    });
  }

  // The last step into an interleaved matrix.
  void store_columns(const ColumnFft<T>& fft, const Panels& panels, T* out, Index stride,
                     const RunContext<T>& run) const;

  bool streams(const RunContext<T>& run) const {
    return is_distant() && (turn_.streamed || run.streams);
  }
  // Between the rows of the signal's matrix.
  Index stride() const { return real_ ? width() : 2 * width(); }
  Index turned_rows() const { return real_ ? height() / 2 + 1 : height(); }

  bool real_;
  ColumnFft<T> first_;
  ColumnFft<T> second_;
  Panels first_panels_;
  Panels second_panels_;
  Index panel_reals_;
  TwiddleTranspose<T> turn_{};

 private:
  Index row_bytes() const { return height() * stride() * kRealBytes<T>; }
  Panels panels_for(const ColumnFft<T>& fft, Index reals) const;
  void make_twiddles();

  Index middle_reals_;
  Index worker_reals_;
  AlignedTable<T> twiddles_;
  AlignedTable<T> coarse_;
};

}  // namespace dfft::cpu
