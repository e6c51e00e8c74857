// An NdFftPlan, made ready to run: its steps as axis transforms and copies, grouped to reuse the
// cache.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cpu/fft/axis_transform.hpp"
#include "cpu/fft/nd_fft_plan.hpp"

namespace dfft::cpu {

template <class T>
class NdFftExecutor {
 public:
  NdFftExecutor(const NdFftPlan& plan, bool inverse, LinePlanner<T>& planner, ThreadTeam team);

  void run(const T* in, T* out, T* scratch) const {
    only_transform_ != nullptr ? only_transform_->run(in, out, scratch)
                               : run_groups(in, out, scratch);
  }

  LoneRegisterRow<T> lone_register_row() const {
    return only_transform_ != nullptr ? only_transform_->lone_register_row() : LoneRegisterRow<T>{};
  }
  Index scratch_reals() const { return temporary_reals_ + work_reals_; }
  Index table_bytes() const;
  std::string describe(const std::string& prefix) const;

 private:
  using Places = std::array<T*, 4>;

  struct CompiledStep {
    AxisStep plan;
    std::optional<AxisTransform<T>> transform;  // none for a copy
    Index from_slab_stride = 0;
    Index to_slab_stride = 0;
  };

  // Steps that run together on one slab of the outermost axis after another, while it is in cache.
  // A lone step is a stage of one slab.
  struct SlabGroup {
    std::vector<CompiledStep> steps;
    Index slabs = 1;
    ThreadTeam team;
    Index scratch_reals = 0;  // of one worker
  };

  void run_groups(const T* in, T* out, T* scratch) const;
  static void run_step(const CompiledStep& step, const Places& places, Index slab, T* scratch);

  std::vector<SlabGroup> groups_;
  const AxisTransform<T>* only_transform_ =
      nullptr;  // if there is nothing else, a short cut for small work
  Index temporary_reals_;
  Index work_reals_ = 0;
};

}  // namespace dfft::cpu
