// Cuts StreamedWork into tiles. Pure functions.
#pragma once

#include "gpu/streamed_work.hpp"

namespace dfft {

// The axes of the batch that have several indices, outermost first in `order`.
Dims batch_axes(const StreamedWork& work, const Layout& order);

// A unit of work is one index of each axis of the batch, and of time.
class HostTiling {
 public:
  // One end of a tile. Along the batch, its layout starts at 0.
  struct End {
    Layout layout;
    Index offset;  // bytes, from the array's first element
  };

  struct Tile {
    End in;
    End out;  // or among the sums
    Range operand;
    std::optional<Range> part;  // of time
    Index units;
    // Equal for tiles that are the same work on other addresses.
    Dims kind;
  };

  // Tiles are as contiguous as they can be in the output, or else in the input.
  HostTiling(const StreamedWork& work, bool by_output);

  Index units() const;
  // With fewer units, a tile that is cut in time is mostly its overlap with the next.
  Index least_useful_units() const;
  void cut(Index most_units);

  Index count() const;
  Tile operator[](Index number) const;
  // 1 if time is not cut.
  Index time_parts() const;
  // What the tiles write in place of the output, for all parts of time; or 0.
  Index sum_bytes() const;

 private:
  static constexpr Index kTime = -1;

  struct CutAxis {
    Index axis;
    Index extent;
    Index step;

    Index parts() const { return ceil_div(extent, step); }
  };

  Layout sums_of_a_part() const;

  const StreamedWork& work_;
  std::vector<CutAxis> axes_;  // outermost first
};

}  // namespace dfft
