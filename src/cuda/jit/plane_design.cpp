// The kernel of parts/planes.cuh.
#include <numeric>

#include "cuda/jit/design.hpp"
#include "cuda/jit/source_text.hpp"

namespace dfft::cuda {
namespace {

// Whether it takes whole planes with contiguous rows to their spectra or back, and does no more.
bool is_plain(const RowPipeline& pipeline, const RowOrder& order) {
  const Fft& fft = *pipeline.first_step<Fft>();
  const auto* load = std::get_if<LoadLines>(&pipeline.load);
  if (fft.lengths.size() != 2 || pipeline.steps.size() > 1 || load == nullptr) return false;
  const auto& store = std::get<StoreLines>(pipeline.store);
  const auto is = [](const Lines& lines, const Signals& array, DType dtype, const Dims& extent) {
    return lines.row.box.extent == extent && array.dtype == dtype && array.step == bytes_of(dtype);
  };
  const bool forward = fft.direction == Direction::forward;
  return !load->window && !load->removes_mean && store.epilogue.quantity == Quantity::value &&
         fft.end_weight == 1 &&
         is(forward ? load->from : store.to, forward ? order.from : order.to, fft.signal,
            fft.lengths) &&
         is(forward ? store.to : load->from, forward ? order.to : order.from,
            complex_type(fft.signal), fft.all_bins());
}

std::string source_of(const KernelDesign& design, const Fft& fft, const FftSetting& column,
                      int exchange_bytes) {
  const FftSetting& row = design.fft.value();
  const auto block_of = [&](const FftSetting& line) {
    return instance("BlockOf", real_type(fft.signal), line.threads(),
                    design.threads / line.threads(), exchange_bytes, design.shared_bytes);
  };
  const bool forward = fft.direction == Direction::forward;
  const auto step_of = [&](const char* block, const FftSetting& line, bool scales) {
    return instance(forward ? "Forward" : "Inverse", block, transform_type(block, line, kWhole),
                    scales);
  };
  const std::string row_step = step_of("Rows", row, fft.scale != 1);
  const std::string copy = instance("Identity", complex_type(fft.signal),
                                    instance("InOrder", fft.all_bins()[1], row.threads()));
  const std::string kernel =
      instance("Planes", "Rows", forward ? row_step : copy, forward ? copy : row_step, "Columns",
               step_of("Columns", column, false), design.rows);
  return concat(kOpening, alias("Rows", block_of(row)), alias("Columns", block_of(column)),
                alias("Kernel", kernel),
                entry("first", design.threads, design.blocks, "Kernel::run"));
}

}  // namespace

DesignResult design_planes(const RowPipeline& pipeline, const RowOrder& order,
                           const GpuLimits& gpu) {
  if (!is_plain(pipeline, order)) return "the transform has several axes";
  const Fft& fft = *pipeline.first_step<Fft>();
  const DType bin = complex_type(fft.signal);
  const std::optional<FftSetting> row = choose_fft(fft.lengths[1], fft.signal, FftUsage::along);
  const std::optional<FftSetting> column = choose_fft(fft.lengths[0], bin, FftUsage::along);
  std::string too_large = concat("a plane of ", join(fft.lengths, " x "), " does not fit a block");
  if (!row || !column) return too_large;
  if (row->bluestein || column->bluestein)
    return "an axis of the plane takes Bluestein's algorithm";

  // Both kinds of line share out whole warps. Large planes leave room for few blocks, which then
  // need more threads to keep the memory busy.
  const auto width = static_cast<int>(fft.all_bins()[1]);
  const auto bin_bytes = static_cast<int>(bytes_of(bin));
  const Index plane_bytes =
      Index{column->length} * tile_pitch(width, bin_bytes, column->threads(), false) * bin_bytes;
  const int unit = std::lcm(32, std::lcm(row->threads(), column->threads()));
  const int data = std::max(row->registers(), column->registers());
  const int registers = std::max(data + 48, 2 * data + 16) + (bin == DType::complex128 ? 24 : 0);
  for (Index wanted = std::clamp<Index>(plane_bytes / 128, 128, 512); wanted > 0; wanted /= 2) {
    KernelDesign design{.threads = static_cast<int>(std::max<Index>(wanted / unit, 1)) * unit,
                        .fft = row};
    if (design.threads > 1024 || register_limit(design.threads) < registers) continue;
    design.rows = std::max(1, design.threads / (row->threads() * column->length));
    const auto exchange_of = [&](const FftSetting& line) {
      return design.threads / line.threads() * line.shared_bytes(kWhole);
    };
    const auto exchange =
        static_cast<int>(round_up(std::max(exchange_of(*row), exchange_of(*column)), 16));
    if (exchange + design.rows * plane_bytes > gpu.block_shared_bytes) continue;
    design.shared_bytes = static_cast<int>(exchange + design.rows * plane_bytes);
    design.blocks = resident_blocks(design, registers, gpu);
    design.source = source_of(design, fft, *column, exchange);
    return design;
  }
  return too_large;
}

}  // namespace dfft::cuda
