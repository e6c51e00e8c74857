// What dfft needs of the NCCL that the process has loaded, and of its settings.
#pragma once

#include "comm/rendezvous.hpp"
#include "device/gpu.hpp"

namespace dfft::nccl_module {

// Fails with DFFT_ERROR_UNAVAILABLE if it is too old, or set to block.
void check_library();

// Before 2.27, a call that does not block keeps its state in the calling thread.
bool needs_one_thread();

// Collective. Fails on all ranks if NCCL would find two on one GPU.
void require_own_gpus(comm::Rendezvous& ranks, const Gpu& gpu);

}  // namespace dfft::nccl_module
