#include "cuda/transform.hpp"

#include "cuda/jit/fused_transform.hpp"

namespace dfft::cuda {
namespace {

// No GPU holds an array of 16 TiB, and its sequence could have too many calls to list.
constexpr Index kMaxArrayBytes = Index{1} << 44;

class CudaTransform final : public Transform {
 public:
  CudaTransform(const TransformSpec& spec, CudaRuntime& gpu, FftCache& ffts, KernelLoader& loader)
      : gpu_(gpu) {
    for (const Direction direction : {Direction::forward, Direction::inverse}) {
      const CufftSequence sequence = plan_cufft_calls(spec, direction);
      if (sequence.steps.empty()) continue;
      auto fused = fuse_transform(spec, direction, sequence, gpu, loader);
      const auto* why_not = std::get_if<std::string>(&fused);
      std::unique_ptr<TransformSteps>& steps = steps_[index_of(direction)];
      steps = why_not != nullptr ? make_cufft_steps(spec, direction, sequence, gpu, ffts)
                                 : std::get<0>(std::move(fused));
      const std::string prefix = direction == Direction::forward ? "forward: " : "inverse: ";
      text_ += steps->describe(prefix);
      if (why_not != nullptr) text_ += concat(prefix, "not fused, because ", *why_not, "\n");
      scratch_bytes_ = std::max(scratch_bytes_, steps->scratch_bytes());
      table_bytes_ += steps->table_bytes();
    }
  }

  void run(Direction direction, const void* in, void* out, void* workspace) const override {
    const TransformSteps* steps = steps_[index_of(direction)].get();
    if (steps == nullptr) return;
    gpu_.in_stream([&](cudaStream_t /*stream*/) {
      const std::shared_ptr<std::byte> borrowed = workspace == nullptr && steps->scratch_bytes() > 0
                                                      ? gpu_.borrow(steps->scratch_bytes())
                                                      : nullptr;
      const Index scratch = round_up(reinterpret_cast<Index>(borrowed ? borrowed.get() : workspace),
                                     kScratchAlignment);
      steps->run(static_cast<std::byte*>(const_cast<void*>(in)), static_cast<std::byte*>(out),
                 reinterpret_cast<std::byte*>(scratch));
    });
  }

  Index workspace_bytes() const override {
    return scratch_bytes_ + (scratch_bytes_ > 0 ? kScratchAlignment : 0);
  }
  Index table_bytes() const override { return table_bytes_; }
  Index launches(Direction direction) const override {
    const TransformSteps* steps = steps_[index_of(direction)].get();
    return steps != nullptr ? steps->launches() : 0;
  }
  std::string describe() const override { return text_; }

 private:
  static std::size_t index_of(Direction direction) {
    return direction == Direction::forward ? 0 : 1;
  }

  CudaRuntime& gpu_;
  std::array<std::unique_ptr<TransformSteps>, 2> steps_;  // NULL where there is nothing to do
  Index scratch_bytes_ = 0;
  Index table_bytes_ = 0;
  std::string text_;
};

}  // namespace

std::unique_ptr<Transform> make_transform(const TransformSpec& spec, CudaRuntime& gpu,
                                          FftCache& ffts, KernelLoader& loader) {
  if (packed_bytes(spec.spectrum) > kMaxArrayBytes) {
    fail(DFFT_ERROR_MEMORY, "a spectrum of extent ", spec.spectrum.box.extent, " does not fit on ",
         gpu.describe(), "; keep it on the host, or share it among more ranks");
  }
  return std::make_unique<CudaTransform>(spec, gpu, ffts, loader);
}

}  // namespace dfft::cuda
