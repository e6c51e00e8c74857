// How the command fails. main() prints the message and turns the kind into the exit status.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace dfft::cli {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

// The command line itself is wrong. Any other exception is a failure.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A failure of all ranks, which one of them has printed.
struct AlreadyReported : std::exception {};

template <class... Values>
std::string concat(const Values&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class Error = std::runtime_error, class... Values>
[[noreturn]] void fail(const Values&... parts) {
  throw Error(concat(parts...));
}

// The library says "dfft_exec on rank 1: option mel_max is...", where the user wrote --mel-max.
std::string in_terms_of_flags(std::string message);

// The cause in the user's terms.
std::string describe(const std::exception& error);

// Prints one line to standard error, in one write, so that the lines of ranks do not mix.
void report(const std::string& message);

}  // namespace dfft::cli
