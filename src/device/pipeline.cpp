#include "device/pipeline.hpp"

#include <algorithm>

namespace dfft {

Lines::Lines(const ArrayView& array, const Dims& axes)
    : batch(array.along(other_axes(array.strides.size(), axes))), row(array.along(axes)) {}

void join_axes(Dims& extent, Dims& strides) {
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] == 1) continue;
    const bool joins = kept > 0 && strides[kept - 1] == strides[axis] * extent[axis];
    const Index joined = extent[axis] * (joins ? extent[--kept] : 1);
    extent[kept] = joined;
    strides[kept++] = strides[axis];
  }
  extent.resize(kept);
  strides.resize(kept);
}

Dims Fft::all_bins() const {
  Dims extent = lengths;
  if (!is_complex(signal)) extent.back() = lengths.back() / 2 + 1;
  return extent;
}

Multiply Multiply::by_table(DType dtype, Address table, const Dims& extent, const Dims& batch) {
  Lines term(ArrayView::packed(Box::whole(extent), dtype, table, all_axes(extent.size())),
             all_axes(extent.size()));
  term.batch.box = Box::whole(batch);
  term.batch.strides.assign(batch.size(), 0);
  return {{term}, {}, true};
}

bool RowPipeline::lies_in_pieces() const {
  const auto* lines = std::get_if<LoadLines>(&load);
  return lines != nullptr && !(lines->pieces.empty() && std::get<StoreLines>(store).pieces.empty());
}

RowPipeline RowPipeline::of_lines(std::string name, LoadLines load, std::vector<Step> steps,
                                  StoreLines store) {
  const Index lines = volume(load.from.batch.box);
  const RowJob job{.precision = real_type(computed_type(load.from.row.dtype)),
                   .size = {load.from.length(), 1}};
  return {std::move(name), lines, job, std::move(load), std::move(steps), std::move(store)};
}

}  // namespace dfft
