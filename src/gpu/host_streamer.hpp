// Runs work on a GPU whose arrays lie on the host.
//
// Work that can be planned again is cut into tiles along its batch, and the GPUs take those in
// turn. Each has three in flight, in three streams, so one is uploaded while another is transformed
// and a third downloaded. A tile that the GPU cannot copy as it lies is packed into pinned memory
// by the host's threads, and comes back the same way, straight into the output. Any other work is
// one tile, which keeps its strides and runs in the current stream.
#pragma once

#include <compare>
#include <map>

#include "gpu/gpu_set.hpp"

namespace dfft {

// One direction of a plan.
struct StreamedWork {
  Direction direction;
  Layout input;
  Layout output;
  bool in_place;
  bool writes_all;        // the elements of its output
  Index workspace_bytes;  // of all the work at once
  // If it can be planned again: the axes along which its parts are independent, and the work, out
  // of place, on a part that has other strides.
  Dims batch = {};
  std::function<std::unique_ptr<Transform>(const Layout& in, const Layout& out, Gpu&)> plan_tile =
      {};
};

// The work on arrays of its own layouts, in a GPU's memory.
using WholeWork = std::function<void(const std::byte* in, std::byte* out, std::byte* workspace)>;

// Immutable. Where one end is on a GPU, that GPU, the current one, works alone.
class HostStreamer {
  class TileSlot;

 public:
  struct ArrayMemories {
    Memory in;
    Memory out;

    auto operator<=>(const ArrayMemories&) const = default;
  };

  HostStreamer(StreamedWork work, ArrayMemories memories, GpuSet& gpu_set);

  // One execution. It gets all its memory first, so that one that lacks some has written nothing.
  class Execution {
   public:
    explicit Execution(const HostStreamer& streamer);
    ~Execution();

    // Starts after the current stream's work, and has ended when it returns. `whole` does work that
    // is one tile, on the first GPU.
    void run(const std::byte* in, std::byte* out, const WholeWork& whole);

   private:
    void feed(int member, const std::byte* in, std::byte* out, const WholeWork& whole);

    const HostStreamer& streamer_;
    std::vector<std::vector<std::unique_ptr<TileSlot>>> slots_;  // by member
  };

 private:
  // One end of a tile.
  struct TileTransfer {
    Range bytes = {};                // from its first element; none if it is empty or on the GPU
    std::unique_ptr<Kernel> repack;  // between the array and pinned memory, if the GPU cannot
    Index first = 0;                 // of that element, in a slot's memory on the GPU
  };

  // The tiles of one extent.
  struct TileShape {
    TileTransfer in;
    TileTransfer out;
    std::vector<std::unique_ptr<Transform>> transforms;  // for each GPU that works
    Index workspace = 0;                                 // in a slot's memory
    Index gpu_bytes = 0;
  };

  struct HostTile {
    const TileShape* shape;
    const std::byte* in;
    std::byte* out;
  };

  void choose_tiles();
  void cut(Index most_parts);
  TileShape make_shape(Index last_extent) const;
  TileTransfer make_transfer(Layout& layout, Memory memory, bool is_input) const;
  HostTile tile_at(Index number, const std::byte* in, std::byte* out) const;
  Index slot_bytes() const;

  StreamedWork work_;
  ArrayMemories memories_;
  GpuSet& gpu_set_;
  std::unique_ptr<Kernel> set_aside_;  // the input, where a tile would overwrite another's
  std::vector<int> members_;
  // A tile has one index of each of these axes, but `step_` indices of the last.
  Dims cut_axes_;
  Index step_ = 1;
  Index tiles_ = 1;
  std::map<Index, TileShape> shapes_;  // by their extent along that axis
};

}  // namespace dfft
