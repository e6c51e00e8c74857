// Since jk = (j^2 + k^2 - (k - j)^2) / 2, with the chirp c[j] = exp(-pi i j^2 / n):
//   X[k] = c[k] * sum over j of (x[j] c[j]) * conj(c[k - j]),
// a convolution, which may be padded to any convenient length. The chirp is even, so the inverse
// transform just conjugates both tables.
#include <algorithm>

#include "core/roots.hpp"
#include "core/text.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"
#include "cpu/fft/algorithms/table.hpp"

namespace dfft::cpu {
namespace {

template <class T>
class Bluestein final : public RowFft<T> {
 public:
  Bluestein(Index length, std::unique_ptr<RowFft<T>> convolution, Index padded,
            const KernelSet<T>& kernels)
      : length_(length),
        padded_(padded),
        kernels_(kernels),
        convolution_(std::move(convolution)),
        chirp_(2 * length),
        response_(2 * padded) {
    const RootsOfUnity<T> roots(2 * length);
    T* chirp = chirp_.data();
    T* response = response_.data();
    std::fill(response + 2 * length, response + 2 * (padded - length + 1), T{0});
    const auto enter = [&](Index j, T re, T im) {
      const Index mirror = j == 0 ? 0 : padded - j;
      chirp[2 * j] = response[2 * j] = response[2 * mirror] = re;
      chirp[2 * j + 1] = im;
      response[2 * j + 1] = response[2 * mirror + 1] = -im;
    };
    const T sign = length % 2 == 0 ? 1 : -1;  // c[n - j] / c[j]
    Index square = 0;  // j^2 mod 2n, which stays exact where j^2 would overflow
    for (Index j = 0; 2 * j <= length; ++j) {
      const auto root = roots(square);
      enter(j, root.re, root.im);
      if (j > 0) enter(length - j, sign * root.re, sign * root.im);
      square += 2 * j + 1;
      square -= square >= 2 * length ? 2 * length : 0;
    }
    AlignedTable<T> scratch(convolution_->scratch_reals(1));
    convolution_->run(response, response, {false, 1, scratch.data(), {}, nullptr});
    for (Index i = 0; i < 2 * padded; ++i) response[i] /= static_cast<T>(padded);
  }

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    T* row = run.scratch;
    const auto multiply = [&](const T* from, const AlignedTable<T>& factors, T* to, Index count,
                              T scale) {
      for_each_vectors(run.team, count, kernels_.lanes(), [&](Range range) {
        kernels_.data->multiply(from, factors.data(), to, range, run.inverse, scale, run.traffic);
      });
    };
    const auto transform = [&](bool inverse) {
      convolution_->run(row, row, {inverse, 1, row + row_reals(), run.team, run.traffic});
    };
    multiply(in, chirp_, row, length_, 1);
    std::fill(row + 2 * length_, row + 2 * padded_, T{0});
    transform(false);
    multiply(row, response_, row, padded_, 1);
    transform(true);
    multiply(row, chirp_, out, length_, run.scale);
  }

  bool is_shared() const override { return convolution_->is_shared(); }
  Index scratch_reals(int workers) const override {
    return row_reals() + convolution_->scratch_reals(workers);
  }

  Index work() const override {
    return 2 * convolution_->work() + (2 * length_ + padded_) / kernels_.lanes();
  }

  Index table_bytes() const override {
    return convolution_->table_bytes() + chirp_.bytes() + response_.bytes();
  }

  std::string describe() const override {
    return concat("Bluestein through ", padded_, " points, ", convolution_->describe());
  }

 private:
  Index row_reals() const { return whole_lines<T>(2 * padded_); }

  Index length_;
  Index padded_;
  KernelSet<T> kernels_;
  std::unique_ptr<RowFft<T>> convolution_;
  AlignedTable<T> chirp_;
  AlignedTable<T> response_;  // the transform of conj(c), over the padded length
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_bluestein(Index length, std::unique_ptr<RowFft<T>> convolution,
                                          Index convolution_length, const KernelSet<T>& kernels) {
  return std::make_unique<Bluestein<T>>(length, std::move(convolution), convolution_length,
                                        kernels);
}

template std::unique_ptr<RowFft<float>> make_bluestein(Index, std::unique_ptr<RowFft<float>>, Index,
                                                       const KernelSet<float>&);
template std::unique_ptr<RowFft<double>> make_bluestein(Index, std::unique_ptr<RowFft<double>>,
                                                        Index, const KernelSet<double>&);

}  // namespace dfft::cpu
