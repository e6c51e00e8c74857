// One direction of a plan, as the HostStreamer sees it.
#pragma once

#include "device/gpu.hpp"
#include "device/time_axis.hpp"

namespace dfft {

// Work that has been planned for arrays of some layouts.
struct TileWork {
  Index workspace_bytes = 0;
  std::function<void(const std::byte* in, std::byte* out, std::byte* workspace,
                     const std::byte* operand)>
      run = {};
};

struct StreamedWork {
  Layout input;
  Layout output;
  bool in_place;
  bool writes_all;        // the elements of its output
  Index workspace_bytes;  // of all the work at once

  // If it can be planned again: the work, out of place, on a tile that has other strides. A tile
  // has a range of each axis of the batch, and all of time unless it is given a part.
  std::function<TileWork(const Layout& in, const Layout& out, std::optional<Range> part, Gpu&)>
      plan_tile = {};
  Dims batch = {};
  std::optional<TimeAxis> time = {};
  // If set, tiles that are parts of time leave this to the host. It reads their sums.
  std::function<TileWork(Index parts)> plan_finish = {};
  // What a run is given besides its input: packed, and with these strides in bytes along the batch.
  Index operand_bytes = 0;
  Dims operand_strides = {};
};

}  // namespace dfft
