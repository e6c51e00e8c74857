#include "transport/nccl/teardown.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <thread>

namespace dfft::nccl_module {
namespace {

struct Teardowns {
  pid_t process = getpid();  // a forked child has none of the threads
  std::mutex mutex;
  std::vector<std::pair<std::shared_future<void>, comm::Clock::time_point>> pending;
};

Teardowns& teardowns() {
  static auto& all = *new Teardowns;
  return all;
}

void await_teardowns() {
  if (teardowns().process != getpid()) return;
  const std::lock_guard lock(teardowns().mutex);
  for (const auto& [ended, deadline] : teardowns().pending) ended.wait_until(deadline);
}

}  // namespace

void destroy_or_abort(ncclComm_t communicator, comm::Clock::time_point deadline) noexcept {
  const comm::Clock::time_point start = comm::Clock::now();
  ncclResult_t state = ncclCommFinalize(communicator);
  while (state == ncclInProgress && comm::Clock::now() < deadline) {
    std::this_thread::sleep_for(
        comm::backoff_time(comm::Clock::now() - start, std::chrono::milliseconds(20)));
    if (ncclCommGetAsyncError(communicator, &state) != ncclSuccess) break;
  }
  state == ncclSuccess ? ncclCommDestroy(communicator) : ncclCommAbort(communicator);
}

void await_at_exit(std::shared_future<void> ended, comm::Clock::time_point deadline) noexcept try {
  // It is registered after CUDA's own handler, and so runs before it.
  [[maybe_unused]] static const int registered = std::atexit(await_teardowns);
  const std::lock_guard lock(teardowns().mutex);
  std::erase_if(teardowns().pending, [](const auto& teardown) {
    return teardown.first.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  teardowns().pending.emplace_back(std::move(ended), deadline);
} catch (const std::bad_alloc&) {
  ended.wait_until(deadline);
}

}  // namespace dfft::nccl_module
