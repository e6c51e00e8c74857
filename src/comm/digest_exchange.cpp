// The payload is a whole buffer, of which each rank takes its part at the end: the reduction of the
// inputs, the root's input, or all the inputs side by side. The last is a sum of bytes, since each
// rank has zeros in the place of the others'.
#include "comm/digest_exchange.hpp"

#include <bit>
#include <cstring>

#include "core/buffer.hpp"

namespace dfft::comm {
namespace {

// Each of the log2 N rounds moves the whole payload, which pays only while a message is mostly
// latency. Two ranks move no more than any algorithm would, so there the limit is the L2 cache.
constexpr Index kPayloadBytes = 8 * kKiB;
constexpr Index kPairsPayloadBytes = 256 * kKiB;

// In the place of the digest, once two have differed.
constexpr std::uint64_t kDiffering = 0x646966666572696e;

bool spreads_root(const Collective& call) {
  return call.pattern == Pattern::broadcast || call.pattern == Pattern::scatter;
}

bool deals_input(const Collective& call) {
  return call.pattern == Pattern::reduce_scatter || call.pattern == Pattern::scatter ||
         call.pattern == Pattern::alltoall;
}

}  // namespace

DigestExchange::DigestExchange(Transport& transport, Device& host)
    : transport_(transport),
      host_(host),
      rank_(transport.traits().rank),
      size_(transport.traits().size),
      capacity_(size_ == 2 ? kPairsPayloadBytes : kPayloadBytes) {
  const auto add = [&](int peer, bool sends, bool receives, bool completes) {
    steps_.push_back({peer, sends, receives, completes, transport.takes_shorter(peer)});
  };
  const int core = static_cast<int>(std::bit_floor<unsigned>(size_));
  if (rank_ >= core) {
    add(rank_ - core, true, false, false);
    add(rank_ - core, false, true, true);
  } else {
    if (rank_ + core < size_) add(rank_ + core, false, true, false);
    for (int bit = 1; bit < core; bit *= 2) add(rank_ ^ bit, true, true, 2 * bit == core);
    if (rank_ + core < size_) add(rank_ + core, true, false, true);
  }
  const Index frame_bytes = kCacheLineBytes + capacity_;
  const auto buffer = std::make_shared<HostBuffer>(2 * frame_bytes);
  memory_ = {buffer, buffer->data()};
  own_ = {memory_.get() + kCacheLineBytes};
  other_ = {own_.payload + frame_bytes};
}

// In an all-to-all of two ranks, each sends only the other's part.
Index DigestExchange::payload_bytes(const Collective& call) const {
  if (call.pattern == Pattern::alltoall && size_ == 2) return call.bytes();
  const Index input = call.bytes() * (deals_input(call) ? size_ : 1);
  return call.reduces() || spreads_root(call) ? input : input * size_;
}

// Beyond two ranks, doubling neither keeps their order nor rounds a narrow type only once.
bool DigestExchange::offers(const Collective& call) const {
  const bool needs_direct =
      call.reduces() && (call.reproducible || bytes_of(call.reduction.dtype) == 2);
  return call.algorithm == Algorithm::automatic && !call.per_rank &&
         (size_ == 2 || !needs_direct) && call.bytes() <= capacity_ &&
         payload_bytes(call) <= capacity_;
}

void DigestExchange::contribute(const Collective& call) {
  const Index bytes = spreads_root(call) && rank_ != call.root ? 0 : payload_bytes(call);
  own_.header().payload_bytes = bytes;
  if (bytes == 0) return;
  if (call.reduces() || spreads_root(call)) {
    std::memcpy(own_.payload, call.input, bytes);
  } else if (call.pattern == Pattern::alltoall && size_ == 2) {
    std::memcpy(own_.payload, call.input + (1 - rank_) * bytes, bytes);
  } else {
    std::memset(own_.payload, 0, bytes);
    std::memcpy(own_.payload + rank_ * (bytes / size_), call.input, bytes / size_);
  }
}

// Where a receive must have the size of its message, the payload is one of its own. It follows the
// header without a wait, so the step still takes one latency.
void DigestExchange::trade(const Step& step, ProgressEngine& progress) {
  const auto address = [&](ScopedMessage& message, SendOrReceive way, void* data, Index bytes) {
    static_cast<Envelope&>(message) = {way,
                                       step.peer,
                                       Channel::collective,
                                       static_cast<std::byte*>(data),
                                       bytes,
                                       StoreMode::cached,
                                       &memory_};
    return bytes > 0 ? &message : nullptr;
  };
  using enum SendOrReceive;
  constexpr Index kHeaderBytes = sizeof(Header);
  const Index sent = step.sends ? own_.header().payload_bytes : 0;
  const Index joined = step.takes_shorter ? 1 : 0;
  ScopedMessage outgoing(transport_);
  ScopedMessage incoming(transport_);
  transport_.post_pair(
      address(outgoing, send, &own_.header(), step.sends ? kHeaderBytes + joined * sent : 0),
      address(incoming, receive, &other_.header(),
              step.receives ? kHeaderBytes + joined * capacity_ : 0));
  if (!step.takes_shorter) {
    ScopedMessage payload(transport_);
    transport_.post_pair(address(payload, send, own_.payload, sent), nullptr);
    progress.await(incoming);
    const Index received = step.receives ? other_.header().payload_bytes : 0;
    if (received > capacity_) refuse_record();
    transport_.post_pair(nullptr, address(incoming, receive, other_.payload, received));
    progress.await(payload);
  }
  progress.await(incoming);
  progress.await(outgoing);
}

// The lower rank's operand comes first, so that both get the same bits.
void DigestExchange::combine(const Collective& call, const Step& step, std::byte* result) {
  const Index bytes = other_.header().payload_bytes;
  if (bytes == 0) return;
  const bool is_outcome = step.completes && !step.sends;
  if (is_outcome || spreads_root(call) || (call.pattern == Pattern::alltoall && size_ == 2)) {
    other_.header().digest = own_.header().digest;
    return std::swap(own_, other_);
  }
  std::array<const std::byte*, 2> operands = {own_.payload, other_.payload};
  if (step.peer < rank_) std::swap(operands[0], operands[1]);
  if (!call.reduces()) return host_.reduce({DType::uint8}, operands, result, bytes, {});
  host_.reduce(step.completes ? call.reduction : call.reduction.unscaled(), operands, result,
               bytes / call.element_bytes(), {});
}

void DigestExchange::deliver(const Collective& call) const {
  const Index part = call.bytes();
  const bool keeps_its_own = call.pattern == Pattern::broadcast && rank_ == call.root;
  if (call.output_parts.count == 0 || keeps_its_own) return;
  if (call.pattern != Pattern::alltoall) {
    const Index bytes = call.output_parts.stride == 0 ? part : part * size_;
    std::memcpy(call.output, own_.payload + (deals_input(call) ? rank_ * part : 0), bytes);
  } else if (size_ == 2) {
    std::memcpy(call.output + (1 - rank_) * part, own_.payload, part);
    if (call.input != call.output)
      std::memcpy(call.output + rank_ * part, call.input + rank_ * part, part);
  } else {
    for (Index from = 0; from < size_; ++from)
      std::memcpy(call.output + from * part, own_.payload + (from * size_ + rank_) * part, part);
  }
}

bool DigestExchange::run(const Collective& call, Digest digest, ProgressEngine& progress) {
  own_.header().digest = digest;
  contribute(call);
  for (const Step& step : steps_) {
    trade(step, progress);
    if (!step.receives) continue;
    Header& own = own_.header();
    const Digest& heard = other_.header().digest;
    const bool is_outcome = step.completes && !step.sends;
    own.digest.balance = heard.balance + (is_outcome ? 0 : own.digest.balance);
    if (heard.call != own.digest.call || heard.call == kDiffering) {
      own = {{kDiffering}, 0};
      continue;
    }
    // A last reduction goes straight to the caller. Calls with a balance have no payload.
    const bool ends = call.pattern == Pattern::allreduce && step.sends && &step == &steps_.back();
    combine(call, step, ends ? call.output : own_.payload);
    if (ends) return true;
  }
  if (own_.header().digest.call == kDiffering || own_.header().digest.balance != 0) return false;
  deliver(call);
  return true;
}

}  // namespace dfft::comm
