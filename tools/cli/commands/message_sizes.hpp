// The sizes that dfft bench and dfft model go through.
#pragma once

#include "parser.hpp"

namespace dfft::cli {

// `parameters`, and those that message_sizes() reads.
inline std::vector<Parameter> with_size_parameters(std::vector<Parameter> parameters, int factor) {
  parameters.insert(parameters.end(),
                    {{"--min-bytes", "The first size, with K, M or G for powers of 1024 (8)"},
                     {"--max-bytes", "The last size (128M)"},
                     {"--factor", concat("From one size to the next (", factor, ")")}});
  return parameters;
}

inline std::vector<std::int64_t> message_sizes(const CommandLine& arguments, std::int64_t factor) {
  const std::int64_t smallest = size_in_bytes(arguments, "--min-bytes", 8);
  const std::int64_t largest =
      size_in_bytes(arguments, "--max-bytes", std::max<std::int64_t>(smallest, 128 << 20));
  if (smallest > largest) fail<UsageError>("--min-bytes is above --max-bytes");
  factor = arguments.integer("--factor", 2, 1024).value_or(factor);
  std::vector<std::int64_t> sizes;
  for (std::int64_t bytes = smallest; bytes <= largest; bytes *= factor) sizes.push_back(bytes);
  return sizes;
}

}  // namespace dfft::cli
