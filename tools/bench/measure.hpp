// The method of every benchmark: contenders take turns in one process, after a warm-up, and are
// compared round by round, since a shared machine's speed drifts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dfft/dfft.h"

namespace dfft::bench {

// Runs the work `calls` times, and returns the seconds that took. Across ranks it returns the
// slowest rank's, so that every rank makes the same choices.
using Contender = std::function<double(std::int64_t calls)>;

// Seconds for one call, in each round.
using Rounds = std::vector<double>;

double now();

template <class Work>
Contender timed(const Work& work) {
  return [work](std::int64_t calls) {
    const double start = now();
    for (std::int64_t call = 0; call < calls; ++call) work();
    return now() - start;
  };
}

// Short work is repeated until a turn takes a few milliseconds.
std::vector<Rounds> take_turns(const std::vector<Contender>& contenders, int rounds);

struct Spread {
  double median;
  double low;   // lower quartile
  double high;  // upper quartile

  // "2.10 (2.05-2.14)"
  std::string text() const;
};

Spread spread_of(std::vector<double> values);
// How many times faster `ours` was than `peer`.
Spread speedup(const Rounds& ours, const Rounds& peer);
double geometric_mean(const std::vector<double>& values);

// "12.3 ms"
std::string duration_text(double seconds);

// With its family and model, since a virtual machine may give no more than a brand.
std::string processor_name();

// Throws dfft's message unless the call succeeded.
void check(dfft_status status);

// Throws if fftw_version or fftwf_version is that of dfft's own libraries of the same names.
void require_real_fftw(const char* version);

// Keeps this thread, and those that it starts, on the first `count` CPUs that it may use.
void pin_to_cpus(int count);

// Page-aligned, and touched so that no round pays for faults.
struct FreeMemory {
  void operator()(std::byte* memory) const;
};
using Memory = std::unique_ptr<std::byte, FreeMemory>;
Memory allocate(std::int64_t bytes);

}  // namespace dfft::bench
