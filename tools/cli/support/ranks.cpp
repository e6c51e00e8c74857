#include "support/ranks.hpp"

#include <sched.h>
#include <unistd.h>

#include <future>
#include <iomanip>
#include <optional>
#include <set>
#include <thread>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {

std::vector<std::string> with_context_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"devices", "threads", "isa", "rendezvous", "rank", "size", "transport",
                           "interface", "timeout", "log"});
  return keys;
}

Context join_ranks(const CommandLine& arguments, std::map<std::string, std::string> defaults) {
  defaults["rendezvous"] = "auto";
  Context context(arguments.options(defaults));
  // Ranks may differ in where and how they run, but in nothing that they compute or write.
  std::string words = arguments.command;
  for (const std::string& word : arguments.several) words += concat(' ', std::quoted(word));
  for (const auto& [name, value] : arguments.values) {
    if (name != "--memory") words += concat(' ', name, ' ', std::quoted(value));
  }
  for (const auto& [key, value] : arguments.without(with_context_keys({"rack"})).library_options) {
    words += concat(' ', flag_for(key), ' ', value);
  }
  const std::string first = broadcast_text(context, 0, words);
  on_every_rank(context, [&] {
    if (words == first) return;
    fail("its command is dfft ", printable(words, 200), ", but that of rank 0 is dfft ",
         printable(first, 200), "; for each rank to work alone, give --rendezvous none");
  });
  if (cpu_set_t allowed;
      context.rank() == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
      CPU_COUNT(&allowed) <
          std::min<Index>(context.query("threads"), sysconf(_SC_NPROCESSORS_ONLN))) {
    report(concat("warning: ", context.query("threads"), " threads share the ", CPU_COUNT(&allowed),
                  " CPUs to which this process is bound; give mpirun --bind-to none"));
  }
  report_warnings(context);
  return context;
}

void report_warnings(const Context& context) {
  static std::set<std::string> reported;
  if (context.rank() != 0) return;
  for (const std::string& line : split(context.query_text("warnings"), '\n')) {
    if (!line.empty() && reported.insert(line).second)
      report("warning: " + in_terms_of_flags(line));
  }
}

// The work has a thread of its own, so that this one can answer the other ranks meanwhile.
void distribute_without_timeout(const Context& context, Index count,
                                const std::function<void(Index)>& visit) {
  constexpr auto kInterval = std::chrono::milliseconds(20);
  const auto run_share = [&](const std::stop_token& stop) {
    for (Index i = context.rank(); i < count && !stop.stop_requested(); i += context.size())
      visit(i);
  };
  if (context.size() == 1) return run_share({});
  std::packaged_task<void(std::stop_token)> task(run_share);
  std::future<void> done = task.get_future();
  const std::jthread worker(std::move(task));
  while (max_over_ranks(
             context, done.wait_for(std::chrono::seconds(0)) == std::future_status::ready ? 0 : 1) >
         0) {
    std::this_thread::sleep_for(kInterval);
  }
  on_every_rank(context, [&] { done.get(); });
}

void on_every_rank(const Context& context, const std::function<void()>& step) {
  if (context.size() == 1) return step();
  std::optional<std::string> cause;
  try {
    step();
  } catch (const std::exception& error) {
    cause = describe(error);
  }

  std::int32_t first_failed = cause ? context.rank() : context.size();
  try {
    context.allreduce({&first_failed, 1}, Op::min);
  } catch (const Error& error) {
    fail(cause.value_or(describe(error)));  // out of touch, each rank speaks for itself
  }
  if (first_failed == context.size()) return;

  if (first_failed == context.rank()) {
    report(context.rank() == 0 ? *cause : concat("rank ", context.rank(), ": ", *cause));
  }
  // A launcher ends the job when the first rank exits, which must be after the report.
  context.barrier();
  throw AlreadyReported();
}

void on_first_rank(const Context& context, const std::function<void()>& step) {
  on_every_rank(context, [&] {
    if (context.rank() == 0) step();
  });
}

void fail_on_all(const Context& context, const std::string& cause) {
  on_every_rank(context, [&] { fail(cause); });
  throw AlreadyReported();
}

std::string broadcast_text(const Context& context, int root, std::string text) {
  if (context.size() == 1) return text;
  Index size = std::ssize(text);
  context.broadcast({&size, 1}, root);
  text.resize(size);
  context.broadcast(text, root);
  return text;
}

Index max_over_ranks(const Context& context, Index value) {
  context.allreduce({&value, 1}, Op::max);
  return value;
}

}  // namespace dfft::cli
