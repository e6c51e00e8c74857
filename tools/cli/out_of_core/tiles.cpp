#include "out_of_core/tiles.hpp"

#include "support/ranks.hpp"

namespace dfft::cli {
namespace {

// Ranks compare notes after each round, so a failure stops the others soon, and no rank waits for
// longer than a round.
constexpr Index kRoundBytes = 256 * kMiB;

}  // namespace

Shape fastest_first(Index ndim, bool interleaved, const Shape& left_out) {
  Shape axes;
  for (Index i = 0; i < ndim; ++i) {
    const Index axis = interleaved ? i : ndim - 1 - i;
    if (std::ranges::count(left_out, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

TileGrid::TileGrid(const Shape& shape, const Shape& cut, Index cells, Index ranks, Shape smallest)
    : shape_(shape), extent_(shape), counts_(shape.size(), 1) {
  smallest.resize(shape.size(), 1);
  Index total = 1;
  Index size = 1;
  for (const Index axis : cut) {
    extent_[axis] = std::max<Index>(std::min(smallest[axis], shape[axis]), 1);
    total *= shape[axis];
    size *= extent_[axis];
  }
  cells = std::min(cells, divide_up(total, ranks));
  for (const Index axis : cut) {
    size /= extent_[axis];
    counts_[axis] = divide_up(shape[axis], std::max(cells / size, extent_[axis]));
    if (counts_[axis] > 0) extent_[axis] = divide_up(shape[axis], counts_[axis]);
    size *= extent_[axis];
  }
}

Box TileGrid::at(Index tile) const {
  Box box = Box::whole(counts_).element(tile);
  for (Index axis = 0; axis < box.ndim(); ++axis) {
    box.lower[axis] *= extent_[axis];
    box.extent[axis] = std::min(extent_[axis], shape_[axis] - box.lower[axis]);
  }
  return box;
}

void distribute_work(const Context& context, Index ranks, Index count, Index bytes,
                     const std::function<void(Index)>& visit) {
  const auto start = [&](Index rank) {
    return std::min(rank * (count / ranks) + std::min(rank, count % ranks), count);
  };
  const Range share{start(context.rank()), start(context.rank() + 1)};
  const Index per_round = std::max<Index>(kRoundBytes / std::max<Index>(bytes, 1), 1);
  Range{0, divide_up(count, ranks)}.in_pieces(per_round, [&](Range round) {
    const Range mine = Range{share.begin + round.begin, share.begin + round.end}.within(share);
    on_every_rank(context, [&] {
      for (Index number = mine.begin; number < mine.end; ++number) visit(number);
    });
  });
}

}  // namespace dfft::cli
