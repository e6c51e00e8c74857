#include "device/stage.hpp"

#include <algorithm>

#include "core/checked.hpp"

namespace dfft {

Address take_scratch(int buffer, Index& used, Index bytes) {
  const Address address{buffer, used};
  if (bytes == 0) return address;
  used = checked_add(used, bytes, "the plan's scratch");
  used = round_up(used + kTileSlack, kCacheLineBytes);
  return address;
}

LineRows::LineRows(const Lines& lines)
    : signals{lines.dtype, lines.first, lines.batch, lines.batch_strides},
      job{.precision = real_type(lines.dtype)},
      rows_per_unit(product_of({lines.extent.begin(), lines.extent.end() - 1})) {
  Dims& batch = signals.batch;
  Dims& strides = signals.strides;
  batch.insert(batch.end(), lines.extent.begin(), lines.extent.end() - 1);
  strides.insert(strides.end(), lines.strides.begin(), lines.strides.end() - 1);
  join_axes(batch, strides);
  for (Index& stride : strides) stride *= bytes_of(lines.dtype);
  signals.step = lines.strides.back() * bytes_of(lines.dtype);
  // The innermost loop stands for frames, which need no division to be found.
  if (!batch.empty()) {
    job.frames = std::max<Index>(batch.back(), 1);
    signals.pitch = strides.back();
    batch.pop_back();
    strides.pop_back();
  }
  job.size = {lines.extent.back(), job.frames};
}

StoreStage StoreStage::of_sums(const SumsLayout& sums, Address first, const StoreLines& store) {
  const Tile tile{sums.dtype, first, sums.pitch(), bytes_of(sums.dtype)};
  return {tile,         LineRows(store.to).signals,
          sums.count,   store.epilogue,
          std::nullopt, is_complex(sums.dtype) ? 0 : sums.part_bytes()};
}

}  // namespace dfft
