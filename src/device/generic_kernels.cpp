#include "device/generic_kernels.hpp"

#include <array>

namespace dfft {
namespace {

class StageOnRows final : public Kernel {
 public:
  StageOnRows(std::unique_ptr<StageKernel> kernel, Index rows)
      : kernel_(std::move(kernel)), rows_(rows) {}

  void run(Buffers buffers) const override { kernel_->run(buffers, {0, rows_}); }
  Index launches() const override { return kernel_->launches(); }

 private:
  std::unique_ptr<StageKernel> kernel_;
  Index rows_;
};

// The result so far is the first operand of each round.
class ReductionKernel final : public Kernel {
 public:
  ReductionKernel(Device& device, const Reduction& reduction, std::vector<Address> parts,
                  Address to, Index count)
      : device_(device), reduction_(reduction), parts_(std::move(parts)), to_(to), count_(count) {}

  void run(Buffers buffers) const override {
    std::byte* const to = locate(buffers, to_);
    std::array<const std::byte*, kOperands> operands = {locate(buffers, parts_.front())};
    if (parts_.size() == 1 && operands[0] != to) {
      device_.copy(operands[0], to, count_ * bytes_of(reduction_.dtype), StoreMode::cached);
    }
    for (std::size_t next = 1; next < parts_.size(); operands[0] = to) {
      std::size_t taken = 1;
      while (taken < kOperands && next < parts_.size())
        operands[taken++] = locate(buffers, parts_[next++]);
      device_.reduce(reduction_, {operands.data(), taken}, to, count_, StoreMode::cached);
    }
  }

  Index launches() const override {
    return device_.lanes().launches_kernels ? ceil_div(std::ssize(parts_) - 1, kOperands - 1) : 0;
  }

 private:
  static constexpr std::size_t kOperands = 8;

  Device& device_;
  Reduction reduction_;
  std::vector<Address> parts_;
  Address to_;
  Index count_;
};

}  // namespace

std::unique_ptr<Kernel> stage_kernel(Device& device, const TileStage& stage, const RowJob& job,
                                     Index rows) {
  return std::make_unique<StageOnRows>(device.plan(stage, job), rows);
}

std::unique_ptr<Kernel> reduction_kernel(Device& device, const Reduction& reduction,
                                         std::vector<Address> parts, Address to, Index count) {
  return std::make_unique<ReductionKernel>(device, reduction, std::move(parts), to, count);
}

Copies zeros(DType real, Address first, Index bytes) {
  const Operand to{real, first, {bytes_of(real)}};
  return {{{bytes / bytes_of(real)}, std::nullopt, to}};
}

}  // namespace dfft
