// Takes a batch that lies on the host through the GPUs, a tile at a time.
//
// The GPUs take tiles in turn. Each has three in flight, in three streams, so one is uploaded while
// another is transformed and a third downloaded. A tile that the GPU cannot copy as it lies is
// packed into pinned memory by the host's threads, and comes back the same way, straight into the
// output.
#pragma once

#include <compare>
#include <map>

#include "gpu/gpu_set.hpp"

namespace dfft {

// Whether the array holds more than one transform.
bool has_batch(const TransformSpec& spec);

// Immutable. Where one end is on a GPU, that GPU, the current one, works alone.
class HostStreamer {
 public:
  struct ArrayMemories {
    Direction direction;
    Memory in;
    Memory out;

    auto operator<=>(const ArrayMemories&) const = default;
  };

  HostStreamer(const TransformSpec& spec, const ArrayMemories& ends, GpuSet& gpu_set);

  // Starts after the current stream's work, and has ended when it returns.
  void run(const std::byte* in, std::byte* out) const;

 private:
  // One end of a tile.
  struct TileTransfer {
    Index bytes = 0;                 // packed; 0 if it is empty or stays on the GPU
    std::unique_ptr<Kernel> repack;  // between the array and pinned memory, if the GPU cannot
  };

  // The tiles of one extent.
  struct TileShape {
    TileTransfer in;
    TileTransfer out;
    std::vector<std::unique_ptr<Transform>> transforms;  // for each GPU that works
    Index workspace_bytes = 0;
    Direction direction = Direction::forward;

    Index gpu_bytes() const;
  };

  struct HostTile {
    const TileShape* shape;
    const std::byte* in;
    std::byte* out;
  };

  class TileSlot;

  void cut(Index most_transforms);
  TileShape make_shape(Index last_extent) const;
  TileTransfer make_transfer(Layout& layout, Memory memory, bool is_input) const;
  HostTile tile_at(Index number, const std::byte* in, std::byte* out) const;
  Index slot_bytes() const;
  void feed(std::vector<std::unique_ptr<TileSlot>>& slots, Index first, const std::byte* in,
            std::byte* out) const;

  TransformSpec spec_;
  ArrayMemories ends_;
  GpuSet& gpu_set_;
  Layout input_;
  Layout output_;
  std::unique_ptr<Kernel> set_aside_;  // the input, where a tile would overwrite another's
  std::vector<int> members_;
  // A tile has one index of each of these axes, but `step_` indices of the last.
  Dims cut_axes_;
  Index step_ = 1;
  Index tiles_ = 1;
  std::map<Index, TileShape> shapes_;  // by their extent along that axis
};

}  // namespace dfft
