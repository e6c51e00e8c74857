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
    : signals{lines.row.dtype, lines.row.first, lines.batch.box.extent, lines.batch.strides},
      job{.precision = real_type(computed_type(lines.row.dtype))},
      rows_per_unit(product_of({lines.row.box.extent.begin(), lines.row.box.extent.end() - 1})) {
  const ArrayView& row = lines.row;
  Dims& batch = signals.batch;
  Dims& strides = signals.strides;
  batch.insert(batch.end(), row.box.extent.begin(), row.box.extent.end() - 1);
  strides.insert(strides.end(), row.strides.begin(), row.strides.end() - 1);
  join_axes(batch, strides);
  signals.step = row.strides.back();
  // The innermost loop stands for frames, which need no division to be found.
  if (!batch.empty()) {
    job.frames = std::max<Index>(batch.back(), 1);
    signals.pitch = strides.back();
    batch.pop_back();
    strides.pop_back();
  }
  job.size = {lines.length(), job.frames};
}

StoreStage StoreStage::of_sums(const SumsLayout& sums, Address first, const StoreLines& store) {
  const Tile tile{sums.dtype, first, sums.pitch(), bytes_of(sums.dtype)};
  return {tile,         LineRows(store.to).signals,
          sums.count,   store.epilogue,
          std::nullopt, is_complex(sums.dtype) ? 0 : sums.part_bytes()};
}

}  // namespace dfft
