// Reads the command line. CLI11 is slow to compile, so no other file includes it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/command.hpp"

namespace dfft::cli {

struct Invocation {
  const Command* command;
  CommandLine arguments;
};

// What flag `name` was given, such as 64K, 1.5G or 512MiB.
Index size_in_bytes(const CommandLine& arguments, const std::string& name, Index usual);

// `words` follow the program's name. Returns nothing if they asked for help or the version, which
// is then printed.
std::optional<Invocation> parse(std::span<const Command> commands, std::vector<std::string> words);

}  // namespace dfft::cli
