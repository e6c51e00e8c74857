// Memory that MPI reads and writes in place of the caller's.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "core/buffer.hpp"

namespace dfft::mpi {

// Buffers of a power of two in size. The one that came back last goes out first, while it is still
// in the cache, and still registered with the network.
class BounceBuffers {
 public:
  using Buffer = std::shared_ptr<std::byte>;

  Buffer take(Index bytes) {
    std::vector<Buffer>& idle = idle_[exponent_for(bytes)];
    if (idle.empty()) add_idle(bytes);
    Buffer buffer = std::move(idle.back());
    idle.pop_back();
    idle_bytes_ -= capacity_for(bytes);
    return buffer;
  }

  // `bytes` are those that it was taken for.
  void give_back(Buffer buffer, Index bytes) {
    if (idle_bytes_ + capacity_for(bytes) > kMostIdleBytes) return;
    idle_[exponent_for(bytes)].push_back(std::move(buffer));
    idle_bytes_ += capacity_for(bytes);
  }

 private:
  static constexpr Index kMostIdleBytes = 32 * kMiB;

  static int exponent_for(Index bytes) {
    return static_cast<int>(std::bit_width<std::uint64_t>(std::max(bytes, kCacheLineBytes) - 1));
  }
  static Index capacity_for(Index bytes) { return Index{1} << exponent_for(bytes); }

  // Large ones are cut from a huge page, which the kernel pins at once for a copy or the network.
  void add_idle(Index bytes) {
    const Index each = capacity_for(bytes);
    const auto memory =
        std::make_shared<HostBuffer>(each < 64 * kKiB ? each : std::max(each, 2 * kMiB));
    for (Index at = 0; at < memory->bytes(); at += each) {
      idle_[exponent_for(bytes)].emplace_back(memory, memory->data() + at);
      idle_bytes_ += each;
    }
  }

  std::array<std::vector<Buffer>, 32> idle_;
  Index idle_bytes_ = 0;
};

}  // namespace dfft::mpi
