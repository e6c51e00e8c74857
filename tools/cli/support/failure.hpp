// How the command fails. main() prints the message and turns the kind into the exit status.
#pragma once

#include <cerrno>
#include <cstring>
#include <iostream>

#include "support/text.hpp"

namespace dfft::cli {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

// The command line itself is wrong. Any other exception is a failure.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A failure of all ranks, which one of them has printed.
struct AlreadyReported : std::exception {};

template <class Exception = std::runtime_error>
[[noreturn]] void fail(const auto&... message) {
  throw Exception(concat(message...));
}

[[noreturn]] inline void fail_with_errno(const char* action, const std::string& name) {
  fail("cannot ", action, ' ', name, ": ", std::strerror(errno));
}

// Prints one line to standard error, in one write, so that the lines of ranks do not mix.
void report(const auto&... message) { std::cerr << concat("dfft: ", message..., '\n'); }

}  // namespace dfft::cli
