#include "support/ranks.hpp"

#include <atomic>
#include <future>
#include <iomanip>
#include <mutex>
#include <set>
#include <span>
#include <thread>

namespace dfft::cli {

Strings with_context_keys(Strings keys) {
  keys.insert(keys.end(), {"devices", "threads", "isa", "rendezvous", "rank", "size", "transport",
                           "interface", "timeout", "log"});
  return keys;
}

Context join_ranks(const CommandLine& arguments, const NamedValues& defaults) {
  Context context(to_options(arguments.options, defaults.with("rendezvous", "auto")));
  // Ranks may differ in where and how they run, but in nothing that they compute or write.
  std::string words = arguments.command;
  for (const std::string& word : arguments.several) words += concat(' ', std::quoted(word));
  for (const auto& [name, value] : arguments.without({"--memory"})) {
    words += concat(' ', name, ' ', std::quoted(value));
  }
  for (const auto& [key, value] : arguments.options.without(with_context_keys({"rack"}))) {
    words += concat(' ', flag_for(key), ' ', value);
  }
  check_ranks_agree(context, "the command is", words,
                    "; for each rank to work alone, give --rendezvous none");
  report_warnings(context);
  return context;
}

void report_warnings(const Context& context) {
  static std::set<std::string> reported = {""};
  static std::mutex mutex;
  if (context.rank() != 0) return;
  const std::lock_guard lock(mutex);
  for (const std::string& line : split(context.query_text("warnings"), '\n')) {
    if (reported.insert(line).second) report("warning: ", in_terms_of_flags(line));
  }
}

void on_every_rank(const Context& context, const std::function<void()>& step) {
  if (context.size() == 1) return step();
  std::optional<std::string> cause;
  try {
    step();
  } catch (const std::exception& error) {
    cause = describe(error);
  }

  int first_failed = 0;
  try {
    first_failed = over_ranks(context, Op::min, cause ? context.rank() : context.size());
  } catch (const Error& error) {
    fail(cause.value_or(describe(error)));  // out of touch, each rank speaks for itself
  }
  if (first_failed == context.size()) return;

  if (first_failed == context.rank()) {
    report(context.rank() == 0 ? "" : concat("rank ", context.rank(), ": "), *cause);
  }
  // A launcher ends the job when the first rank exits, which must be after the report.
  context.barrier();
  throw AlreadyReported();
}

void on_first_rank(const Context& context, const std::function<void()>& step) {
  on_every_rank(
      context, context.rank() == 0 ? step : [] {});
}

void check_ranks_agree(const Context& context, const std::string& subject, const std::string& text,
                       const char* remedy) {
  const std::string first = broadcast_text(context, 0, text);
  on_every_rank(context, [&] {
    if (text == first) return;
    fail(subject, ' ', printable(text, 200), " here, but ", printable(first, 200), " on rank 0",
         remedy);
  });
}

// Ranks meet after each round, so a failure stops the others soon, and no rank waits for longer
// than a round.
void distribute_work(const Context& context, Index count, Index bytes,
                     const std::function<void(Index)>& visit) {
  constexpr Index kRoundBytes = 256 * kMiB;
  const Index ranks = context.size();
  const auto start = [&](Index rank) {
    return std::min(rank * (count / ranks) + std::min(rank, count % ranks), count);
  };
  const Range share{start(context.rank()), start(context.rank() + 1)};
  const Index per_round = kRoundBytes / std::max<Index>(bytes, 1);
  Range{0, divide_up(count, ranks)}.in_pieces(per_round, [&](Range round) {
    const Range mine = Range{share.begin + round.begin, share.begin + round.end}.within(share);
    on_every_rank(context, [&] {
      for (Index number = mine.begin; number < mine.end; ++number) visit(number);
    });
  });
}

// The work has threads of its own, so that this one can answer the other ranks meanwhile.
void distribute_without_timeout(const Context& context, Index count,
                                const std::function<void(const Context&, Index)>& visit,
                                const std::vector<NamedValues>& lanes) {
  using namespace std::chrono_literals;
  const Context alone = context.split(context.rank());
  std::vector<Context> contexts;
  on_every_rank(context, [&] {
    for (const NamedValues& lane : lanes) contexts.push_back(alone.split(0, 0, to_options(lane)));
  });
  std::atomic<Index> next = context.rank();
  const auto work = [&, ranks = context.size()](const std::stop_token& stop, const Context* own) {
    for (Index i = 0; !stop.stop_requested() && (i = next.fetch_add(ranks)) < count;)
      visit(*own, i);
  };
  std::vector<std::future<void>> results;
  std::vector<std::jthread> workers;
  for (const Context& own :
       lanes.empty() ? std::span(&alone, 1) : std::span<const Context>(contexts)) {
    std::packaged_task<void(std::stop_token, const Context*)> task(work);
    results.push_back(task.get_future());
    workers.emplace_back(std::move(task), &own);
  }
  const auto is_busy = [](auto& result) {
    return result.wait_for(20ms) != std::future_status::ready;
  };
  while (over_ranks<int>(context, Op::max, std::ranges::any_of(results, is_busy)) > 0) continue;
  on_every_rank(context, [&] {
    for (std::future<void>& result : results) result.get();
  });
}

std::string broadcast_text(const Context& context, int root, std::string text) {
  if (context.size() == 1) return text;
  Index size = std::ssize(text);
  context.broadcast({&size, 1}, root);
  text.resize(size);
  context.broadcast(text, root);
  return text;
}

}  // namespace dfft::cli
