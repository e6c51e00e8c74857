// Runs work on a GPU whose arrays lie on the host.
//
// Work that can be planned again is cut into tiles along its batch and along time, and the GPUs
// share those evenly. Each has three in flight, in three streams, so one is uploaded while another
// is transformed and a third downloaded. A tile that the GPU cannot copy as it lies is packed into
// pinned memory by the host's threads, and comes back the same way, straight into the output. Any
// other work is one tile, which keeps its strides and runs in the current stream.
#pragma once

#include <compare>
#include <map>

#include "core/buffer.hpp"
#include "gpu/gpu_set.hpp"
#include "gpu/host_tiling.hpp"

namespace dfft {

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

  struct Arrays {
    const std::byte* in;
    std::byte* out;
    const std::byte* operand;  // anywhere, and only for tiles
  };

  HostStreamer(StreamedWork work, ArrayMemories memories, GpuSet& gpu_set);

  // One execution. It gets all its memory first, so that one that lacks some has written nothing.
  class Execution {
   public:
    explicit Execution(const HostStreamer& streamer);
    ~Execution();

    // Starts after the current stream's work, and has ended when it returns. `whole` does work that
    // is one tile, on the first GPU.
    void run(Arrays arrays, const WholeWork& whole);

   private:
    void feed(int member, const Arrays& arrays, const WholeWork& whole);

    const HostStreamer& streamer_;
    std::vector<std::vector<std::unique_ptr<TileSlot>>> slots_;  // by member
    HostBuffer aside_;
    HostBuffer sums_;
  };

 private:
  // One end of a tile.
  struct TileTransfer {
    Range bytes = {};                // from its first element; none if it is empty or on the GPU
    std::unique_ptr<Kernel> repack;  // between the array and pinned memory, if the GPU cannot
    Index first = 0;                 // of that element, in a slot's memory on the GPU
  };

  // The tiles of one kind.
  struct TileShape {
    Layout in_layout;  // these two as the GPU finds them
    Layout out_layout;
    std::optional<Range> part;
    TileTransfer in;
    TileTransfer out;
    std::map<int, TileWork> work = {};  // by member, for those that have such a tile
    Index operand = 0;                  // these two in a slot's memory
    Index workspace = 0;
    Index gpu_bytes = 0;
  };

  // Offsets count bytes.
  struct HostTile {
    const TileShape* shape;
    Index in;
    Index out;
    Range operand;
  };

  void choose_tiles();
  void deal(const HostTiling& tiling);
  TileShape make_shape(const HostTiling::Tile& tile, bool is_alone) const;
  TileTransfer make_transfer(Layout& layout, Memory memory, bool is_input, bool is_alone) const;
  Index slot_bytes() const;

  StreamedWork work_;
  ArrayMemories memories_;
  GpuSet& gpu_set_;
  std::unique_ptr<Kernel> set_aside_;  // the input, where a tile would overwrite another's
  std::vector<int> members_;
  std::map<Dims, TileShape> shapes_;          // by kind
  std::vector<std::vector<HostTile>> tiles_;  // by member
  Index sum_bytes_ = 0;
  TileWork finish_;
};

}  // namespace dfft
