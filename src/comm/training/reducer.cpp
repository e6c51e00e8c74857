#include "comm/training/reducer.hpp"

#include <utility>

namespace dfft::comm {

void Reducer::ReductionRound::attempt(Group& group, const std::function<void()>& work) {
  try {
    if (!failure) group.in_step(work);
  } catch (...) {
    const Failure caught = current_failure();
    failure.emplace(caught.status, caught.message);
  }
}

void Reducer::ReductionRound::report() const {
  if (failure) throw AgreedError(failure->first, failure->second);
}

std::vector<ListEntry> Reducer::take_bucket() {
  bucket_bytes_ = 0;
  return std::exchange(bucket_, {});
}

std::function<void()> Reducer::reduction_of(std::vector<ListEntry> buffers, bool last) {
  return [&group = group_, gpus = gpus_, events = std::exchange(events_, {}), round = round_,
          listed = std::move(buffers), last, number = buckets_++] {
    round->attempt(group, [&] {
      group.counters().reducer_buckets.add_in_turn(1);
      const std::string name =
          concat(last ? "dfft_reducer_finish" : "dfft_reducer_add", " bucket=", number);
      if (gpus == nullptr) return perform_list(group, name, round->settings, listed);
      const Gpu::ProfilerRange annotation(gpus->gpu(), name.c_str());
      gpus->complete([&] {
        for (const auto& event : events) gpus->gpu().wait_event(*event);
        perform_list(*gpus, name, round->settings, listed);
      });
    });
    if (last || !round->settings.coalesces()) round->report();
  };
}

void Reducer::start(const std::function<void()>& work) {
  if (!settings().coalesces()) return group_.run(work);
  newest_ = group_.submit(work);
}

void Reducer::refuse() {
  group_.in_step([this] {
    start([&group = group_, round = round_, refusal = group_.refusal()] {
      round->attempt(group, refusal);
    });
  });
}

void Reducer::add(const FunctionRef<ListEntry()>& read) {
  ListEntry buffer{};
  try {
    buffer = read();
    if (settings().coalesces()) overlaps_.insert(buffer);
  } catch (...) {
    refuse();
    throw;
  }
  group_.in_step([&] { put_in_bucket(buffer); });
}

void Reducer::put_in_bucket(const ListEntry& buffer) {
  const Index room = settings().coalesces() ? settings().bucket_bytes() : 0;
  if (buffer.bytes() >= room) return start(reduction_of({buffer}, false));
  if (bucket_bytes_ + buffer.bytes() > room) start(reduction_of(take_bucket(), false));
  bucket_.push_back(buffer);
  bucket_bytes_ += buffer.bytes();
  if (bucket_bytes_ == room) start(reduction_of(take_bucket(), false));
}

std::function<void()> Reducer::end_round() {
  auto next = std::make_shared<ReductionRound>(settings());
  std::function<void()> work = reduction_of(take_bucket(), true);
  round_ = std::move(next);
  buckets_ = 0;
  overlaps_.clear();
  return work;
}

// If a bucket has broken the group, that bucket's failure is the one to report.
void Reducer::finish() {
  const std::shared_ptr<const ReductionRound> ended = round_;
  const std::function<void()> work = end_round();
  group_.drain();
  ended->report();
  group_.run(work);
}

std::shared_ptr<const WorkResult> Reducer::submit_finish() {
  return newest_ = group_.submit(end_round());
}

void Reducer::wait() const noexcept {
  if (newest_) group_.progress().wait(*newest_);
}

void Reducer::require_finished() const {
  // An inline reducer's add has reported its own failure.
  if (settings().coalesces()) round_->report();
  if (bucket_bytes_ == 0) return;
  fail(DFFT_ERROR_STATE, "the last ", bucket_.size(),
       " of its buffers were not reduced; call dfft_reducer_finish after the last add");
}

}  // namespace dfft::comm
