#include "device/tiled/tiled_pipeline.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/checked.hpp"
#include "device/generic_kernels.hpp"
#include "device/tiled/tile_loop.hpp"
#include "device/tiled/trigonometric_terms.hpp"

namespace dfft {
namespace {

// A transform can use the array itself if its lines are equally spaced.
std::optional<ArrayView> block_of(const Lines& lines) {
  Dims extent = lines.batch.box.extent;
  Dims strides = lines.batch.strides;
  join_axes(extent, strides);
  if (extent.size() > 1) return std::nullopt;
  extent.resize(1, 1);
  strides.resize(1);
  std::ranges::copy(lines.row.box.extent, std::back_inserter(extent));
  std::ranges::copy(lines.row.strides, std::back_inserter(strides));
  return ArrayView{Operand{lines.row.dtype, lines.row.first, strides}, Box::whole(extent)};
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
  if (const auto* step = pipeline.first_step<Trigonometric>()) {
    return 2 * fft_within(*step, pipeline.job.precision).bins()[0] *
           bytes_of(complex_type(pipeline.job.precision));
  }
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
  if (const auto* load = std::get_if<LoadLines>(&pipeline.load)) {
    if (pipeline.first_step<Trigonometric>() != nullptr) shape.wanted_tile = 4;
    if (load->from.row.strides.back() != bytes_of(load->from.row.dtype) &&
        pipeline.steps.size() == 1)
      shape.wanted_tile = TileLoop::kAcrossUnits;
  } else if (const auto* add = std::get_if<OverlapAdd>(&pipeline.store)) {
    shape.overlap = add->overlap;
    if (add->window && lie_across(std::get<LoadFrames>(pipeline.load).from))
      shape.wanted_tile = TileLoop::kAcrossUnits + add->overlap;
  } else if (const auto* store = std::get_if<StoreFrames>(&pipeline.store)) {
    // Vectors run across frames if bands are summed, or if frames are adjacent in the result.
    if (store->bands || (!pipeline.steps.empty() && store->adjacent_frames))
      shape.granule = std::clamp<Index>(4 * kMiB / shape.unit_bytes, 1, lanes.adjacent_rows);
    if (store->dynamic_range > 0)
      shape.slot_bytes = pipeline.signals * bytes_of(pipeline.job.precision);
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
    const auto add_part = [this](const auto& part) { add(part); };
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
  void add(const LoadLines& load) {
    if (pipeline_.first_step<Trigonometric>() != nullptr) return;
    const std::optional<ArrayView> block = block_of(load.from);
    if (block && !load.window && !load.removes_mean) {
      rows_ = *block;
      return;
    }
    rows_ = loop_->rows(load.from.row.dtype, load.from.row.box.extent);
    const LineRows from(load.from);
    const Index count = load.from.length();
    const LoadFrames frames{.from = from.signals,
                            .frames = {.count = count},
                            .window = load.window,
                            .removes_mean = load.removes_mean};
    loop_->add(LoadStage{frames, tile_of(rows_), count, from.rows_per_unit, load.line_weights},
               from.job, from.rows_per_unit);
  }

  void add(const LoadFrames& load) {
    const Index length = loaded_length(pipeline_, load);
    rows_ = loop_->rows(load.from.dtype, {length});
    loop_->add(LoadStage{load, tile_of(rows_), length}, job_);
  }

  ArrayView target_of(const Fft& fft) {
    const bool forward = fft.direction == Direction::forward;
    const DType dtype = forward ? complex_type(fft.signal) : fft.signal;
    if (const auto* store = std::get_if<StoreLines>(&pipeline_.store);
        store != nullptr && is_last_step_) {
      const std::optional<ArrayView> block = block_of(store->to);
      return block && store->epilogue.quantity == Quantity::value
                 ? *block
                 : loop_->rows(dtype, store->to.row.box.extent);
    }
    if (!forward) return pipeline_.steps.size() > 1 ? loaded_ : loop_->rows(dtype, fft.lengths);
    return shape_.granule > 1 ? loop_->columns(dtype, fft.bins()[0])
                              : loop_->rows(dtype, fft.bins());
  }

  void add(const Fft& fft) { add(fft, target_of(fft)); }
  void add(const Fft& fft, ArrayView to) {
    loop_->add(fft, rows_, to);
    rows_ = std::move(to);
  }

  void add(const Multiply& multiply) { loop_->add(multiply, rows_); }

  // A GatherStage, one FFT and another GatherStage, which is also the store.
  void add(const Trigonometric& step) {
    const Lines& from = std::get<LoadLines>(pipeline_.load).from;
    const Lines& to = std::get<StoreLines>(pipeline_.store).to;
    const Fft fft = fft_within(step, job_.precision);
    ArrayView first = loop_->rows(fft.signal, fft.lengths);
    ArrayView second = loop_->rows(complex_type(fft.signal), fft.bins());
    if (fft.direction == Direction::inverse) std::swap(first, second);
    const Index count = first.box.extent[1] * reals_in(first.dtype);
    const auto [before, after] =
        add_terms(loop_->tables(), step, job_.precision, from.length(), count, to.length());
    const LineRows source(from);
    const LineRows target(to);
    loop_->add(GatherStage{source.signals, tile_of(first), true, count, before}, source.job);
    loop_->add(fft, first, second);
    loop_->add(GatherStage{target.signals, tile_of(second), false, to.length(), after}, target.job);
  }

  void add(const Project& project) {
    const ArrayView terms = loop_->rows(complex_type(job_.precision), {project.frequencies});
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
    combine_slots(Op::max, peak.peaks, pipeline_.signals);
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
    combine_slots(Op::sum, finished != nullptr ? first : std::get<Address>(store.result),
                  bytes / bytes_of(job_.precision));
    if (finished == nullptr) return;
    loop_->add_after(stage_kernel(device_, StoreStage::of_sums(store.sums, first, *finished),
                                  LineRows(finished->to).job, pipeline_.signals));
  }

  void combine_slots(Op op, Address to, Index count) {
    loop_->add_after(reduction_kernel(device_, {job_.precision, op}, loop_->slots(), to, count));
  }

  const RowPipeline& pipeline_;
  const RowJob& job_;
  Device& device_;
  TileLoop::Shape shape_;
  std::unique_ptr<TileLoop> loop_;
  ArrayView loaded_ = {};
  ArrayView rows_ = {};
  bool is_last_step_ = false;
};

}  // namespace

std::unique_ptr<PipelineKernel> compile_in_tiles(const RowPipeline& pipeline, Device& device,
                                                 std::string_view remark) {
  return TiledLowering(pipeline, device).compile(remark);
}

}  // namespace dfft
