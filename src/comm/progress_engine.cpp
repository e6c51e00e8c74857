#include "comm/progress_engine.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/buffer.hpp"
#include "core/os/thread.hpp"

namespace dfft::comm {
namespace {

using namespace std::chrono_literals;
using Cause = FaultNotice::Cause;

std::atomic<bool> any_timed_out = false;

// Waking a sleeper takes some 50 microseconds on a virtual machine, so shorter waits are spun.
constexpr Clock::duration kSpinTime = 100us;
constexpr Clock::duration kOversubscribedSpinTime = 1us;
constexpr int kPollsPerClockReading = 8;
constexpr Clock::duration kFaultCheckPeriod = 20ms;
// What a waiting rank has to answer another's timeout in, on a loaded host.
constexpr Clock::duration kSilentRankSearchTime = 500ms;

}  // namespace

ProgressEngine::ProgressEngine(std::unique_ptr<Transport> transport, WaitPolicy wait_policy)
    : transport_(std::move(transport)), traits_(transport_->traits()), wait_policy_(wait_policy) {}

ProgressEngine::~ProgressEngine() { close(); }

void ProgressEngine::close() noexcept {
  // The connections of a forked child are its parent's, and must be left as they are.
  if (inherited() && size() > 1) return leak(transport_);
  const std::lock_guard lock(giving_up_);
  broken_.store(true, std::memory_order_release);
  transport_.reset();
}

void ProgressEngine::retire(const std::string& reason) {
  const std::lock_guard lock(giving_up_);
  fault_ = Error(DFFT_ERROR_STATE, reason);
  retired_ = true;
  broken_.store(true, std::memory_order_release);
}

void ProgressEngine::refuse() const {
  if (!broken()) {
    fail(DFFT_ERROR_STATE,
         "the context belongs to the parent process; a forked child can only make and run plans "
         "with distribution=local, or call dfft_init");
  }
  if (!fault_ && !gave_up_) fail(DFFT_ERROR_STATE, "the context has been finalised");
  if (retired_) fail(DFFT_ERROR_STATE, "the context cannot communicate: ", fault_->what());
  fail(DFFT_ERROR_STATE, "the context can no longer communicate, so finalise it; earlier, ",
       fault_ ? fault_->what() : "memory ran out");
}

void ProgressEngine::keep_waiting(int peer, const std::function<bool()>& ready) {
  bool moved = false;
  bool done = false;
  ScopedTimer timer(Activity::waiting);
  const auto poll = [&] {
    timer.record(Activity::waiting);
    moved = transport_->progress();
    if (moved) timer.record(Activity::communicating);
    done = ready();
    return moved || done;
  };
  const Clock::duration spin_time =
      wait_policy_.oversubscribed ? kOversubscribedSpinTime : kSpinTime;
  const bool needs_attention = traits_.needs_caller && Worker::in_background();
  Clock::time_point last_move = Clock::now();
  Clock::time_point last_check = last_move;
  Clock::duration unattended{};
  while (!broken()) {
    for (int i = 0; i < kPollsPerClockReading && !moved && !done && !poll(); ++i) cpu_relax();
    if (done) return;
    const Clock::time_point now = Clock::now();
    if (std::exchange(moved, false)) last_move = now;
    if (now - last_check >= kFaultCheckPeriod) {
      // Time in which the caller kept the transport from working is no peer's fault.
      if (needs_attention && !attended_.exchange(false)) unattended += now - last_check;
      last_check = now;
      look_for_faults(peer);
      const std::chrono::duration<double> silence = now - last_move - unattended;
      if (wait_policy_.timeout_seconds > 0 && silence.count() >= wait_policy_.timeout_seconds) {
        give_up({Cause::timed_out, peer});
      }
    } else if (now - last_move > spin_time) {
      transport_->back_off(now - last_move, std::cref(poll));
    }
  }
  if (fault_) throw Error(*fault_);
  refuse();
}

// A peer that gave up and then left is not the cause, so its notice comes first.
void ProgressEngine::look_for_faults(int peer) {
  const std::optional<int> lost = transport_->lost_peer();
  std::vector<FaultNotice> notices(size());
  transport_->progress();
  transport_->read_notices(notices);
  const auto heard = [&](Cause cause) {
    return std::ranges::find(notices, cause, &FaultNotice::cause);
  };
  for (const Cause cause : {Cause::aborted, Cause::lost}) {
    if (heard(cause) != notices.end()) return give_up(*heard(cause));
  }
  if (heard(Cause::timed_out) != notices.end()) return give_up({Cause::timed_out, peer});
  if (lost) give_up({Cause::lost, *lost});
}

bool some_wait_timed_out() noexcept { return any_timed_out; }

void ProgressEngine::give_up(FaultNotice notice) {
  const std::lock_guard lock(giving_up_);
  if (broken()) return;
  if (notice.cause == Cause::timed_out) any_timed_out = true;
  transport_->announce(notice);
  gave_up_ = true;
  try {
    fault_ = explain(notice);
  } catch (...) {
    broken_.store(true, std::memory_order_release);
    throw;
  }
  broken_.store(true, std::memory_order_release);
}

Error ProgressEngine::explain(FaultNotice notice) {
  if (notice.cause == Cause::timed_out) return {DFFT_ERROR_TIMEOUT, find_silent_ranks(notice.rank)};
  if (notice.cause == Cause::lost) {
    return {DFFT_ERROR_PEER, concat("rank ", notice.rank,
                                    " is gone: it died, finalised its context or was cut off")};
  }
  return {
      notice.rank == rank() ? DFFT_ERROR_STATE : DFFT_ERROR_PEER,
      concat("rank ", notice.rank,
             " aborted the context, by dfft_abort, dfft_request_cancel or a failure of its own")};
}

// The rank that this one waits for may itself be waiting. Every waiting rank answers a timeout with
// the rank that it waits for, and the chain of answers ends at the silent one.
std::string ProgressEngine::find_silent_ranks(int awaited) {
  std::vector<FaultNotice> notices(size());
  notices[rank()] = {Cause::timed_out, awaited};
  const auto is_silent = [&](int r) { return notices[r].cause == Cause::none; };
  const Clock::time_point end = Clock::now() + kSilentRankSearchTime;
  std::vector<int> silent;
  do {
    std::this_thread::sleep_for(1ms);
    transport_->progress();
    transport_->read_notices(notices);
    silent = RankSubset::everyone(rank(), size()).ranks;
    std::erase_if(silent, std::not_fn(is_silent));
  } while (!silent.empty() && Clock::now() < end);

  for (int hops = 0; hops < size() && !is_silent(awaited); ++hops) awaited = notices[awaited].rank;
  const char* remedy = "; check that the ranks make matching calls, or raise the option timeout";
  if (!is_silent(awaited)) {
    return concat("rank ", awaited, " and rank ", notices[awaited].rank,
                  " did not meet within the timeout of ", wait_policy_.timeout_seconds, " s",
                  remedy);
  }
  std::erase(silent, awaited);
  return concat(
      "rank ", awaited, " stayed silent until the timeout of ", wait_policy_.timeout_seconds, " s",
      silent.empty() ? "" : concat(", and ", name_ranks(silent), " did not answer either"), remedy);
}

void ProgressEngine::swap(int to, std::span<const std::byte> sent, int from,
                          std::span<std::byte> received) {
  require_usable();
  ScopedMessage incoming(*transport_);
  ScopedMessage outgoing(*transport_);
  incoming.post(SendOrReceive::receive, from, Channel::collective, received.data(),
                std::ssize(received));
  outgoing.post(SendOrReceive::send, to, Channel::collective, sent.data(), std::ssize(sent));
  await(incoming);
  await(outgoing);
}

bool ProgressEngine::test(const WorkResult& outcome) noexcept {
  const bool over = outcome.ready();
  // Another thread may have given up, and had to leave it to this one to tell the other ranks.
  if (!over || (broken() && !inherited())) attend();
  return over;
}

void ProgressEngine::attend() noexcept {
  if (!traits_.needs_caller || !transport_) return;
  attended_.store(true);
  try {
    transport_->progress();
  } catch (...) {
    abort();
  }
}

void ProgressEngine::wait(const WorkResult& outcome) noexcept {
  const Clock::time_point start = Clock::now();
  while (traits_.needs_caller && transport_ && !test(outcome)) {
    transport_->back_off(Clock::now() - start, [] { return false; });
  }
  outcome.wait();
}

void ProgressEngine::abort() noexcept {
  if (size() > 1 && inherited()) return;
  try {
    give_up({Cause::aborted, rank()});
  } catch (...) {
    return;  // broken all the same, only without a message
  }
}

// Bruck's allgather: a rank holds the records of the ranks from itself on, and doubles them each
// round with those of the rank that follows its last.
std::vector<std::string> SubsetRendezvous::exchange(std::string_view record) {
  std::vector<std::string> records{std::string(record)};
  for (int held = 1; held < size(); held *= 2) {
    const int to = subset_[rank() - held];
    const int from = subset_[rank() + held];
    const std::string sent = pack(std::span(records).first(std::min(held, size() - held)));
    std::string received(sizeof(Index), '\0');
    swap_bytes(to, to_record<Index>(std::ssize(sent)), from, received);
    const auto bytes = from_record<Index>(received);
    if (bytes <= 0 || bytes > kMaxMessageBytes) refuse_record();
    received.resize(bytes);
    swap_bytes(to, sent, from, received);
    for (std::string& theirs : unpack(received)) records.push_back(std::move(theirs));
  }
  if (std::ssize(records) != size()) refuse_record();
  std::rotate(records.begin(), records.end() - rank(), records.end());
  return records;
}

std::vector<std::string> SubsetRendezvous::exchange_each(std::span<const std::string> records) {
  std::vector<std::string> received(records.begin(), records.end());
  for (int step = 1; step < size(); ++step) {
    const int to = subset_.wrap(rank() + step);
    const int from = subset_.wrap(rank() - step);
    swap_bytes(subset_[to], records[to], subset_[from], received[from]);
  }
  return received;
}

void SubsetRendezvous::swap_bytes(int to, std::string_view sent, int from, std::string& received) {
  progress_.swap(to, std::as_bytes(std::span(sent)), from,
                 std::as_writable_bytes(std::span(received)));
}

}  // namespace dfft::comm
