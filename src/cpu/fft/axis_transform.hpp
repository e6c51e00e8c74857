// The transforms along one axis of an array, shared among threads.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cpu/fft/line_planner.hpp"
#include "cpu/fft/prefetch_loop.hpp"

namespace dfft::cpu {

// An axis that is only looped over. Strides count reals.
struct BatchLoop {
  Index extent;
  Index in_stride;
  Index out_stride;
};

struct AxisTransformSpec {
  LineShape line;  // the transform sets the pitches
  std::vector<BatchLoop> loops;
  bool inverse;
  double scale;
  CacheStrategy strategy;
};

// How many of `available` threads a transform of so many reals is worth.
int useful_workers(double reals, Index length, int available);

// A whole transform that is one call of a kernel. Each call around that would add a tenth.
template <class T>
struct LoneRegisterRow {
  typename RegisterRowKernels<T>::LoneKernel kernel = nullptr;
  T scale = 1;
};

template <class T>
class AxisTransform {
 public:
  // No loop is empty.
  AxisTransform(AxisTransformSpec spec, LinePlanner<T>& planner, ThreadTeam team);

  void run(const T* in, T* out, T* scratch) const {
    if (lone_row_ == nullptr) return run_lines(in, out, scratch);
    lone_row_->run(in, out, {inverse_, scale_, scratch, {}, nullptr});
  }

  LoneRegisterRow<T> lone_register_row() const {
    const auto* kernels = lone_row_ != nullptr ? lone_row_->register_kernels() : nullptr;
    if (kernels == nullptr) return {};
    return {kernels->one[inverse_ ? 1 : 0], scale_};
  }
  Index scratch_reals() const;
  Index table_bytes() const { return method_->table_bytes(); }
  std::string describe() const;

 private:
  void run_lines(const T* in, T* out, T* scratch) const;
  void run_granules(const T* in, T* out, Range granules, RunContext<T> run) const;

  LineShape line_;
  Index lines_ = 1;               // in one run, along the loop that the method takes
  std::vector<BatchLoop> outer_;  // innermost first
  Index runs_ = 1;
  bool inverse_;
  bool streams_;
  T scale_;
  std::unique_ptr<LineMethod<T>> method_;
  std::unique_ptr<PrefetchLoop<T>> pipeline_;
  const RowFft<T>* lone_row_ = nullptr;  // if that is all, a short cut for small work
  Index granule_ = 1;
  Index granules_ = 1;  // in one run; the last takes the lines left over
  ThreadTeam team_;
  bool shares_each_line_ = false;  // or else threads take different lines
};

}  // namespace dfft::cpu
