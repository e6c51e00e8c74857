#include "plan/geometry/distributed_view.hpp"

#include <algorithm>
#include <functional>

namespace dfft {
namespace {

using Pieces = std::vector<BoxView>;
using PieceMap = std::function<Pieces(const BoxView&)>;

// The boxes that a view makes of one, which do not depend on memory.
std::vector<Box> viewed(const Box& box, const PieceMap& map_piece) {
  std::vector<Box> boxes;
  for (BoxView& piece : map_piece({box, {DType::uint8, {}, Dims(box.lower.size(), 0)}})) {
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
  for (const BoxView& piece : view.own) {
    std::ranges::copy_if(map_piece(piece), std::back_inserter(result.own),
                         [](const BoxView& part) { return !part.box.empty(); });
  }
  return result;
}

BoxView slice(const BoxView& piece, Index axis, Range range) {
  return piece.within(with_range(piece.box, axis, range));
}

// A range is the end of a row, whole rows, and the start of a row.
Pieces fold(const BoxView& piece, AxisFolding folding) {
  const auto [axis, width, by_rows] = folding;
  const Range range = range_of(piece.box, axis);
  const Index head_end = std::min(range.end, round_up(range.begin, width));
  const Index tail_begin = std::max(head_end, range.end / width * width);
  Pieces parts;
  for (const Range run :
       {Range{range.begin, head_end}, Range{head_end, tail_begin}, Range{tail_begin, range.end}}) {
    if (run.size() == 0) continue;
    BoxView& part = parts.emplace_back(slice(piece, axis, run));
    const Index rows = ceil_div(run.size(), width);
    part.box.lower[axis] = run.begin / width;
    part.box.extent[axis] = rows;
    part.data.strides[axis] *= rows > 1 ? width : 0;
    part.box.lower.push_back(run.begin % width);
    part.box.extent.push_back(run.size() / rows);
    part.data.strides.push_back(piece.data.strides[axis]);
    if (by_rows) continue;
    for (Dims* dims : {&part.box.lower, &part.box.extent, &part.data.strides}) {
      std::swap((*dims)[axis], dims->back());
    }
  }
  return parts;
}

}  // namespace

BoxView BoxView::of(const Layout& layout, int buffer) {
  BoxView piece{layout.box, {layout.dtype, {buffer, 0}, layout.strides}};
  // A stride that is never taken may be too large to count in bytes.
  for (std::size_t axis = 0; axis < layout.strides.size(); ++axis) {
    const bool taken = layout.box.extent[axis] > 1 && !layout.box.empty();
    piece.data.strides[axis] *= taken ? bytes_of(layout.dtype) : 0;
  }
  return piece;
}

BoxView BoxView::packed(Box box, DType dtype, Address first, const Dims& order, bool staggered) {
  Dims strides(order.size());
  Index stride = bytes_of(dtype);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (staggered && box.extent[*axis] > 1 && stride % kKiB == 0) stride += kCacheLineBytes;
    strides[*axis] = stride;
    stride *= std::max<Index>(box.extent[*axis], 1);
  }
  return {std::move(box), {dtype, first, std::move(strides)}};
}

BoxView BoxView::within(const Box& region) const {
  BoxView part{intersection(box, region), data, imaginary};
  if (part.box.empty()) return part;
  for (std::size_t axis = 0; axis < data.strides.size(); ++axis) {
    part.data.first.offset += (part.box.lower[axis] - box.lower[axis]) * data.strides[axis];
  }
  return part;
}

Index BoxView::bytes() const {
  if (box.empty()) return 0;
  Index reach = bytes_of(data.dtype);
  for (std::size_t axis = 0; axis < data.strides.size(); ++axis) {
    reach += (box.extent[axis] - 1) * data.strides[axis];
  }
  return reach;
}

bool BoxView::is_packed(const Dims& order) const {
  const Dims strides = packed(box, data.dtype, {}, order).data.strides;
  return imaginary == ImaginaryPart::kept && std::ranges::all_of(order, [&](Index axis) {
           return box.extent[axis] == 1 || data.strides[axis] == strides[axis];
         });
}

bool BoxView::has_layout() const {
  const auto is_whole = [this](Index stride) { return stride % bytes_of(data.dtype) == 0; };
  return imaginary == ImaginaryPart::kept && std::ranges::all_of(data.strides, is_whole);
}

Layout BoxView::layout() const {
  Layout result{data.dtype, Box::whole(box.extent), data.strides};
  for (Index& stride : result.strides) stride /= bytes_of(data.dtype);
  return result;
}

void add_copies(Copies& copies, std::span<const BoxView> from, std::span<const BoxView> to,
                const Box& region, StoreMode store) {
  for (const BoxView& holder : from) {
    if (!intersects(holder.box, region)) continue;
    const BoxView offered = holder.within(region);
    for (const BoxView& receiver : to) {
      if (!intersects(receiver.box, offered.box)) continue;
      BoxView target = receiver.within(offered.box);
      copies.push_back({target.box.extent, offered.within(target.box).data, std::move(target.data),
                        std::max(holder.imaginary, receiver.imaginary), store});
    }
  }
}

DistributedView DistributedView::of(const Partition& partition, std::vector<BoxView> own) {
  DistributedView view{own.front().data.dtype, {}, std::move(own)};
  for (const Box& box : partition) {
    view.boxes.push_back(box.empty() ? std::vector<Box>{} : std::vector{box});
  }
  std::erase_if(view.own, [](const BoxView& piece) { return piece.box.empty(); });
  return view;
}

DistributedView DistributedView::within(const Box& region) const {
  return viewed(*this, [&](const BoxView& piece) { return Pieces{piece.within(region)}; });
}

void DistributedView::add(const DistributedView& other) {
  for (std::size_t rank = 0; rank < boxes.size(); ++rank) {
    std::ranges::copy(other.boxes[rank], std::back_inserter(boxes[rank]));
  }
  std::ranges::copy(other.own, std::back_inserter(own));
}

DistributedView folded(const DistributedView& view, AxisFolding folding) {
  return viewed(view, [=](const BoxView& piece) { return fold(piece, folding); });
}

std::vector<Box> folded(const Box& box, AxisFolding folding) {
  return viewed(box, [=](const BoxView& piece) { return fold(piece, folding); });
}

DistributedView lower_half(const DistributedView& spectrum, Index axis, Index length) {
  return viewed(spectrum, [=](const BoxView& piece) {
    const Index paired_end = (length + 1) / 2;
    Pieces parts = {slice(piece, axis, {0, 1}), slice(piece, axis, {1, paired_end}),
                    slice(piece, axis, {paired_end, length / 2 + 1})};
    parts.front().imaginary = parts.back().imaginary = ImaginaryPart::zeroed;
    return parts;
  });
}

DistributedView upper_half(const DistributedView& spectrum, Index axis, Index length) {
  return viewed(spectrum, [=](const BoxView& piece) {
    BoxView mirror = slice(piece, axis, {1, (length + 1) / 2});
    const Range range = range_of(mirror.box, axis);
    mirror.box.lower[axis] = length - (range.end - 1);
    mirror.data.first.offset += (range.size() - 1) * mirror.data.strides[axis];
    mirror.data.strides[axis] *= -1;
    mirror.imaginary = ImaginaryPart::negated;
    return Pieces{mirror};
  });
}

}  // namespace dfft
