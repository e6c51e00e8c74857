// dfft bench: the bandwidth of a collective by size, by the definitions of nccl-tests.
#include <chrono>
#include <cinttypes>

#include "commands/commands.hpp"

namespace dfft::cli {
namespace {

constexpr Index kBenchFactor = 2;
constexpr const char* kCollectives =
    "allreduce, reduce, reduce_scatter, broadcast, allgather, gather, scatter, alltoall";

// The root is rank 0.
class CollectiveTimer {
 public:
  CollectiveTimer(const Context& context, const std::string& name, const Options& options)
      : context_(context), name_(name), options_(options) {}

  // Prints a row, and gives the number of wrong elements on all ranks.
  Index measure(Index bytes, std::optional<Index> iterations) {
    const int parts = splits_input_ || splits_output_ ? context_.size() : 1;
    count_ = bytes / 4 / parts;
    if (count_ == 0) return 0;
    bytes = count_ * 4 * parts;
    send_.resize(count_ * (splits_input_ ? parts : 1));
    recv_.resize(count_ * (splits_output_ ? parts : 1));
    const Index calls = iterations.value_or(std::clamp<Index>(256 * kMiB / bytes, 5, 500));
    time_call();
    double seconds = 0;
    for (Index call = 0; call < calls; ++call) seconds += time_call() / static_cast<double>(calls);
    seconds = over_ranks(context_, Op::max, seconds);
    const Index wrong = over_ranks(context_, Op::sum, count_wrong());
    // The share of the bytes that must cross a rank's link, however the collective is done.
    const double from_others = (context_.size() - 1.0) / context_.size();
    const double bus_factor = splits_input_ || splits_output_ ? from_others
                              : name_ == "allreduce"          ? 2 * from_others
                                                              : 1;
    if (const double rate = static_cast<double>(bytes) / seconds / 1e9; context_.rank() == 0) {
      std::printf("%13" PRId64 " %13" PRId64 " %12.2f %12.3f %12.3f %7" PRId64 "\n", bytes, count_,
                  seconds * 1e6, rate, rate * bus_factor, wrong);
      std::fflush(stdout);
    }
    return wrong;
  }

 private:
  // Small whole numbers, whose sums are exact in any order.
  float value(Index rank, Index index) const {
    return static_cast<float>(((index + version_) & 255) + rank % 7);
  }

  // The input is rewritten first, as a program would have, so it lies in this rank's cache alone.
  double time_call() {
    ++version_;
    const int rank = context_.rank();
    std::vector<float>& input = name_ == "broadcast" && rank == 0 ? recv_ : send_;
    for (Index i = 0; i < std::ssize(input); ++i) input[i] = value(rank, i);
    const std::function<void()>& call = calls_.at(name_);
    context_.barrier();
    const auto start = std::chrono::steady_clock::now();
    call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  Index count_wrong() const {
    if (is_one_of(name_, {"reduce", "gather"}) && context_.rank() != 0) return 0;
    float offsets = 0;
    for (int rank = 0; rank < context_.size(); ++rank) offsets += value(rank, 0) - value(0, 0);
    const bool reduces = contains(name_, "reduce");
    Index wrong = 0;
    for (Index i = 0; i < std::ssize(recv_); ++i) {
      const Index index = i % count_ + (splits_input_ ? context_.rank() * count_ : 0);
      const float sum = value(0, index) * static_cast<float>(context_.size()) + offsets;
      wrong += recv_[i] != (reduces ? sum : value(i / count_, index)) ? 1 : 0;
    }
    return wrong;
  }

  const Context& context_;
  const std::string& name_;
  const Options& options_;
  // Whether that buffer has a part for each rank.
  bool splits_input_ = is_one_of(name_, {"reduce_scatter", "scatter", "alltoall"});
  bool splits_output_ = is_one_of(name_, {"allgather", "gather", "alltoall"});
  Index count_ = 0;
  Index version_ = 0;
  std::vector<float> send_;
  std::vector<float> recv_;
  const std::map<std::string, std::function<void()>> calls_ = {
      {"allreduce", [this] { context_.allreduce(send_, recv_, Op::sum, options_); }},
      {"reduce", [this] { context_.reduce(send_, recv_, Op::sum, 0, options_); }},
      {"reduce_scatter", [this] { context_.reduce_scatter(send_, recv_, Op::sum, options_); }},
      {"broadcast", [this] { context_.broadcast(recv_, 0, options_); }},
      {"allgather", [this] { context_.allgather(send_, recv_, options_); }},
      {"gather", [this] { context_.gather(send_, recv_, 0, options_); }},
      {"scatter", [this] { context_.scatter(send_, recv_, 0, options_); }},
      {"alltoall", [this] { context_.alltoall(send_, recv_, options_); }}};
};

int run_bench(const CommandLine& arguments) {
  const std::string name = arguments.text("collective", "allreduce");
  if (std::ranges::count(split(concat(' ', kCollectives), ','), ' ' + name) == 0)
    fail<UsageError>("the collective is '", name, "'; it must be one of ", kCollectives);
  const Shape sizes = message_sizes(arguments, kBenchFactor);
  const auto iterations = arguments.integer("--iterations", 1, 1'000'000'000);
  const Options options = to_options(arguments.options);
  const Context context = join_ranks(arguments);
  if (context.rank() == 0) {
    std::cout << "# " << name << " of float32; ranks: " << context.size()
              << "; hosts: " << context.query("hosts")
              << "; transport: " << context.query_text("transport") << '\n'
              << "#       bytes         count    time (us) algbw (GB/s) busbw (GB/s)   wrong\n";
  }
  CollectiveTimer timer(context, name, options);
  Index wrong = 0;
  for (const Index bytes : sizes) wrong += timer.measure(bytes, iterations);
  if (wrong > 0) fail(wrong, " elements were wrong");
  return 0;
}

}  // namespace

std::vector<Parameter> with_size_parameters(std::vector<Parameter> parameters, Index factor) {
  constexpr Parameter::Kind kSize = Parameter::Kind::bytes;
  parameters.push_back({"--min-bytes", "The first size; K, M and G are powers of 1024 (8)", kSize});
  parameters.push_back({"--max-bytes", "The last size (128M)", kSize});
  parameters.push_back({"--factor", concat("From one size to the next (", factor, ")")});
  return parameters;
}

Shape message_sizes(const CommandLine& arguments, Index factor) {
  const Index smallest = arguments.integer("--min-bytes", 1, INT64_MAX).value_or(8);
  const Index largest =
      arguments.integer("--max-bytes", 1, INT64_MAX).value_or(std::max(smallest, 128 * kMiB));
  if (smallest > largest) fail<UsageError>("--min-bytes is above --max-bytes");
  factor = arguments.integer("--factor", 2, 1024).value_or(factor);
  Shape sizes;
  for (Index bytes = smallest; bytes <= largest; bytes *= factor) sizes.push_back(bytes);
  return sizes;
}

Command bench_command() {
  return {.name = "bench",
          .summary = "Measure a collective among the ranks that dfft run or mpirun started",
          .parameters = with_size_parameters(
              {{"collective", concat("One of ", kCollectives, "; by default the first")},
               {"--iterations", "Timed calls for each size (5 to 500)"}},
              kBenchFactor),
          .option_keys = {"algorithm", "torus_grid", "segment_bytes", "reproducible", "paths",
                          "topology", "tuning_file", "rendezvous", "rank", "size", "transport",
                          "interface", "check", "timeout", "isa", "log"},
          .run = run_bench};
}

}  // namespace dfft::cli
