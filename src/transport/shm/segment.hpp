// The memory that the ranks of one host share, and what lies where in it. It starts as zeros, and
// only the pages that are used take memory. Ranks are numbered here by their position on the host.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "comm/shared_memory.hpp"
#include "comm/transport.hpp"

namespace dfft::shm {

// What different ranks write stays this far apart, since CPUs fetch cache lines in pairs.
constexpr Index kApartBytes = 2 * kCacheLineBytes;

struct alignas(kApartBytes) RankState {
  // Sleeps for at most `length`, unless poll() or until wake(). A wake() at the very moment of
  // falling asleep can be missed, which spares the waker a fence and costs one short sleep.
  void sleep(comm::Clock::duration length, const std::function<bool()>& poll);
  void wake() {
    if (may_sleep.load(std::memory_order_relaxed)) wake_sleepers();
  }
  void wake_sleepers();

  std::atomic<std::uint32_t> futex_word;
  std::atomic<bool> may_sleep;  // the first to wake it clears this, and spares the others the call
  std::atomic<std::uint64_t> notice;
  std::atomic<bool> left;
};

// A stream of bytes from one rank to another, through a circular buffer.
struct Pipe {
  alignas(kApartBytes) std::atomic<Index> written;
  alignas(kApartBytes) std::atomic<Index> read;
};

// What a rank shows to all in one round of a collective. A small payload travels in the pair of
// cache lines that announces it, and any other in a rank's or a pair's buffer.
struct alignas(kApartBytes) RoundHeader {
  static constexpr Index kInlineBytes = 112;

  std::atomic<std::uint64_t> round;
  std::uint64_t token;
  std::byte inline_payload[kInlineBytes];
};

class SharedSegment {
 public:
  static constexpr Index kRankBufferBytes = 512 * kKiB;

  static Index bytes_for(int size) { return SharedSegment(nullptr, size).end_; }

  SharedSegment(comm::SharedMemory memory, int size);

  int size() const { return size_; }
  // A power of two.
  Index pipe_bytes() const { return pipe_bytes_; }
  Index pair_buffer_bytes() const { return pair_buffer_bytes_; }

  RankState& rank_state(int rank) const { return at<RankState>(0)[rank]; }
  // A rank uses its headers in turn, and its two buffers likewise.
  RoundHeader& header(int rank, std::uint64_t round) const {
    return at<RoundHeader>(headers_)[kHeaders * rank + round % kHeaders];
  }
  std::byte* rank_buffer(int rank, std::uint64_t round) const {
    return at<std::byte>(rank_buffers_) + (2 * rank + round % 2) * kRankBufferBytes;
  }
  // What one rank hands to one other in a round. The two swap buffers each round, so a rank fills
  // the one that it has just emptied, whose cache lines it holds: measured a third faster than
  // refilling its own.
  std::byte* pair_buffer(int from, int to, std::uint64_t round) const {
    const Index number = round % 2 == 0 ? Index{from} * size_ + to : Index{to} * size_ + from;
    return at<std::byte>(pair_buffers_) + number * pair_buffer_bytes_;
  }
  Index pipe_number(int from, int to, comm::Channel channel) const {
    return (static_cast<Index>(channel) * size_ + from) * size_ + to;
  }
  Pipe& pipe(Index number) const { return at<Pipe>(pipes_)[number]; }
  std::byte* pipe_buffer(Index number) const {
    return at<std::byte>(buffers_) + number * pipe_bytes_;
  }

 private:
  static constexpr int kHeaders = 4;

  template <class T>
  T* at(Index offset) const {
    return reinterpret_cast<T*>(memory_.get() + offset);
  }

  comm::SharedMemory memory_;
  int size_;
  Index pipe_bytes_;
  Index pair_buffer_bytes_;
  Index headers_;
  Index pipes_;
  Index rank_buffers_;
  Index buffers_;
  Index pair_buffers_;
  Index end_;
};

}  // namespace dfft::shm
