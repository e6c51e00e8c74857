// Work on an array of any size: cut into tiles that fit in memory, which the ranks share.
#pragma once

#include <functional>

#include "support/box.hpp"
#include "support/library.hpp"

namespace dfft::cli {

// The axes of an array of `ndim` but those `left_out`, from the one that counts fastest in a file.
Shape fastest_first(Index ndim, bool interleaved, const Shape& left_out);

class TileGrid {
 public:
  // Tiles are whole along all axes but `cut`. They grow from `smallest` along those, in that order,
  // to at most `cells` indices of them, but not so far that any of the `ranks` has none.
  TileGrid(const Shape& shape, const Shape& cut, Index cells, Index ranks, Shape smallest = {});

  Index count() const { return product(counts_); }
  const Shape& extent() const { return extent_; }
  Box at(Index tile) const;

 private:
  Shape shape_;
  Shape extent_;
  Shape counts_;
};

// Collective. Gives each of the first `ranks` ranks consecutive numbers of the `count`, each of
// which stands for about `bytes` of work. If `visit` throws, all ranks soon fail.
void distribute_work(const Context& context, Index ranks, Index count, Index bytes,
                     const std::function<void(Index)>& visit);

}  // namespace dfft::cli
