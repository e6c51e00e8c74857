#include "transport/shm/shm_collectives.hpp"

#include <algorithm>
#include <cstring>

#include "comm/progress_engine.hpp"

namespace dfft::shm {
namespace {

using comm::Pattern;

// Up to this many bytes from all ranks together, one round beats sharing the arithmetic in two.
constexpr Index kOneRoundBytes = 32 * kKiB;
// A peer that is already in the call answers within this many polls. They do not pause, which alone
// would add a tenth to a short call.
constexpr int kEagerPolls = 1000;

// The bytes of piece `index` of `part`. Pieces count from the end, which is what a program wrote
// last, and so is likeliest to be in the cache.
Range piece_of(Range part, Index index, Index step) {
  if (part.size() <= step) return index == 0 ? part : Range{};
  const Index begin = part.begin + (ceil_div(part.size(), step) - 1 - index) * step;
  return begin < part.begin ? Range{} : Range{begin, std::min(begin + step, part.end)};
}

}  // namespace

void AdaptiveCopier::copy(Device& device, const std::byte* from, std::byte* to, Index bytes) {
  constexpr Index kShortestTimedBytes = 8 * kKiB;
  constexpr Index kCopiesPerTrial = 64;
  // What is streamed must then be read from memory.
  constexpr double kHandicap = 1.5;
  if (bytes < kShortestTimedBytes) return device.copy(from, to, bytes, StoreMode::cached);
  const bool trial = ++copies_ % kCopiesPerTrial == 0;
  const bool streams = (kHandicap * streaming_cost_ < cached_cost_) != trial;
  const comm::Clock::time_point start = comm::Clock::now();
  device.copy(from, to, bytes, streams ? StoreMode::streaming : StoreMode::cached);
  const std::chrono::duration<double> taken = comm::Clock::now() - start;
  const double seen = taken.count() / static_cast<double>(bytes);
  // One interrupted copy should not turn the choice.
  double& cost = streams ? streaming_cost_ : cached_cost_;
  cost = cost == 0 ? seen : std::min(seen, kHandicap * cost);
}

// One call.
struct ShmCollectives::CallState {
  const comm::Collective& call;
  comm::Digest digest;
  comm::ProgressEngine& progress;
  Index element_bytes;
  StoreMode store;
  bool fills_header;  // the payload reaches its second cache line
};

ShmCollectives::ShmCollectives(const SharedSegment& segment, int rank, Device& device)
    : segment_(segment), rank_(rank), device_(device), operands_(segment.size()) {}

bool ShmCollectives::offers(const comm::Collective& call) const {
  return call.algorithm == Algorithm::automatic &&
         (call.pattern == Pattern::barrier || call.pattern == Pattern::broadcast ||
          call.pattern == Pattern::allreduce || call.pattern == Pattern::alltoall);
}

bool ShmCollectives::awaits(int rank) const {
  const std::uint64_t current = round();
  return segment_.header(rank, current).round.load(std::memory_order_acquire) < current;
}

// What a rank shows to all is for one reader if there are two ranks, and then goes in the pair's
// buffer.
std::byte* ShmCollectives::payload(int rank, std::uint64_t number, Index bytes) const {
  if (bytes <= RoundHeader::kInlineBytes) return segment_.header(rank, number).inline_payload;
  return segment_.size() == 2 ? segment_.pair_buffer(rank, 1 - rank, number)
                              : segment_.rank_buffer(rank, number);
}

// Shared memory, and the parts of the caller's buffers that pass through it, stay in the L2 cache.
// A broadcast's readers run one segment behind its root, so it needs several.
Index ShmCollectives::segment_bytes(const comm::Collective& call, Index bytes, bool sliced) const {
  const bool in_pair_buffers = segment_.size() == 2 || call.pattern == Pattern::alltoall;
  const Index room =
      in_pair_buffers ? segment_.pair_buffer_bytes() : SharedSegment::kRankBufferBytes;
  if (call.segment_bytes != 0) {
    return std::min(call.segment_bytes, room) / kCacheLineBytes * kCacheLineBytes;
  }
  if (call.pattern == Pattern::broadcast) {
    return std::clamp(round_up(bytes / 8, kCacheLineBytes), 32 * kKiB, 128 * kKiB);
  }
  return sliced ? room : std::min(room, 128 * kKiB);
}

// Publishes the next header, waits for everyone's, and tells whether their digests match.
bool ShmCollectives::synchronise(const CallState& state) {
  const std::uint64_t current = round() + 1;
  round_.store(current, std::memory_order_relaxed);
  RoundHeader& own = segment_.header(rank_, current);
  std::uint64_t tokens = own.token = state.digest.token();
  own.round.store(current, std::memory_order_release);
  // Everyone is done with the header after next. Writing to it now takes its cache lines back, so
  // that publishing it will not have to wait for them.
  RoundHeader& spare = segment_.header(rank_, current + 2);
  spare.inline_payload[0] = spare.inline_payload[RoundHeader::kInlineBytes - 1] = {};
  // The headers that are there already then arrive together, and not one cache miss after another.
  for (int rank = 0; segment_.size() > 2 && rank < segment_.size(); ++rank)
    __builtin_prefetch(&segment_.header(rank, current));
  for (int rank = 0; rank < segment_.size(); ++rank) {
    if (rank == rank_) continue;
    const RoundHeader& theirs = segment_.header(rank, current);
    const auto published = [&] {
      if (state.fills_header)
        __builtin_prefetch(&theirs.inline_payload[RoundHeader::kInlineBytes - 1]);
      return theirs.round.load(std::memory_order_acquire) == current;
    };
    for (int polls = 0; polls < kEagerPolls && !published(); ++polls) continue;
    state.progress.await(rank, published);
    tokens += theirs.token;
  }
  // Only a complete round is worth waking anyone for, and the last rank to publish sees it. Each
  // starts with its successor, so that those who have been woken share the rest.
  for (int step = 1; step < segment_.size(); ++step)
    segment_.rank_state((rank_ + step) % segment_.size()).wake();
  return state.digest.matches(tokens, segment_.size());
}

bool ShmCollectives::run(const comm::Collective& call, comm::Digest digest,
                         comm::ProgressEngine& progress) {
  const Index bytes = call.bytes();
  const CallState state{
      call,
      digest,
      progress,
      bytes_of(call.reduction.dtype),
      call.store(segment_.size()),
      bytes > RoundHeader::kInlineBytes - kCacheLineBytes && bytes <= RoundHeader::kInlineBytes};
  if (call.pattern == Pattern::alltoall) return alltoall(state);
  if (bytes == 0) return synchronise(state);
  const bool sliced = call.pattern == Pattern::allreduce && segment_.size() > 2 &&
                      bytes > kOneRoundBytes / segment_.size();
  const Index step = segment_bytes(call, bytes, sliced);
  for (Index index = 0; index * step < bytes; ++index) {
    const Range part = piece_of({0, bytes}, index, step);
    const bool agreed = call.pattern == Pattern::broadcast ? broadcast(state, part)
                        : sliced                           ? reduce_own_slice(state, part)
                                                           : reduce_everything(state, part);
    if (!agreed) return false;
  }
  return true;
}

// Counts may differ by pair, so each rank also shows how many rounds it needs.
bool ShmCollectives::alltoall(const CallState& state) {
  const comm::Collective& call = state.call;
  const Index step = segment_bytes(call, 0, false);
  Index rounds = ceil_div(call.input_parts.largest() * state.element_bytes, step);
  Index index = 0;
  do {
    const auto piece = [&](const comm::RankParts& parts, int rank) {
      const Range part = parts[rank];
      return piece_of({part.begin * state.element_bytes, part.end * state.element_bytes}, index,
                      step);
    };
    for (int to = 0; to < segment_.size(); ++to) {
      const Range sent = piece(call.input_parts, to);
      if (to == rank_ || sent.size() == 0) continue;
      device_.copy(call.input + sent.begin, segment_.pair_buffer(rank_, to, round() + 1),
                   sent.size(), StoreMode::cached);
    }
    std::memcpy(next_payload(sizeof rounds), &rounds, sizeof rounds);
    if (!synchronise(state)) return false;
    for (int i = 0; i < segment_.size(); ++i) {
      const int from = (rank_ + i) % segment_.size();
      Index theirs = 0;
      std::memcpy(&theirs, payload_of(from, sizeof theirs), sizeof theirs);
      rounds = std::max(rounds, theirs);
      const Range received = piece(call.output_parts, from);
      const std::byte* source = from == rank_ ? call.input + piece(call.input_parts, from).begin
                                              : segment_.pair_buffer(from, rank_, round());
      if (received.size() == 0 || source == call.output + received.begin) continue;
      device_.copy(source, call.output + received.begin, received.size(), state.store);
    }
  } while (++index < rounds);
  return true;
}

bool ShmCollectives::broadcast(const CallState& state, Range bytes) {
  std::byte* buffer = state.call.output + bytes.begin;
  const bool is_root = rank_ == state.call.root;
  if (is_root) copier_.copy(device_, buffer, next_payload(bytes.size()), bytes.size());
  if (!synchronise(state)) return false;
  if (!is_root) {
    device_.copy(payload_of(state.call.root, bytes.size()), buffer, bytes.size(), state.store);
  }
  return true;
}

// Every rank's payload of `bytes` bytes from `offset` on, with `own` in place of this rank's.
std::span<const std::byte* const> ShmCollectives::operands(const std::byte* own, Index bytes,
                                                           Index offset) {
  for (int rank = 0; rank < segment_.size(); ++rank) {
    operands_[rank] = (rank == rank_ ? own : payload_of(rank, bytes)) + offset;
  }
  return operands_;
}

bool ShmCollectives::reduce_everything(const CallState& state, Range bytes) {
  const std::byte* input = state.call.input + bytes.begin;
  device_.copy(input, next_payload(bytes.size()), bytes.size(), StoreMode::cached);
  if (!synchronise(state)) return false;
  device_.reduce(state.call.reduction, operands(input, bytes.size(), 0),
                 state.call.output + bytes.begin, bytes.size() / state.element_bytes, state.store);
  return true;
}

bool ShmCollectives::reduce_own_slice(const CallState& state, Range bytes) {
  const Index length = bytes.size();
  const auto slice_of = [&](int rank) {
    const Range lines = balanced_share(ceil_div(length, kCacheLineBytes), segment_.size(), rank);
    return Range{std::min(lines.begin * kCacheLineBytes, length),
                 std::min(lines.end * kCacheLineBytes, length)};
  };
  const Range own = slice_of(rank_);
  const std::byte* input = state.call.input + bytes.begin;
  device_.copy(input, next_payload(length), own.begin, StoreMode::cached);
  device_.copy(input + own.end, next_payload(length) + own.end, length - own.end,
               StoreMode::cached);
  if (!synchronise(state)) return false;
  device_.reduce(state.call.reduction, operands(input, length, own.begin),
                 next_payload(length) + own.begin, own.size() / state.element_bytes,
                 StoreMode::cached);
  synchronise(state);
  for (int rank = 0; rank < segment_.size(); ++rank) {
    const Range slice = slice_of(rank);
    device_.copy(payload_of(rank, length) + slice.begin,
                 state.call.output + bytes.begin + slice.begin, slice.size(), state.store);
  }
  return true;
}

}  // namespace dfft::shm
