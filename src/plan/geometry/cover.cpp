// Comparing each Box with every other takes too long for many ranks. So each element gets a weight:
// the product, over the axes, of a random number for its index. The Boxes hold each element of a
// region once if their weights within it add up to the region's. Modulo a prime near 2^61, any
// other Boxes pass with a probability below 2^-57 (the Schwartz-Zippel lemma).
#include "plan/geometry/cover.hpp"

#include <algorithm>

#include "comm/rendezvous.hpp"

namespace dfft {
namespace {

__extension__ using WideUnsigned = unsigned __int128;

constexpr std::uint64_t kPrime = (std::uint64_t{1} << 61) - 1;

// Of the numbers of all the indices before this one. It is SplitMix64's output function.
std::uint64_t running_sum(Index axis, Index index) {
  std::uint64_t bits = index + (axis + 1) * std::uint64_t{0x9e3779b97f4a7c15};
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return (bits ^ (bits >> 31)) % kPrime;
}

std::uint64_t weight_within(const Box& box, const Box& region) {
  WideUnsigned weight = 1;
  for (Index axis = 0; axis < std::ssize(box.lower); ++axis) {
    const Index begin = std::max(box.lower[axis], region.lower[axis]);
    const Index end = std::min(range_of(box, axis).end, range_of(region, axis).end);
    if (begin >= end) return 0;
    weight = weight * (kPrime + running_sum(axis, end) - running_sum(axis, begin)) % kPrime;
  }
  return static_cast<std::uint64_t>(weight);
}

bool is_covered_once(const Box& region, const Partition& boxes) {
  WideUnsigned sum = 0;
  for (const Box& box : boxes) sum += weight_within(box, region);
  return sum % kPrime == weight_within(region, region);
}

// Bisects down to the first element that not exactly one Box holds.
Box find_fault(const Partition& boxes, const Dims& shape) {
  Box fault = Box::whole(shape);
  for (const Index axis : all_axes(shape.size())) {
    while (fault.extent[axis] > 1) {
      const Range range = range_of(fault, axis);
      const Index middle = range.begin + range.size() / 2;
      const Box lower_half = with_range(fault, axis, {range.begin, middle});
      fault = is_covered_once(lower_half, boxes) ? with_range(fault, axis, {middle, range.end})
                                                 : lower_half;
    }
  }
  return fault;
}

// Grows an element into a Box that no other meets.
std::string describe_gap(Box gap, const Partition& boxes, const Dims& shape) {
  for (Index axis = std::ssize(shape); axis-- > 0;) {
    gap.extent[axis] = shape[axis] - gap.lower[axis];
    for (const Box& box : boxes) {
      if (intersects(box, gap)) gap.extent[axis] = box.lower[axis] - gap.lower[axis];
    }
  }
  std::vector<int> neighbours;
  for (const Index axis : all_axes(shape.size())) {
    const Range range = range_of(gap, axis);
    std::ranges::copy(boxes.ranks_meeting(with_range(gap, axis, {range.begin - 1, range.end + 1})),
                      std::back_inserter(neighbours));
  }
  std::ranges::sort(neighbours);
  return concat(describe(gap),
                neighbours.empty() ? "" : concat(", next to ", comm::name_ranks(neighbours)));
}

}  // namespace

std::string find_cover_error(const Partition& boxes, const Dims& shape, std::string_view side) {
  const std::string remedy = concat("; set ", side, "_lower and ", side,
                                    "_extent so that one rank ", "holds each element of ", shape);
  const Box whole = Box::whole(shape);
  for (int rank = 0; const Box& box : boxes) {
    if (!contains(whole, box)) {
      return concat("rank ", rank, " holds ", describe(box), ", which reaches outside the ", side,
                    remedy);
    }
    ++rank;
  }
  if (is_covered_once(whole, boxes)) return "";
  const Box fault = find_fault(boxes, shape);
  const std::vector<int> holders = boxes.ranks_meeting(fault);
  if (holders.size() < 2) {
    return concat("the ", side, " boxes leave a gap: no rank holds ",
                  describe_gap(fault, boxes, shape), remedy);
  }
  return concat("the ", side, " boxes of ranks ", holders[0], " and ", holders[1], " overlap in ",
                describe(intersection(boxes[holders[0]], boxes[holders[1]])), remedy);
}

}  // namespace dfft
