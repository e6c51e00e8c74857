// Collectives among all the ranks of a host, without messages.
//
// In each round every rank fills a header, publishes it, waits for all the others', and reads what
// it needs straight from them. Publishing round n also says that the rank is done with round n - 1,
// so two buffers a rank are enough. The first round of a call carries its digest: checking is free.
#pragma once

#include <vector>

#include "comm/collective.hpp"
#include "device/device.hpp"
#include "transport/shm/segment.hpp"

namespace dfft::shm {

// Filling memory that another core has just read is quickest through the caches if the two share
// one, and else around them: measured 2.5 times quicker on an EPYC. Threads and virtual
// CPUs move, so this keeps timing both ways.
class AdaptiveCopier {
 public:
  void copy(Device& device, const std::byte* from, std::byte* to, Index bytes);

 private:
  Index copies_ = 0;
  double cached_cost_ = 0;  // seconds a byte; 0 until it is known
  double streaming_cost_ = 0;
};

class ShmCollectives final : public comm::NativeCollectives {
 public:
  ShmCollectives(const SharedSegment& segment, int rank, Device& device);

  bool offers(const comm::Collective& call) const override;
  bool run(const comm::Collective& call, comm::Digest digest,
           comm::ProgressEngine& progress) override;

  // Whether `rank` has yet to publish the current round. From any thread.
  bool awaits(int rank) const;

 private:
  struct CallState;

  std::uint64_t round() const { return round_.load(std::memory_order_relaxed); }
  std::byte* payload(int rank, std::uint64_t number, Index bytes) const;
  std::byte* next_payload(Index bytes) const { return payload(rank_, round() + 1, bytes); }
  std::byte* payload_of(int rank, Index bytes) const { return payload(rank, round(), bytes); }
  Index segment_bytes(const comm::Collective& call, Index bytes, bool sliced) const;
  bool synchronise(const CallState& state);

  bool alltoall(const CallState& state);
  bool broadcast(const CallState& state, Range bytes);
  bool reduce_everything(const CallState& state, Range bytes);
  bool reduce_own_slice(const CallState& state, Range bytes);
  std::span<const std::byte* const> operands(const std::byte* own, Index bytes, Index offset);

  const SharedSegment& segment_;
  int rank_;
  Device& device_;
  std::atomic<std::uint64_t> round_ = 0;
  std::vector<const std::byte*> operands_;
  AdaptiveCopier copier_;
};

}  // namespace dfft::shm
