// The thread pool as a machine of 64 cores would use it, by counts.
#include "cpu/thread_pool.hpp"

#include <sys/resource.h>

#include <barrier>
#include <thread>
#include <vector>

#include "support/catch.hpp"

namespace dfft::cpu {
namespace {

constexpr int kCores = 64;

TEST_CASE("each item is handled once, whichever workers come in time") {
  ThreadPool pool;
  for (int loop = 0; loop < 300; ++loop) {
    const int workers = 2 + loop * 7 % (kCores - 1);
    std::vector<std::atomic<int>> visits(loop * 13 % 500);
    ThreadTeam{&pool, workers}.for_each(std::ssize(visits), [&](Range items, int worker) {
      for (Index i = items.begin; i < items.end; ++i) visits[i] += worker < workers ? 1 : 2;
    });
    REQUIRE(std::count(visits.begin(), visits.end(), 1) == std::ssize(visits));
  }
}

TEST_CASE("a worker starts on the same part of every loop") {
  ThreadPool pool;
  for (int loop = 0; loop < 3; ++loop) {
    std::barrier all_started(kCores);
    std::vector<Index> first(kCores, -1);
    ThreadTeam{&pool, kCores}.for_each(100 * Index{kCores}, [&](Range items, int worker) {
      if (first[worker] >= 0) return;
      first[worker] = items.begin;
      all_started.arrive_and_wait();
    });
    for (int worker = 0; worker < kCores; ++worker) CHECK(first[worker] == 100 * worker);
  }
}

// A thread that is woken goes to sleep again, which the kernel counts.
TEST_CASE("a loop for two threads leaves the others asleep") {
  constexpr int kLoops = 50;
  ThreadPool pool;
  const auto sleeps_after_loop = [&](int workers) {
    ThreadTeam{&pool, workers}.for_each(kCores, [](Range /*items*/, int /*worker*/) {});
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
  };
  const long before = sleeps_after_loop(kCores);
  long after = before;
  for (int loop = 0; loop < kLoops; ++loop) after = sleeps_after_loop(2);
  CHECK(after - before <= 4 * kLoops + 2 * kCores);
}

}  // namespace
}  // namespace dfft::cpu
