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

Pieces PackedExchange::add_without_copies(comm::SendOrReceive way, int peer,
                                          std::span<const MessagePart> items, DType dtype) {
  if (items.empty()) return {};
  Index& used = staged_bytes_[static_cast<int>(way)];
  used = round_up(used, kCacheLineBytes);
  const Address first{buffer::kFirstPost + 2 * post_.slot + static_cast<int>(way), used};
  Pieces staged;
  for (const MessagePart& item : items) {
    staged.push_back(ArrayView::packed(item.box, dtype, {first.buffer, used}, order_));
    program_.reserve(staged.back());
    used += staged.back().bytes();
  }
  add_message(way, peer, first, used - first.offset);
  return staged;
}

void PackedExchange::add(comm::SendOrReceive way, int peer, std::span<const MessagePart> items) {
  if (items.empty()) return;
  const DType dtype = items.front().pieces.front().dtype;
  if (const std::optional<Address> ready = lies_ready(items))
    return add_message(way, peer, *ready, volume(items.front().box) * bytes_of(dtype));
  const Pieces staged = add_without_copies(way, peer, items, dtype);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (way == comm::SendOrReceive::send) {
      add_copies(packing_, items[i].pieces, {&staged[i], 1}, items[i].box);
    } else {
      add_copies(unpacking_, {&staged[i], 1}, items[i].pieces, items[i].box, store_);
    }
  }
}

void PackedExchange::add_message(comm::SendOrReceive way, int peer, Address first, Index bytes) {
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
