#include "plan/geometry/distributed_view.hpp"

#include <algorithm>
#include <functional>

namespace dfft {
namespace {

using PieceMap = std::function<Pieces(const ArrayView&)>;

// The boxes that a view makes of one, which do not depend on memory.
std::vector<Box> viewed(const Box& box, const PieceMap& map_piece) {
  std::vector<Box> boxes;
  for (ArrayView& piece : map_piece({Operand{DType::uint8, {}, Dims(box.lower.size(), 0)}, box})) {
    if (!piece.box.empty()) boxes.push_back(std::move(piece.box));
  }
  return boxes;
}

DistributedView viewed(const DistributedView& view, const PieceMap& map_piece) {
  DistributedView result{view.dtype, {}, {}};
  for (const Partition& layer : view.layers) {
    std::vector<Partition::Builder> layers;
    for (int rank = 0; rank < layer.size(); ++rank) {
      const Box held = layer[rank];
      const std::vector<Box> boxes = held.empty() ? std::vector<Box>{} : viewed(held, map_piece);
      for (std::size_t i = 0; i < boxes.size(); ++i) {
        if (i == layers.size()) layers.emplace_back(layer.size(), boxes[i].lower.size());
        layers[i].set(rank, boxes[i]);
      }
    }
    for (Partition::Builder& made : layers) result.layers.push_back(std::move(made).finish());
  }
  for (const ArrayView& piece : view.own) {
    std::ranges::copy_if(map_piece(piece), std::back_inserter(result.own),
                         [](const ArrayView& part) { return !part.box.empty(); });
  }
  return result;
}

ArrayView slice(const ArrayView& piece, Index axis, Range range) {
  return piece.within(with_range(piece.box, axis, range));
}

// A range is the end of a row, whole rows, and the start of a row.
Pieces fold(const ArrayView& piece, AxisAsMatrix matrix) {
  const auto [axis, width, by_rows] = matrix;
  const Range range = range_of(piece.box, axis);
  const Index head_end = std::min(range.end, round_up(range.begin, width));
  const Index tail_begin = std::max(head_end, range.end / width * width);
  Pieces parts;
  for (const Range run :
       {Range{range.begin, head_end}, Range{head_end, tail_begin}, Range{tail_begin, range.end}}) {
    if (run.size() == 0) continue;
    ArrayView& part = parts.emplace_back(slice(piece, axis, run));
    const Index rows = ceil_div(run.size(), width);
    part.box.lower[axis] = run.begin / width;
    part.box.extent[axis] = rows;
    part.strides[axis] *= rows > 1 ? width : 0;
    part.box.lower.push_back(run.begin % width);
    part.box.extent.push_back(run.size() / rows);
    part.strides.push_back(piece.strides[axis]);
    if (by_rows) continue;
    for (Dims* dims : {&part.box.lower, &part.box.extent, &part.strides}) {
      std::swap((*dims)[axis], dims->back());
    }
  }
  return parts;
}

}  // namespace

Pieces pieces_within(std::span<const ArrayView> pieces, const Box& region) {
  Pieces parts;
  for (const ArrayView& piece : pieces) {
    if (intersects(piece.box, region)) parts.push_back(piece.within(region));
  }
  return parts;
}

void add_copies(Copies& copies, std::span<const ArrayView> from, std::span<const ArrayView> to,
                const Box& region, StoreMode store) {
  for (const ArrayView& holder : from) {
    if (!intersects(holder.box, region)) continue;
    const ArrayView offered = holder.within(region);
    for (const ArrayView& receiver : to) {
      if (!intersects(receiver.box, offered.box)) continue;
      const ArrayView target = receiver.within(offered.box);
      copies.push_back({target.box.extent, offered.within(target.box), target,
                        std::max(holder.imaginary, receiver.imaginary), store});
    }
  }
}

DistributedView DistributedView::of(const Partition& partition, std::vector<ArrayView> own) {
  DistributedView view{own.front().dtype, {partition}, std::move(own)};
  std::erase_if(view.own, [](const ArrayView& piece) { return piece.box.empty(); });
  return view;
}

std::vector<Box> DistributedView::boxes_of(int rank) const {
  std::vector<Box> boxes;
  for (const Partition& layer : layers) {
    if (Box box = layer[rank]; !box.empty()) boxes.push_back(std::move(box));
  }
  return boxes;
}

DistributedView DistributedView::within(const Box& region) const {
  DistributedView result{dtype, {}, pieces_within(own, region)};
  for (const Partition& layer : layers) result.layers.push_back(intersection(layer, region));
  return result;
}

void DistributedView::add(const DistributedView& other) {
  std::ranges::copy(other.layers, std::back_inserter(layers));
  std::ranges::copy(other.own, std::back_inserter(own));
}

DistributedView folded(const DistributedView& view, AxisAsMatrix matrix) {
  return viewed(view, [=](const ArrayView& piece) { return fold(piece, matrix); });
}

std::vector<Box> folded(const Box& box, AxisAsMatrix matrix) {
  return viewed(box, [=](const ArrayView& piece) { return fold(piece, matrix); });
}

DistributedView lower_half(const DistributedView& spectrum, Index axis, Index length) {
  return viewed(spectrum, [=](const ArrayView& piece) {
    const Index paired_end = (length + 1) / 2;
    Pieces parts = {slice(piece, axis, {0, 1}), slice(piece, axis, {1, paired_end}),
                    slice(piece, axis, {paired_end, length / 2 + 1})};
    parts.front().imaginary = parts.back().imaginary = ImaginaryPart::zeroed;
    return parts;
  });
}

DistributedView upper_half(const DistributedView& spectrum, Index axis, Index length) {
  return viewed(spectrum, [=](const ArrayView& piece) {
    ArrayView mirror = slice(piece, axis, {1, (length + 1) / 2});
    const Range range = range_of(mirror.box, axis);
    mirror.box.lower[axis] = length - (range.end - 1);
    mirror.first.offset += (range.size() - 1) * mirror.strides[axis];
    mirror.strides[axis] *= -1;
    mirror.imaginary = ImaginaryPart::negated;
    return Pieces{mirror};
  });
}

}  // namespace dfft
