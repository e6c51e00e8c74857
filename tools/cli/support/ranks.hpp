// Keeps the ranks of one command in step, so that they succeed or fail together.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/command.hpp"
#include "support/library.hpp"

namespace dfft::cli {

// `keys`, and after them those of the library's options that say where a command runs.
std::vector<std::string> with_context_keys(std::vector<std::string> keys = {});

// Joins the ranks that a launcher started, if there is one. Fails unless all have this command
// line.
Context join_ranks(const CommandLine& arguments, std::map<std::string, std::string> defaults = {});

// On rank 0, prints those of the library's warnings that are new.
void report_warnings(const Context& context);

// Collective. Deals out `count` numbers. A visit may take any time, and the timeout ends the wait
// only for a rank that no longer answers. `visit` must not use `context`.
void distribute_without_timeout(const Context& context, Index count,
                                const std::function<void(Index)>& visit);

// Collective. If `step` throws on any rank, the lowest such rank prints the cause, and every rank
// throws AlreadyReported. A rank that is alone just throws.
void on_every_rank(const Context& context, const std::function<void()>& step);

// Collective, with the same outcome everywhere.
void on_first_rank(const Context& context, const std::function<void()>& step);

// Collective, for a failure that every rank has found.
[[noreturn]] void fail_on_all(const Context& context, const std::string& cause);

// Collective. The `text` that rank `root` has.
std::string broadcast_text(const Context& context, int root, std::string text);

// Collective.
Index max_over_ranks(const Context& context, Index value);

}  // namespace dfft::cli
