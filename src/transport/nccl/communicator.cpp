#include "transport/nccl/communicator.hpp"

#include <algorithm>

#include "core/os/thread.hpp"

namespace dfft::nccl_module {
namespace {

using namespace std::chrono_literals;
using comm::Clock;

constexpr Clock::duration kWatchPeriod = 20ms;
// How long what this rank has sent may take to leave it, once its kernels have ended.
constexpr Clock::duration kFlushTime = 1s;
// From an abort until NCCL's own thread can launch nothing more.
constexpr Clock::duration kHaltTime = 1s;
// How long the other ranks of the host may keep an abort from ending, at most.
constexpr std::chrono::duration<double> kShutdownTime = 5s;

// Keeps a GPU current until the thread ends, even if the Gpu does not last that long.
union LastScope {
  ~LastScope() {}

  Gpu::Scope scope;
};

}  // namespace

Communicator::Communicator(comm::Rendezvous& ranks, Gpu& gpu, double timeout_seconds)
    : gpu_(gpu), timeout_seconds_(timeout_seconds) {
  try {
    join(ranks);
  } catch (...) {
    abort({DFFT_ERROR_PEER, "NCCL did not start"});
    if (watchdog_.joinable()) retire_watchdog();
    throw;
  }
}

// The ranks tell each other how far they are, so that all learn at once if one cannot start.
void Communicator::join(comm::Rendezvous& ranks) {
  const std::vector<std::string> ids = comm::all_or_none(ranks, [&] {
    stream_ = gpu_.make_stream();
    const auto aborted = std::make_shared<std::promise<void>>();
    aborted_ = aborted->get_future();
    watchdog_ = start_thread("dfft-nccl", [this, aborted] {
      if (ncclComm_t ended = watch()) ncclCommAbort(ended);
      aborted->set_value();
    });
    const std::lock_guard lock(mutex_);
    ncclUniqueId id{};
    if (ranks.rank() == 0) check(ncclGetUniqueId(&id), "starting");
    return ranks.rank() == 0 ? comm::to_record(id) : "";
  });
  const Clock::time_point start = Clock::now();
  const auto report = [&]() -> std::string {
    const Gpu::Scope scope(gpu_, stream_.get());
    const std::lock_guard lock(mutex_);
    if (communicator_ == nullptr && !fault_) {
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      config.blocking = 0;
      check(ncclCommInitRankConfig(&communicator_, ranks.size(),
                                   comm::from_record<ncclUniqueId>(ids[0]), ranks.rank(), &config),
            "starting");
    }
    std::this_thread::sleep_for(comm::backoff_time(Clock::now() - start, kWatchPeriod));
    if (settled("starting")) return "";
    if (!is_overdue(start)) return "starting";
    fail(DFFT_ERROR_TIMEOUT, "NCCL did not start within the timeout of ", timeout_seconds_,
         " s; set NCCL_DEBUG=INFO to see why");
  };
  while (!std::ranges::all_of(comm::all_or_none(ranks, report), &std::string::empty)) {
  }
}

Communicator::~Communicator() { retire_watchdog(); }

void Communicator::retire_watchdog() noexcept {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return !watching_; });
  const std::chrono::duration<double> timeout(timeout_seconds_);
  const auto wait_policy = timeout > 0s ? std::min(timeout, kShutdownTime) : kShutdownTime;
  const bool ended = aborted_.wait_until(stopped_at_ + wait_policy) == std::future_status::ready;
  ended ? watchdog_.join() : watchdog_.detach();
}

bool Communicator::is_overdue(Clock::time_point since) const {
  const std::chrono::duration<double> waited = Clock::now() - since;
  return timeout_seconds_ > 0 && waited.count() >= timeout_seconds_;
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
  aborted_.wait_until(halted);
  const Gpu::Scope scope(gpu_, stream_.get());
  return gpu_.record_event();
}

void Communicator::require_healthy() {
  const std::lock_guard lock(mutex_);
  if (fault_) throw Error(*fault_);
}

void Communicator::launch(const Calls& calls, std::shared_ptr<const Event> start) {
  const Gpu::Scope scope(gpu_, stream_.get());
  const std::lock_guard lock(mutex_);
  if (fault_) throw Error(*fault_);
  gpu_.wait_event(*start);
  launching_ = std::move(start);
  busy_ = true;
  check(ncclGroupStart(), "taking work");
  const ncclResult_t result = calls(communicator_, static_cast<cudaStream_t>(stream_.get()));
  const ncclResult_t ended = ncclGroupEnd();
  check(result, "taking work");
  check(ended, "taking work");
}

std::shared_ptr<const Event> Communicator::launched() {
  const Gpu::Scope scope(gpu_, stream_.get());
  const std::lock_guard lock(mutex_);
  if (!settled("taking work")) return nullptr;
  if (launches_.empty()) {
    last_move_ = Clock::now();
    changed_.notify_all();
  }
  launches_.push_back({std::exchange(launching_, nullptr), gpu_.record_event()});
  return launches_.back().end;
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

// ncclCommDestroy would wait for the other ranks of the host, whatever becomes of them.
void Communicator::flush() {
  check(ncclCommFinalize(communicator_), "finishing");
  const Clock::time_point end = Clock::now() + kFlushTime;
  while (!settled("finishing") && Clock::now() < end) std::this_thread::sleep_for(100us);
  stop({DFFT_ERROR_STATE, "the context has been finalised"});
}

// Gives what is to be aborted, with its GPU current.
ncclComm_t Communicator::watch() noexcept {
  std::unique_lock lock(mutex_);
  while (!fault_) {
    changed_.wait(lock, [this] { return closing_ || fault_ || !launches_.empty(); });
    if (!launches_.empty()) changed_.wait_for(lock, closing_ ? 1ms : kWatchPeriod);
    try {
      const Gpu::Scope scope(gpu_, stream_.get());
      if (!fault_) launches_.empty() ? flush() : inspect_launches();
    } catch (const std::exception&) {
      const Failure failure = current_failure();
      stop({failure.status, failure.message});
    }
  }
  watching_ = false;
  changed_.notify_all();
  try {
    const LastScope current{Gpu::Scope(gpu_, nullptr)};
    return std::exchange(communicator_, nullptr);
  } catch (const std::exception&) {
    return nullptr;  // CUDA has ended, and NCCL with it
  }
}

}  // namespace dfft::nccl_module
