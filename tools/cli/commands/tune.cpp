// dfft tune: measures the collectives of the ranks that run it, and saves the best choices.
#include "commands/commands.hpp"

namespace dfft::cli {
namespace {

int run_tune(const CommandLine& arguments) {
  const Index largest = arguments.integer("--max-bytes", 1, INT64_MAX).value_or(64 * kMiB);
  // An earlier file, which may be the very one to replace, must not stand in the way.
  unsetenv("DFFT_TUNING_FILE");
  const Context context = join_ranks(arguments);
  const std::string& path = arguments.at("--output");
  on_every_rank(context, [&] { context.tune(largest, path); });
  if (context.rank() == 0) {
    std::cout << context.query_text("tuning") << "\nSaved. Use it with DFFT_TUNING_FILE=" << path
              << "\n";
  }
  return 0;
}

}  // namespace

Command tune_command() {
  return {
      .name = "tune",
      .summary = "Find the quickest algorithms for the ranks that dfft run or mpirun started",
      .parameters = {{.name = "--output",
                      .help = "The tuning file, which rank 0 writes",
                      .short_name = "-o",
                      .required = true},
                     {"--max-bytes", "The largest size to measure (64M)", Parameter::Kind::bytes}},
      .option_keys = {"rendezvous", "rank", "size", "transport", "interface", "rack", "topology",
                      "check", "timeout", "log"},
      .run = run_tune};
}

}  // namespace dfft::cli
