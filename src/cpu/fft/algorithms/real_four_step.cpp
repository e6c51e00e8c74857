// The four-step transform of a real row, of any parity, with no pass of its own for untangling.
//
// Two adjacent columns are transformed as one complex column, and the turn separates them. Their
// spectra are Hermitian, so the second step takes only the rows k1 <= height / 2. Its outputs with
// 2 k2 >= width lie beyond n / 2, and are stored as the conjugates of X[n - k], which fills the
// gaps between the others. The inverse takes the same steps backwards. The twiddles are halved.
#include "cpu/fft/algorithms/four_step.hpp"

namespace dfft::cpu {
namespace {

template <class T>
class RealFourStep final : public WideFourStep<T> {
  using Base = WideFourStep<T>;
  using Base::first_, Base::second_, Base::first_panels_, Base::second_panels_, Base::turn_,
      Base::height, Base::width, Base::kernels, Base::is_distant;

 public:
  explicit RealFourStep(const FourStepFactors<T>& factors) : Base(factors, true) {}

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    run.inverse ? run_inverse(in, out, run) : run_forward(in, out, run);
  }

  Index work() const override {
    return first_panels_.strips() * height() * first_.passes() +
           second_panels_.strips() * width() * (second_.passes() + 2);
  }

 private:
  // The outputs of the second step that are stored as they are, or else those that are mirrored.
  template <class Real>
  PanelRows<Real> panel_half(Real* panel, Range strips, bool mirrored) const {
    const Index direct = ceil_div(width(), 2);
    return {panel + (mirrored ? direct * second_.kernels().element() : 0),
            mirrored ? width() - direct : direct, strips.size(), second_.strip_reals(), mirrored};
  }

  template <class Real>
  Strips<Real> spectrum_half(Real* spectrum, Range strips, bool mirrored) const {
    Strips<Real> half = second_panels_.in_matrix(spectrum, 2 * height(), strips);
    if (!mirrored) return half;
    const Index last_k1 = std::min(strips.end * kernels().lanes, this->turned_rows()) - 1;
    half.data = spectrum + 2 * (height() * (width() / 2) - last_k1);
    half.stride = -half.stride;
    return half;
  }

  template <class Real>
  MemoryStreams::LineStream prefetch_half(Real* spectrum, Range strips, bool mirrored,
                                          Index work) const {
    return prefetch_of(spectrum_half(spectrum, strips, mirrored), strips.size(),
                       ceil_div(width(), 2), work);
  }

  void run_forward(const T* in, T* out, const RunContext<T>& run) const {
    this->first_step(in, run, [&](const T* panel, Range strips, MemoryStreams* traffic) {
      kernels().turn_pairs(turn_, panel, run.scratch, strips, traffic);
    });
    const bool streams = this->streams(run);
    const auto store = streams ? kernels().stream_to_interleaved : kernels().scale_to_interleaved;
    this->last_step(second_, second_panels_, run,
                    [&](const typename ColumnFft<T>::StripSource& from, Range strips, T* panel,
                        MemoryStreams* traffic) {
                      const bool fetches = is_distant() && !streams;
                      const Index work = strips.size() * width();
                      if (fetches)
                        traffic->output = prefetch_half(out, strips, true, work * second_.passes());
                      second_.run(from, panel, strips.size(), false, traffic);
                      if (fetches) traffic->output = prefetch_half(out, strips, false, work / 2);
                      for (const bool mirrored : {true, false}) {
                        store(panel_half<const T>(panel, strips, mirrored),
                              spectrum_half(out, strips, mirrored), run.scale, traffic);
                      }
                    });
    out[1] = 0;
    if (width() % 2 == 0) out[height() * width() + 1] = 0;
  }

  void run_inverse(const T* in, T* out, const RunContext<T>& run) const {
    run.team.for_each(second_panels_.full_strips(), [&](Range share, int worker) {
      T* panel = this->panel_of(worker, run);
      T* source = panel + this->panel_reals_;
      second_panels_.for_each(share, [&](Range strips, Range next) {
        MemoryStreams ahead;
        MemoryStreams* traffic = is_distant() ? &ahead : run.traffic;
        for (const bool mirrored : {true, false}) {
          kernels().scale_from_interleaved(spectrum_half(in, strips, mirrored),
                                           panel_half(source, strips, mirrored), 2 * run.scale,
                                           traffic);
        }
        // The imaginary parts of DC and Nyquist are ignored.
        if (strips.begin == 0) {
          source[kernels().lanes] = 0;
          if (width() % 2 == 0) source[(width() + 1) * kernels().lanes] = 0;
        }
        const bool fetches = is_distant() && next.size() > 0;
        const Index work = strips.size() * width();
        if (fetches) ahead.input = prefetch_half(in, next, true, work * second_.passes());
        second_.run({second_.template panel_strips<const T>(source, strips.size()), false}, panel,
                    strips.size(), true, traffic);
        if (fetches) ahead.input = prefetch_half(in, next, false, work);
        kernels().turn_to_pairs(turn_, panel, run.scratch, strips, traffic);
      });
      if (turn_.streamed) kernels().fence();
    });
    this->store_columns(first_, first_panels_, out, width(), run);
  }
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_real_four_step(const FourStepFactors<T>& factors) {
  return std::make_unique<RealFourStep<T>>(factors);
}

template std::unique_ptr<RowFft<float>> make_real_four_step(const FourStepFactors<float>&);
template std::unique_ptr<RowFft<double>> make_real_four_step(const FourStepFactors<double>&);

}  // namespace dfft::cpu
