// With DFFT_FFTW_REPORT=1, a process lists its transforms on standard error when it exits.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

namespace dfft::fftw {

using Clock = std::chrono::steady_clock;

struct Counter {
  std::atomic<std::int64_t> calls = 0;
  std::atomic<std::int64_t> nanoseconds = 0;

  void add_call(Clock::time_point start) {
    nanoseconds += std::chrono::nanoseconds(Clock::now() - start).count();
    ++calls;
  }
};

// Of all plans that have one name.
struct Usage {
  Counter planning;
  Counter running;
};

bool is_reporting();
// Lasts as long as the process.
Usage& usage_of(const std::string& name);

}  // namespace dfft::fftw
