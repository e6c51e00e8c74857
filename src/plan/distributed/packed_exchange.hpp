// One round of messages, with the copies that pack and unpack them.
#pragma once

#include <span>

#include "plan/geometry/distributed_view.hpp"
#include "plan/planning.hpp"

namespace dfft {

// Part of a message: a Box, and the pieces that hold it or want it at this end.
struct MessagePart {
  Box box;
  std::span<const ArrayView> pieces;
};

class PackedExchange {
 public:
  // Elements travel with their axes in `order`. `store` is how unpacking writes.
  PackedExchange(Program& program, int slot, Dims order, StoreMode store)
      : program_(program), post_{slot, {}}, order_(std::move(order)), store_(store) {}

  // One message, unless there are no items. The other end lists the same boxes. What already lies
  // in memory as it travels is not copied.
  void add(comm::SendOrReceive way, int peer, std::span<const MessagePart> items);
  // The same, for a kernel that writes or reads the message itself. Gives where the boxes lie.
  Pieces add_without_copies(comm::SendOrReceive way, int peer, std::span<const MessagePart> items,
                            DType dtype);

  // Add their steps to the program, each once.
  void start();
  void finish();

 private:
  std::optional<Address> lies_ready(std::span<const MessagePart> items) const;
  void add_message(comm::SendOrReceive way, int peer, Address first, Index bytes);

  Program& program_;
  PostStep post_;
  Dims order_;
  StoreMode store_;
  Copies packing_;
  Copies unpacking_;
  std::array<Index, 2> staged_bytes_ = {};  // by way
};

}  // namespace dfft
