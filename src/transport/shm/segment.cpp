#include "transport/shm/segment.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>

namespace dfft::shm {
namespace {

static_assert(std::atomic<Index>::is_always_lock_free, "processes share these atomics");

// Every pair has its pipes and buffers, so they shrink as ranks grow.
Index pipe_bytes_for(Index size) {
  constexpr Index kAllPipesBytes = 32 * kMiB;
  const auto share =
      static_cast<Index>(std::bit_floor<std::uint64_t>(kAllPipesBytes / size / size));
  return std::clamp(share, 4 * kKiB, 256 * kKiB);
}

}  // namespace

void RankState::sleep(comm::Clock::duration length, const std::function<bool()>& poll) {
  const std::uint32_t rings = futex_word.load();
  may_sleep = true;
  const timespec limit{0, std::chrono::nanoseconds(length).count()};
  if (!poll()) syscall(SYS_futex, &futex_word, FUTEX_WAIT, rings, &limit, nullptr, 0);
}

void RankState::wake_sleepers() {
  if (!may_sleep.exchange(false)) return;
  ++futex_word;
  syscall(SYS_futex, &futex_word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

SharedSegment::SharedSegment(comm::SharedMemory memory, int size)
    : memory_(std::move(memory)),
      size_(size),
      pipe_bytes_(pipe_bytes_for(size)),
      pair_buffer_bytes_(std::min(pipe_bytes_, 128 * kKiB)) {
  const Index pipe_count = Index{comm::kChannelCount} * size * size;
  headers_ = size * Index{sizeof(RankState)};
  pipes_ = headers_ + kHeaders * size * Index{sizeof(RoundHeader)};
  rank_buffers_ = round_up(pipes_ + pipe_count * Index{sizeof(Pipe)}, 4 * kKiB);
  buffers_ = rank_buffers_ + 2 * kRankBufferBytes * size;
  pair_buffers_ = buffers_ + pipe_count * pipe_bytes_;
  end_ = pair_buffers_ + pair_buffer_bytes_ * size * size;
}

}  // namespace dfft::shm
