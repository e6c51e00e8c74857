// What the simulator shows of a block: the order of its threads, and conflicts in shared memory.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "../make_case.cuh"
#include "simulator/profile.hpp"

namespace dfft::test {
namespace {

constexpr int kThreads = 64;

int failures = 0;

void expect(bool holds, const std::string& what) {
  std::printf("%s %s\n", holds ? "ok" : "FAILED", what.c_str());
  failures += holds ? 0 : 1;
}

// The log starts with its length.
__global__ void log_threads(int* log) {
  log[++log[0]] = static_cast<int>(threadIdx.x);
  __syncthreads();
  log[++log[0]] = static_cast<int>(threadIdx.x);
  __syncwarp(~0U);
  log[++log[0]] = static_cast<int>(threadIdx.x) + kThreads;
}

void threads_run_in_the_order_that_was_asked(const std::string& order) {
  const Managed<int> log(1 + 3 * kThreads);
  log.get()[0] = 0;
  succeed(launch_blocks(log_threads, 1, kThreads, log.get()));
  const int* starts = log.get() + 1;
  const int* rest = starts + kThreads;
  std::vector<int> resumptions;
  std::copy_if(rest, rest + 2 * kThreads, std::back_inserter(resumptions),
               [](int entry) { return entry < kThreads; });
  const auto order_of = [](const int* first) {
    if (std::is_sorted(first, first + kThreads)) return "forward";
    return std::is_sorted(first, first + kThreads, std::greater{}) ? "reversed" : "shuffled";
  };
  expect(order_of(starts) == order, "threads start " + order);
  expect(order_of(resumptions.data()) == order, "threads leave a barrier " + order);
  const int* first_beyond =
      std::find_if(rest, rest + 2 * kThreads, [](int entry) { return entry >= kThreads; });
  expect(first_beyond - rest >= 32, "a warp's barrier waits for its lanes");
  if (order != "shuffled") expect(first_beyond - rest == 32, "and for no others");
}

template <class Word>
__global__ void write_with_stride(int stride) {
  __shared__ Word words[32 * kThreads];
  const Word word = {};
  [[maybe_unused]] const Word* written = &(words[threadIdx.x * stride] = word);
}

template <class Word>
void expect_of_stride(int stride, int requests, int conflicts) {
  const simulator::BankUse use =
      simulator::profile_of([=] {
        succeed(launch_blocks(write_with_stride<Word>, 1, kThreads, stride));
      }).banks;
  expect(use.requests == requests && use.conflicts == conflicts,
         std::to_string(use.conflicts) + " conflicts in " + std::to_string(use.requests) +
             " requests for words of " + std::to_string(sizeof(Word)) + " bytes at stride " +
             std::to_string(stride));
}

void the_counter_sees_conflicts() {
  expect_of_stride<float>(1, 2, 0);
  expect_of_stride<float>(0, 2, 0);
  expect_of_stride<float>(2, 2, 2);
  expect_of_stride<float>(31, 2, 0);
  expect_of_stride<float>(32, 2, 2 * 31);
  expect_of_stride<Complex<float>>(1, 4, 0);
  expect_of_stride<Complex<float>>(16, 4, 4 * 15);
  expect_of_stride<Complex<double>>(1, 8, 0);
  expect_of_stride<Complex<double>>(8, 8, 8 * 7);
}

void powers_of_two_have_no_conflicts_and_other_lengths_few() {
  for (const Case& one : cases()) {
    if (one.shared_bytes == 0) continue;
    const std::size_t count = one.rows * std::max(one.bins, one.length());
    const Managed<Complex<double>> in(count);
    const Managed<Complex<double>> out(count);
    std::fill_n(in.get(), count, Complex<double>{});
    const simulator::BankUse use = simulator::profile_of([&] {
                                     succeed(one.launch(in.get(), out.get(), in.get(), out.get()));
                                   }).banks;
    // Both directions write and read every point once at least, and a request has 128 bytes at
    // most.
    const int bytes = 4 * one.rows * one.length() * (one.single ? 4 : 8) * (one.real ? 1 : 2);
    const bool power_of_two = std::has_single_bit(static_cast<unsigned>(one.length()));
    expect(use.requests >= bytes / 128 && use.conflicts <= (power_of_two ? 0 : use.requests / 2),
           std::to_string(use.conflicts) + " conflicts in " + std::to_string(use.requests) +
               " requests for " + one.name());
  }
}

}  // namespace
}  // namespace dfft::test

// Checks the order that SIMULATOR_THREADS names, or without it the banks.
int main() {
  using namespace dfft::test;
  if (const char* order = std::getenv("SIMULATOR_THREADS")) {
    threads_run_in_the_order_that_was_asked(order);
  } else {
    the_counter_sees_conflicts();
    powers_of_two_have_no_conflicts_and_other_lengths_few();
  }
  return failures == 0 ? 0 : 1;
}
