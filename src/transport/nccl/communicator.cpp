#include "transport/nccl/communicator.hpp"

#include <algorithm>
#include <map>

#include "core/os/thread.hpp"
#include "transport/nccl/requirements.hpp"
#include "transport/nccl/teardown.hpp"

namespace dfft::nccl_module {
namespace {

using namespace std::chrono_literals;
using comm::Clock;

constexpr Clock::duration kWatchPeriod = 20ms;
// From an abort until NCCL's own thread can launch nothing more.
constexpr Clock::duration kHaltTime = 1s;
// How long other ranks may keep a context from being finalised, at most.
constexpr std::chrono::duration<double> kShutdownTime = 5s;

// Keeps a GPU current until the thread ends, even if the Gpu does not last that long.
union LastScope {
  ~LastScope() {}

  Gpu::Scope scope;
};

std::shared_ptr<void> token_of(const std::string& id) {
  static std::mutex mutex;
  static auto& tokens = *new std::map<std::string, std::weak_ptr<void>>;
  const std::lock_guard lock(mutex);
  std::erase_if(tokens, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<void> token = tokens[id].lock();
  if (!token) tokens[id] = token = std::make_shared<char>();
  return token;
}

}  // namespace

Communicator::Communicator(comm::Rendezvous& ranks, Gpu& gpu, double timeout_seconds)
    : gpu_(gpu), timeout_seconds_(timeout_seconds), needs_one_thread_(needs_one_thread()) {
  std::shared_ptr<std::byte>
      word;  // letting go of it may wait for the GPU, so an abort comes first
  try {
    join(ranks, word);
  } catch (...) {
    abort({DFFT_ERROR_PEER, "NCCL did not start"});
    if (watchdog_.joinable()) retire_watchdog();
    throw;
  }
}

// NCCL connects its ranks only when they first need it, and that is where it fails for want of
// shared memory or a route. So an allreduce tries it while the ranks can still do without.
void Communicator::join(comm::Rendezvous& ranks, std::shared_ptr<std::byte>& word) {
  const std::vector<std::string> ids = comm::all_or_none(ranks, [&] {
    stream_ = gpu_.make_stream();
    const Gpu::Scope scope(gpu_, stream_.get());
    word = gpu_.borrow_as(Memory::device, 1);
    const auto ended = std::make_shared<std::promise<void>>();
    ended_ = ended->get_future();
    watchdog_ = start_thread("dfft-nccl", [this, ended] {
      watch();
      ended->set_value();
    });
    ncclUniqueId id{};
    if (ranks.rank() == 0) call_nccl([&] { check(ncclGetUniqueId(&id), "starting"); });
    return ranks.rank() == 0 ? comm::to_record(id) : "";
  });
  poll_together(ranks, [&] {
    bool started = false;
    if (!ranks_in_process_) ranks_in_process_ = token_of(ids[0]);
    call_nccl([&] {
      if (communicator_ == nullptr) {
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        const auto id = comm::from_record<ncclUniqueId>(ids[0]);
        check(ncclCommInitRankConfig(&communicator_, ranks.size(), id, ranks.rank(), &config),
              "starting");
      }
      started = settled("starting");
    });
    return started;
  });
  const Calls allreduce = [&](ncclComm_t comm, cudaStream_t stream) {
    return ncclAllReduce(word.get(), word.get(), 1, ncclUint8, ncclSum, comm, stream);
  };
  bool begun = false;
  std::shared_ptr<const Event> end;
  poll_together(ranks, [&] {
    const Gpu::Scope scope(gpu_, stream_.get());
    if (!std::exchange(begun, true)) launch(allreduce, gpu_.record_event());
    if (!end) end = launched();
    const bool reached = end && end->reached();
    require_healthy();
    if (reached) word.reset();
    return reached;
  });
}

// The ranks tell each other how far they are, so that all learn at once if one cannot start.
void Communicator::poll_together(comm::Rendezvous& ranks, const std::function<bool()>& is_done) {
  const Clock::time_point start = Clock::now();
  const auto report = [&]() -> std::string {
    std::this_thread::sleep_for(comm::backoff_time(Clock::now() - start, kWatchPeriod));
    if (is_done()) return "";
    if (!is_overdue(start)) return "starting";
    fail(DFFT_ERROR_TIMEOUT, "NCCL did not start within the timeout of ", timeout_seconds_,
         " s; set NCCL_DEBUG=INFO to see why");
  };
  while (!std::ranges::all_of(comm::all_or_none(ranks, report), &std::string::empty)) {
  }
}

// Runs `calls` under the mutex, with the GPU current, unless there has been a fault.
void Communicator::call_nccl(const std::function<void()>& calls) {
  const auto guarded = [&] {
    if (fault_) throw Error(*fault_);
    const Gpu::Scope scope(gpu_, stream_.get());
    calls();
  };
  std::unique_lock lock(mutex_);
  if (!needs_one_thread_ || fault_) return guarded();
  std::packaged_task<void()> task(guarded);
  delegated_ = &task;
  changed_.notify_all();
  changed_.wait(lock, [this] { return delegated_ == nullptr; });
  task.get_future().get();
}

Communicator::~Communicator() { retire_watchdog(); }

// One thread may finalise several ranks in turn, so only the last in the process waits.
void Communicator::retire_watchdog() noexcept {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return !watching_; });
  const std::weak_ptr<void> others = std::exchange(ranks_in_process_, nullptr);
  const std::chrono::duration<double> timeout(timeout_seconds_);
  auto patience = timeout > 0s ? std::min(timeout, kShutdownTime) : kShutdownTime;
  if (closed_healthy_ && !others.expired()) patience = 0s;
  if (ended_.wait_until(stopped_at_ + patience) == std::future_status::ready)
    return watchdog_.join();
  watchdog_.detach();
  if (closed_healthy_) await_at_exit(ended_, deadline_from(stopped_at_));
}

Clock::time_point Communicator::deadline_from(Clock::time_point start) const {
  const std::chrono::duration<double> timeout(timeout_seconds_);
  return start +
         std::chrono::ceil<Clock::duration>(timeout > 0s ? timeout : std::chrono::years(50));
}

bool Communicator::is_overdue(Clock::time_point since) const {
  return Clock::now() >= deadline_from(since);
}

void Communicator::check(ncclResult_t result, const char* doing) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const std::string_view detail = ncclGetLastError(communicator_);
  stop({result == ncclRemoteError ? DFFT_ERROR_PEER : DFFT_ERROR_DEVICE,
        concat("NCCL failed while ", doing, ": ", ncclGetErrorString(result),
               detail.empty() ? "" : concat(" (", trim(detail), ")"))});
  throw Error(*fault_);
}

// Whether NCCL has done what it was last asked to.
bool Communicator::settled(const char* doing) {
  if (fault_) throw Error(*fault_);
  ncclResult_t state = ncclSuccess;
  check(ncclCommGetAsyncError(communicator_, &state), doing);
  check(state, doing);
  return state == ncclSuccess;
}

void Communicator::stop(const Error& reason) noexcept {
  if (fault_) return;
  fault_ = reason;
  stopped_at_ = Clock::now();
  launches_.clear();
  busy_ = false;
  changed_.notify_all();
}

void Communicator::abort(const Error& reason) noexcept {
  const std::lock_guard lock(mutex_);
  stop(reason);
}

std::shared_ptr<const Event> Communicator::remains() {
  std::unique_lock lock(mutex_);
  const Clock::time_point halted = stopped_at_ + (launching_ ? kHaltTime : 0s);
  lock.unlock();
  ended_.wait_until(halted);
  const Gpu::Scope scope(gpu_, stream_.get());
  return gpu_.record_event();
}

void Communicator::require_healthy() {
  const std::lock_guard lock(mutex_);
  if (fault_) throw Error(*fault_);
}

void Communicator::launch(const Calls& calls, std::shared_ptr<const Event> start) {
  call_nccl([&] {
    gpu_.wait_event(*start);
    launching_ = std::move(start);
    busy_ = true;
    check(ncclGroupStart(), "taking work");
    const ncclResult_t result = calls(communicator_, static_cast<cudaStream_t>(stream_.get()));
    const ncclResult_t ended = ncclGroupEnd();
    check(result, "taking work");
    check(ended, "taking work");
  });
}

std::shared_ptr<const Event> Communicator::launched() {
  std::shared_ptr<const Event> end;
  call_nccl([&] {
    if (!settled("taking work")) return;
    if (launches_.empty()) {
      last_move_ = Clock::now();
      changed_.notify_all();
    }
    end = gpu_.record_event();
    launches_.push_back({std::exchange(launching_, nullptr), end});
  });
  return end;
}

// Time in which this rank's own GPU has not come to the work is no peer's fault.
void Communicator::inspect_launches() {
  for (; !launches_.empty() && launches_.front().end->reached(); last_move_ = Clock::now())
    launches_.pop_front();
  busy_ = launching_ || !launches_.empty();
  if (launches_.empty()) return;
  // While a launch is in progress, its thread asks for errors.
  if (!launching_) settled("moving data");
  if (!launches_.front().start->reached()) last_move_ = Clock::now();
  if (is_overdue(last_move_)) {
    fail(DFFT_ERROR_TIMEOUT, "NCCL did not finish its work within the timeout of ",
         timeout_seconds_,
         " s; check that every rank and its GPU are alive, or raise the option timeout");
  }
}

void Communicator::watch() noexcept {
  std::unique_lock lock(mutex_);
  const auto is_called = [this] { return delegated_ != nullptr || fault_; };
  while (!fault_ || delegated_ != nullptr) {
    changed_.wait(lock, [&] { return is_called() || closing_ || !launches_.empty(); });
    if (!is_called() && !launches_.empty()) changed_.wait_for(lock, closing_ ? 1ms : kWatchPeriod);
    if (delegated_ != nullptr) {
      (*std::exchange(delegated_, nullptr))();
      changed_.notify_all();
    }
    if (fault_) continue;
    try {
      const Gpu::Scope scope(gpu_, stream_.get());
      inspect_launches();
      closed_healthy_ = closing_ && !busy_;
      if (closing_ && launches_.empty()) stop({DFFT_ERROR_STATE, "the context has been finalised"});
    } catch (const std::exception&) {
      const Failure failure = current_failure();
      stop({failure.status, failure.message});
    }
  }
  ncclComm_t ending = std::exchange(communicator_, nullptr);
  const bool healthy = closed_healthy_;
  const Clock::time_point deadline = deadline_from(stopped_at_);
  try {
    const LastScope current{Gpu::Scope(gpu_, nullptr)};
  } catch (const std::exception&) {
    ending = nullptr;  // CUDA has ended, and NCCL with it
  }
  watching_ = false;
  changed_.notify_all();
  lock.unlock();  // from here on, this object may be gone
  if (ending == nullptr) return;
  if (healthy) return destroy_or_abort(ending, deadline);
  ncclCommAbort(ending);
}

}  // namespace dfft::nccl_module
