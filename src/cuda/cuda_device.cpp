// A GPU as a Device, and the module's entry.
#include "core/module.hpp"
#include "cuda/jit/fused_pipeline.hpp"
#include "cuda/pointwise.hpp"
#include "cuda/transform.hpp"
#include "device/tiled/tiled_pipeline.hpp"

namespace dfft::cuda {
namespace {

bool is_single(DType dtype) { return real_type(dtype) == DType::float32; }

// Over an operand, and an element's indices along at most two axes.
LoopTiling<3> indexed_tiling(const Dims& extent, const Operand& data, const Dims& axes) {
  std::array<Dims, 2> counters = {Dims(extent.size()), Dims(extent.size())};
  for (std::size_t i = 0; i < axes.size(); ++i) counters[i][axes[i]] = 1;
  return make_tiling(loops_over<3>(extent, {&data.strides, &counters[0], &counters[1]}));
}

auto bind_data(Address data) {
  return [data](auto& arguments, Buffers buffers) { arguments.data = locate(buffers, data); };
}

class CudaDevice final : public CudaRuntime {
 public:
  CudaDevice(int ordinal, const GpuSettings& settings)
      : CudaRuntime(ordinal), loader_(*this, settings) {}

  std::unique_ptr<Transform> plan(const TransformSpec& spec) override {
    return make_transform(spec, *this, ffts_, loader_);
  }

  std::unique_ptr<Kernel> plan(const Operation& operation) override {
    return std::visit([this](const auto& chosen) { return kernel_of(chosen); }, operation);
  }

  // A launch takes microseconds, and a GPU streams through a megabyte in less than one.
  Index tile_bytes() const override { return 256 * kMiB; }

  std::unique_ptr<PipelineKernel> compile(const RowPipeline& pipeline) override {
    FusionResult fused = fuse(pipeline, *this, loader_);
    if (fused.kernel) return std::move(fused.kernel);
    if (pipeline.lies_in_pieces())
      fail(DFFT_ERROR_UNAVAILABLE, "a kernel has failed to load, because ", fused.why_not);
    return compile_in_tiles(
        pipeline, *this, concat("; stage kernels and cuFFT, not fused, because ", fused.why_not));
  }

  bool fuses(const RowPipeline& pipeline) override {
    const DesignResult design = design_of(pipeline, loader_);
    const auto* kernel = std::get_if<KernelDesign>(&design);
    return kernel != nullptr && kernel->coalesced && fuse(pipeline, *this, loader_).kernel;
  }

  bool chooses_fusion(const FusionSettings& fusion) const override {
    return loader_.choice(fusion) == Fuse::automatic && loader_.why_not(fusion).empty();
  }

  Index longest_fused_row(DType signal, const FusionSettings& fusion) const override {
    if (!loader_.why_not(fusion).empty()) return 0;
    return longest_row(signal, loader_.limits());
  }

  std::unique_ptr<StageKernel> plan(const TileStage& stage, const RowJob& job) override {
    return make_stage(stage, job, *this);
  }

  // So only a job that takes much of the GPU has more than one tile, and none has many.
  TileResources lanes() const override {
    return {.bytes = static_cast<Index>(properties().totalGlobalMem / 32),
            .launches_kernels = true};
  }

  void reduce(const Reduction& reduction, std::span<const std::byte* const> operands,
              std::byte* out, Index count, StoreMode /*store*/) override {
    if (count == 0) return;
    in_stream([&](cudaStream_t stream) {
      const Index bytes = count * bytes_of(reduction.dtype);
      const std::shared_ptr<std::byte> carry =
          operands.size() > kMaxReduceOperands ? borrow(2 * round_up(bytes, kPackBytes)) : nullptr;
      for (std::size_t done = 0; done < operands.size(); done += kMaxReduceOperands) {
        const auto some = operands.subspan(
            done, std::min<std::size_t>(operands.size() - done, kMaxReduceOperands));
        const bool last = done + some.size() == operands.size();
        ReduceArguments arguments{
            reduction,   {},   static_cast<int>(some.size()), done > 0, last ? out : nullptr,
            carry.get(), bytes};
        std::ranges::copy(some, arguments.operands);
        check(launch(arguments, stream), "launching a reduction");
      }
    });
  }

 private:
  template <class Descriptor>
  std::unique_ptr<Kernel> kernel_of(const Descriptor& operation) {
    if constexpr (requires { make_kernel(operation, *this); }) {
      return make_kernel(operation, *this);
    } else {
      fail(DFFT_ERROR_UNSUPPORTED, "this plan has a step that GPUs cannot run; use devices=cpu");
    }
  }

  FftCache ffts_{*this};
  KernelLoader loader_;
};

std::unique_ptr<Gpu> open_gpu(int ordinal, const GpuSettings& settings) {
  return std::make_unique<CudaDevice>(ordinal, settings);
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Product& product, CudaRuntime& gpu) {
  ProductArguments arguments{};
  arguments.tiling = make_tiling(product_loops(product));
  arguments.term_count = 1 + static_cast<int>(product.other_terms.size());
  arguments.complex_terms = is_complex(product.factors.dtype);
  arguments.combination = product.combination;
  arguments.single = is_single(product.to.dtype);
  arguments.real_from = !is_complex(product.from.dtype);
  arguments.real_to = !is_complex(product.to.dtype);
  arguments.conjugate = product.conjugate;
  arguments.scale = product.scale;
  return one_launch(gpu, arguments, [product](ProductArguments& bound, Buffers buffers) {
    bound.to = locate(buffers, product.to.first);
    bound.from = locate(buffers, product.from.first);
    bound.terms[0] = locate(buffers, product.factors.first);
    for (int i = 1; i < bound.term_count; ++i)
      bound.terms[i] = locate(buffers, product.other_terms[i - 1].first);
  });
}

std::unique_ptr<Kernel> make_kernel(const Twiddle& twiddle, CudaRuntime& gpu) {
  const TwiddleArguments arguments{
      indexed_tiling(twiddle.data.box.extent, twiddle.data,
                     {twiddle.line_axis, twiddle.other_axis}),
      nullptr,
      is_single(twiddle.data.dtype),
      twiddle.conjugate,
      {twiddle.data.box.lower[twiddle.line_axis], twiddle.data.box.lower[twiddle.other_axis]},
      twiddle.length};
  return one_launch(gpu, arguments, bind_data(twiddle.data.first));
}

std::unique_ptr<Kernel> make_kernel(const HermitianProjection& symmetry, CudaRuntime& gpu) {
  HermitianArguments arguments{};
  arguments.tiling = indexed_tiling(symmetry.extent, symmetry.data, symmetry.mirrored);
  arguments.single = is_single(symmetry.data.dtype);
  for (std::size_t i = 0; i < symmetry.mirrored.size(); ++i) {
    arguments.lengths[i] = symmetry.extent[symmetry.mirrored[i]];
    arguments.strides[i] = symmetry.data.strides[symmetry.mirrored[i]];
  }
  return one_launch(gpu, arguments, bind_data(symmetry.data.first));
}

}  // namespace dfft::cuda

const dfft::Module* dfft_module_entry() {
  static constexpr dfft::Module kModule = {.version = dfft::kModuleVersion.data(),
                                           .check = [] { dfft::cuda::gpu_count(); },
                                           .toolkit = CUDART_VERSION,
                                           .gpu_count = dfft::cuda::gpu_count,
                                           .open_gpu = dfft::cuda::open_gpu};
  return &kModule;
}
