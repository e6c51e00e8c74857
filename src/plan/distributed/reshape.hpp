// One trip of a distributed array through memory.
//
// Each rank has a region that is whole along some axes, and works through it a tile at a time. In
// each round it gathers a tile from the ranks that hold its parts, works on it while it is in
// cache, and scatters it to the ranks that want them. Rounds overlap: one tile is gathered and
// another scattered during the work on a third. So a pass needs memory for a few tiles only, and
// the array may go back to where it came from. A tile that lies in the rank's own memory is used in
// place. On a GPU, the kernels of the work read and write the messages themselves.
#pragma once

#include <functional>

#include "plan/geometry/distributed_view.hpp"
#include "plan/planning.hpp"

namespace dfft {

// How tiles look before or after the work.
struct TileFormat {
  DType dtype;
  Dims shape;  // of the whole array
  Dims order;  // of the axes in memory, outermost first

  bool operator==(const TileFormat&) const = default;
};

// Source and target are apart; or lines along the whole axes overwrite only themselves; or
// is_one_step() holds, and they start at one address.
struct Reshape {
  std::string name;
  const DistributedView& source;
  const DistributedView& target;
  Dims whole;
  const Partition& regions;  // whatever their ranges along the whole axes
  TileFormat in;
  TileFormat out;
  // Adds the steps for one tile. `from` may be the caller's input, or the same as `to`.
  std::function<void(const ArrayView& from, const ArrayView& to)> work;
  // The work is one step that minds the cache itself, so tiles serve only to exchange.
  bool work_needs_no_tiles = false;
  // If it is set, tiles are left in pieces: in the messages, and in this rank's own memory. It adds
  // the same work on those, or nothing and gives false.
  std::function<bool(const Pieces& from, const Pieces& to)> work_on_pieces = {};
  std::vector<Box> zeros = {};  // what the source does not hold

  // Whether the work runs once on this rank, straight from source to target.
  bool is_one_step(int rank) const;
};

void add_reshape(Program& program, const Reshape& reshape, const PlanningContext& context);

}  // namespace dfft
