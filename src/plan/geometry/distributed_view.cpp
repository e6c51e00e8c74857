#include "plan/geometry/distributed_view.hpp"

#include <algorithm>
#include <functional>

namespace dfft {
namespace {

using Pieces = std::vector<ArrayView>;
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
  DistributedView result{view.dtype, std::vector<std::vector<Box>>(view.boxes.size()), {}};
  for (std::size_t rank = 0; rank < view.boxes.size(); ++rank) {
    for (const Box& box : view.boxes[rank]) {
      std::ranges::move(viewed(box, map_piece), std::back_inserter(result.boxes[rank]));
    }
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
  DistributedView view{own.front().dtype, {}, std::move(own)};
  for (const Box& box : partition) {
    view.boxes.push_back(box.empty() ? std::vector<Box>{} : std::vector{box});
  }
  std::erase_if(view.own, [](const ArrayView& piece) { return piece.box.empty(); });
  return view;
}

DistributedView DistributedView::within(const Box& region) const {
  return viewed(*this, [&](const ArrayView& piece) { return Pieces{piece.within(region)}; });
}

void DistributedView::add(const DistributedView& other) {
  for (std::size_t rank = 0; rank < boxes.size(); ++rank) {
    std::ranges::copy(other.boxes[rank], std::back_inserter(boxes[rank]));
  }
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
