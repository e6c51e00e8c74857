// dfft model: what collectives and transforms would cost on a cluster that is only described.
#include <cinttypes>

#include "commands/commands.hpp"

namespace dfft::cli {
namespace {

constexpr int kMostModelledRanks = 1 << 20;
constexpr int kModelFactor = 8;

Context dry_run_context(const CommandLine& arguments, Index rank) {
  const NamedValues fixed = {
      {"rendezvous", "dry_run"}, {"size", arguments.at("--ranks")}, {"threads", "1"}};
  return Context(to_options(arguments.options.with("rank", concat(rank)), fixed));
}

void print_heading(const Context& context, const std::string& subject) {
  std::printf("# A prediction, not a measurement: %s\n", subject.c_str());
  std::istringstream lines(context.query_text("tuning"));
  Strings facts;
  for (std::string key, value; lines >> key && std::getline(lines, value);) {
    const bool counts = key == "ranks" || key == "hosts" || key == "racks";
    const char* unit = counts ? "" : key == "link_latency" ? " ns" : " MB/s";
    if (counts || key.starts_with("link_") || key == "reduce_bandwidth")
      facts.push_back(key + value + unit);
  }
  std::printf("# %s\n", joined(facts, "; ").c_str());
}

// Those that the collective takes with these options, unless the user has named one.
Strings algorithms_to_show(const NamedValues& options, const auto& predict) {
  if (options.has("algorithm")) return {};
  const std::vector<OptionInfo> table = option_table();
  Strings names;
  for (const std::string& word :
       split(std::ranges::find(table, "algorithm", &OptionInfo::key)->values, ',')) {
    try {
      predict(options.with("algorithm", std::string(trimmed(word))), 0);
      if (trimmed(word) != "auto") names.emplace_back(trimmed(word));
    } catch (const Error&) {
      continue;
    }
  }
  return names;
}

void model_collective(const CommandLine& arguments) {
  const Shape sizes = message_sizes(arguments, kModelFactor);
  const Context context = dry_run_context(arguments, 0);
  const auto predict = [&](const NamedValues& options, Index bytes) {
    return context.predict(arguments.at("what"), divide_up(bytes, 4), Dtype::float32,
                           to_options(options));
  };
  try {
    predict(arguments.options, 0);
  } catch (const Error& error) {
    throw UsageError(describe(error));
  }
  const Strings others = algorithms_to_show(arguments.options, predict);
  const auto width = [](const std::string& name) { return std::max<int>(12, name.size()); };
  print_heading(context, arguments.at("what") + " of float32, in microseconds");
  std::printf("# %11s %18s %9s %12s", "bytes", "algorithm", "segment", "time");
  for (const std::string& name : others) std::printf(" %*s", width(name), name.c_str());
  for (const Index bytes : sizes) {
    const Prediction chosen = predict(arguments.options, bytes);
    std::printf("\n%13" PRId64 " %18s %9" PRId64 " %12.2f", bytes, chosen.algorithm.c_str(),
                chosen.segment_bytes, 1e6 * chosen.seconds);
    for (const std::string& name : others) {
      const double seconds = predict(arguments.options.with("algorithm", name), bytes).seconds;
      std::printf(" %*.2f", width(name), 1e6 * seconds);
    }
  }
  std::printf("\n");
}

Dtype dtype_named(const std::string& name) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::complex128}) {
    if (name == name_of(dtype)) return dtype;
  }
  fail<UsageError>("--dtype is '", name, "'; it must be float32, float64, complex64 or complex128");
}

// The first rank holds the most, and the last may have the farthest peers.
void model_transform(const CommandLine& arguments, Index ranks) {
  if (!arguments.has("--shape")) fail<UsageError>("dfft model fft needs --shape");
  const Shape shape = read_list(arguments, "--shape", 1, Index{1} << 60);
  const Dtype dtype = dtype_named(arguments.text("--dtype", "complex128"));
  const double rate = 1e9 * arguments.number("--gflops", 1e-3, 1e9).value_or(10);
  Axes axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::map<std::string, double> most = {
      {"exchanges", 0}, {"messages", 0}, {"sent_bytes", 0}, {"flops", 0}, {"message_seconds", 0}};
  for (const Index rank : {ranks - 1, Index{0}}) {
    const Context context = dry_run_context(arguments, rank);
    const Plan plan = Plan::fft(context, dtype, shape, axes, to_options(arguments.options));
    for (auto& [key, greatest] : most) greatest = std::max(greatest, plan.query(key));
    if (rank != 0) continue;
    const std::string text = plan.describe();
    print_heading(context, text.substr(0, text.find('\n')));
    break;
  }
  const double arithmetic = most["flops"] / rate;
  std::printf("exchanges:        %.0f\nmessages a rank:  %.0f\nbytes a rank:     %.0f\n",
              most["exchanges"], most["messages"], most["sent_bytes"]);
  std::printf("communicating:    %.3f ms\ncomputing:        %.3f ms at %g Gflop/s a rank\n",
              1e3 * most["message_seconds"], 1e3 * arithmetic, rate / 1e9);
  std::printf("forward:          %.3f ms if the two overlap fully, %.3f ms if not at all\n",
              1e3 * std::max(most["message_seconds"], arithmetic),
              1e3 * (most["message_seconds"] + arithmetic));
}

int run_model(const CommandLine& arguments) {
  const Index ranks = *arguments.integer("--ranks", 1, kMostModelledRanks);
  arguments.at("what") == "fft" ? model_transform(arguments, ranks) : model_collective(arguments);
  return 0;
}

}  // namespace

Command model_command() {
  return {
      .name = "model",
      .summary = "Predict the time of a collective or a transform on a described cluster",
      .parameters = with_size_parameters(
          {{.name = "what",
            .help = "fft, or a collective such as allreduce, broadcast or alltoall",
            .required = true},
           {.name = "--ranks",
            .help = "How many, up to 2^20; each has a host unless --topology says otherwise",
            .short_name = "-n",
            .required = true},
           {"--shape", "Of the array, all of whose axes fft transforms, such as 512,512,512"},
           {"--dtype", "Of the array (complex128)"},
           {"--gflops", "What a rank's transforms reach, counting 5 n log2 n (10)"}},
          kModelFactor),
      .option_keys = {"topology", "link_latency", "link_bandwidth", "reduce_bandwidth",
                      "tuning_file", "algorithm", "torus_grid", "segment_bytes", "compression",
                      "roots", "paths", "distribution", "grid", "spectrum_layout", "tile_bytes"},
      .run = run_model};
}

}  // namespace dfft::cli
