#include "cpu/fft/cosine_lines.hpp"

#include "cpu/cache.hpp"
#include "cpu/fft/axis_transform.hpp"

namespace dfft::cpu {
namespace {

template <class T>
class CosineLines final : public PipelineKernel {
 public:
  CosineLines(const RowPipeline& pipeline, const Lines& from, const Lines& to,
              LinePlanner<T>& planner, ThreadTeam team)
      : from_(from.row.first),
        to_(to.row.first),
        axis_(spec_of(pipeline, from, to), planner, team) {}

  void run(Buffers buffers, std::byte* workspace) const override {
    axis_.run(reinterpret_cast<const T*>(locate(buffers, from_)),
              reinterpret_cast<T*>(locate(buffers, to_)), reinterpret_cast<T*>(workspace));
  }

  Index workspace_bytes() const override { return axis_.scratch_reals() * kRealBytes<T>; }
  Index table_bytes() const override { return axis_.table_bytes(); }
  Index launches() const override { return 0; }
  std::string describe() const override { return axis_.describe(); }

 private:
  static AxisTransformSpec spec_of(const RowPipeline& pipeline, const Lines& from,
                                   const Lines& to) {
    const Trigonometric& step = *pipeline.first_step<Trigonometric>();
    const auto side_of = [](const Lines& lines) {
      return LineSide{lines.length(), lines.row.strides[0] / kRealBytes<T>, 0, false};
    };
    const Index bytes = pipeline.signals * step.length * kRealBytes<T>;
    const bool near = is_near(bytes) || is_left_to_hardware(step.length * kRealBytes<T>, bytes);
    AxisTransformSpec spec{{step.length, side_of(from), side_of(to), !near, step},
                           {},
                           step.type == 3,
                           1,
                           near                      ? CacheStrategy::cached
                           : bytes >= kStreamedBytes ? CacheStrategy::streamed
                                                     : CacheStrategy::prefetched};
    for (std::size_t axis = 0; axis < from.batch.strides.size(); ++axis) {
      spec.loops.push_back({from.batch.box.extent[axis], from.batch.strides[axis] / kRealBytes<T>,
                            to.batch.strides[axis] / kRealBytes<T>});
    }
    return spec;
  }

  Address from_;
  Address to_;
  AxisTransform<T> axis_;
};

}  // namespace

template <class T>
std::unique_ptr<PipelineKernel> compile_cosine(const RowPipeline& pipeline, LinePlanner<T>& planner,
                                               ThreadTeam team) {
  const auto* step = pipeline.first_step<Trigonometric>();
  if (step == nullptr || pipeline.steps.size() > 1 || !step->is_symmetric() ||
      (step->type != 2 && step->type != 3) || step->length % 2 != 0 || step->length < 4)
    return nullptr;
  const Lines& from = std::get<LoadLines>(pipeline.load).from;
  const Lines& to = std::get<StoreLines>(pipeline.store).to;
  for (const Lines* lines : {&from, &to}) {
    if (is_half(lines->row.dtype) || lines->length() != step->length) return nullptr;
  }
  return std::make_unique<CosineLines<T>>(pipeline, from, to, planner, team);
}

template std::unique_ptr<PipelineKernel> compile_cosine(const RowPipeline&, LinePlanner<float>&,
                                                        ThreadTeam);
template std::unique_ptr<PipelineKernel> compile_cosine(const RowPipeline&, LinePlanner<double>&,
                                                        ThreadTeam);

}  // namespace dfft::cpu
