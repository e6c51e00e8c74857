// Reduces buffers as they become ready, such as gradients in a backward pass.
//
// Ranks compare each bucket, and whether it is the last before a finish. So ranks that add
// different things find out in one and the same step. From there to the finish none of them
// communicates, which leaves them in step however many more buffers each adds.
#pragma once

#include "comm/gpu/gpu_lists.hpp"
#include "core/function_ref.hpp"

namespace dfft::comm {

// For one thread at a time. Its work does not refer to it, so it may go while that is pending.
class Reducer {
 public:
  // `gpus` is NULL on the CPU.
  Reducer(Group& group, GpuGroup* gpus, ListSettings settings)
      : group_(group), gpus_(gpus), round_(std::make_shared<ReductionRound>(std::move(settings))) {}

  const ListSettings& settings() const { return round_->settings; }

  // `read` gives the buffer. If it throws, the round fails on every rank.
  void add(const FunctionRef<ListEntry()>& read);
  // Buffers that are added from now on are ready only once a GPU has come this far.
  void wait_event(std::shared_ptr<const Event> event) { events_.push_back(std::move(event)); }
  // While handling an exception: fails the round on every rank, for that reason.
  void refuse();
  // Ends the round, and reports how all of it went.
  void finish();
  std::shared_ptr<const WorkResult> submit_finish();
  // Waits for the buckets that are under way.
  void wait() const noexcept;
  // After that: fails if something that was added since the last finish has not been reduced.
  void require_finished() const;

 private:
  // From one finish to the next. Only collective work touches the failure.
  struct ReductionRound {
    explicit ReductionRound(ListSettings own) : settings(std::move(own)) {}

    // Does nothing once the round has failed.
    void attempt(Group& group, const std::function<void()>& work);
    void report() const;

    const ListSettings settings;
    std::optional<std::pair<dfft_status, std::string>> failure;
  };

  std::function<void()> reduction_of(std::vector<ListEntry> buffers, bool last);
  std::function<void()> end_round();
  void put_in_bucket(const ListEntry& buffer);
  std::vector<ListEntry> take_bucket();
  void start(const std::function<void()>& work);

  Group& group_;
  GpuGroup* gpus_;
  std::vector<std::shared_ptr<const Event>> events_;  // that no bucket has waited for yet
  std::shared_ptr<ReductionRound> round_;
  std::vector<ListEntry> bucket_;
  Index bucket_bytes_ = 0;
  Index buckets_ = 0;
  OverlapChecker overlaps_;
  std::shared_ptr<const WorkResult> newest_;  // of its work in the background
};

}  // namespace dfft::comm
