#include "device/tiled/tiled_pipeline.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/checked.hpp"
#include "core/error.hpp"
#include "device/generic_kernels.hpp"
#include "device/tiled/line_lowering.hpp"
#include "device/tiled/tile_loop.hpp"

namespace dfft {
namespace {

// A transform can use the array itself if its lines are equally spaced.
std::optional<Units> block_of(const Lines& lines) {
  if (equally_spaced_rows(lines) < volume(lines.batch.box)) return std::nullopt;
  return units_of(lines);
}

bool lie_across(const Signals& signals) { return std::abs(signals.pitch) < std::abs(signals.step); }

// The elements of a row that frames are loaded into.
Index loaded_length(const RowPipeline& pipeline, const LoadFrames& load) {
  const Fft* fft = pipeline.first_step<Fft>();
  if (fft != nullptr && fft->direction == Direction::forward) return fft->lengths[0];
  if (pipeline.first_step<Project>() == nullptr) return load.frames.count;
  return round_up(load.frames.count, kProjectionBlock / reals_in(load.from.dtype));
}

// What a row takes of the cache.
Index unit_bytes(const RowPipeline& pipeline) {
  if (const auto* fft = pipeline.first_step<Fft>()) {
    const Index signal = product_of(fft->lengths) * bytes_of(fft->signal);
    const bool filters = pipeline.steps.size() > 1;
    return filters ? 3 * signal
                   : signal + product_of(fft->bins()) * bytes_of(complex_type(fft->signal));
  }
  const auto& load = std::get<LoadFrames>(pipeline.load);
  const Project* project = pipeline.first_step<Project>();
  const Index results = project != nullptr ? 2 * project->frequencies : load.frames.count;
  return (loaded_length(pipeline, load) + results) * bytes_of(load.from.dtype);
}

TileLoop::Shape shape_of(const RowPipeline& pipeline, const TileResources& lanes) {
  TileLoop::Shape shape{pipeline.signals, pipeline.job.frames, unit_bytes(pipeline)};
  // Vectors run across frames if bands are summed, or if frames are adjacent in the result.
  const Index adjacent_frames =
      std::clamp<Index>(4 * kMiB / shape.unit_bytes, 1, lanes.adjacent_rows);
  if (const auto* load = std::get_if<LoadLines>(&pipeline.load)) {
    if (load->from.row.strides.back() != bytes_of(load->from.row.dtype))
      shape.wanted_tile = TileLoop::kAcrossUnits;
  } else if (const auto* add = std::get_if<OverlapAdd>(&pipeline.store)) {
    shape.overlap = add->overlap;
    if (const auto* multiply = pipeline.middle_step<Multiply>()) {
      const Dims& strides = multiply->terms[0].batch.strides;
      shape.within_signals = std::ranges::count(strides, 0) < std::ssize(strides);
    }
    const auto* gradient = pipeline.middle_step<BinGradient>();
    if (gradient != nullptr && (gradient->bands || lie_across(gradient->gradient)))
      shape.granule = adjacent_frames;
    if (add->window && lie_across(std::get<LoadFrames>(pipeline.load).from))
      shape.wanted_tile = TileLoop::kAcrossUnits + add->overlap;
  } else if (const auto* store = std::get_if<StoreFrames>(&pipeline.store)) {
    if (store->bands || (!pipeline.steps.empty() && store->adjacent_frames))
      shape.granule = adjacent_frames;
    if (store->dynamic_range > 0)
      shape.slot_bytes = pipeline.signals * bytes_of(pipeline.job.precision);
  } else if (const auto* cross = std::get_if<SumCrossSpectra>(&pipeline.store)) {
    shape.unit_bytes *= 2;
    shape.slot_bytes = checked_multiply(pipeline.signals, cross->pitch(), "the size of the sums");
  } else {
    // With the carries.
    shape.slot_bytes =
        checked_multiply(pipeline.signals, 2 * std::get<SumFrames>(pipeline.store).sums.pitch(),
                         "the size of the sums");
  }
  return shape;
}

// Each part of the pipeline takes the rows from where the one before has left them.
class TiledLowering {
 public:
  TiledLowering(const RowPipeline& pipeline, Device& device)
      : pipeline_(pipeline),
        job_(pipeline.job),
        device_(device),
        shape_(shape_of(pipeline, device.lanes())),
        loop_(std::make_unique<TileLoop>(device, shape_)) {}

  std::unique_ptr<PipelineKernel> compile(std::string_view remark) && {
    const auto add_part = [this](const auto& part) { this->add(part); };
    std::visit(add_part, pipeline_.load);
    loaded_ = rows_;
    for (const RowPipeline::Step& step : pipeline_.steps) {
      is_last_step_ = &step == &pipeline_.steps.back();
      std::visit(add_part, step);
    }
    std::visit(add_part, pipeline_.store);
    loop_->seal(remark);
    return std::move(loop_);
  }

 private:
  Units rows(DType dtype, const Dims& extent) { return {loop_->rows(dtype, extent)}; }
  Units columns(DType dtype, Index count) { return {loop_->columns(dtype, count)}; }

  void add(const LoadLines& load) {
    const std::optional<Units> block = block_of(load.from);
    if (block && !load.window && !load.removes_mean) {
      rows_ = *block;
      return;
    }
    rows_ = rows(load.from.row.dtype, load.from.row.box.extent);
    const LineRows from(load.from);
    LoadStage stage = from.load_stage(tile_of(rows_));
    stage.window = load.window;
    stage.removes_mean = load.removes_mean;
    stage.group_weights = load.line_weights;
    loop_->add(stage, from.job, from.rows_per_unit);
  }

  void add(const LoadFrames& load) {
    const Index length = loaded_length(pipeline_, load);
    rows_ = rows(computed_type(load.from.dtype), {length});
    loop_->add(LoadStage{load, tile_of(rows_), length}, job_);
  }

  Units target_of(const Fft& fft) {
    const bool forward = fft.direction == Direction::forward;
    const DType dtype = forward ? complex_type(fft.signal) : fft.signal;
    if (const auto* store = std::get_if<StoreLines>(&pipeline_.store);
        store != nullptr && is_last_step_) {
      const std::optional<Units> block = block_of(store->to);
      return block && store->epilogue.quantity == Quantity::value
                 ? *block
                 : rows(dtype, store->to.row.box.extent);
    }
    if (!forward) return pipeline_.steps.size() > 1 ? loaded_ : rows(dtype, fft.lengths);
    return shape_.granule > 1 ? columns(dtype, fft.bins()[0]) : rows(dtype, fft.bins());
  }

  void add(const Fft& fft) { add(fft, target_of(fft)); }
  void add(const Fft& fft, Units to) {
    loop_->add(fft, rows_, to);
    rows_ = std::move(to);
  }

  void add(const Multiply& multiply) { loop_->add(multiply, rows_); }

  void add(const BinGradient& gradient) {
    loop_->add(BinGradientStage{gradient, tile_of(rows_), rows_.box.extent[1]}, job_);
  }

  [[noreturn]] static void add(const Trigonometric& /*step*/) {
    fail(DFFT_ERROR_INTERNAL, "a cosine transform takes plain lines");
  }

  void add(const Project& project) {
    const Units terms = rows(complex_type(job_.precision), {project.frequencies});
    loop_->add(ProjectStage{project, tile_of(rows_), tile_of(terms),
                            std::get<LoadFrames>(pipeline_.load).frames},
               job_);
    rows_ = terms;
  }

  void add(const StoreLines& store) {
    if (rows_.first.buffer != TileLoop::kLane) return;
    const LineRows to(store.to);
    loop_->add(StoreStage{tile_of(rows_), to.signals, store.to.length(), store.epilogue}, to.job,
               to.rows_per_unit);
  }

  void add(const StoreFrames& store) {
    loop_->add(StoreStage{tile_of(rows_), store.to, store.count, store.epilogue, store.bands},
               job_);
    if (store.dynamic_range == 0) return;
    PeakStage peak{store.to, store.count, {TileLoop::kSlot}};
    loop_->add_closing(peak, job_);
    // A task that has whole signals clamps them while they are in cache.
    if (!store.peaks && loop_->slots().size() == 1)
      return loop_->add_closing(ClampStage{peak, store.dynamic_range}, job_);
    peak.peaks = store.peaks.value_or(loop_->slots().front());
    combine_slots({job_.precision, Op::max}, peak.peaks, pipeline_.signals);
    if (store.peaks) return;
    loop_->add_after(stage_kernel(device_, ClampStage{peak, store.dynamic_range}, job_,
                                  pipeline_.signals * job_.frames));
  }

  void add(const OverlapAdd& store) { loop_->add(OverlapAddStage{store, tile_of(rows_)}, job_); }

  // Every chunk adds to sums of its own.
  void add(const SumFrames& store) {
    const Address first = loop_->slots().front();
    const Index bytes = shape_.slot_bytes / 2;
    loop_->add_before(
        device_.plan(zeros(job_.precision, first, std::ssize(loop_->slots()) * shape_.slot_bytes)));
    loop_->add(
        SumStage{
            tile_of(rows_), store.sums, {TileLoop::kSlot}, {TileLoop::kSlot, bytes}, store.weights},
        job_);
    const auto* finished = std::get_if<StoreLines>(&store.result);
    combine_slots({job_.precision, Op::sum},
                  finished != nullptr ? first : std::get<Address>(store.result),
                  bytes / bytes_of(job_.precision));
    if (finished == nullptr) return;
    loop_->add_after(stage_kernel(device_, StoreStage::of_sums(store.sums, first, *finished),
                                  LineRows(finished->to).job, pipeline_.signals));
  }

  // The partners take the same way as the signals have.
  void add(const SumCrossSpectra& store) {
    const Units first = rows_;
    LoadFrames partners = std::get<LoadFrames>(pipeline_.load);
    partners.from.origin.offset += partners.partner;
    add(partners);
    add(*pipeline_.first_step<Fft>());
    const Index slot_bytes = round_up(shape_.slot_bytes, kCacheLineBytes);
    loop_->add_before(device_.plan(
        zeros(DType::float64, loop_->slots().front(), std::ssize(loop_->slots()) * slot_bytes)));
    loop_->add(CrossSumStage{{store.count, {TileLoop::kSlot}}, tile_of(first), tile_of(rows_)},
               job_);
    combine_slots({DType::float64, Op::sum}, store.sums,
                  shape_.slot_bytes / bytes_of(DType::float64));
  }

  void combine_slots(const Reduction& reduction, Address to, Index count) {
    loop_->add_after(reduction_kernel(device_, reduction, loop_->slots(), to, count));
  }

  const RowPipeline& pipeline_;
  const RowJob& job_;
  Device& device_;
  TileLoop::Shape shape_;
  std::unique_ptr<TileLoop> loop_;
  Units loaded_ = {};
  Units rows_ = {};
  bool is_last_step_ = false;
};

}  // namespace

std::unique_ptr<PipelineKernel> compile_in_tiles(const RowPipeline& pipeline, Device& device,
                                                 std::string_view remark) {
  if (only_transforms_lines(pipeline)) return compile_lines(pipeline, device, remark);
  return TiledLowering(pipeline, device).compile(remark);
}

}  // namespace dfft
