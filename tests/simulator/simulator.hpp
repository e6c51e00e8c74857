// A strict stand-in, on the host, for the parts of the CUDA runtime, cuFFT, NVRTC and NCCL that
// dfft calls.
//
// It does whatever the libraries' contracts allow that would hurt a careless caller. Where a call
// breaks a contract, it prints "simulator: " and the reason, and aborts the process. It says
// nothing of speed. SIMULATED_GPUS in the environment is the number of GPUs, 1 by default, and
// SIMULATOR_SEED varies the order of its work. SIMULATOR_THREADS fixes the order in which a block's
// threads start and leave barriers: forward, reversed or shuffled. SIMULATED_ARCHITECTURE is 90, as
// in sm_90, by default. With SIMULATOR_SOURCES, generated kernels are written to that folder in
// place of being compiled, and cannot be launched.
//
// This header is what tests can make it do.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#define SIMULATOR_API __attribute__((visibility("default")))

namespace simulator {

// The call of that name, after `spared` more that succeed, fails once with `code`. The name
// "NCCL's connection" stands for a group's first use of a peer.
SIMULATOR_API void fail_call(const char* name, int code, int spared = 0);
// Takes that back. Tells whether the failure had yet to happen.
SIMULATOR_API bool cancel_failure();

// Of each GPU; 1 GiB at first.
SIMULATOR_API void set_memory(std::int64_t bytes);

struct Usage {
  bool started;  // it has a context
  std::int64_t bytes;
  std::int64_t peak_bytes;  // since the last call of usage_of()
  std::int64_t kernels;
  std::int64_t transforms;
  std::int64_t fft_plans;         // that exist
  std::int64_t modules;           // that are loaded
  std::int64_t busy_streams;      // most at once, since the last call
  std::int64_t nccl_collectives;  // not counting sends and receives
  std::int64_t nccl_messages;
  std::int64_t uploaded_bytes;  // from the host
  std::int64_t nccl_kernels;    // that have yet to end
};
SIMULATOR_API Usage usage_of(int gpu);

// This thread's calls of any of the libraries so far, and whether it is within one.
SIMULATOR_API std::int64_t calls();
SIMULATOR_API bool is_in_call();

// NVRTC's, so far.
SIMULATOR_API std::int64_t compilations();
// It compiles what this makes of each source; NULL for the source itself.
SIMULATOR_API void edit_kernels(std::function<std::string(std::string)> change);

// While paused, no stream advances, and a call that could wait for one breaks the rules.
SIMULATOR_API void pause(bool paused);

// The NCCL kernels of that GPU never start, as if it hung; -1 for none.
SIMULATOR_API void stall_nccl(int gpu);
// What is sent to that GPU leaves its senders, whose kernels end, but does not arrive; -1 for none.
SIMULATOR_API void delay_nccl(int gpu);
// Its communicators report a remote error.
SIMULATOR_API void break_nccl(int gpu);

// Those that exist.
SIMULATOR_API int nccl_communicators();

// While held, ncclCommAbort and ncclCommDestroy do their work but do not return, as if a rank of
// the host had stopped.
SIMULATOR_API void hold_nccl_aborts(bool held);
// What ncclGetVersion gives; 0 for that of the header.
SIMULATOR_API void set_nccl_version(int version);

// The NVTX ranges since the last call, each as "[name]", if the simulator is the profiler that
// NVTX_INJECTION64_PATH names.
SIMULATOR_API std::string take_ranges();

}  // namespace simulator
