// The library inside someone else's process: threads, forks, logs and scarce memory.
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <complex>
#include <cstdio>
#include <fstream>
#include <thread>

#include "support/failure.hpp"
#include "support/holdings.hpp"
#include "support/transform_case.hpp"

namespace dfft::test {
namespace {

using Signal = std::vector<std::complex<float>>;

// Whether every row of ones gives its length at DC.
bool transforms_ones(dfft_plan plan, std::int64_t rows, std::int64_t length, bool queued) {
  const Signal ones(rows * length, 1);
  Signal spectrum(ones.size());
  dfft_request request = nullptr;
  ok(dfft_exec(plan, DFFT_FORWARD, ones.data(), spectrum.data(), nullptr,
               queued ? &request : nullptr));
  if (queued) ok(dfft_wait(request));
  return std::count(spectrum.begin(), spectrum.end(), static_cast<float>(length)) == rows;
}

// Whether `body` returns true in a forked child, within a time limit.
template <class Body>
bool holds_in_child(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(body() ? 0 : 1);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(2);
    }
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// Lets this process map only `bytes` more.
void limit_memory(rlim_t bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = bytes == RLIM_INFINITY ? limit.rlim_max : pages * sysconf(_SC_PAGESIZE) + bytes;
  setrlimit(RLIMIT_AS, &limit);
}

TEST_CASE("several threads plan on one context and run one plan at once") {
  const ContextHandle context = make_context({{"threads", "2"}, {"plan_cache_entries", "3"}});
  const PlanHandle shared = make_plan(context.get(), DFFT_COMPLEX64, {32, 4096}, {1});
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (std::int64_t round = 0; round < 20; ++round) {
          const std::int64_t length = 64 << round % 5;
          const PlanHandle own = make_plan(context.get(), DFFT_COMPLEX64, {3, length}, {1});
          right += transforms_ones(shared.get(), 32, 4096, round % 4 == 0) &&
                   transforms_ones(own.get(), 3, length, false);
        }
      });
    }
  }
  CHECK(right == 80);
}

TEST_CASE("no thread starts until work needs one") {
  const std::int64_t before = thread_count();
  const ContextHandle context = make_context({{"threads", "3"}});
  CHECK(transforms_ones(make_plan(context.get(), DFFT_COMPLEX64, {2, 256}, {1}).get(), 2, 256,
                        false));
  CHECK(thread_count() <= before);
  CHECK(transforms_ones(make_plan(context.get(), DFFT_COMPLEX64, {64, 4096}, {1}).get(), 64, 4096,
                        false));
  CHECK(thread_count() > before);
}

TEST_CASE("a forked child goes on using threaded plans", "[no-sanitizer]") {
  ContextHandle context = make_context({{"threads", "3"}});
  PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {64, 4096}, {1});
  // The parent keeps the team, the worker and the caches busy, so forks catch them mid-work.
  std::jthread busy([&](const std::stop_token& stop) {
    for (std::int64_t n = 1; !stop.stop_requested(); n = n % 2000 + 1) {
      transforms_ones(plan.get(), 64, 4096, n % 2 == 0);
      make_plan(context.get(), DFFT_FLOAT32, {n}, {0});
    }
  });
  for (int round = 0; round < 10; ++round) {
    CHECK(holds_in_child([&] {
      const bool right =
          transforms_ones(plan.get(), 64, 4096, false) &&
          transforms_ones(plan.get(), 64, 4096, true) &&
          transforms_ones(make_plan(context.get(), DFFT_COMPLEX64, {9, 512}, {1}).get(), 9, 512,
                          false);
      plan.reset();
      context.reset();
      return right;
    }));
  }
}

TEST_CASE("a fork waits for no log callback, and its child can log", "[no-sanitizer]") {
  static std::atomic<int> stage;
  stage = 0;
  const auto wait_for_fork = [](std::int32_t /*level*/, const char* /*message*/, void* /*user*/) {
    for (++stage; stage == 1;) std::this_thread::yield();
  };
  const ContextHandle context = make_context({{"log", "error"}});
  ok(dfft_set_log_callback(wait_for_fork, nullptr));
  std::jthread logging([&] { dfft_refuse(context.get(), "in the parent"); });
  while (stage == 0) std::this_thread::yield();
  CHECK(holds_in_child(
      [&] { return dfft_refuse(context.get(), "in the child") != DFFT_OK && stage == 2; }));
  ++stage;
  logging.join();
  ok(dfft_set_log_callback(nullptr, nullptr));
}

TEST_CASE("the plan cache's limit holds for all that it keeps", "[no-sanitizer]") {
  constexpr std::int64_t kLimit = 2 << 20;
  const auto heap = [] {
    return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  const std::int64_t length = GENERATE(16, 8000);
  const ContextHandle context =
      make_context({{"plan_cache_bytes", std::to_string(kLimit)}, {"threads", "1"}});
  const OptionsHandle options = make_options({});
  std::vector<double> window(length, 1);
  const std::int32_t axis = 0;
  const std::int64_t before = heap();
  while (query(context.get(), "plan_cache_evictions") < 20) {
    window[0] += 1;
    ok(dfft_options_set_doubles(options.get(), "window_values", window.data(), length));
    dfft_plan plan = nullptr;
    ok(dfft_plan_fft(context.get(), DFFT_FLOAT32, 1, &length, 1, &axis, options.get(), &plan));
    dfft_plan_destroy(plan);
  }
  CHECK(heap() - before <= kLimit);
  CHECK(query(context.get(), "plan_cache_entries") > 5);
}

TEST_CASE("exhausted memory is a status, writes nothing, and passes", "[no-sanitizer]") {
  CHECK(holds_in_child([] {
    constexpr std::int64_t kLength = 1 << 24;
    const ContextHandle context = make_context({{"threads", "1"}});
    const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {1, kLength}, {1});
    const Signal ones(kLength, 1);
    Signal spectrum = ones;
    const auto out_of_memory = [](dfft_status status) {
      return outcome(status).starts_with("DFFT_ERROR_MEMORY") &&
             outcome(status).find("out of memory") != std::string::npos;
    };
    limit_memory(4 << 20);
    dfft_plan prime = nullptr;
    const bool refused =
        out_of_memory(
            dfft_exec(plan.get(), DFFT_FORWARD, ones.data(), spectrum.data(), nullptr, nullptr)) &&
        out_of_memory(try_plan(context.get(), DFFT_COMPLEX128, {10000019}, {0}, {}, &prime));
    limit_memory(RLIM_INFINITY);
    return refused && spectrum == ones && prime == nullptr &&
           transforms_ones(plan.get(), 1, kLength, false);
  }));
}

TEST_CASE("the host's callback gets the log, at the context's level") {
  std::vector<std::pair<std::int32_t, std::string>> lines;
  const auto record = [](std::int32_t level, const char* message, void* user) {
    static_cast<decltype(lines)*>(user)->emplace_back(level, message);
  };
  ok(dfft_set_log_callback(record, &lines));
  dfft_plan plan = nullptr;
  try_plan(make_context().get(), DFFT_FLOAT32, {-1}, {0}, {}, &plan);
  const bool silent_by_default = lines.empty();
  const ContextHandle errors_only = make_context({{"log", "error"}});
  make_plan(errors_only.get(), DFFT_FLOAT32, {16}, {0});
  try_plan(errors_only.get(), DFFT_FLOAT32, {-1}, {0}, {}, &plan);
  const std::size_t error_lines = lines.size();
  const ContextHandle verbose = make_context({{"log", "debug"}});
  make_plan(verbose.get(), DFFT_FLOAT32, {16}, {0});
  ok(dfft_set_log_callback(nullptr, nullptr));

  CHECK(silent_by_default);
  REQUIRE(error_lines == 1);
  CHECK(lines.front().first == DFFT_LOG_ERROR);
  CHECK_THAT(lines.front().second, mentions("shape[0] is -1"));
  CHECK(lines.back().first == DFFT_LOG_DEBUG);
  CHECK_THAT(lines.back().second, mentions("planned fft dtype=float32 shape=16"));
}

TEST_CASE("each thread has its own last error") {
  check_refused(dfft_rank(nullptr, nullptr), "dfft_rank");
  std::string other;
  std::thread([&] { other = outcome(dfft_wait(nullptr)); }).join();
  CHECK_THAT(other, mentions("dfft_wait"));
  CHECK_THAT(dfft_last_error(), mentions("dfft_rank"));
}

}  // namespace
}  // namespace dfft::test
