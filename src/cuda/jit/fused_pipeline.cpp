#include "cuda/jit/fused_pipeline.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/checked.hpp"
#include "cuda/jit/step_tables.hpp"
#include "device/generic_kernels.hpp"

namespace dfft::cuda {
namespace {

constexpr Index kMaxGridBlocks = (Index{1} << 31) - 1;

// The multiplier is 2^(63 + shift) / value, rounded up, where 2^shift is the next power of two.
Divisor divisor_of(Index value) {
  __extension__ using Wide = unsigned __int128;
  const auto shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value - 1)));
  return {value, static_cast<std::uint64_t>(((Wide{1} << (63 + shift)) + value - 1) / value),
          shift};
}

StridedArray strided(const Signals& signals) {
  StridedArray array{};
  array.origin = signals.origin.offset;
  array.pitch = signals.pitch;
  array.step = signals.step;
  for (Index axis = std::ssize(signals.batch) - 1; axis > 0; --axis) {
    array.extents[array.inner_axes] = divisor_of(signals.batch[axis]);
    array.strides[array.inner_axes++] = signals.strides[axis];
  }
  if (!signals.strides.empty()) array.outer_stride = signals.strides[0];
  return array;
}

// The arguments and launches of a design, which each part of the pipeline adds to.
class FusedKernel final : public PipelineKernel {
 public:
  FusedKernel(const RowPipeline& pipeline, const RowOrder& order, const KernelDesign& design,
              const GpuLimits& limits, CudaRuntime& gpu)
      : gpu_(gpu),
        design_(design),
        precision_(pipeline.job.precision),
        reals_in_sample_(reals_in(order.from.dtype)),
        resident_rows_(Index{limits.multiprocessors} * design.blocks * design.rows) {
    const RowJob& job = pipeline.job;
    a_.frames = job.frames;
    a_.signals = pipeline.signals;
    a_.first_frame = job.first_frame;
    a_.size = job.size;
    a_.signals_inner = order.signals_inner;
    a_.from = strided(order.from);
    a_.to = strided(order.to);
    addresses_.from = order.from.origin.buffer;
    addresses_.to = order.to.origin.buffer;
    addresses_.sizes = job.sizes;
    for (const Signals& term : order.terms) {
      a_.terms[addresses_.terms.size()] = strided(term);
      addresses_.terms.push_back(term.origin.buffer);
    }
    if (const auto* lines = std::get_if<LoadLines>(&pipeline.load)) {
      addresses_.from_pieces = add_pieces(lines->pieces, order.from_pieces);
      addresses_.to_pieces =
          add_pieces(std::get<StoreLines>(pipeline.store).pieces, order.to_pieces);
    }
    set_rows(job.frames);
    if (design.fft && design.fft->bluestein)
      addresses_.chirp = add_chirp(host_tables_, *design.fft);
    const auto add_part = [this](const auto& part) { add(part); };
    std::visit(add_part, pipeline.load);
    for (const RowPipeline::Step& step : pipeline.steps) std::visit(add_part, step);
    std::visit(add_part, pipeline.store);
  }

  bool fits_a_grid() const {
    return std::max(first_.blocks, second_ ? second_->blocks : 0) <= kMaxGridBlocks;
  }

  void take(KernelLoader::LoadResult loaded) {
    loaded_ = std::move(loaded);
    table_bytes_ = host_tables_.bytes() + loaded_.kernel->bytes();
    tables_ = host_tables_.upload(gpu_);
  }

  void run(Buffers buffers, std::byte* workspace) const override {
    std::array<std::byte*, kBuffers> all = {};
    std::ranges::copy(buffers, all.begin());
    all[kTables] = tables_.get();
    all[kWorkspace] = workspace;
    const KernelArguments bound = bind(all);
    gpu_.in_stream([&](cudaStream_t stream) {
      if (bound.peaks != nullptr) {
        check(cudaMemsetAsync(bound.peaks, 0xff, a_.signals * bytes_of(precision_), stream),
              "clearing peaks");
      }
      loaded_.kernel->launch(first_, bound, stream);
      if (second_) loaded_.kernel->launch(*second_, bound, stream);
    });
  }

  Index workspace_bytes() const override { return workspace_bytes_; }
  Index table_bytes() const override { return table_bytes_; }
  Index launches() const override { return second_ ? 2 : 1; }

  std::string describe() const override {
    std::string text = concat("a generated kernel, ", loaded_.origin, "; ");
    if (const std::optional<FftSetting>& fft = design_.fft) {
      text += concat(fft->bluestein ? "Bluestein on " : "", fft->points, " points, ", fft->slots,
                     " in a thread; ");
    }
    return concat(text, first_.blocks, " blocks of ", first_.threads, " threads, ", design_.rows,
                  takes_planes_ ? " plane" : " row", design_.rows == 1 ? "" : "s", " and ",
                  first_.shared_bytes, " shared bytes", second_ ? "; then a second" : "");
  }

 private:
  enum Buffer : int { kTables = RowPipeline::kBuffers, kWorkspace, kBuffers };

  struct PieceTables {
    std::array<int, 2> buffers;
    Address pieces;
    Address piece_of;
  };

  // What the arguments point to.
  struct Addresses {
    std::optional<PieceTables> from_pieces, to_pieces;
    int from = 0;
    int to = 0;
    std::vector<int> terms;
    std::optional<Address> sizes, window, load_factors, store_factors, chirp, turns, inverse_turns,
        cycles;
    std::optional<Address> bands, weights, gradient_weights, peaks, lows, partials;
  };

  KernelArguments bind(Buffers buffers) const {
    const auto at = [buffers](const std::optional<Address>& address) -> void* {
      return address ? locate(buffers, *address) : nullptr;
    };
    const auto piecewise = [&](const PieceTables& tables) -> PiecewiseArray {
      return {{reinterpret_cast<char*>(buffers[tables.buffers[0]]),
               reinterpret_cast<char*>(buffers[tables.buffers[1]])},
              static_cast<const ArrayPiece*>(at(tables.pieces)),
              static_cast<const int*>(at(tables.piece_of))};
    };
    KernelArguments bound = a_;
    if (addresses_.from_pieces) bound.from_pieces = piecewise(*addresses_.from_pieces);
    if (addresses_.to_pieces) bound.to_pieces = piecewise(*addresses_.to_pieces);
    bound.from.buffer = reinterpret_cast<char*>(buffers[addresses_.from]);
    bound.to.buffer = reinterpret_cast<char*>(buffers[addresses_.to]);
    bound.sizes = static_cast<const SignalSize*>(at(addresses_.sizes));
    bound.window = at(addresses_.window);
    for (std::size_t k = 0; k < addresses_.terms.size(); ++k)
      bound.terms[k].buffer = reinterpret_cast<char*>(buffers[addresses_.terms[k]]);
    bound.load_factors = at(addresses_.load_factors);
    bound.store_factors = at(addresses_.store_factors);
    bound.inverse_turns = at(addresses_.inverse_turns);
    bound.chirp = at(addresses_.chirp);
    bound.turns = at(addresses_.turns);
    bound.cycles = static_cast<const double*>(at(addresses_.cycles));
    bound.bands = static_cast<const Band*>(at(addresses_.bands));
    bound.weights = at(addresses_.weights);
    bound.gradient_weights = at(addresses_.gradient_weights);
    bound.peaks = at(addresses_.peaks);
    bound.lows = at(addresses_.lows);
    bound.partials = at(addresses_.partials);
    return bound;
  }

  std::optional<PieceTables> add_pieces(const std::vector<LinePiece>& pieces,
                                        const std::vector<Signals>& arrays) {
    if (pieces.empty()) return std::nullopt;
    std::array buffers = {arrays[0].origin.buffer, arrays[0].origin.buffer};
    std::vector<ArrayPiece> table;
    std::vector<int> piece_of;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const auto begin = static_cast<int>(pieces[i].begin);
      const auto end = static_cast<int>(begin + pieces[i].length());
      const int buffer = arrays[i].origin.buffer == buffers[0] ? 0 : 1;
      buffers[buffer] = arrays[i].origin.buffer;
      table.push_back({strided(arrays[i]), buffer, begin, end});
      table.back().array.origin -= begin * arrays[i].step;
      piece_of.resize(std::max<std::size_t>(piece_of.size(), end));
      std::fill(piece_of.begin() + begin, piece_of.begin() + end, static_cast<int>(i));
    }
    return PieceTables{buffers, host_tables_.add(table), host_tables_.add(piece_of)};
  }

  void set_rows(Index of_each_signal) {
    a_.rows = checked_multiply(a_.signals, of_each_signal, "the number of frames");
    a_.inner = divisor_of(a_.signals_inner ? a_.signals : of_each_signal);
    first_ = {LoadedKernel::kFirst, ceil_div(a_.rows, design_.rows), design_.threads,
              design_.shared_bytes};
  }

  Address scratch(Index count, Index bytes) {
    return take_scratch(kWorkspace, workspace_bytes_,
                        checked_multiply(count, bytes, "the plan's scratch"));
  }

  void add(const LoadLines& load) {
    a_.loaded.count = load.from.length();
    addresses_.load_factors = load.factors;
    addresses_.window = load.window;
  }

  void add(const LoadFrames& load) {
    a_.loaded = load.frames;
    a_.partner = load.partner;
    a_.samples = load.samples.value_or(-1);
    a_.extension = load.extension;
    addresses_.window = load.window;
  }

  void add(const Fft& fft) {
    takes_planes_ = fft.lengths.size() > 1;
    a_.inverse = fft.direction == Direction::inverse;
    a_.scale = fft.scale;
    a_.end_weight = fft.end_weight;
  }

  void add(const BinGradient& gradient) {
    if (!gradient.bands) return;
    addresses_.bands = gradient.bands->bands;
    addresses_.gradient_weights = gradient.bands->weights;
  }

  void add(const Multiply& multiply) {
    a_.combination = multiply.combination;
    a_.response_count = static_cast<int>(multiply.terms[0].length());
  }

  void add(const Trigonometric& transform) {
    a_.scale = transform.scale;
    a_.end_weight = transform.end_weight;
    (addresses_.turns ? addresses_.inverse_turns : addresses_.turns) =
        add_turns(host_tables_, transform, precision_);
  }

  void add(const Project& project) {
    a_.first_sample = project.first_sample;
    addresses_.cycles = project.cycles;
    addresses_.turns = project.phasors;
  }

  void add(const StoreLines& store) {
    a_.stored.count = store.to.length();
    addresses_.store_factors = store.factors;
    a_.epilogue = store.epilogue;
  }

  void add(const StoreFrames& store) {
    a_.stored.count = store.count;
    a_.epilogue = store.epilogue;
    if (store.bands) {
      addresses_.bands = store.bands->bands;
      addresses_.weights = store.bands->weights;
    }
    if (store.dynamic_range == 0) return;
    a_.dynamic_range = store.dynamic_range;
    const Index real = bytes_of(precision_);
    addresses_.peaks = store.peaks ? *store.peaks : scratch(a_.signals, real);
    addresses_.lows =
        scratch(first_.blocks, design_.threads / std::gcd(design_.threads, 32) * real);
    if (!store.peaks) second_ = {LoadedKernel::kSecond, first_.blocks, first_.threads, 0};
  }

  // The rows that two blocks both take are a 16th of all, unless that leaves multiprocessors idle.
  void add(const OverlapAdd& store) {
    a_.stored = store.frames;
    a_.stored_samples = store.samples;
    if (!store.window) return;
    a_.least_weight = store.least_weight;
    a_.divides = store.divides;
    addresses_.weights = store.window;
    const auto rounds_for = [&](Index overlaps) {
      return std::max<Index>(1, ceil_div(overlaps * store.overlap, design_.rows));
    };
    a_.rounds =
        static_cast<int>(std::clamp(a_.rows / resident_rows_, rounds_for(2), rounds_for(16)));
    first_.blocks = ceil_div(std::max<Index>(a_.rows - store.overlap, 1),
                             Index{a_.rounds} * design_.rows - store.overlap);
  }

  void add(const SumFrames& store) {
    if (const auto* lines = std::get_if<StoreLines>(&store.result)) {
      a_.epilogue = lines->epilogue;
    } else {
      a_.part_bytes = store.sums.part_bytes();
    }
    a_.stored.count = store.sums.count;
    addresses_.weights = store.weights;
    store.weights ? cut_frames() : cut_signals();
    if (!store.weights && a_.inner.value == 1) return;
    add_combining(store.weights ? bytes_of(precision_) : bytes_of(DType::complex128), kPowerParts);
  }

  void add(const SumCrossSpectra& store) {
    a_.stored.count = store.count;
    cut_frames();
    add_combining(kCrossSums * Index{sizeof(double)}, kCrossSums);
  }

  // The second launch of a sum.
  void add_combining(Index partial_bytes, int parts) {
    addresses_.partials = scratch(a_.rows, a_.stored.count * partial_bytes);
    // Eight neighbouring threads read one sector.
    a_.slices = static_cast<int>(std::min<Index>(
        std::bit_floor<std::uint64_t>(ceil_div(a_.inner.value, 4)), kCombiningThreads / 8));
    second_ = {LoadedKernel::kSecond,
               ceil_div(a_.signals * a_.stored.count, kCombiningThreads / a_.slices),
               kCombiningThreads, kCombiningThreads * parts * int{sizeof(double)}};
  }

  // Into runs that fill the GPU a whole number of times.
  void cut_frames() {
    const Index waves = ceil_div(a_.rows, kPlainTerms * resident_rows_);
    const Index runs = ceil_div(a_.frames, ceil_div(a_.rows, waves * resident_rows_));
    a_.rounds = static_cast<int>(ceil_div(a_.frames, runs));
    set_rows(runs);
  }

  // Long ones, if they are too few to fill the GPU. A round is a block for each lane.
  void cut_signals() {
    const Index reals = a_.size.samples * reals_in_sample_;
    const Index rounds = ceil_div(reals, 32 * kProjectionBlock);
    const Index groups = ceil_div(a_.stored.count * 2 * bytes_of(precision_), kProjectedBytes);
    const Index runs =
        reals <= kWarpProjection ? 1 : ceil_div(4 * resident_rows_, a_.signals * groups);
    a_.rounds = static_cast<int>(ceil_div(rounds, runs));
    set_rows(ceil_div(rounds, a_.rounds));
    first_.blocks = ceil_div(checked_multiply(a_.rows, groups, "the number of sums"), design_.rows);
  }

  CudaRuntime& gpu_;
  KernelDesign design_;
  DType precision_;
  Index reals_in_sample_;
  bool takes_planes_ = false;
  Index resident_rows_;  // that the GPU works on at once
  KernelArguments a_ = {};
  Addresses addresses_;
  LoadedKernel::Launch first_ = {};
  std::optional<LoadedKernel::Launch> second_;
  TableBuilder host_tables_{kTables};
  std::shared_ptr<std::byte> tables_;
  Index table_bytes_ = 0;
  Index workspace_bytes_ = 0;
  KernelLoader::LoadResult loaded_;
};

}  // namespace

DesignResult design_of(const RowPipeline& pipeline, const KernelLoader& loader) {
  if (std::string why_not = loader.why_not(pipeline.fusion); !why_not.empty()) return why_not;
  return design_kernel(pipeline, RowOrder(pipeline), loader.limits());
}

FusionResult fuse(const RowPipeline& pipeline, CudaRuntime& gpu, KernelLoader& loader) {
  const DesignResult design = design_of(pipeline, loader);
  if (const auto* why_not = std::get_if<std::string>(&design)) return {nullptr, *why_not};
  const auto& chosen = std::get<KernelDesign>(design);
  auto kernel =
      std::make_unique<FusedKernel>(pipeline, RowOrder(pipeline), chosen, loader.limits(), gpu);
  if (!kernel->fits_a_grid()) return {nullptr, "a grid cannot count its blocks"};
  KernelLoader::LoadResult loaded = loader.load(chosen, pipeline.fusion);
  if (!loaded.kernel) return {nullptr, loaded.origin};
  kernel->take(std::move(loaded));
  return {std::move(kernel), ""};
}

}  // namespace dfft::cuda
