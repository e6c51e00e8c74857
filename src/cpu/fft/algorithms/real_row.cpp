// Real rows, by the methods of real.hpp.
#include <algorithm>

#include "core/text.hpp"
#include "cpu/fft/algorithms/real.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"

namespace dfft::cpu {
namespace {

// The pairs are transformed and untangled in the output, so a row needs no scratch of its own.
template <class T>
class EvenRealRow final : public RowFft<T> {
 public:
  EvenRealRow(Index length, std::unique_ptr<RowFft<T>> complex, const KernelSet<T>& kernels)
      : length_(length),
        rows_(round_up(rows_at_once<T>(length), complex->granule())),
        kernels_(kernels),
        complex_(std::move(complex)),
        factors_(untangling_factors<T>(length)) {}

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    if (run.inverse) {
      tangle(in, out, run);
      return complex_->run(out, out, doubled(run));
    }
    complex_->run(in, out, run.with_reused_output());
    untangle(out, run);
  }

  void run_rows(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows,
                const RunContext<T>& run) const override {
    for (; rows > 0; rows -= rows_, in.data += rows_ * in.pitch, out.data += rows_ * out.pitch) {
      const Index count = std::min(rows_, rows);
      if (run.inverse) {
        for (Index i = 0; i < count; ++i)
          tangle(in.data + i * in.pitch, out.data + i * out.pitch, run);
        complex_->run_rows({out.data, out.pitch}, out, count, doubled(run));
      } else {
        complex_->run_rows(in, out, count, run.with_reused_output());
        for (Index i = 0; i < count; ++i) untangle(out.data + i * out.pitch, run);
      }
    }
  }

  Index granule() const override { return complex_->granule(); }
  bool is_shared() const override { return complex_->is_shared(); }
  Index scratch_reals(int workers) const override { return complex_->scratch_reals(workers); }
  Index work() const override { return complex_->work() + length_ / 2 / kernels_.lanes(); }
  Index table_bytes() const override { return complex_->table_bytes() + factors_.bytes(); }
  std::string describe() const override { return concat("as pairs, ", complex_->describe()); }

 private:
  static RunContext<T> doubled(RunContext<T> run) {
    run.scale *= 2;
    return run.with_reused_output();
  }

  void exchange_inner_bins(const T* from, T* to, const RunContext<T>& run) const {
    const Index half = length_ / 2;
    for_each_vectors(run.team, half / 2, kernels_.lanes(), [&](Range range) {
      kernels_.data->untangle_row(from, factors_.data(), to, half, {range.begin + 1, range.end + 1},
                                  run.inverse, run.traffic);
    });
  }

  // The imaginary parts of DC and Nyquist are ignored.
  void tangle(const T* spectrum, T* pairs, const RunContext<T>& run) const {
    const T first = spectrum[0], last = spectrum[length_];
    pairs[0] = (first + last) / 2;
    pairs[1] = (first - last) / 2;
    exchange_inner_bins(spectrum, pairs, run);
  }

  void untangle(T* row, const RunContext<T>& run) const {
    exchange_inner_bins(row, row, run);
    const T even = row[0], odd = row[1];
    row[0] = even + odd;
    row[length_] = even - odd;
    row[1] = row[length_ + 1] = 0;
  }

  Index length_;
  Index rows_;  // at once
  KernelSet<T> kernels_;
  std::unique_ptr<RowFft<T>> complex_;
  AlignedTable<T> factors_;
};

template <class T>
class OddRealRow final : public RowFft<T> {
 public:
  OddRealRow(Index length, std::unique_ptr<RowFft<T>> complex)
      : length_(length), complex_(std::move(complex)) {}

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    T* row = run.scratch;
    RunContext<T> inner = run.with_reused_output();
    inner.scratch += row_reals();
    if (run.inverse) {
      std::copy_n(in, length_ + 1, row);
      std::fill(row + length_ + 1, row + 2 * length_, T{0});
      row[0] /= 2;
      row[1] = 0;
      inner.scale *= 2;
      complex_->run(row, row, inner);
      for (Index j = 0; j < length_; ++j) out[j] = row[2 * j];
    } else {
      for (Index j = 0; j < length_; ++j) {
        row[2 * j] = in[j];
        row[2 * j + 1] = 0;
      }
      complex_->run(row, row, inner);
      row[1] = 0;
      std::copy_n(row, length_ + 1, out);
    }
  }

  bool is_shared() const override { return complex_->is_shared(); }
  Index scratch_reals(int workers) const override {
    return row_reals() + complex_->scratch_reals(workers);
  }
  Index work() const override { return complex_->work(); }
  Index table_bytes() const override { return complex_->table_bytes(); }
  std::string describe() const override { return concat("as complex, ", complex_->describe()); }

 private:
  Index row_reals() const { return whole_lines<T>(2 * length_); }

  Index length_;
  std::unique_ptr<RowFft<T>> complex_;
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_real_row(Index length, std::unique_ptr<RowFft<T>> complex,
                                         const KernelSets<T>& sets) {
  if (length % 2 != 0) return std::make_unique<OddRealRow<T>>(length, std::move(complex));
  // The shortest row has as many pairs of bins as the narrowest vector has lanes.
  const auto filled =
      std::ranges::find_if(sets, [&](auto& set) { return set.lanes() <= length / 4; });
  return std::make_unique<EvenRealRow<T>>(length, std::move(complex),
                                          sets.at(filled - sets.begin()));
}

template std::unique_ptr<RowFft<float>> make_real_row(Index, std::unique_ptr<RowFft<float>>,
                                                      const KernelSets<float>&);
template std::unique_ptr<RowFft<double>> make_real_row(Index, std::unique_ptr<RowFft<double>>,
                                                       const KernelSets<double>&);

}  // namespace dfft::cpu
