#include "cuda/jit/design.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cuda/jit/source_text.hpp"
#include "device/tiled/trigonometric_terms.hpp"
#include "dfft/device/plan.cuh"

namespace dfft::cuda {
namespace {

using device::detail::kMostThreads;

std::string logarithm_of(const Epilogue& epilogue, bool of_bands) {
  if (!epilogue.logarithm) return "Logarithm::none";
  const bool halves = epilogue.quantity == Quantity::magnitude && !of_bands &&
                      epilogue.offset == 0 &&
                      epilogue.floor < PowerSum<float>::kUp * PowerSum<float>::kLeast;
  return halves ? "Logarithm::half" : "Logarithm::whole";
}

// ---- Kernels whose rows lie in the registers of a block ----

// Exchanging the points in two halves takes more registers, which a real transform cannot spare. So
// it is the last resort of complex ones.
int exchange_limit(const FftSetting& fft, const GpuLimits& gpu) {
  return is_complex(fft.signal) && fft.shared_bytes(kWhole) > gpu.block_shared_bytes ? 0 : kWhole;
}

class KernelDesigner {
 public:
  KernelDesigner(const RowPipeline& pipeline, const RowOrder& order, const GpuLimits& gpu)
      : pipeline_(pipeline),
        order_(order),
        gpu_(gpu),
        trigonometric_(pipeline.first_step<Trigonometric>()),
        lines_(std::get_if<LoadLines>(&pipeline.load)),
        frames_(std::get_if<LoadFrames>(&pipeline.load)),
        spectrogram_(std::get_if<StoreFrames>(&pipeline.store)),
        overlap_(std::get_if<OverlapAdd>(&pipeline.store)),
        crosses_(std::holds_alternative<SumCrossSpectra>(pipeline.store)),
        sums_(crosses_ || std::holds_alternative<SumFrames>(pipeline.store)) {
    if (overlap_ != nullptr && !overlap_->window) overlap_ = nullptr;
    if (const Fft* fft = pipeline.first_step<Fft>()) fft_ = *fft;
    if (trigonometric_ != nullptr) fft_ = fft_within(*trigonometric_, pipeline.job.precision);
    inputs_ = outputs_ = trigonometric_ != nullptr ? trigonometric_->length
                         : fft_                    ? fft_->lengths[0]
                                                   : frames_->frames.count;
    if (trigonometric_ == nullptr && fft_ && !filters())
      (fft_->direction == Direction::forward ? outputs_ : inputs_) =
          is_pruned() ? fft_->bins()[0] : fft_->all_bins()[0];
  }

  DesignResult design() && {
    std::string too_long =
        concat("a row of ", std::max(inputs_, outputs_), " does not fit a block");
    if (!choose_threads() || !choose_rows()) return too_long;
    if (!order_.to_pieces.empty() && std::get<StoreLines>(pipeline_.store).to.length() > outputs_)
      return "zeros follow the result";
    design_.source = source();
    return std::move(design_);
  }

 private:
  bool filters() const { return pipeline_.steps.size() > 1; }
  // Of a halved axis, the load or the store just leaves out the last bins.
  bool is_pruned() const { return is_complex(fft_->signal) && fft_->bins() != fft_->all_bins(); }
  bool has_bands() const { return spectrogram_ != nullptr && spectrogram_->bands; }
  bool finds_peaks() const { return spectrogram_ != nullptr && spectrogram_->dynamic_range > 0; }
  bool removes_mean() const {
    return lines_ != nullptr ? lines_->removes_mean : frames_->removes_mean;
  }
  bool is_windowed() const {
    return (lines_ != nullptr ? lines_->window : frames_->window).has_value();
  }
  bool is_across() const { return order_.load == Access::across || order_.store == Access::across; }
  // Whether the step takes, or gives, every second element in turn.
  bool splits_input() const { return trigonometric_ != nullptr && trigonometric_->type % 2 == 0; }
  bool splits_output() const {
    if (trigonometric_ == nullptr) return false;
    const int type = std::get<Trigonometric>(pipeline_.steps.back()).type;
    return type == 3 || (type == 4 && inputs_ % 2 == 0);
  }

  bool choose_threads() {
    if (!fft_) {
      const Index words = ceil_div(inputs_ * bytes_of(computed_type(order_.from.dtype)), 4);
      if (words > Index{32} * kMostThreads) return false;
      row_threads_ = std::max(8, static_cast<int>(std::bit_ceil<std::uint64_t>(words) / 32));
      data_registers_ = static_cast<int>(ceil_div(words, row_threads_));
      return true;
    }
    // A line that is contiguous at either end needs the threads to fill its sectors.
    const bool across =
        lines_ == nullptr ? is_across() : order_.load == order_.store && is_across();
    const FftUsage use = overlap_ != nullptr ? FftUsage::overlap_add
                         : crosses_          ? FftUsage::pairs
                         : across            ? FftUsage::across
                                             : FftUsage::along;
    design_.fft = choose_fft(fft_->lengths[0], fft_->signal, use);
    if (!design_.fft) return false;
    row_threads_ = design_.fft->threads();
    data_registers_ = design_.fft->registers();
    return true;
  }

  // Sums stay in registers beside the points.
  int least_registers() const {
    return data_registers_ + kSpareRegisters + (sums_ ? data_registers_ / 2 : 0);
  }
  // With fewer, ptxas spills some kernels of tests/gpu/spread.py.
  int wanted_registers() const {
    const bool is_real = fft_ && !is_complex(fft_->signal);
    int beside = 0;
    if (sums_) {
      // A pair has four sums in double precision for each bin, and the first signal's bin.
      const int per_point = !crosses_ ? 1 : pipeline_.job.precision == DType::float32 ? 5 : 3;
      beside = per_point * data_registers_ + 16;
    } else if (filters() && overlap_ != nullptr) {
      beside = 48;
    } else if (is_real && spectrogram_ != nullptr && !has_bands() && is_across() &&
               data_registers_ == 32) {
      beside = 24;
    } else if (filters() || trigonometric_ != nullptr) {
      beside = 16;
    } else if (overlap_ != nullptr || (design_.fft && design_.fft->bluestein) ||
               (is_real && data_registers_ < 64)) {
      beside = 8;
    }
    if (pipeline_.job.precision == DType::float64) beside += filters() && is_real ? 56 : 16;
    if (pipeline_.lies_in_pieces()) beside += 8;
    // The occupancy of sm_90 follows what was timed there. The others keep a margin.
    if (gpu_.architecture != 90) beside += 8;
    return std::max(data_registers_ + 32, 2 * data_registers_) + beside;
  }

  // About 128 threads; and across rows, 16 of them or 8 for bands, as far as they fit.
  bool choose_rows() {
    const auto narrowest = static_cast<int>(
        std::min(order_.load == Access::across ? bytes_of(order_.from.dtype) : kSectorBytes,
                 order_.store == Access::across ? bytes_of(order_.to.dtype) : kSectorBytes));
    int rows = std::max(1, 128 / row_threads_);
    if (is_across()) {
      rows = std::max<int>(std::bit_ceil<unsigned>(rows), has_bands() || narrowest > 8 ? 8 : 16);
    }
    for (; rows >= 1; rows /= 2) {
      const int threads = rows * row_threads_;
      if (threads > kMostThreads) continue;
      const bool can_halve = rows * narrowest >= 2 * kSectorBytes && rows > 1;
      const int registers = can_halve ? wanted_registers() : least_registers();
      if ((rows > 1 && registers > register_limit(threads)) || !fit_shared_memory(rows)) continue;
      // One block waits for memory while another works.
      if (design_.blocks == 1 && rows * narrowest >= 4 * kSectorBytes && is_across()) continue;
      design_.coalesced = rows * narrowest >= kSectorBytes;
      return true;
    }
    return false;
  }

  int tile_bytes(int rows) const {
    const auto tile = [rows](Index length, DType dtype, bool split) {
      const auto bytes = static_cast<int>(bytes_of(computed_type(dtype)));
      return rows * tile_pitch(static_cast<int>(length), bytes, rows, split) * bytes;
    };
    const bool tiles_input = order_.load == Access::across || splits_input();
    const bool tiles_output =
        order_.store == Access::across || splits_output() || has_bands() || overlap_ != nullptr;
    const bool reorders = trigonometric_ != nullptr && filters();
    return std::max({reorders ? tile(inputs_, order_.from.dtype, true) : 0,
                     tiles_input ? tile(inputs_, order_.from.dtype, splits_input()) : 0,
                     tiles_output ? tile(outputs_, order_.to.dtype, splits_output()) : 0});
  }

  // See sum_row() and OverlapAddRows::CarriedSamples.
  int carried_bytes(int rows) const {
    if (overlap_ != nullptr) {
      const Index sample =
          std::max<Index>(overlap_->overlap, 1) * bytes_of(computed_type(order_.to.dtype)) +
          bytes_of(pipeline_.job.precision);
      return static_cast<int>(round_up(overlap_->frames.hop * sample, 16));
    }
    const int parts = row_threads_ / std::gcd(row_threads_, 32);
    return removes_mean() && parts > 1 ? 2 * rows * parts * int{sizeof(double)} : 0;
  }

  bool fit_shared_memory(int rows) {
    const int threads = rows * row_threads_;
    const int carried = carried_bytes(rows);
    int exchange = 0;
    if (design_.fft) {
      exchange_limit_ = rows == 1 ? exchange_limit(*design_.fft, gpu_) : kWhole;
      exchange = design_.fft->shared_bytes(exchange_limit_);
    }
    main_bytes_ = static_cast<int>(round_up(std::max(rows * exchange, tile_bytes(rows)), 16));
    design_.rows = rows;
    design_.threads = threads;
    design_.shared_bytes = main_bytes_ + carried;
    design_.blocks = resident_blocks(design_, wanted_registers(), gpu_);
    return design_.shared_bytes <= gpu_.block_shared_bytes;
  }

  std::string transform() const {
    const std::string type = transform_type("Block", design_.fft.value(), exchange_limit_);
    return is_pruned() ? instance("Pruned", type, fft_->bins()[0]) : type;
  }

  std::string step_for(const Fft& fft) const {
    const std::string weighted =
        fft.end_weight == 1 ? transform()
                            : instance("WeightedEnds", "Block", transform(), fft.lengths[0]);
    return instance(fft.direction == Direction::forward ? "Forward" : "Inverse", "Block", weighted,
                    fft.scale != 1);
  }

  std::string step_for(const Trigonometric& step) const {
    return instance(concat("Type", step.type), "Block", transform(), step.length, step.is_sine());
  }

  std::string filter() const {
    if (const auto* gradient = pipeline_.middle_step<BinGradient>()) {
      return instance("GradientTrip", "Block", step_for(*fft_),
                      step_for(std::get<Fft>(pipeline_.steps[2])), gradient->quantity);
    }
    const auto& multiply = std::get<Multiply>(pipeline_.steps[1]);
    const Signals& term = order_.terms.front();
    const auto round_trip = [&]<class Step>(const Step& there) {
      return instance("RoundTrip", "Block", step_for(there),
                      step_for(std::get<Step>(pipeline_.steps[2])), order_.terms.size(),
                      is_complex(term.dtype), trigonometric_ != nullptr);
    };
    if (trigonometric_ != nullptr) return round_trip(*trigonometric_);
    const bool is_table = multiply.aligned && order_.terms.size() == 1 &&
                          !multiply.combination.reciprocal && is_complex(term.dtype) &&
                          term.step == bytes_of(term.dtype);
    const bool is_plain = !design_.fft->bluestein && fft_->bins() == fft_->all_bins() &&
                          std::get<Fft>(pipeline_.steps[2]).scale == 1;
    const bool is_shared = std::ranges::count(term.strides, 0) == std::ssize(term.strides);
    return is_table && is_plain ? instance("Filter", "Block", transform(), is_shared)
                                : round_trip(*fft_);
  }

  std::string step() const {
    if (!fft_)
      return instance("Identity", order_.from.dtype, instance("InOrder", inputs_, row_threads_));
    if (trigonometric_ != nullptr) return filters() ? filter() : step_for(*trigonometric_);
    const bool complex = is_complex(fft_->signal);
    std::string inner = filters() ? filter()
                        : design_.fft->bluestein && complex && !is_pruned()
                            ? instance("EitherDirection", "Block", transform())
                            : step_for(*fft_);
    if (lines_ == nullptr || !complex) return inner;
    const bool takes_value =
        std::get<StoreLines>(pipeline_.store).epilogue.quantity == Quantity::value;
    const DType output = takes_value ? order_.to.dtype : fft_->signal;
    if (is_complex(order_.from.dtype) && is_complex(output) && !lines_->factors) return inner;
    return instance("ComplexStepAdapter", "Block", inner, order_.from.dtype, output,
                    lines_->factors.has_value());
  }

  std::string load() const {
    Range framed{0, inputs_};
    std::string origin = order_.from_pieces.empty() ? "FromLines" : "FromPieces";
    if (frames_ != nullptr) {
      framed = {frames_->frames.lead, frames_->frames.lead + frames_->frames.count};
      origin = instance("FromFrames", frames_->extension.padding != Padding::zeros);
    } else if (removes_mean() || is_windowed()) {
      framed.end = lines_->from.length();
    }
    return instance("LoadRows", "Block", "Step", origin, order_.load, framed.begin, framed.end,
                    removes_mean(), is_windowed());
  }

  std::string store() const {
    if (sums_) return instance(crosses_ ? "SumCrossTerms" : "SumPowers", "Block", "Load", "Step");
    if (overlap_ != nullptr) {
      const FrameLayout& frames = overlap_->frames;
      return instance("OverlapAddRows", "Block", "Load", "Step", frames.lead, frames.count,
                      frames.hop);
    }
    const auto* lines = std::get_if<StoreLines>(&pipeline_.store);
    const Epilogue epilogue = lines != nullptr          ? lines->epilogue
                              : spectrogram_ != nullptr ? spectrogram_->epilogue
                                                        : Epilogue{};
    if (has_bands()) {
      return instance("StoreBands", "Block", "Step", order_.store == Access::across,
                      epilogue.quantity, logarithm_of(epilogue, true), finds_peaks());
    }
    const char* target = !order_.to_pieces.empty() ? "RowTarget::pieces"
                         : lines != nullptr        ? "RowTarget::lines"
                         : spectrogram_ != nullptr ? "RowTarget::frames"
                                                   : "RowTarget::hops";
    return instance("StoreRows", "Block", "Step", target, order_.store, epilogue.quantity,
                    logarithm_of(epilogue, false), finds_peaks());
  }

  std::string source() {
    const std::string block =
        instance("BlockOf", pipeline_.job.precision, row_threads_, design_.rows, main_bytes_,
                 design_.shared_bytes, format_of(order_.from.dtype),
                 format_of(sums_ ? pipeline_.job.precision : order_.to.dtype));
    std::string text = concat(kOpening, alias("Block", block), alias("Step", step()),
                              alias("Load", load()), alias("Store", store()));
    const bool loops = sums_ || overlap_ != nullptr;
    text += entry("first", design_.threads, design_.blocks,
                  loops ? "Store::run" : "run_rows<Block, Load, Step, Store>");
    design_.has_second = sums_ || finds_peaks();
    if (sums_) text += entry("second", kCombiningThreads, 1, "combine_partials<Store>");
    if (finds_peaks()) text += entry("second", design_.threads, 1, "Store::Peaks::raise_to_range");
    return text;
  }

  const RowPipeline& pipeline_;
  const RowOrder& order_;
  const GpuLimits& gpu_;
  const Trigonometric* trigonometric_;
  const LoadLines* lines_;
  const LoadFrames* frames_;
  const StoreFrames* spectrogram_;
  const OverlapAdd* overlap_;  // if it has a window
  bool crosses_;
  bool sums_;
  std::optional<Fft> fft_;
  Index inputs_ = 0;  // the elements of a row, before and after the steps
  Index outputs_ = 0;

  int row_threads_ = 0;
  int data_registers_ = 0;
  int main_bytes_ = 0;
  int exchange_limit_ = kWhole;
  KernelDesign design_;
};

DesignResult design_projection(const RowPipeline& pipeline, const RowOrder& order) {
  const auto& load = std::get<LoadFrames>(pipeline.load);
  if (load.removes_mean && pipeline.job.size.samples * reals_in(load.from.dtype) > kWarpProjection)
    return "one warp would have to find the mean of a long signal";
  const std::string kernel =
      instance("ProjectSignals", pipeline.job.precision, reals_in(load.from.dtype),
               order.load == Access::contiguous, load.removes_mean, load.window.has_value());
  // The phasors alone take 64 registers.
  constexpr int kBlocks = 3;
  return KernelDesign{
      .source = concat(kOpening, alias("Store", kernel),
                       entry("first", kProjectingThreads, kBlocks, "Store::run"),
                       entry("second", kCombiningThreads, 1, "combine_partials<Store>")),
      .has_second = true,
      .threads = kProjectingThreads,
      .rows = kProjectingThreads / 32,
      .blocks = kBlocks};
}

// Its partial sums take bins / (kPlainTerms * hop) times the signal's room.
bool has_many_partial_sums(const RowPipeline& pipeline) {
  const auto* powers = std::get_if<SumFrames>(&pipeline.store);
  const auto* cross = std::get_if<SumCrossSpectra>(&pipeline.store);
  const Index count = powers != nullptr  ? powers->sums.count
                      : cross != nullptr ? kCrossSums * cross->count
                                         : 0;
  return count > 0 && pipeline.job.frames > kPlainTerms &&
         count > kPlainTerms * std::get<LoadFrames>(pipeline.load).frames.hop;
}

}  // namespace

int resident_blocks(const KernelDesign& design, int registers, const GpuLimits& gpu) {
  constexpr int kMaxBlocks = 16;
  // CUDA keeps so much of a multiprocessor's shared memory for each block.
  constexpr int kReservedSharedBytes = 1024;
  int blocks = std::min(kMaxBlocks, gpu.threads / static_cast<int>(round_up(design.threads, 32)));
  while (blocks > 1 && register_limit(design.threads, blocks) < registers) --blocks;
  return std::clamp(gpu.shared_bytes / (design.shared_bytes + kReservedSharedBytes), 1, blocks);
}

DesignResult design_kernel(const RowPipeline& pipeline, const RowOrder& order,
                           const GpuLimits& gpu) {
  if (std::max(order.from.batch.size(), order.to.batch.size()) > kMaxBatchAxes)
    return concat("the batch has more than ", kMaxBatchAxes,
                  " axes that do not continue each other");
  if (const Fft* fft = pipeline.first_step<Fft>(); fft != nullptr && fft->lengths.size() > 1)
    return design_planes(pipeline, order, gpu);
  if (const auto* step = pipeline.first_step<Trigonometric>();
      step != nullptr && !step->is_symmetric())
    return "halfcomplex and Hartley transforms have no generated kernel";
  if (pipeline.first_step<Project>() != nullptr) return design_projection(pipeline, order);
  if (has_many_partial_sums(pipeline)) return "the partial sums would outgrow the signal";
  return KernelDesigner(pipeline, order, gpu).design();
}

Index longest_row(DType signal, const GpuLimits& gpu) {
  for (Index length = 2;; length *= 2) {
    const std::optional<FftSetting> fft = choose_fft(2 * length, signal, FftUsage::along);
    if (!fft || fft->shared_bytes(exchange_limit(*fft, gpu)) > gpu.block_shared_bytes)
      return length;
    // A real filter holds each point and its mirror, and from sm_100 on spills if they fill all.
    if (gpu.architecture >= 100 && !is_complex(signal) &&
        2 * fft->registers() >= register_limit(fft->threads()))
      return length;
  }
}

}  // namespace dfft::cuda
