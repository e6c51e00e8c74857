#include "program/program.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace dfft {

double nominal_flops(const TransformSpec& spec) {
  if (spec.spectrum.box.empty()) return 0;
  Box points = spec.spectrum.box;
  double passes = 0;
  for (std::size_t i = 0; i < spec.axes.size(); ++i) {
    points.extent[spec.axes[i]] = spec.lengths[i];
    passes += std::log2(static_cast<double>(spec.lengths[i]));
  }
  return (is_complex(spec.signal.dtype) ? 5 : 2.5) * static_cast<double>(volume(points)) * passes;
}

ArrayView Program::scratch(Box box, DType dtype) {
  const Dims order = all_axes(box.extent.size());
  ArrayView array = ArrayView::packed(std::move(box), dtype, {}, order);
  array.first = scratch(array.bytes());
  return array;
}

void Program::reserve(const ArrayView& view) {
  Index& bytes = reserved[view.first.buffer];
  bytes = std::max(bytes, view.first.offset + view.bytes());
}

ArrayView Program::make_array(Box box, DType dtype, int buffer, const Dims& order) {
  ArrayView array = ArrayView::packed(std::move(box), dtype, {buffer}, order);
  reserve(array);
  return array;
}

void Program::add(Copies copies) {
  if (!copies.empty()) steps.emplace_back(Operation(std::move(copies)));
}

void Program::add(const TileStage& stage, const RowJob& job, Index rows) {
  if (rows > 0) add(StageStep{stage, job, rows});
}

void Program::add_transform(const ArrayView& from, const ArrayView& to, Dims axes, Dims lengths,
                            Direction direction, double scale) {
  const bool forward = direction == Direction::forward;
  TransformSpec spec{.signal = (forward ? from : to).layout(),
                     .spectrum = (forward ? to : from).layout(),
                     .axes = std::move(axes),
                     .lengths = std::move(lengths),
                     .in_place = from.first == to.first,
                     .forward_scale = scale,
                     .inverse_scale = scale,
                     .only = direction,
                     .cold = true};
  costs.flops += nominal_flops(spec);
  add(TransformStep{std::move(spec), direction, from.first, to.first});
}

Address Program::add_reduction(const Reduction& reduction, const std::vector<Address>& parts,
                               Index count, bool across_ranks) {
  add(ReduceStep{reduction, parts, count});
  if (across_ranks) {
    add(AllreduceStep{reduction, parts.front(), count});
    add(CommentStep{concat("allreduce of ", count, " ", name_of(reduction.dtype))});
    collective = true;
    ++costs.exchanges;
  }
  return parts.front();
}

}  // namespace dfft
