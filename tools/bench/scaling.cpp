// bench-scaling [CORES]: one batch on one core, and on so many threads or ranks; two by default.
#include <cstdio>
#include <cstring>
#include <dfft/dfft.hpp>
#include <thread>

#include "measure.hpp"

namespace dfft::bench {
namespace {

constexpr std::int64_t kRows = 1000, kLength = 8192;
constexpr std::int64_t kBytes = kRows * kLength * sizeof(std::complex<float>);

// work(part) on so many threads, which each go through all the calls.
template <class Work>
Contender in_parts(int parts, const Work& work) {
  return [parts, work](std::int64_t calls) {
    const double start = now();
    std::vector<std::jthread> others;
    for (int part = 1; part < parts; ++part)
      others.emplace_back([&, part] { timed([&] { work(part); })(calls); });
    timed([&] { work(0); })(calls);
    others.clear();
    return now() - start;
  };
}

Plan plan_on(const Context& context) {
  return Plan::fft(context, Dtype::complex64, {kRows, kLength}, {1});
}

void run(int cores) {
  pin_to_cpus(cores);
  const auto in = allocate(kBytes), out = allocate(kBytes);
  std::memset(in.get(), 0, kBytes);
  // As the ranks share the rows.
  const auto start_of = [&](std::int64_t part) {
    return (part * (kRows / cores) + std::min(part, kRows % cores)) * (kBytes / kRows);
  };
  const auto transform = [&](const Plan& plan, int part) {
    check(dfft_exec(plan.get(), DFFT_FORWARD, in.get() + start_of(part), out.get() + start_of(part),
                    nullptr, nullptr));
  };
  const auto copy = [&](int part) {
    std::memcpy(out.get() + start_of(part), in.get() + start_of(part),
                start_of(part + 1) - start_of(part));
  };
  const Plan alone = plan_on(Context({{"threads", 1}}));
  const Plan threaded = plan_on(Context({{"threads", cores}}));
  const std::vector<Context> ranks = Context::threads(cores, {{"threads", 1}});
  std::vector<Plan> shares(cores);
  in_parts(cores, [&](int rank) { shares[rank] = plan_on(ranks[rank]); })(1);

  const std::vector<Rounds> seconds =
      take_turns({timed([&] { transform(alone, 0); }), timed([&] { transform(threaded, 0); }),
                  in_parts(cores, [&](int rank) { transform(shares[rank], rank); }), timed([&] {
                    for (int part = 0; part < cores; ++part) copy(part);
                  }),
                  in_parts(cores, copy)},
                 15);
  std::printf("| 1000 x 8192 complex64 | One | %d | Speed-up |\n|---|---|---|---|\n", cores);
  const auto print = [&](const char* name, int one, int two) {
    std::printf("| %s | %s | %s | %s |\n", name,
                duration_text(spread_of(seconds[one]).median).c_str(),
                duration_text(spread_of(seconds[two]).median).c_str(),
                speedup(seconds[two], seconds[one]).text().c_str());
  };
  print("threads", 0, 1);
  print("ranks", 0, 2);
  print("memcpy", 3, 4);
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) {
  dfft::bench::run(argc > 1 ? std::max(std::stoi(argv[1]), 1) : 2);
}
