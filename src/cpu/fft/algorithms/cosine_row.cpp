// Cosine transforms of types 2 and 3 through a real FFT of the same even length n (Makhoul). Let v
// have the even samples of x upwards, and then the odd ones downwards. With V its transform, the
// transform of type 2 is
//   y[k] - i y[n - k] = 2 exp(-i pi k / 2n) V[k].
// Type 3 takes the same steps back, without the 2. A sine transform negates the odd samples of x,
// and reverses y.
#include "core/roots.hpp"
#include "core/text.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"

namespace dfft::cpu {
namespace {

template <class T>
class CosineRow final : public RowFft<T> {
 public:
  CosineRow(const Trigonometric& transform, std::shared_ptr<const RowFft<T>> real,
            const KernelSet<T>& kernels)
      : half_(transform.length / 2),
        is_sine_(transform.is_sine()),
        kernels_(kernels),
        real_(std::move(real)),
        factors_(transform.length + 2) {
    const double scale = transform.scale * (transform.type == 2 ? 2 : 1);
    const RootsOfUnity<double> roots(4 * transform.length);
    for (Index k = 0; k <= half_; ++k) {
      factors_.data()[2 * k] = static_cast<T>(scale * roots(k).re);
      factors_.data()[2 * k + 1] = static_cast<T>(scale * roots(k).im);
    }
    factors_.data()[0] = static_cast<T>(transform.type == 2 ? scale / transform.end_weight
                                                            : scale * transform.end_weight);
  }

  // Type 3 is the inverse.
  void run(const T* in, T* out, const RunContext<T>& run) const override {
    const CosineKernels<T>& kernels = kernels_.data->cosine;
    const T sign = is_sine_ ? -1 : 1;
    const Index first = is_sine_ ? 2 * half_ - 1 : 0;
    T* row = run.scratch;
    RunContext<T> inner = run.with_reused_output();
    inner.scratch += row_reals();
    if (run.inverse) {
      kernels.join(in, factors_.data(), row, half_, is_sine_, run.traffic);
      row[0] = in[first] * factors_.data()[0];
      row[1] = 0;
      real_->run(row, row, inner);
      kernels.fold(row, out, half_, sign, run.traffic);
    } else {
      kernels.unfold(in, row, half_, sign, run.traffic);
      real_->run(row, row, inner);
      kernels.split(row, factors_.data(), out, half_, is_sine_, run.traffic);
      out[first] = row[0] * factors_.data()[0];
    }
  }

  bool is_shared() const override { return real_->is_shared(); }
  Index scratch_reals(int workers) const override {
    return row_reals() + real_->scratch_reals(workers);
  }
  Index work() const override { return real_->work() + 2 * half_ / kernels_.lanes(); }
  Index table_bytes() const override { return real_->table_bytes() + factors_.bytes(); }
  std::string describe() const override { return concat("unfolded, ", real_->describe()); }

 private:
  Index row_reals() const { return whole_lines<T>(2 * half_ + 2); }

  Index half_;
  bool is_sine_;
  KernelSet<T> kernels_;
  std::shared_ptr<const RowFft<T>> real_;
  AlignedTable<T> factors_;  // with the scale, and the first with its weight
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_cosine_row(const Trigonometric& transform,
                                           std::shared_ptr<const RowFft<T>> real,
                                           const KernelSet<T>& kernels) {
  return std::make_unique<CosineRow<T>>(transform, std::move(real), kernels);
}

template std::unique_ptr<RowFft<float>> make_cosine_row(const Trigonometric&,
                                                        std::shared_ptr<const RowFft<float>>,
                                                        const KernelSet<float>&);
template std::unique_ptr<RowFft<double>> make_cosine_row(const Trigonometric&,
                                                         std::shared_ptr<const RowFft<double>>,
                                                         const KernelSet<double>&);

}  // namespace dfft::cpu
