#include "plan/script.hpp"

#include <algorithm>
#include <cmath>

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

void Script::reserve(const ArrayView& piece) {
  Index& bytes = reserved[piece.first.buffer];
  bytes = std::max(bytes, piece.first.offset + piece.bytes());
}

ArrayView Script::make_piece(Box box, DType dtype, int buffer, const Dims& order) {
  ArrayView piece = ArrayView::packed(std::move(box), dtype, {buffer, 0}, order);
  reserve(piece);
  return piece;
}

void Script::add(Copies copies) {
  if (!copies.empty()) steps.emplace_back(Operation(std::move(copies)));
}

void Script::add_transform(const ArrayView& from, const ArrayView& to, Dims axes, Dims lengths,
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
  steps.emplace_back(TransformStep{std::move(spec), from.first, to.first});
}

Address Scripts::place_table(Index bytes) {
  const Address first{buffer::kTables, table_bytes};
  table_bytes += round_up(bytes, kCacheLineBytes);
  return first;
}

}  // namespace dfft
