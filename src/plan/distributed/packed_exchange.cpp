#include "plan/distributed/packed_exchange.hpp"

#include <algorithm>

namespace dfft {

std::optional<Address> PackedExchange::lies_ready(std::span<const MessagePart> items) const {
  if (items.size() > 1) return std::nullopt;
  const auto& [box, pieces] = items.front();
  for (const ArrayView& piece : pieces) {
    const ArrayView part = piece.within(box);
    if (part.box == box && part.is_packed(order_)) return part.first;
  }
  return std::nullopt;
}

Address PackedExchange::stage(comm::SendOrReceive way, std::span<const MessagePart> items) {
  Index& used = staged_bytes_[static_cast<int>(way)];
  used = round_up(used, kCacheLineBytes);
  const Address first{buffer::kFirstPost + 2 * post_.slot + static_cast<int>(way), used};
  for (const auto& [box, pieces] : items) {
    const ArrayView staged =
        ArrayView::packed(box, pieces.front().dtype, {first.buffer, used}, order_);
    program_.reserve(staged);
    used += staged.bytes();
    if (way == comm::SendOrReceive::send) {
      add_copies(packing_, pieces, {&staged, 1}, box);
    } else {
      add_copies(unpacking_, {&staged, 1}, pieces, box, store_);
    }
  }
  return first;
}

void PackedExchange::add(comm::SendOrReceive way, int peer, std::span<const MessagePart> items) {
  if (items.empty()) return;
  Index bytes = 0;
  for (const auto& [box, pieces] : items) bytes += volume(box) * bytes_of(pieces.front().dtype);
  const std::optional<Address> ready = lies_ready(items);
  const Address first = ready ? *ready : stage(way, items);
  for (Index done = 0; done < bytes; done += comm::kMaxMessageBytes) {
    post_.messages.push_back({way, peer, Address{first.buffer, first.offset + done},
                              std::min(bytes - done, comm::kMaxMessageBytes)});
  }
  if (way == comm::SendOrReceive::receive) return;
  ++program_.costs.messages;
  program_.costs.sent_bytes += bytes;
  program_.costs.by_peer[peer].add(bytes);
}

void PackedExchange::start() {
  program_.add(std::move(packing_));
  // Receives go first, so that no message arrives unexpected.
  std::stable_partition(
      post_.messages.begin(), post_.messages.end(),
      [](const PlannedMessage& message) { return message.way != comm::SendOrReceive::send; });
  if (!post_.messages.empty()) program_.add(post_);
}

void PackedExchange::finish() {
  if (!post_.messages.empty()) program_.add(AwaitStep{post_.slot});
  program_.add(std::move(unpacking_));
}

}  // namespace dfft
