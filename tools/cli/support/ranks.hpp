// Keeps the ranks of one command in step, so that they succeed or fail together. Every function
// that takes a context is collective.
#pragma once

#include <functional>

#include "support/command.hpp"

namespace dfft::cli {

// `keys`, and after them those of the library's options that say where a command runs.
Strings with_context_keys(Strings keys = {});

// Joins the ranks that a launcher started, if there is one. Fails unless all have these arguments.
Context join_ranks(const CommandLine& arguments, const NamedValues& defaults = {});

// On rank 0, prints those of the library's warnings that are new.
void report_warnings(const Context& context);

// If `step` throws on any rank, the lowest such rank prints the cause, and every rank throws
// AlreadyReported. A rank that is alone just throws.
void on_every_rank(const Context& context, const std::function<void()>& step);
void on_first_rank(const Context& context, const std::function<void()>& step);

// As on_every_rank(), and returns what `make` does.
auto make_on_every_rank(const Context& context, const auto& make) {
  std::optional<decltype(make())> made;
  on_every_rank(context, [&] { made.emplace(make()); });
  return std::move(*made);
}

// Fails unless all ranks have the same `text`, which follows `subject` in the message.
void check_ranks_agree(const Context& context, const std::string& subject, const std::string& text,
                       const char* remedy = "");

// Gives each rank consecutive numbers of the `count`, each of which stands for about `bytes` of
// work. If `visit` throws, all ranks soon fail.
void distribute_work(const Context& context, Index count, Index bytes,
                     const std::function<void(Index)>& visit);

// The same for visits that may take any time: the timeout ends the wait only for a rank that no
// longer answers. They must use no context but the one that they are given, of their rank alone.
// With `lanes`, a thread for each takes visits in turn, on a context with those options.
void distribute_without_timeout(const Context& context, Index count,
                                const std::function<void(const Context&, Index)>& visit,
                                const std::vector<NamedValues>& lanes = {});

// The `text` that rank `root` has.
std::string broadcast_text(const Context& context, int root, std::string text);

template <class Number>
Number over_ranks(const Context& context, Op op, Number value) {
  context.allreduce({&value, 1}, op);
  return value;
}

}  // namespace dfft::cli
