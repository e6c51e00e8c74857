#include "cpu/fft/algorithms/four_step.hpp"

#include "core/options/option_table.hpp"
#include "core/text.hpp"

namespace dfft::cpu {

template <class T>
WideFourStep<T>::WideFourStep(const FourStepFactors<T>& factors, bool real)
    : real_(real),
      first_(factors.first),
      second_(factors.second),
      first_panels_(panels_for(first_, stride())),
      second_panels_(panels_for(second_, 2 * turned_rows())),
      panel_reals_(
          whole_lines<T>(std::max(first_panels_.most_in_a_panel() * first_.strip_reals(),
                                  second_panels_.most_in_a_panel() * second_.strip_reals()))),
      middle_reals_(
          whole_lines<T>(std::max(second_panels_.strips() * second_.strip_reals(),
                                  real ? first_panels_.strips() * first_.strip_reals() : 0))),
      // The real inverse unfolds the half spectrum into a second panel.
      worker_reals_((real ? 2 : 1) * panel_reals_) {
  make_twiddles();
  turn_ = {height(),         width(),        second_panels_.strips(),
           twiddles_.data(), coarse_.data(), streaming_pays() && row_bytes() >= kStreamedBytes};
}

template <class T>
std::string WideFourStep<T>::describe() const {
  return concat(real_ ? "real " : "", "four-step ", first_.describe(), " x ", second_.describe(),
                " on ", choice_name(Key::isa, first_.kernels().isa));
}

template <class T>
void WideFourStep<T>::store_columns(const ColumnFft<T>& fft, const Panels& panels, T* out,
                                    Index stride, const RunContext<T>& run) const {
  last_step(fft, panels, run,
            [&](const typename ColumnFft<T>::StripSource& from, Range strips, T* panel,
                MemoryStreams* traffic) {
              const Strips<T> to = panels.in_matrix(out, stride, strips);
              if (streams(run))
                return fft.stream(from, panel, to, strips.size(), run.inverse, 1, traffic);
              if (is_distant()) {
                traffic->output = prefetch_of(
                    to, strips.size(), fft.length(),
                    strips.size() * fft.length() * std::max<Index>(1, fft.passes() - 1));
              }
              fft.run(from, panel, to, strips.size(), run.inverse, 1, traffic);
            });
}

template <class T>
Panels WideFourStep<T>::panels_for(const ColumnFft<T>& fft, Index reals) const {
  return {reals, kernels().lanes,
          strips_per_panel(fft.strip_reals() * kRealBytes<T>, is_distant())};
}

// A full table is as large as the row. Once that crowds the cache, a twiddle is better made from
// two: one for the strip's first column, and one for the lane.
template <class T>
void WideFourStep<T>::make_twiddles() {
  const Index lanes = kernels().lanes;
  const bool factored = row_bytes() > 32 * kKiB && lanes > 1;
  const RootsOfUnity<T> roots(height() * width());
  const Index strips = first_panels_.strips();
  const Index blocks = second_panels_.strips();
  const Index columns = real_ ? 2 * lanes : lanes;
  const auto first_column = [&](Index strip) {
    return std::min(strip * columns, width() - columns);
  };

  const Index tabled_strips = factored ? 1 : strips;
  twiddles_ = AlignedTable<T>(tabled_strips * blocks * columns * 2 * lanes);
  T* next = twiddles_.data();
  for (Index strip = 0; strip < tabled_strips; ++strip) {
    for (Index block = 0; block < blocks; ++block) {
      for (Index column = 0; column < columns; ++column) {
        next = append_twiddles<T>(next, roots, kernels(), turned_rows(), block,
                                  first_column(strip) + column, real_ ? 0.5 : 1);
      }
    }
  }
  if (!factored) return;

  coarse_ = AlignedTable<T>(strips * blocks * 2 * lanes);
  next = coarse_.data();
  for (Index strip = 0; strip < strips; ++strip) {
    for (Index block = 0; block < blocks; ++block) {
      next = append_twiddles(next, roots, kernels(), turned_rows(), block, first_column(strip));
    }
  }
}

template class WideFourStep<float>;
template class WideFourStep<double>;

namespace {

template <class T>
class ComplexFourStep final : public WideFourStep<T> {
 public:
  explicit ComplexFourStep(const FourStepFactors<T>& factors) : WideFourStep<T>(factors, false) {}

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    this->first_step(in, run, [&](const T* panel, Range strips, MemoryStreams* traffic) {
      this->kernels().turn(this->turn_, panel, run.scratch, strips, run.inverse, run.scale,
                           traffic);
    });
    this->store_columns(this->second_, this->second_panels_, out, 2 * this->height(), run);
  }

  Index work() const override {
    return this->first_panels_.strips() * this->height() * (this->first_.passes() + 1) +
           this->second_panels_.strips() * this->width() * this->second_.passes();
  }
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_four_step(const FourStepFactors<T>& factors) {
  if (factors.narrow) return make_narrow_four_step(factors);
  return std::make_unique<ComplexFourStep<T>>(factors);
}

template std::unique_ptr<RowFft<float>> make_four_step(const FourStepFactors<float>&);
template std::unique_ptr<RowFft<double>> make_four_step(const FourStepFactors<double>&);

}  // namespace dfft::cpu
