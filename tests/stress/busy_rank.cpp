// busy_rank SEED RENDEZVOUS: a rank for fault_run.py. It works until a call fails, or all ranks
// have had SIGUSR1; after SIGUSR2 it makes a call that no other rank makes. Its lines say how it
// fares: "started PID", "working RANK", then "ended" and the status, and "clean" if it holds
// nothing more.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <optional>

#include "stress/workload.hpp"
#include "support/holdings.hpp"

using namespace dfft::test;

namespace {

volatile std::sig_atomic_t asked_to_end = 0;
volatile std::sig_atomic_t asked_to_differ = 0;

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

// Of any size, from those that travel with the digest to those that do not.
dfft_status differ(dfft_context context, CaseGenerator& random) {
  constexpr std::uint8_t kOwn = 3;
  std::vector<std::uint8_t> data(random.length(400'000), kOwn);
  const OptionsHandle options = make_options({{"segment_bytes", "77777"}});
  const dfft_status status =
      random.one_in(2)
          ? dfft_allreduce(context, data.data(), data.data(), std::ssize(data), DFFT_UINT8,
                           DFFT_PROD, options.get(), nullptr)
          : dfft_broadcast(context, data.data(), std::ssize(data), DFFT_UINT8,
                           static_cast<int>(random.between(0, 1)), options.get(), nullptr);
  if (status == DFFT_OK || std::ranges::count(data, kOwn) != std::ssize(data))
    throw std::runtime_error("a call that no other rank made has had an effect");
  return status;
}

// A mismatch leaves the ranks in step, so further calls must be right.
dfft_status recover(dfft_context context, const Workload& workload, std::uint64_t seed) {
  for (int kind = 0; kind < Workload::kKinds; ++kind) {
    if (const dfft_status status = workload.step(seed + kind).run(context)) return status;
  }
  return DFFT_OK;
}

dfft_status work(dfft_context context, const Workload& workload, std::uint64_t seed) {
  CaseGenerator random(seed);
  for (std::int32_t all_asked = 0; all_asked == 0;) {
    // Transforms are the first kind, and come most often.
    const std::int64_t any = random.between(0, INT32_MAX);
    const auto step = workload.step(random.one_in(3) ? any * Workload::kKinds : any);
    dfft_status status = DFFT_OK;
    try {
      // Messages are no collective, so ranks that left them out would only time out.
      const bool differs = asked_to_differ != 0 && !step.name.starts_with("send");
      status = differs ? differ(context, random) : step.run(context);
    } catch (const std::exception& error) {
      throw std::runtime_error(step.name + ": " + error.what());
    }
    if (status == DFFT_OK && random.one_in(4)) {
      static std::int32_t asked = 0, answer = 0;  // MPI may touch them after a fault
      asked = asked_to_end;
      status = dfft_allreduce(context, &asked, &answer, 1, DFFT_INT32, DFFT_MIN, nullptr, nullptr);
      all_asked = answer;
    }
    if (status != DFFT_OK) return status;
  }
  return DFFT_OK;
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  std::signal(SIGUSR1, [](int /*signal*/) { asked_to_end = 1; });
  std::signal(SIGUSR2, [](int /*signal*/) { asked_to_differ = 1; });
  const OptionsHandle options = make_options({{"rendezvous", argv[2]}, {"threads", "1"}});
  const Holdings holdings = Holdings::now();
  say("started " + std::to_string(getpid()));
  dfft_context context = nullptr;
  dfft_status status = dfft_init(options.get(), &context);
  std::optional<Workload> workload;
  if (status == DFFT_OK) {
    int rank = 0, size = 0;
    ok(dfft_rank(context, &rank));
    ok(dfft_size(context, &size));
    say("working " + std::to_string(rank));
    status = work(context, workload.emplace(rank, size, 30'000), std::stoull(argv[1]));
    if (status == DFFT_ERROR_MISMATCH) {
      say("mismatched");
      status = recover(context, *workload, std::stoull(argv[1]));
    }
  }
  say("ended " + outcome(status));
  ok(dfft_finalize(context));
  // MPI keeps threads and descriptors until the process ends.
  const std::string excess = std::getenv("PMIX_RANK") != nullptr ? "" : holdings.excess();
  say(excess.empty() ? "clean" : "holding " + excess);
  return 0;
} catch (const std::exception& error) {
  say(std::string("wrong ") + error.what());
  return 1;
}
