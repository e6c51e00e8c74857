#include "plan/geometry/cover.hpp"

#include <algorithm>

#include "comm/rendezvous.hpp"

namespace dfft {
namespace {

bool is_filled(const Box& region, const Partition& boxes) {
  Index missing = volume(region);
  for (const Box& box : boxes) {
    missing -= volume(intersection(box, region));
    if (missing <= 0) return true;
  }
  return false;
}

// Bisects down to the first element that no Box holds, and grows that into a Box that none meets.
Box find_gap(const Partition& boxes, const Dims& shape) {
  Box gap = Box::whole(shape);
  for (const Index axis : all_axes(shape.size())) {
    while (gap.extent[axis] > 1) {
      const Range range = range_of(gap, axis);
      const Index middle = range.begin + range.size() / 2;
      const Box lower_half = with_range(gap, axis, {range.begin, middle});
      gap = is_filled(lower_half, boxes) ? with_range(gap, axis, {middle, range.end}) : lower_half;
    }
  }
  for (Index axis = std::ssize(shape); axis-- > 0;) {
    gap.extent[axis] = shape[axis] - gap.lower[axis];
    for (const Box& box : boxes) {
      if (intersects(box, gap)) gap.extent[axis] = box.lower[axis] - gap.lower[axis];
    }
  }
  return gap;
}

std::string describe_gap(const Partition& boxes, const Dims& shape) {
  const Box gap = find_gap(boxes, shape);
  std::vector<int> neighbours;
  for (int rank = 0; rank < std::ssize(boxes); ++rank) {
    const auto borders = [&](Index axis) {
      const Range range = range_of(gap, axis);
      return intersects(boxes[rank], with_range(gap, axis, {range.begin - 1, range.end + 1}));
    };
    if (std::ranges::any_of(all_axes(shape.size()), borders)) neighbours.push_back(rank);
  }
  return concat(describe(gap),
                neighbours.empty() ? "" : concat(", next to ", comm::name_ranks(neighbours)));
}

}  // namespace

std::string find_cover_error(const Partition& boxes, const Dims& shape, int rank,
                             std::string_view side) {
  const std::string remedy = concat("; set ", side, "_lower and ", side,
                                    "_extent so that one rank ", "holds each element of ", shape);
  const Box whole = Box::whole(shape);
  if (!contains(whole, boxes[rank])) {
    return concat("rank ", rank, " holds ", describe(boxes[rank]), ", which reaches outside the ",
                  side, remedy);
  }
  for (int other = rank + 1; other < std::ssize(boxes); ++other) {
    if (!intersects(boxes[rank], boxes[other])) continue;
    return concat("the ", side, " boxes of ranks ", rank, " and ", other, " overlap in ",
                  describe(intersection(boxes[rank], boxes[other])), remedy);
  }
  // Volumes show a gap only among Boxes that are apart, which the last rank can take for granted.
  if (rank + 1 < std::ssize(boxes) || is_filled(whole, boxes)) return "";
  return concat("the ", side, " boxes leave a gap: no rank holds ", describe_gap(boxes, shape),
                remedy);
}

}  // namespace dfft
