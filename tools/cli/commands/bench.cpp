// dfft bench: the bandwidth of a collective by size, by the definitions of nccl-tests.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "commands/commands.hpp"
#include "commands/message_sizes.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {
namespace {

constexpr int kFactor = 2;

struct Call {
  dfft_context context;
  const float* send;
  float* recv;
  std::int64_t count;
  dfft_options options;
};

// The root is rank 0.
struct BenchedCollective {
  const char* name;
  bool splits_input;  // that buffer has a part for each rank
  bool splits_output;
  bool reduces;
  bool only_root_receives;
  dfft_status (*run)(const Call&);

  // The share of the bytes that must cross a rank's link, however the collective is done.
  double bus_factor(int size) const {
    const double from_others = (size - 1.0) / size;
    if (splits_input || splits_output) return from_others;
    return reduces && !only_root_receives ? 2 * from_others : 1;
  }
};

// Each passes on the arguments that follow the type.
template <auto function, auto... kMore>
dfft_status call_with(const Call& call) {
  return function(call.context, call.send, call.recv, call.count, DFFT_FLOAT32, kMore...,
                  call.options, nullptr);
}

dfft_status broadcast(const Call& call) {
  return dfft_broadcast(call.context, call.recv, call.count, DFFT_FLOAT32, 0, call.options,
                        nullptr);
}

constexpr std::array<BenchedCollective, 8> kCollectives = {{
    {"allreduce", false, false, true, false, call_with<dfft_allreduce, DFFT_SUM>},
    {"reduce", false, false, true, true, call_with<dfft_reduce, DFFT_SUM, 0>},
    {"reduce_scatter", true, false, true, false, call_with<dfft_reduce_scatter, DFFT_SUM>},
    {"broadcast", false, false, false, false, broadcast},
    {"allgather", false, true, false, false, call_with<dfft_allgather>},
    {"gather", false, true, false, true, call_with<dfft_gather, 0>},
    {"scatter", true, false, false, false, call_with<dfft_scatter, 0>},
    {"alltoall", true, true, false, false, call_with<dfft_alltoall>},
}};

std::string collective_names() {
  std::string names;
  for (const BenchedCollective& one : kCollectives)
    names += concat(names.empty() ? "" : ", ", one.name);
  return names;
}

const BenchedCollective& chosen_collective(const CommandLine& arguments) {
  if (!arguments.has("collective")) return kCollectives[0];
  for (const BenchedCollective& one : kCollectives) {
    if (arguments.text("collective") == one.name) return one;
  }
  fail<UsageError>("the collective is '", arguments.text("collective"), "'; it must be one of ",
                   collective_names());
}

class CollectiveTimer {
 public:
  CollectiveTimer(const Context& context, const BenchedCollective& collective,
                  const Options& options)
      : context_(context), collective_(collective), options_(options) {}

  // Prints a row, and gives the number of wrong elements on all ranks.
  std::int64_t measure(std::int64_t bytes, std::optional<std::int64_t> iterations) {
    const int parts = collective_.splits_input || collective_.splits_output ? context_.size() : 1;
    count_ = bytes / 4 / parts;
    if (count_ == 0) return 0;
    bytes = count_ * 4 * parts;
    send_.resize(count_ * (collective_.splits_input ? parts : 1));
    recv_.resize(count_ * (collective_.splits_output ? parts : 1));
    const std::int64_t calls =
        iterations.value_or(std::clamp<std::int64_t>((256 << 20) / bytes, 5, 500));
    time_call();
    double seconds = 0;
    for (std::int64_t call = 0; call < calls; ++call)
      seconds += time_call() / static_cast<double>(calls);
    std::int64_t wrong = count_wrong();
    context_.allreduce({&seconds, 1}, Op::max);
    context_.allreduce({&wrong, 1}, Op::sum);
    if (context_.rank() == 0) {
      const double rate = static_cast<double>(bytes) / seconds / 1e9;
      std::printf("%13lld %13lld %12.2f %12.3f %12.3f %7lld\n", static_cast<long long>(bytes),
                  static_cast<long long>(count_), seconds * 1e6, rate,
                  rate * collective_.bus_factor(context_.size()), static_cast<long long>(wrong));
      std::fflush(stdout);
    }
    return wrong;
  }

 private:
  // Small whole numbers, whose sums are exact in any order.
  float value(int rank, std::int64_t index) const {
    return static_cast<float>(((index + version_) & 255) + rank % 7);
  }

  // The input is rewritten first, as a program would have, so it lies in this rank's cache alone.
  double time_call() {
    ++version_;
    std::vector<float>& input =
        collective_.run == broadcast && context_.rank() == 0 ? recv_ : send_;
    for (std::int64_t i = 0; i < std::ssize(input); ++i) input[i] = value(context_.rank(), i);
    context_.barrier();
    const auto start = std::chrono::steady_clock::now();
    check(collective_.run({context_.get(), send_.data(), recv_.data(), count_, options_.get()}));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::int64_t count_wrong() const {
    if (collective_.only_root_receives && context_.rank() != 0) return 0;
    float offsets = 0;
    for (int rank = 0; rank < context_.size(); ++rank) offsets += value(rank, 0) - value(0, 0);
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < std::ssize(recv_); ++i) {
      const std::int64_t index =
          i % count_ + (collective_.splits_input ? context_.rank() * count_ : 0);
      const float expected = collective_.reduces
                                 ? value(0, index) * static_cast<float>(context_.size()) + offsets
                                 : value(static_cast<int>(i / count_), index);
      wrong += recv_[i] != expected ? 1 : 0;
    }
    return wrong;
  }

  const Context& context_;
  const BenchedCollective& collective_;
  const Options& options_;
  std::int64_t count_ = 0;
  std::int64_t version_ = 0;
  std::vector<float> send_;
  std::vector<float> recv_;
};

int run_bench(const CommandLine& arguments) {
  const BenchedCollective& collective = chosen_collective(arguments);
  const std::vector<std::int64_t> sizes = message_sizes(arguments, kFactor);
  const auto iterations = arguments.integer("--iterations", 1, 1'000'000'000);
  const Options options = arguments.options();
  const Context context = join_ranks(arguments);
  if (context.rank() == 0) {
    std::printf("# %s of float32; ranks: %d; hosts: %d; transport: %s\n", collective.name,
                context.size(), static_cast<int>(context.query("hosts")),
                context.query_text("transport").c_str());
    std::printf("# %11s %13s %12s %12s %12s %7s\n", "bytes", "count", "time (us)", "algbw (GB/s)",
                "busbw (GB/s)", "wrong");
  }
  CollectiveTimer bench(context, collective, options);
  std::int64_t wrong = 0;
  for (const std::int64_t bytes : sizes) wrong += bench.measure(bytes, iterations);
  if (wrong > 0) fail(wrong, " elements were wrong");
  return 0;
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Measure a collective among the ranks that dfft run or mpirun started",
          .parameters = with_size_parameters(
              {{"collective", concat("One of ", collective_names(), "; by default the first")},
               {"--iterations", "Timed calls for each size (5 to 500)"}},
              kFactor),
          .option_keys = {"algorithm", "torus_grid", "segment_bytes", "reproducible", "paths",
                          "topology", "tuning_file", "rendezvous", "rank", "size", "transport",
                          "interface", "check", "timeout", "isa", "log"},
          .run = run_bench};
}

}  // namespace dfft::cli
