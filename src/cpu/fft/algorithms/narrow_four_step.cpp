// The four-step transform of a matrix of a few strips, whose rows are each one butterfly. That
// takes in the turn, which saves a pass and the middle array.
//
// The columns beyond the last full strip are the tail. Where tails are a half or a quarter of a
// strip, those of several rows share one. No operation crosses lanes, so the bits stay the same.
#include <array>
#include <limits>

#include "core/options/option_table.hpp"
#include "core/text.hpp"
#include "cpu/fft/algorithms/four_step.hpp"

namespace dfft::cpu {
namespace {

constexpr Index kMostSharedTails = 4;

// The rows that go together should leave room in the L2 cache.
template <class T>
Index rows_sharing_a_tail(Index height, Index width, Index lanes) {
  const Index tail = width % lanes;
  if (tail < 2 || lanes % tail != 0 || lanes / tail > kMostSharedTails) return 1;
  return lanes / tail * 2 * height * width * kRealBytes<T> <= 64 * kKiB ? lanes / tail : 1;
}

template <class T>
class NarrowFourStep final : public RowFft<T> {
 public:
  // A matrix narrower than a strip needs another transform for a lone row.
  explicit NarrowFourStep(const FourStepFactors<T>& factors, std::unique_ptr<RowFft<T>> lone = {})
      : lone_(std::move(lone)),
        first_(factors.first),
        kernels_(*first_.kernels().data),
        width_(factors.second.radices.front()),
        lanes_(kernels_.lanes),
        strips_(ceil_div(width_, lanes_)),
        full_strips_(width_ / lanes_),
        // One by one, if they would not fit the L1 cache together.
        strips_at_once_(strips_ * first_.strip_reals() * kRealBytes<T> > 32 * kKiB ? 1 : strips_),
        sharing_(rows_sharing_a_tail<T>(first_.length(), width_, lanes_)),
        rows_(std::min(rows_at_once<T>(2 * first_.length() * width_),
                       sharing_ > 1 ? sharing_ : std::numeric_limits<Index>::max())),
        close_(first_.kernels().for_radix(width_).closing) {
    const Index blocks = ceil_div(first_.length(), lanes_);
    const RootsOfUnity<T> roots(first_.length() * width_);
    twiddles_ = AlignedTable<T>(blocks * (width_ - 1) * 2 * lanes_);
    T* next = twiddles_.data();
    for (Index block = 0; block < blocks; ++block) {
      for (Index column = 1; column < width_; ++column) {
        next = append_twiddles(next, roots, kernels_, first_.length(), block, column);
      }
    }
    turn_ = {first_.length(), width_, blocks, twiddles_.data(), nullptr};

    // The tails go where the lanes of consecutive rows are equally spaced.
    if (sharing_ == 1) return;
    const int tail = static_cast<int>(width_ % lanes_);
    tail_step_ = std::min(tail, kernels_.number_in(tail));
    for (int row = 0; row < sharing_; ++row)
      row_in_slot_[kernels_.number_in(row * tail_step_) / tail] = row;
  }

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    if (lone_) return lone_->run(in, out, run);
    for (Index strip = 0; strip < strips_; strip += strips_at_once_) {
      const Index left = std::min(strip * lanes_, width_ - lanes_);
      first_.run({{in + 2 * left, 2 * width_, 2 * lanes_, 2 * (width_ - lanes_)}, true},
                 run.scratch + strip * first_.strip_reals(), strips_at_once_, run.inverse,
                 run.traffic);
    }
    close_(turn_, run.scratch, tails_of(run.scratch, 1), {out, 0}, 1, run.inverse, run.scale,
           run.traffic);
  }

  void run_rows(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows,
                const RunContext<T>& run) const override {
    const Index step = std::max(rows_, sharing_);
    for (; rows > 0; rows -= step, in.data += step * in.pitch, out.data += step * out.pitch) {
      const Index count = std::min(step, rows);
      if (count == 1) {
        this->run(in.data, out.data, run);
      } else if (sharing_ > 1) {
        run_sharing(in, out, count, run);
      } else {
        run_strips(in, count, strips_, run);
        close_(turn_, run.scratch, tails_of(run.scratch, count), out, count, run.inverse, run.scale,
               run.traffic);
      }
    }
  }

  Index height() const { return first_.length(); }
  Index granule() const override { return sharing_; }
  bool is_shared() const override { return false; }
  Index scratch_reals(int /*workers*/) const override {
    return whole_lines<T>((rows_ * strips_ + (sharing_ > 1 ? 1 : 0)) * first_.strip_reals());
  }
  Index work() const override {
    const Index strips = sharing_ > 1 ? sharing_ * full_strips_ + 1 : strips_;
    return strips * first_.length() * first_.passes() / sharing_ + turn_.blocks * width_;
  }
  Index table_bytes() const override {
    return first_.table_bytes() + twiddles_.bytes() + (lone_ ? lone_->table_bytes() : 0);
  }

  std::string describe() const override {
    return concat("four-step ", first_.describe(), " x ", width_, " in the turn on ",
                  choice_name(Key::isa, first_.kernels().isa),
                  sharing_ > 1 ? concat(", ", sharing_, " tails to a strip") : "");
  }

 private:
  ContiguousRows<const T> tails_of(const T* panel, Index rows) const {
    return {panel + full_strips_ * rows * first_.strip_reals(), first_.strip_reals()};
  }

  void run_strips(ContiguousRows<const T> in, Index rows, Index strips,
                  const RunContext<T>& run) const {
    for (Index strip = 0; strip < strips; ++strip) {
      // Pitches may be negative, so no strip is moved back.
      first_.run({{in.data + 2 * std::min(strip * lanes_, width_ - lanes_), 2 * width_, in.pitch,
                   std::numeric_limits<Index>::max()},
                  true},
                 run.scratch + strip * rows * first_.strip_reals(), rows, run.inverse, run.traffic);
    }
  }

  // Missing rows repeat the last. The tails are packed where the full strips will be.
  void run_sharing(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows,
                   const RunContext<T>& run) const {
    const Index tail = width_ % lanes_;
    std::array<const T*, kMostSharedTails> matrices{};
    for (Index slot = 0; slot < sharing_; ++slot) {
      matrices[slot] =
          in.data + std::min<Index>(row_in_slot_[slot], rows - 1) * in.pitch + 2 * (width_ - tail);
    }
    kernels_.pack_columns(matrices.data(), 2 * width_, first_.length(), tail, run.scratch);
    T* tails = run.scratch + std::max<Index>(1, rows_ * full_strips_) * first_.strip_reals();
    first_.run({first_.template panel_strips<const T>(run.scratch, 1), true}, tails, 1, run.inverse,
               run.traffic);
    for (Index row = 0; row < rows; row += rows_) {
      const Index count = std::min(rows_, rows - row);
      run_strips({in.data + row * in.pitch, in.pitch}, count, full_strips_, run);
      close_(turn_, run.scratch, {tails - (sharing_ - 1 - row) * tail_step_, tail_step_},
             {out.data + row * out.pitch, out.pitch}, count, run.inverse, run.scale, run.traffic);
    }
  }

  std::unique_ptr<RowFft<T>> lone_;
  ColumnFft<T> first_;
  const DataKernels<T>& kernels_;
  Index width_;
  Index lanes_;
  Index strips_;
  Index full_strips_;
  Index strips_at_once_;
  Index sharing_;      // rows whose tails share a strip
  Index rows_;         // at once
  int tail_step_ = 0;  // lanes from the tail of one row to that of the next
  std::array<int, kMostSharedTails> row_in_slot_{};
  LastPassKernel<T> close_;
  AlignedTable<T> twiddles_;
  TwiddleTranspose<T> turn_{};
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_narrow_four_step(const FourStepFactors<T>& factors) {
  auto row = std::make_unique<NarrowFourStep<T>>(factors);
  if (factors.for_pairs == nullptr) return row;
  FourStepFactors<T> pairs = factors;
  pairs.first.kernels = *factors.for_pairs;
  if (rows_sharing_a_tail<T>(row->height(), factors.second.radices.front(),
                             pairs.first.kernels.lanes()) == 1)
    return row;
  return std::make_unique<NarrowFourStep<T>>(pairs, std::move(row));
}

template std::unique_ptr<RowFft<float>> make_narrow_four_step(const FourStepFactors<float>&);
template std::unique_ptr<RowFft<double>> make_narrow_four_step(const FourStepFactors<double>&);

}  // namespace dfft::cpu
