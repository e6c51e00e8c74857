// Rows that one kernel transforms in registers.
#include "core/options/option_table.hpp"
#include "core/text.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"

namespace dfft::cpu {
namespace {

template <class T>
class RegisterRow final : public RowFft<T> {
 public:
  RegisterRow(const RegisterRowKernels<T>& kernels, Isa isa) : kernels_(kernels), isa_(isa) {}

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    run_rows({in, 0}, {out, 0}, 1, run);
  }

  void run_rows(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows,
                const RunContext<T>& run) const override {
    (run.inverse ? kernels_.inverse : kernels_.forward)(in, out, rows, run.scale, run.traffic);
  }

  const RegisterRowKernels<T>* register_kernels() const override { return &kernels_; }
  bool is_shared() const override { return false; }
  Index scratch_reals(int /*workers*/) const override { return 0; }
  Index work() const override { return kernels_.row_work; }
  Index table_bytes() const override { return 0; }
  std::string describe() const override {
    return concat(kernels_.rows, " at a time in registers on ", choice_name(Key::isa, isa_));
  }

 private:
  RegisterRowKernels<T> kernels_;
  Isa isa_;
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_register_row(Index length, bool real, const KernelSets<T>& sets) {
  if (real && length % 2 != 0) return nullptr;
  for (const KernelSet<T>& set : sets) {
    const RegisterRowKernels<T> kernels = set.held(T{}, real ? length / 2 : length, real);
    if (kernels.forward != nullptr) return std::make_unique<RegisterRow<T>>(kernels, set.isa);
  }
  return nullptr;
}

template std::unique_ptr<RowFft<float>> make_register_row(Index, bool, const KernelSets<float>&);
template std::unique_ptr<RowFft<double>> make_register_row(Index, bool, const KernelSets<double>&);

}  // namespace dfft::cpu
