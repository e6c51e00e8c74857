// Starting threads as a guest in someone else's process.
#pragma once

#include <functional>
#include <thread>

namespace dfft {

// The thread blocks asynchronous signals, so the host's handlers run on the host's threads. `name`
// has at most 15 letters.
std::thread start_thread(const char* name, std::function<void()> body);

// One turn of a spin loop.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace dfft
