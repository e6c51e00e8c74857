// bench-scale [RANKS...]: what one rank of many spends on the work that grows with their number.
// Each figure is the CPU time and the peak memory of a new process that does that work alone. No
// message is sent, and the other ranks are only described.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "comm/tuning/algorithm_selector.hpp"
#include "core/os/files.hpp"
#include "measure.hpp"
#include "plan/geometry/cover.hpp"
#include "runtime/bootstrap/file_rendezvous.hpp"
#include "runtime/bootstrap/rank_records.hpp"

namespace dfft::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kRanksOnHost = 8;
constexpr double kTimeoutSeconds = 30;

// `beside` runs meanwhile, and is not counted.
void print_cost(const std::function<void()>& work, const std::function<void(pid_t)>& beside = {}) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  if (beside) beside(child);
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0)
    throw std::runtime_error("a measurement has failed");
  const auto seconds = [](timeval time) { return time.tv_sec + 1e-6 * time.tv_usec; };
  std::printf(" %s, %ld MiB |",
              duration_text(seconds(usage.ru_utime) + seconds(usage.ru_stime)).c_str(),
              usage.ru_maxrss / 1024);
}

// From the topology to this rank's Schedule.
void first_collective(int ranks, comm::Pattern pattern, Index count) {
  const comm::Topology topology(
      comm::read_locations(concat(ranks / kRanksOnHost, "x", kRanksOnHost), ranks));
  comm::AlgorithmSelector selector(topology, comm::LinkSpeeds::typical("shm+mpi"));
  const comm::Collective call = comm::Collective{pattern}.on(nullptr, count, DType::float32);
  comm::make_schedule(selector.select(call).method, 1, topology);
}

void check_boxes(int ranks) {
  const Dims shape = {4096, 4096, 4096};
  const Partition bricks = split(Box::whole(shape), {0, 1, 2}, {4, 4, ranks / 16});
  if (!find_cover_error(bricks, shape, "signal").empty()) std::abort();
}

void plan_pencils(int ranks) {
  dfft_options options = nullptr;
  check(dfft_options_create(&options));
  for (const auto& [key, value] : std::map<const char*, std::string>{{"rendezvous", "dry_run"},
                                                                     {"rank", "1"},
                                                                     {"size", concat(ranks)},
                                                                     {"distribution", "pencil"}})
    check(dfft_options_set(options, key, value.c_str()));
  dfft_context context = nullptr;
  check(dfft_init(options, &context));
  const std::array<std::int64_t, 3> shape = {4096, 4096, 4096};
  const std::array<std::int32_t, 3> axes = {0, 1, 2};
  dfft_plan plan = nullptr;
  check(dfft_plan_fft(context, DFFT_FLOAT64, 3, shape.data(), 3, axes.data(), options, &plan));
}

// Rank 1 comes last. It is stopped while this process answers for the others.
void print_rendezvous(int ranks) {
  const fs::path folder = "/dev/shm/dfft-bench-" + comm::random_token(8);
  const auto file_of = [&](int rank) {
    return concat(folder.string(), "/dfft-", Index{1'000'000'000'000'000} + rank);
  };
  const auto for_others = [&](const std::function<void(int)>& act) {
    for (int rank = 0; rank < ranks; ++rank) rank == 1 ? void() : act(rank);
  };
  fs::create_directory(folder);
  for_others([&](int rank) { std::ofstream(file_of(rank)) << ""; });
  const auto wait_for_own = [&](pid_t child, const std::string& extension) {
    for (const double start = now(); now() < start + kTimeoutSeconds;) {
      for (const fs::path& path : fs::directory_iterator(folder)) {
        if (path.extension() != extension || path.stem().string().starts_with("dfft-1000000000"))
          continue;
        kill(child, SIGSTOP);
        return read_file(path).value();
      }
    }
    throw std::runtime_error("the rendezvous has stalled");
  };
  const auto answer = [&](pid_t child) {
    const std::string seen = wait_for_own(child, "").substr(sizeof(RankRecord));
    for_others([&](int rank) {
      std::ofstream(file_of(rank)) << comm::to_record(RankRecord{rank, ranks}) + seen;
    });
    kill(child, SIGCONT);
    const std::string list = wait_for_own(child, ".0");
    for_others([&](int rank) { std::ofstream(file_of(rank) + ".0") << list; });
    kill(child, SIGCONT);
  };
  print_cost(
      [&] {
        make_file_rendezvous({folder, 1, ranks, kTimeoutSeconds, kTimeoutSeconds, ""});
      },
      answer);
  fs::remove_all(folder);
}

void run(const std::vector<int>& sizes) {
  std::puts(
      "| Ranks | First allreduce, 4 B | First allreduce, 64 MiB | First allgather, 4 B | File "
      "rendezvous | Check of boxes | Pencils of 4096³ |\n|---|---|---|---|---|---|---|");
  for (const int ranks : sizes) {
    if (ranks < 16 || ranks % 16 != 0) throw std::runtime_error("give multiples of 16 ranks");
    std::printf("| %d |", ranks);
    print_cost([=] { first_collective(ranks, comm::Pattern::allreduce, 1); });
    print_cost([=] { first_collective(ranks, comm::Pattern::allreduce, 16 * kMiB); });
    print_cost([=] { first_collective(ranks, comm::Pattern::allgather, 1); });
    print_rendezvous(ranks);
    print_cost([=] { check_boxes(ranks); });
    print_cost([=] { plan_pencils(ranks); });
    std::puts("");
  }
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) try {
  std::vector<int> sizes;
  for (const char* word : std::span(argv, argc).subspan(1)) sizes.push_back(std::stoi(word));
  dfft::bench::run(sizes.empty() ? std::vector{64, 512, 4096, 32768, 131072} : sizes);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-scale: %s\n", error.what());
  return 1;
}
