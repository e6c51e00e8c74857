#include "cpu/cpu_device.hpp"

#include <algorithm>

#include "core/buffer.hpp"
#include "core/options/option_table.hpp"
#include "core/os/timers.hpp"
#include "core/text.hpp"
#include "cpu/fft/engine.hpp"
#include "cpu/pipeline/stages.hpp"
#include "cpu/pointwise/pointwise.hpp"
#include "cpu/reduce/reduce.hpp"
#include "device/tiled/tiled_pipeline.hpp"

namespace dfft::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(Isa isa, int threads)
      : isa_(isa), team_{&pool_, threads}, engine_(isa, team_, scratch_) {}

  std::string describe() const override {
    return concat("cpu (", choice_name(Key::isa, isa_), ", ", team_.workers,
                  team_.workers == 1 ? " thread)" : " threads)");
  }

  std::unique_ptr<Transform> plan(const TransformSpec& spec) override { return engine_.plan(spec); }

  std::unique_ptr<Kernel> plan(const Operation& operation) override {
    return std::visit([this](const auto& chosen) { return kernel_of(chosen); }, operation);
  }

  // A tile, and its neighbours in a pipeline, should stay near the cores that work on them.
  Index tile_bytes() const override { return team_.workers * 512 * kKiB; }

  std::unique_ptr<PipelineKernel> compile(const RowPipeline& pipeline) override {
    if (std::unique_ptr<PipelineKernel> whole = engine_.compile(pipeline)) return whole;
    return compile_in_tiles(pipeline, *this);
  }

  std::unique_ptr<StageKernel> plan(const TileStage& stage, const RowJob& job) override {
    return make_stage(stage, job, isa_, team_);
  }

  bool takes_split_complex() const override { return true; }

  // Tiles share a core's L2 cache with the tables, and with what streams through.
  TileResources lanes() const override { return {team_.workers, 272 * kKiB, 16, 2 * kMiB}; }

  // Transforms and kernels inside find the team busy, and so stay on their lane's thread.
  void for_each(int lanes, Index tasks, const std::function<void(Range, int)>& work) override {
    ThreadTeam{&pool_, lanes}.for_each(tasks, work);
  }

  std::shared_ptr<std::byte> allocate(Index bytes) override {
    const auto buffer = std::make_shared<HostBuffer>(bytes);
    return {buffer, buffer->data()};
  }

  std::shared_ptr<std::byte> borrow(Index bytes) override { return scratch_.borrow(bytes); }

  void reduce(const Reduction& reduction, std::span<const std::byte* const> operands,
              std::byte* out, Index count, StoreMode store) override {
    const ScopedTimer timer(Activity::computing);
    reduce_kernels(isa_).reduce(reduction, operands, out, count, store);
  }

  void copy(const std::byte* from, std::byte* to, Index bytes, StoreMode store) override {
    reduce_kernels(isa_).copy(from, to, bytes, store);
  }

  const Codec* codec() const override { return &cpu::codec(isa_); }

 private:
  std::unique_ptr<Kernel> kernel_of(const Twiddle& twiddle) {
    return twiddles_.make_kernel(twiddle, isa_, team_);
  }
  std::unique_ptr<Kernel> kernel_of(const auto& operation) {
    return make_kernel(operation, isa_, team_);
  }

  Isa isa_;
  ThreadPool pool_;
  ThreadTeam team_;
  ScratchPool scratch_;
  FftEngine engine_;
  TwiddlePlanner twiddles_;
};

}  // namespace

std::unique_ptr<Device> make_device(Isa isa, int threads) {
  return std::make_unique<CpuDevice>(isa, threads);
}

}  // namespace dfft::cpu
