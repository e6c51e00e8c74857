#include "comm/group.hpp"

namespace dfft::comm {
namespace {

constexpr CacheLimits kScheduleCacheLimits = {256, 16 * kMiB};

// What every rank that has failed offers, so that it matches no call.
constexpr Digest kRefusal = {0x7265667573656421};

constexpr Digest kUnchecked = {0x756e636865636b21};

// A reduction that widens goes this much at a time, so that its extra memory is bounded.
constexpr Index kWidenedElements = kMiB;

Index widened_bytes(const Collective& call) {
  return std::min(call.count, kWidenedElements) * bytes_of(DType::float32);
}

// A 64-bit word for each rank.
Collective alltoall_of_words(const void* input, void* output) {
  return {.pattern = Pattern::alltoall,
          .input = static_cast<const std::byte*>(input),
          .output = static_cast<std::byte*>(output),
          .input_parts = {1, 1},
          .output_parts = {1, 1},
          .count = 1,
          .reduction = {DType::uint64}};
}

}  // namespace

Group::Group(std::unique_ptr<Transport> transport, Settings settings, Device& device,
             Worker& worker)
    : settings_(std::move(settings)),
      device_(device),
      worker_(worker),
      progress_(std::move(transport), settings_.wait_policy),
      selector_(settings_.arrangement.value_or(settings_.topology),
                LinkSpeeds::typical(transport_name())),
      native_(progress_.transport().native()),
      point_to_point_(progress_, settings_.check, timers()),
      schedules_(kScheduleCacheLimits),
      data_(progress_.transport(), device),
      exchanged_{.pattern = Pattern::alltoall, .per_rank = true} {
  if (native_ == nullptr && size() > 1)
    native_ = &digest_exchange_.emplace(progress_.transport(), device);
}

std::shared_ptr<const WorkResult> Group::submit(std::function<void()> work) {
  progress_.require_usable();
  // The count falls when the Worker lets go of the work, whatever became of it.
  ++submitted_;
  const std::shared_ptr<void> counted(nullptr, [this](void*) { --submitted_; });
  return worker_.submit(
      [this, counted, reserved = reserve_turn(false), run = std::move(work)]() mutable {
        const CallOrder::Turn turn = std::move(reserved);
        progress_.require_usable();
        in_step(run);
      });
}

void Group::decline(bool blocking) {
  if (!checks() || size() == 1) return;
  in_step([&] {
    if (blocking) return run(refusal());
    submit(refusal());
  });
}

// It keeps a copy of the reason, since a Worker outlives the caller's handling of the original.
std::function<void()> Group::refusal() {
  const Failure failure = current_failure();
  return [this, status = failure.status, message = std::string(failure.message)] {
    if (checks()) refuse(std::make_exception_ptr(Error(status, message)));
    throw AgreedError(status, message);  // without checks, the caller vouches for that
  };
}

void Group::drain() noexcept {
  if (const auto last = worker_.newest()) progress_.wait(*last);
}

void Group::close() noexcept {
  drain();
  point_to_point_.close();
  borrowed_.clear();
  progress_.close();
}

std::map<std::string_view, Index> Group::counter_values() const {
  const ByteCounters& messages = progress_.transport().traffic();
  const CacheStats schedules = schedules_.stats();
  std::map<std::string_view, Index> counts = {
      {"collective_calls", counters_.collective_calls.get()},
      {"reducer_buckets", counters_.reducer_buckets.get()},
      {"transfer_calls", counters_.transfer_calls.get()},
      {"transform_calls", counters_.transform_calls.get()},
      {"bytes_sent", messages.sent.get() + counters_.native.sent.get()},
      {"bytes_received", messages.received.get() + counters_.native.received.get()},
      {"schedule_cache_hits", schedules.hits},
      {"schedule_cache_misses", schedules.misses}};
  if (settings_.timers) {
    counts.insert({{"computing_ns", counters_.times.nanoseconds(Activity::computing)},
                   {"communicating_ns", counters_.times.nanoseconds(Activity::communicating)},
                   {"waiting_ns", counters_.times.nanoseconds(Activity::waiting)}});
  }
  return counts;
}

std::shared_ptr<std::byte> Group::borrow(Index bytes) {
  if (bytes == 0) return nullptr;
  const auto is_free = [](const auto& buffer) { return buffer.use_count() == 1; };
  auto found = std::ranges::find_if(
      borrowed_, [&](const auto& buffer) { return is_free(buffer) && buffer->bytes() >= bytes; });
  if (found == borrowed_.end()) {
    std::erase_if(borrowed_, is_free);
    found = borrowed_.insert(borrowed_.end(), std::make_shared<HostBuffer>(bytes));
  }
  return {*found, (*found)->data()};
}

bool Group::runs_natively(const Collective& call) const {
  return native_ != nullptr && native_->offers(call) && !call.packed && !call.striped() &&
         !selector_.prefers_schedule(call);
}

void Group::run_natively(const Collective& call, Digest digest) {
  if (!native_->run(call, digest, progress_)) explain_mismatch(call);
  count_native(call);
}

// There are no messages to count, so what counts is the data that leaves and reaches this rank.
void Group::count_native(const Collective& call) {
  const auto foreign_bytes = [&](const RankParts& parts) {
    Index elements = parts.stride == 0 ? parts.count : parts.count * (size() - 1);
    for (const Range& part : parts.listed) elements += part.size();
    if (!parts.listed.empty()) elements -= parts[rank()].size();
    return elements * call.element_bytes();
  };
  const bool one_way = call.pattern == Pattern::broadcast;
  if (!one_way || rank() == call.root)
    counters_.native.sent.add_in_turn(foreign_bytes(call.input_parts));
  if (!one_way || rank() != call.root)
    counters_.native.received.add_in_turn(foreign_bytes(call.output_parts));
}

bool Group::digests_match(Digest digest) {
  if (size() == 1) return digest.balance == 0;
  const ScopedTimer timer(timers(), Activity::communicating);
  return native_->run({}, digest, progress_);
}

// Every rank has seen the digests differ, so all come here.
void Group::explain_mismatch(const std::function<std::string()>& describe) {
  SubsetRendezvous ranks(progress_);
  require_same_call(all_or_none(ranks, describe));
}

// If the calls read the same, two ranks of an all-to-all differ on what goes between them.
void Group::require_same(const Collective& call) {
  explain_mismatch([&] { return call.describe(); });
  std::vector<Index> sent(size());
  std::vector<Index> offered(size());
  for (int peer = 0; peer < size(); ++peer) sent[peer] = call.input_parts[peer].size();
  execute(data_, alltoall_of_words(sent.data(), offered.data()));
  explain_mismatch([&] {
    for (int peer = 0; peer < size(); ++peer) {
      if (offered[peer] == call.output_parts[peer].size()) continue;
      fail(DFFT_ERROR_MISMATCH, "ranks disagree: rank ", peer, " passed send_counts[", rank(),
           "]=", offered[peer], "; rank ", rank(), " passed recv_counts[", peer,
           "]=", call.output_parts[peer].size(), "; make them equal");
    }
    return "";
  });
}

void Group::explain_mismatch(const Collective& call) {
  require_same(call);
  fail(DFFT_ERROR_INTERNAL, "the ranks' digests of ", call.describe(), " differ");
}

void Group::agree(const std::function<std::string()>& describe) {
  std::string call;
  try {
    call = describe();
  } catch (...) {
    refuse(std::current_exception());
  }
  agree(Digest::of(call), [&call] { return call; });
}

void Group::agree(Digest digest, const std::function<std::string()>& describe) {
  if (digests_match(digest)) return;
  explain_mismatch(describe);
  throw AgreedError(DFFT_ERROR_MISMATCH,
                    concat("ranks disagree on ", describe(), "; make the same call on every rank"));
}

void Group::refuse(const std::exception_ptr& reason) {
  if (!digests_match(kRefusal)) {
    explain_mismatch([&]() -> std::string { std::rethrow_exception(reason); });
  }
  try {
    std::rethrow_exception(reason);
  } catch (...) {
    const Failure failure = current_failure();
    throw AgreedError(failure.status, failure.message);
  }
}

std::vector<std::string> Group::allgather(std::string_view record) {
  return SubsetRendezvous(progress_).exchange(record);
}

void Group::alltoall(const void* from, std::span<const Range> sent, void* to,
                     std::span<const Range> received) {
  exchanged_.input = static_cast<const std::byte*>(from);
  exchanged_.output = static_cast<std::byte*>(to);
  exchanged_.input_parts.listed.assign(sent.begin(), sent.end());
  exchanged_.output_parts.listed.assign(received.begin(), received.end());
  perform_agreed(exchanged_);
}

void Group::perform_agreed(const Collective& call) {
  const ScopedTimer timer(timers(), Activity::communicating);
  if (runs_natively(call)) return run_natively(call, kUnchecked);
  if (call.widens()) return execute_widened(call, borrow(widened_bytes(call)).get());
  execute(data_, call);
}

void Group::execute_widened(const Collective& call, std::byte* floats) {
  const Codec& codec = *device_.codec();
  const bool has_output = call.output_parts.count > 0;
  for (Index done = 0; done < call.count; done += kWidenedElements) {
    const Index count = std::min(kWidenedElements, call.count - done);
    const Index offset = done * call.element_bytes();
    codec.widen(call.input + offset, count, floats);
    Collective wide = call.on(floats, count, DType::float32);
    if (!has_output) wide.output_parts = {};
    execute(data_, wide);
    if (has_output) codec.narrow(floats, count, call.output + offset);
  }
}

std::optional<SharedWindow> Group::share(Index bytes) {
  if (size() > 1 && transport_name() != choice_name(Key::transport, TransportKind::shm)) {
    return std::nullopt;
  }
  SubsetRendezvous ranks(progress_);
  return SharedWindow(
      share_memory(ranks, *settings_.mappings, bytes, RankSubset::everyone(rank(), size()).ranks));
}

void Group::perform(const Collective& call) {
  const ScopedTimer timer(timers(), Activity::communicating);
  if (runs_natively(call)) return run_natively(call, call.digest(rank()));
  if (call.pattern == Pattern::barrier) {
    if (!digests_match(call.digest(rank()))) explain_mismatch(call);
    return;
  }
  std::shared_ptr<const Schedule> schedule;
  std::shared_ptr<std::byte> floats;
  prepare_or_refuse([&] {
    if (call.widens()) {
      floats = borrow(widened_bytes(call));
    } else {
      schedule = prepare(data_, call);
    }
  });
  if (checks() && !digests_match(call.digest(rank()))) explain_mismatch(call);
  call.widens() ? execute_widened(call, floats.get()) : finish(data_);
}

std::shared_ptr<const Schedule> Group::prepare(ScheduleExecutor& executor, const Collective& call) {
  Selection selection = selector_.select(call);
  selection.method.in_rounds = progress_.traits().in_rounds;
  const ScheduleKey& method = selection.method;
  auto schedule = schedules_.find_or_make(method, [&] {
    auto made =
        std::make_shared<const Schedule>(make_schedule(method, rank(), selector_.topology()));
    if (settings_.logger.enabled(LogLevel::debug)) {
      settings_.logger.log(LogLevel::debug, call.describe(), " runs as ",
                           choice_name(Key::algorithm, method.algorithm), ":\n",
                           trim(made->describe()));
    }
    return made;
  });
  executor.prepare(call, *schedule, selection.segment_bytes / call.element_bytes());
  return schedule;
}

// A rank that stops halfway, for whatever reason, is out of step for good.
void Group::finish(ScheduleExecutor& executor) {
  try {
    while (const Message* message = executor.advance()) progress_.await(*message);
  } catch (...) {
    abort();
    executor.abandon();
    throw;
  }
}

void Group::execute(ScheduleExecutor& executor, const Collective& call) {
  const std::shared_ptr<const Schedule> schedule = prepare(executor, call);
  finish(executor);
}

}  // namespace dfft::comm
