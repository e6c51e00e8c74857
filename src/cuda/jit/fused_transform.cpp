#include "cuda/jit/fused_transform.hpp"

#include <algorithm>
#include <bit>

namespace dfft::cuda {
namespace {

class FusedSteps final : public TransformSteps {
 public:
  explicit FusedSteps(Index scratch_bytes) : scratch_bytes_(scratch_bytes) {}

  void add(std::string name, std::unique_ptr<PipelineKernel> kernel) {
    steps_.emplace_back(std::move(name), std::move(kernel));
  }

  void run(std::byte* in, std::byte* out, std::byte* scratch) const override {
    for (const auto& [name, kernel] : steps_) kernel->run(std::array{in, out, scratch}, nullptr);
  }

  Index scratch_bytes() const override { return scratch_bytes_; }
  Index launches() const override { return std::ssize(steps_); }
  Index table_bytes() const override {
    Index bytes = 0;
    for (const auto& [name, kernel] : steps_) bytes += kernel->table_bytes();
    return bytes;
  }
  std::string describe(const std::string& prefix) const override {
    std::string text;
    for (const auto& [name, kernel] : steps_)
      text += concat(prefix, name, kernel->describe(), "\n");
    return text;
  }

 private:
  Index scratch_bytes_;
  std::vector<std::pair<std::string, std::unique_ptr<PipelineKernel>>> steps_;
};

// The axes go one after another, the halved one next to the signal. Between them the data lies in
// the array that is written, if that can hold it, and else in scratch.
class PipelinePerAxis {
 public:
  PipelinePerAxis(const TransformSpec& spec, Direction direction)
      : spec_(spec), direction_(direction), forward_(direction == Direction::forward) {
    for (std::size_t i = spec.axes.size(); i-- > 0;) {
      const bool is_needed = spec.lengths[i] > 1 || signal_extent(i) != 1 || order_.empty();
      if (is_needed) order_.push_back(i);
    }
    if (!forward_) std::ranges::reverse(order_);
    arrays_ = {ArrayView::of(forward_ ? spec.signal : spec.spectrum, {kIn})};
    if (forward_) arrays_[0].box.extent = used_extent();
    for (const std::size_t i : order_) {
      arrays_.push_back(target_of(i, arrays_.back()));
      add_pass(i, arrays_.end()[-2], arrays_.back());
    }
  }

  // Makes one pass of the two that are next to the signal, if `fits` takes that.
  void join_planes(const std::function<bool(const RowPipeline&)>& fits) {
    if (order_.size() < 2) return;
    const std::size_t first = forward_ ? 0 : order_.size() - 2;
    const std::size_t inner = order_[forward_ ? first : first + 1];
    const std::size_t outer = order_[forward_ ? first + 1 : first];
    const Dims axes = {spec_.axes[outer], spec_.axes[inner]};
    Fft fft = *pipelines_[forward_ ? first : first + 1].first_step<Fft>();
    fft.lengths = {spec_.lengths[outer], spec_.lengths[inner]};
    fft.scale = pipelines_[first + 1].first_step<Fft>()->scale;
    const RowPipeline planes = pipeline_of(concat("axes ", join(axes, " and "), ", "), fft, axes,
                                           arrays_[first], arrays_[first + 2]);
    if (!fits(planes)) return;
    pipelines_[first] = planes;
    pipelines_.erase(pipelines_.begin() + static_cast<Index>(first) + 1);
    if (pipelines_.size() == 1) scratch_bytes_ = 0;
  }

  const std::vector<RowPipeline>& pipelines() const { return pipelines_; }
  Index scratch_bytes() const { return scratch_bytes_; }
  // Why they would not give the transform; empty if they do.
  const std::string& why_not() const { return why_not_; }

 private:
  Index signal_extent(std::size_t i) const { return spec_.signal.box.extent[spec_.axes[i]]; }

  Dims used_extent() const {
    Dims extent = spec_.signal.box.extent;
    for (std::size_t i = 0; i < spec_.axes.size(); ++i)
      extent[spec_.axes[i]] = std::min(signal_extent(i), spec_.lengths[i]);
    return extent;
  }

  ArrayView target_of(std::size_t i, const ArrayView& data) {
    const Index axis = spec_.axes[i];
    const Layout& output = forward_ ? spec_.spectrum : spec_.signal;
    Dims extent = data.box.extent;
    extent[axis] = output.box.extent[axis];
    if (i != order_.back() && extent[axis] > spec_.lengths[i])
      why_not_ = "zeros lie around the result";
    const auto within = [&](const Layout& layout, CufftBuffer buffer) {
      return ArrayView::of({layout.dtype, Box::whole(extent), layout.strides}, {buffer});
    };
    const bool holds = output.dtype == spec_.spectrum.dtype &&
                       std::ranges::equal(extent, output.box.extent, std::less_equal{});
    if (i == order_.back() || (holds && scratch_bytes_ == 0)) return within(output, kOut);
    if (spec_.in_place) return within(spec_.spectrum, kIn);
    if (scratch_bytes_ > 0) return within(data.layout(), kScratch);
    ArrayView packed = ArrayView::packed(Box::whole(extent), data.dtype, {kScratch},
                                         axes_by_stride(data.layout()));
    scratch_bytes_ = packed.bytes();
    return packed;
  }

  void add_pass(std::size_t i, const ArrayView& from, const ArrayView& to) {
    const Index axis = spec_.axes[i];
    if (to.box.empty()) why_not_ = "the signal is empty";
    if (spec_.in_place && !lines_coincide(from, to, from.dtype != to.dtype ? axis : -1))
      why_not_ = "in place, the lines of the two sides differ";
    const double scale = i != order_.back() ? 1
                         : forward_         ? spec_.forward_scale
                                            : spec_.inverse_scale;
    const Fft fft{
        direction_, is_complex(from.dtype) ? to.dtype : from.dtype, {spec_.lengths[i]}, scale};
    pipelines_.push_back(pipeline_of(concat("axis ", axis, ", "), fft, {axis}, from, to));
  }

  RowPipeline pipeline_of(std::string name, const Fft& fft, const Dims& axes, const ArrayView& from,
                          const ArrayView& to) const {
    RowPipeline pipeline =
        RowPipeline::of_lines(std::move(name), {Lines(from, axes)}, {fft}, {Lines(to, axes)});
    pipeline.fusion = spec_.fusion;
    return pipeline;
  }

  const TransformSpec& spec_;
  Direction direction_;
  bool forward_;
  std::vector<std::size_t> order_;
  std::vector<ArrayView> arrays_;  // before each pass, and after the last
  std::vector<RowPipeline> pipelines_;
  Index scratch_bytes_ = 0;
  std::string why_not_;
};

bool has_factor_above(Index length, Index bound) {
  for (Index factor = 2; factor <= bound; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

// Of one call of cuFFT, on an H200: large primes took it 2 to 5 times as long. Of contiguous rows,
// it was level only for 1000 and for powers of two up to 8192. Columns, and lengths that only
// Bluestein gives us, have not been measured.
bool beats_one_call(const RowPipeline& pipeline, const FftSetting& fft, bool only_axis) {
  if (has_factor_above(fft.length, 13)) return true;
  const RowOrder order(pipeline);
  if (!only_axis || fft.bluestein || order.load != Access::contiguous ||
      order.store != Access::contiguous)
    return false;
  const bool power_of_two = std::has_single_bit<unsigned>(fft.length);
  return power_of_two ? fft.length > 8192 : fft.length != 1000;
}

}  // namespace

std::variant<std::unique_ptr<TransformSteps>, std::string> fuse_transform(
    const TransformSpec& spec, Direction direction, const CufftSequence& sequence, CudaRuntime& gpu,
    KernelLoader& loader) {
  if (std::string why_not = loader.why_not(spec.fusion); !why_not.empty()) return why_not;
  PipelinePerAxis passes(spec, direction);
  if (!passes.why_not().empty()) return passes.why_not();
  const std::size_t axes = passes.pipelines().size();
  passes.join_planes([&](const RowPipeline& planes) {
    return std::holds_alternative<KernelDesign>(design_of(planes, loader));
  });
  const std::vector<RowPipeline>& pipelines = passes.pipelines();
  const bool forced = loader.choice(spec.fusion) == Fuse::always;
  // Within its one call, cuFFT makes a pass for each axis.
  bool wins = forced || sequence.launches() > 1 || pipelines.size() < axes;
  for (const RowPipeline& pipeline : pipelines) {
    const DesignResult design = design_of(pipeline, loader);
    if (const auto* why_not = std::get_if<std::string>(&design)) return *why_not;
    const auto& kernel = std::get<KernelDesign>(design);
    if (!kernel.coalesced && !forced) return "a block holds too few columns";
    wins = wins || beats_one_call(pipeline, kernel.fft.value(), pipelines.size() == 1);
  }
  if (!wins) return "one call of cuFFT is as fast";
  auto steps = std::make_unique<FusedSteps>(passes.scratch_bytes());
  for (const RowPipeline& pipeline : pipelines) {
    FusionResult fused = fuse(pipeline, gpu, loader);
    if (!fused.kernel) return fused.why_not;
    steps->add(pipeline.name, std::move(fused.kernel));
  }
  return steps;
}

}  // namespace dfft::cuda
