// Ending a communicator, which may wait for other ranks and so outlive its context.
#pragma once

#include <nccl.h>

#include <future>

#include "comm/transport.hpp"

namespace dfft::nccl_module {

// A kernel ends once its data is in NCCL's buffers, and an abort drops what is still there. So a
// healthy communicator is finalised and destroyed, and aborted only if that fails or passes the
// deadline. Its GPU is current.
void destroy_or_abort(ncclComm_t communicator, comm::Clock::time_point deadline) noexcept;

// Keeps the process from exiting, and so from dropping data, before `ended` or the deadline.
void await_at_exit(std::shared_future<void> ended, comm::Clock::time_point deadline) noexcept;

}  // namespace dfft::nccl_module
