// The GPUs of a context as one Device.
#pragma once

#include <memory>
#include <vector>

#include "core/os/worker.hpp"
#include "device/gpu.hpp"

namespace dfft {

// Memory, kernels and reductions are the first GPU's. A transform runs on the GPU whose Scope it is
// in.
class GpuSet final : public Device {
 public:
  struct Member {
    explicit Member(std::unique_ptr<Gpu> opened);

    std::unique_ptr<Gpu> gpu;
    std::shared_ptr<void> request_stream;               // for work that a Worker issues
    std::array<std::shared_ptr<void>, 3> tile_streams;  // for an upload, a transform and a download
    Worker worker;                                      // feeds it tiles
  };

  // `host` outlives the GpuSet. Tiles take at most `tile_memory` bytes on each GPU; 0 is no limit.
  GpuSet(std::vector<std::unique_ptr<Gpu>> gpus, Device& host, Index tile_memory);

  int size() const { return static_cast<int>(members_.size()); }
  Member& operator[](int position) const { return *members_[position]; }
  Gpu& first() const { return *members_[0]->gpu; }
  // The position of the GPU with this ordinal. `what` names the argument that led to it.
  int position_of(int ordinal, std::string_view what) const;
  // That of the GPU whose Scope this thread is in, or else 0.
  int current() const;
  Device& host() const { return host_; }
  Index tile_memory() const { return tile_memory_; }

  std::string describe() const override;
  std::unique_ptr<Transform> plan(const TransformSpec& spec) override;
  std::unique_ptr<Kernel> plan(const Operation& operation) override {
    return first().plan(operation);
  }
  Index tile_bytes() const override { return first().tile_bytes(); }
  Index free_bytes() override { return first().free_bytes(); }
  bool streams_host_arrays() const override { return true; }
  bool fuses(const RowPipeline& pipeline) override { return first().fuses(pipeline); }
  std::unique_ptr<PipelineKernel> compile(const RowPipeline& pipeline) override {
    return first().compile(pipeline);
  }
  bool chooses_fusion(const FusionSettings& fusion) const override {
    return first().chooses_fusion(fusion);
  }
  Index longest_fused_row(DType signal, const FusionSettings& fusion) const override {
    return first().longest_fused_row(signal, fusion);
  }
  std::unique_ptr<StageKernel> plan(const TileStage& stage, const RowJob& job) override {
    return first().plan(stage, job);
  }
  TileResources lanes() const override { return first().lanes(); }
  std::shared_ptr<std::byte> allocate(Index bytes) override { return first().allocate(bytes); }
  std::shared_ptr<std::byte> borrow(Index bytes) override { return first().borrow(bytes); }
  void reduce(const Reduction& reduction, std::span<const std::byte* const> operands,
              std::byte* out, Index count, StoreMode store) override {
    first().reduce(reduction, operands, out, count, store);
  }
  void copy(const std::byte* from, std::byte* to, Index bytes, StoreMode store) override {
    first().copy(from, to, bytes, store);
  }
  void finish() override { first().finish(); }
  void complete(const std::function<void()>& work) override;

 private:
  std::vector<std::unique_ptr<Member>> members_;
  Device& host_;
  Index tile_memory_;
};

}  // namespace dfft
