#include "cpu/fft/engine.hpp"

#include <algorithm>
#include <cstdint>

#include "cpu/fft/cosine_lines.hpp"
#include "cpu/fft/nd_fft_executor.hpp"

namespace dfft::cpu {

struct FftEngine::Resources {
  Resources(Isa isa, ThreadTeam threads, ScratchPool& pool)
      : team(threads), floats(isa), doubles(isa), scratch(pool) {}

  ThreadTeam team;
  LinePlanner<float> floats;
  LinePlanner<double> doubles;
  ScratchPool& scratch;
};

namespace {

// A transform this small takes its scratch from the stack, which costs no lock.
constexpr Index kStackScratchBytes = 20 * kKiB;

template <class T>
class CpuTransform final : public Transform {
 public:
  CpuTransform(const TransformSpec& spec, LinePlanner<T>& planner, FftEngine::Resources& resources)
      : pool_(resources.scratch),
        forward_(plan_axes(spec, Direction::forward), false, planner, resources.team),
        inverse_(plan_axes(spec, Direction::inverse), true, planner, resources.team),
        lone_rows_{forward_.lone_register_row(), inverse_.lone_register_row()} {}

  void run(Direction direction, const void* in, void* out, void* workspace) const override {
    const LoneRegisterRow<T>& row = lone_rows_[direction == Direction::forward ? 0 : 1];
    if (row.kernel == nullptr) return run_with_scratch(direction, in, out, workspace);
    row.kernel(static_cast<const T*>(in), static_cast<T*>(out), row.scale);
  }

  [[gnu::noinline]] void run_with_scratch(Direction direction, const void* in, void* out,
                                          void* workspace) const {
    const NdFftExecutor<T>& program = direction == Direction::forward ? forward_ : inverse_;
    const auto run_in = [&](void* scratch) {
      program.run(static_cast<const T*>(in), static_cast<T*>(out), static_cast<T*>(scratch));
    };
    const Index bytes = program.scratch_reals() * kRealBytes<T>;
    if (workspace != nullptr) {
      const auto gap = -reinterpret_cast<std::uintptr_t>(workspace) % kCacheLineBytes;
      run_in(static_cast<std::byte*>(workspace) + gap);
    } else if (bytes <= kStackScratchBytes) {
      alignas(kCacheLineBytes) std::byte scratch[kStackScratchBytes];
      run_in(scratch);
    } else {
      run_in(pool_.borrow(bytes).get());
    }
  }

  Index workspace_bytes() const override {
    const Index reals = std::max(forward_.scratch_reals(), inverse_.scratch_reals());
    return reals == 0 ? 0 : reals * kRealBytes<T> + kCacheLineBytes;
  }

  // Both directions use the same tables.
  Index table_bytes() const override {
    return std::max(forward_.table_bytes(), inverse_.table_bytes());
  }

  std::string describe() const override {
    return forward_.describe("forward, ") + inverse_.describe("inverse, ");
  }

 private:
  ScratchPool& pool_;
  NdFftExecutor<T> forward_;
  NdFftExecutor<T> inverse_;
  std::array<LoneRegisterRow<T>, 2> lone_rows_;
};

}  // namespace

FftEngine::FftEngine(Isa isa, ThreadTeam team, ScratchPool& scratch)
    : resources_(std::make_unique<Resources>(isa, team, scratch)) {}

FftEngine::~FftEngine() = default;

std::unique_ptr<Transform> FftEngine::plan(const TransformSpec& spec) {
  if (real_type(spec.spectrum.dtype) == DType::float32) {
    return std::make_unique<CpuTransform<float>>(spec, resources_->floats, *resources_);
  }
  return std::make_unique<CpuTransform<double>>(spec, resources_->doubles, *resources_);
}

std::unique_ptr<PipelineKernel> FftEngine::compile(const RowPipeline& pipeline) {
  return pipeline.job.precision == DType::float32
             ? compile_cosine(pipeline, resources_->floats, resources_->team)
             : compile_cosine(pipeline, resources_->doubles, resources_->team);
}

}  // namespace dfft::cpu
