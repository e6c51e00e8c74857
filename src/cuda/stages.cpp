// The GPU's StageKernels: from descriptors to launches.
#include "cuda/kernels/stages.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/kernels/cross_spectra.hpp"
#include "cuda/pointwise.hpp"

namespace dfft::cuda {
namespace {

constexpr int kWarpThreads = 32;

// One run of a stage. What it borrows is lent again only to later work.
class GpuStageRun {
 public:
  GpuStageRun(CudaRuntime& gpu, const RowJob& job, Buffers buffers, Range rows)
      : gpu_(gpu),
        buffers_(buffers),
        rows_{rows.begin,
              rows.size(),
              job.frames,
              job.first_frame,
              job.size,
              at<const SignalSize>(job.sizes),
              job.precision == DType::float32} {}

  LoadArguments operator()(const LoadStage& load) {
    const RowSplit cells = cells_of(load.length, load.from);
    return {rows_,
            cells,
            array(load.from),
            tile(load.to),
            load.frames,
            load.extension,
            load.samples.value_or(-1),
            at(load.window),
            load.window_follows,
            load.group,
            at(load.group_weights),
            load.removes_mean ? borrow(2 * rows_.count * cells.pieces) : nullptr};
  }

  StoreArguments operator()(const StoreStage& store_stage) const {
    return {rows_,
            cells_of(store_stage.count, store_stage.to),
            tile(store_stage.from),
            array(store_stage.to),
            store_stage.epilogue,
            store_stage.bands ? at<const Band>(store_stage.bands->bands) : nullptr,
            store_stage.bands ? at(store_stage.bands->weights) : nullptr,
            store_stage.part_bytes};
  }

  SumArguments operator()(const SumStage& accumulate) {
    const SumsLayout& layout = accumulate.layout;
    return {rows_,
            slices_of(layout.count * (accumulate.weights ? kPowerParts : 2)),
            tile(accumulate.from),
            {at(accumulate.sums), layout.pitch(), layout.part_bytes()},
            at(accumulate.carries),
            at(accumulate.weights)};
  }

  CrossSumArguments operator()(const CrossSumStage& cross) {
    return {rows_, slices_of(cross.count * kCrossSums), tile(cross.first), tile(cross.second),
            at<double>(cross.sums)};
  }

  CrossSpectrumArguments operator()(const CrossSpectrumStage& cross) const {
    return {rows_, cross.count, at<const double>(cross.sums), at<const double>(cross.weights),
            array(cross.to)};
  }

  OverlapAddArguments operator()(const OverlapAddStage& add) const {
    RowRange writing = rows_;
    writing.first += add.overlap;
    writing.count -= add.overlap;
    return {writing,          cells_of(add.frames.hop, add.to),
            tile(add.from),   array(add.to),
            add.frames,       add.overlap,
            add.samples,      at(add.window),
            add.least_weight, add.divides};
  }

  BinGradientArguments operator()(const BinGradientStage& stage) const {
    return {rows_,
            cells_of(stage.count, stage.gradient),
            array(stage.gradient),
            tile(stage.bins),
            stage.quantity,
            stage.bands ? at<const Band>(stage.bands->bands) : nullptr,
            stage.bands ? at(stage.bands->weights) : nullptr};
  }

  ProjectArguments operator()(const ProjectStage& projection) const {
    return {rows_,
            projection.frequencies,
            tile(projection.from),
            tile(projection.to),
            static_cast<int>(reals_in(projection.from.dtype)),
            {projection.first_sample, projection.frames.hop, projection.frames.count},
            at<const double>(projection.cycles),
            at(projection.phasors)};
  }

  PeakArguments operator()(const PeakStage& peak) {
    return {rows_, slices_of(peak.count), array(peak.data), at(peak.peaks)};
  }

  ClampArguments operator()(const ClampStage& clamp) const {
    const PeakStage& peak = clamp.peak;
    return {rows_, cells_of(peak.count, peak.data), array(peak.data), at(peak.peaks), clamp.range};
  }

  GatherArguments operator()(const GatherStage& gather_stage) const {
    TileAt reals = tile(gather_stage.tile);
    reals.step = bytes_of(gather_stage.array.dtype);
    return {rows_,
            cells_of(gather_stage.count, gather_stage.array),
            array(gather_stage.array),
            reals,
            gather_stage.to_tile,
            at(gather_stage.terms)};
  }

 private:
  template <class T = std::byte>
  T* at(const std::optional<Address>& address) const {
    return address ? reinterpret_cast<T*>(locate(buffers_, *address)) : nullptr;
  }

  TileAt tile(const Tile& tile) const { return {at(tile.first), tile.pitch, tile.step}; }

  ArrayAt array(const Signals& signals) const {
    ArrayAt array{buffers_[signals.origin.buffer],
                  signals.origin.offset,
                  static_cast<int>(signals.batch.size()),
                  {},
                  {},
                  signals.pitch,
                  signals.step,
                  static_cast<int>(reals_in(signals.dtype)),
                  signals.dtype};
    std::ranges::copy(signals.batch, array.batch);
    std::ranges::copy(signals.strides, array.strides);
    return array;
  }

  // A warp goes along whatever is nearest in the array.
  static RowSplit cells_of(Index count, const Signals& signals) {
    const bool across = signals.pitch != 0 && std::abs(signals.pitch) < std::abs(signals.step);
    const Index wanted = across ? ceil_div(count, RowSplit::kPerThread) : ceil_div(count, 4);
    const int most = across ? kBlockThreads / kWarpThreads : kWarpThreads;
    const int lanes = 1 << shift_to_cover(std::min<Index>(wanted, most));
    return {count, lanes, ceil_div(count, Index{lanes} * RowSplit::kPerThread), across};
  }

  // The two serial loops, over a slice and over the slices, are about equally long.
  FrameSlices slices_of(Index count) {
    const Index signals =
        (rows_.first + rows_.count - 1) / rows_.frames - rows_.first / rows_.frames + 1;
    const Index frames = std::min(rows_.frames, rows_.count);
    const Index each = std::max<Index>(16, std::lround(std::sqrt(frames)));
    const Index slices = ceil_div(frames, each);
    return {signals, count, slices, each, borrow(signals * slices * count)};
  }

  double* borrow(Index count) {
    scratch_ = gpu_.borrow(count * static_cast<Index>(sizeof(double)));
    return reinterpret_cast<double*>(scratch_.get());
  }

  CudaRuntime& gpu_;
  Buffers buffers_;
  RowRange rows_;
  std::shared_ptr<std::byte> scratch_;
};

class GpuTileStage final : public StageKernel {
 public:
  GpuTileStage(TileStage stage, const RowJob& job, CudaRuntime& gpu)
      : stage_(std::move(stage)), job_(job), gpu_(gpu) {}

  void run(Buffers buffers, Range rows) const override {
    gpu_.in_stream([&](cudaStream_t stream) {
      GpuStageRun run(gpu_, job_, buffers, rows);
      std::visit([&](const auto& stage) { check(launch(run(stage), stream), "launching a stage"); },
                 stage_);
    });
  }

  Index launches() const override {
    if (const auto* load = std::get_if<LoadStage>(&stage_)) return load->removes_mean ? 3 : 1;
    if (std::holds_alternative<SumStage>(stage_) || std::holds_alternative<CrossSumStage>(stage_))
      return 2;
    return std::holds_alternative<PeakStage>(stage_) ? 3 : 1;
  }

 private:
  TileStage stage_;
  RowJob job_;
  CudaRuntime& gpu_;
};

}  // namespace

std::unique_ptr<StageKernel> make_stage(const TileStage& stage, const RowJob& job,
                                        CudaRuntime& gpu) {
  return std::make_unique<GpuTileStage>(stage, job, gpu);
}

}  // namespace dfft::cuda
