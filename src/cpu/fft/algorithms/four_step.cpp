// With n = height * width, x[n1 * width + n2] and X[k1 + height * k2]:
//   X = sum over n2 of w_width^(n2 k2) * w_n^(n2 k1) * (sum over n1 of w_height^(n1 k1) * x).
// Both sums run down adjacent columns, so a row fills the lanes by itself.
#include <limits>

#include "core/options/option_table.hpp"
#include "core/roots.hpp"
#include "core/text.hpp"
#include "cpu/cache.hpp"
#include "cpu/fft/algorithms/column_fft.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"
#include "cpu/fft/line_stream.hpp"

namespace dfft::cpu {
namespace {

// Appends w_n^(column * k1) for the k1 of one block of rows, as a split element.
template <class T>
T* append_twiddles(T* next, const RootsOfUnity<T>& roots, const ColumnFft<T>& first, Index block,
                   Index column) {
  const DataKernels<T>& kernels = *first.kernels().data;
  const Index first_row = std::min(block * kernels.lanes, first.length() - kernels.lanes);
  for (int lane = 0; lane < kernels.lanes; ++lane) {
    const auto root = roots((first_row + kernels.number_in(lane)) * column);
    next[lane] = root.re;
    next[lane + kernels.lanes] = root.im;
  }
  return next + 2 * kernels.lanes;
}

// A matrix of a few strips, whose rows are each one butterfly. That takes in the turn, which saves
// a pass and the middle array.
template <class T>
class NarrowFourStep final : public RowFft<T> {
 public:
  explicit NarrowFourStep(const FourStepFactors<T>& factors)
      : first_(factors.first),
        width_(factors.second.radices.front()),
        lanes_(first_.kernels().lanes()),
        strips_(ceil_div(width_, lanes_)),
        // One by one, if they would not fit the L1 cache together.
        strips_at_once_(strips_ * first_.strip_reals() * kRealBytes<T> > 32 * kKiB ? 1 : strips_),
        rows_(rows_at_once<T>(2 * first_.length() * width_)),
        close_(first_.kernels().for_radix(width_).closing) {
    const Index blocks = ceil_div(first_.length(), lanes_);
    const RootsOfUnity<T> roots(first_.length() * width_);
    twiddles_ = AlignedTable<T>(blocks * (width_ - 1) * 2 * lanes_);
    T* next = twiddles_.data();
    for (Index block = 0; block < blocks; ++block) {
      for (Index column = 1; column < width_; ++column) {
        next = append_twiddles(next, roots, first_, block, column);
      }
    }
    turn_ = {first_.length(), width_, blocks, twiddles_.data(), nullptr};
  }

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    for (Index strip = 0; strip < strips_; strip += strips_at_once_) {
      const Index left = std::min(strip * lanes_, width_ - lanes_);
      first_.run({{in + 2 * left, 2 * width_, 2 * lanes_, 2 * (width_ - lanes_)}, true},
                 run.scratch + strip * first_.strip_reals(), strips_at_once_, run.inverse,
                 run.traffic);
    }
    close_(turn_, run.scratch, {out, 0}, 1, run.inverse, run.scale, run.traffic);
  }

  void run_rows(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows,
                const RunContext<T>& run) const override {
    if (rows == 1 || rows_ == 1) return RowFft<T>::run_rows(in, out, rows, run);
    for (Index row = 0; row < rows; row += rows_) {
      const Index count = std::min(rows_, rows - row);
      for (Index strip = 0; strip < strips_; ++strip) {
        // Pitches may be negative, so no strip is moved back.
        first_.run({{in.data + row * in.pitch + 2 * std::min(strip * lanes_, width_ - lanes_),
                     2 * width_, in.pitch, std::numeric_limits<Index>::max()},
                    true},
                   run.scratch + strip * count * first_.strip_reals(), count, run.inverse,
                   run.traffic);
      }
      close_(turn_, run.scratch, {out.data + row * out.pitch, out.pitch}, count, run.inverse,
             run.scale, run.traffic);
    }
  }

  bool is_shared() const override { return false; }
  Index scratch_reals(int /*workers*/) const override {
    return whole_lines<T>(rows_ * strips_ * first_.strip_reals());
  }
  Index work() const override {
    return strips_ * first_.length() * first_.passes() + turn_.blocks * width_;
  }
  Index table_bytes() const override { return first_.table_bytes() + twiddles_.bytes(); }

  std::string describe() const override {
    return concat("four-step ", first_.describe(), " x ", width_, " in the turn on ",
                  choice_name(Key::isa, first_.kernels().isa));
  }

 private:
  ColumnFft<T> first_;
  Index width_;
  Index lanes_;
  Index strips_;
  Index strips_at_once_;
  Index rows_;  // at once
  LastPassKernel<T> close_;
  AlignedTable<T> twiddles_;
  TwiddleTranspose<T> turn_{};
};

template <class T>
class FourStep final : public RowFft<T> {
 public:
  explicit FourStep(const FourStepFactors<T>& factors)
      : first_(factors.first),
        second_(factors.second),
        first_panels_(panels_for(first_, width())),
        second_panels_(panels_for(second_, height())),
        middle_reals_(whole_lines<T>(second_panels_.strips() * second_.strip_reals())),
        panel_reals_(
            whole_lines<T>(std::max(first_panels_.most_in_a_panel() * first_.strip_reals(),
                                    second_panels_.most_in_a_panel() * second_.strip_reals()))) {
    make_twiddles();
    turn_ = {height(),         width(),        second_panels_.strips(),
             twiddles_.data(), coarse_.data(), streaming_pays() && row_bytes() >= kStreamedBytes};
  }

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    T* middle = run.scratch;
    const auto panel_of = [&](int worker) {
      return middle + middle_reals_ + worker * panel_reals_;
    };
    // A row beyond the cache prefetches for itself, a panel ahead.
    const bool fetches = is_distant();
    run.team.for_each(first_panels_.full_strips(), [&](Range share, int worker) {
      first_panels_.for_each(share, [&](Range strips, Range next) {
        MemoryStreams ahead;
        MemoryStreams* traffic = fetches ? &ahead : run.traffic;
        if (fetches && next.size() > 0) {
          ahead.input = prefetch_of(first_panels_.in_matrix(in, 2 * width(), next), next.size(),
                                    height(), strips.size() * height() * (first_.passes() + 1));
        }
        first_.run({first_panels_.in_matrix(in, 2 * width(), strips), true}, panel_of(worker),
                   strips.size(), run.inverse, traffic);
        first_.kernels().data->turn(turn_, panel_of(worker), middle, strips, run.inverse, run.scale,
                                    traffic);
      });
      if (turn_.streamed) first_.kernels().data->fence();
    });
    run.team.for_each(second_panels_.full_strips(), [&](Range share, int worker) {
      second_panels_.for_each(share, [&](Range strips, Range next) {
        const auto source = [&](Range of) { return middle + of.begin * second_.strip_reals(); };
        const Strips<T> target = second_panels_.in_matrix(out, 2 * height(), strips);
        const typename ColumnFft<T>::StripSource from = {
            second_.template panel_strips<const T>(source(strips), strips.size()), false};
        const Index work = strips.size() * width();
        MemoryStreams ahead;
        if (fetches) {
          ahead.input =
              prefetch_of(source(next), next.size() * second_.strip_reals() * kRealBytes<T>,
                          work * second_.passes());
          if (turn_.streamed || run.streams) {
            return second_.stream(from, panel_of(worker), target, strips.size(), run.inverse, 1,
                                  &ahead);
          }
          ahead.output = prefetch_of(target, strips.size(), width(),
                                     work * std::max<Index>(1, second_.passes() - 1));
        }
        second_.run(from, panel_of(worker), target, strips.size(), run.inverse, 1,
                    fetches ? &ahead : run.traffic);
      });
    });
  }

  bool is_shared() const override { return true; }
  Index scratch_reals(int workers) const override { return middle_reals_ + workers * panel_reals_; }

  Index work() const override {
    return first_panels_.strips() * height() * (first_.passes() + 1) +
           second_panels_.strips() * width() * second_.passes();
  }

  Index table_bytes() const override {
    return first_.table_bytes() + second_.table_bytes() + twiddles_.bytes() + coarse_.bytes();
  }

  std::string describe() const override {
    return concat("four-step ", first_.describe(), " x ", second_.describe(), " on ",
                  choice_name(Key::isa, first_.kernels().isa));
  }

 private:
  Index height() const { return first_.length(); }
  Index width() const { return second_.length(); }
  Index lanes() const { return first_.kernels().lanes(); }
  Index row_bytes() const { return 2 * height() * width() * kRealBytes<T>; }
  bool is_distant() const { return row_bytes() > 512 * kKiB; }

  Panels panels_for(const ColumnFft<T>& fft, Index columns) const {
    return {columns, lanes(), strips_per_panel(fft.strip_reals() * kRealBytes<T>, is_distant())};
  }

  // A full table is as large as the row. Once that crowds the cache, a twiddle is better made from
  // two: one for the strip's first column, and one for the lane.
  void make_twiddles() {
    const bool factored = row_bytes() > 32 * kKiB && lanes() > 1;
    const RootsOfUnity<T> roots(height() * width());
    const Index strips = first_panels_.strips();
    const Index blocks = second_panels_.strips();
    const auto first_column = [&](Index strip) {
      return std::min(strip * lanes(), width() - lanes());
    };

    const Index tabled_strips = factored ? 1 : strips;
    twiddles_ = AlignedTable<T>(tabled_strips * blocks * lanes() * 2 * lanes());
    T* next = twiddles_.data();
    for (Index strip = 0; strip < tabled_strips; ++strip) {
      for (Index block = 0; block < blocks; ++block) {
        for (Index lane = 0; lane < lanes(); ++lane) {
          next = append_twiddles(next, roots, first_, block, first_column(strip) + lane);
        }
      }
    }
    if (!factored) return;

    coarse_ = AlignedTable<T>(strips * blocks * 2 * lanes());
    next = coarse_.data();
    for (Index strip = 0; strip < strips; ++strip) {
      for (Index block = 0; block < blocks; ++block) {
        next = append_twiddles(next, roots, first_, block, first_column(strip));
      }
    }
  }

  ColumnFft<T> first_;
  ColumnFft<T> second_;
  Panels first_panels_;
  Panels second_panels_;
  Index middle_reals_;
  Index panel_reals_;
  AlignedTable<T> twiddles_;
  AlignedTable<T> coarse_;
  TwiddleTranspose<T> turn_{};
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_four_step(const FourStepFactors<T>& factors) {
  if (factors.narrow) return std::make_unique<NarrowFourStep<T>>(factors);
  return std::make_unique<FourStep<T>>(factors);
}

template std::unique_ptr<RowFft<float>> make_four_step(const FourStepFactors<float>&);
template std::unique_ptr<RowFft<double>> make_four_step(const FourStepFactors<double>&);

}  // namespace dfft::cpu
