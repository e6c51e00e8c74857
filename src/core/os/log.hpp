// Logging: each context has a level and its warnings, and the process has one sink.
#pragma once

#include <memory>
#include <string>

#include "core/options/option_values.hpp"
#include "core/text.hpp"
#include "dfft/dfft.h"

namespace dfft {

// NULL selects standard error.
void set_log_callback(dfft_log_callback callback, void* user);

// Copies share one list of warnings.
class Logger {
 public:
  explicit Logger(LogLevel level = LogLevel::off, int rank = 0);

  bool enabled(LogLevel level) const { return level <= level_; }

  // A warning is kept whatever the level. A message that cannot be written is dropped.
  template <class... Pieces>
  void log(LogLevel level, const Pieces&... pieces) const noexcept {
    try {
      if (level == LogLevel::warn) keep_warning(concat(pieces...));
      if (enabled(level)) write(level, concat("rank ", rank_, ": ", pieces...));
    } catch (...) {
      return;
    }
  }

  // Each distinct warning so far, oldest first, one on a line.
  std::string warnings() const;

 private:
  struct Warnings;

  static void write(LogLevel level, const std::string& message);
  void keep_warning(std::string message) const;

  LogLevel level_;
  int rank_;
  std::shared_ptr<Warnings> warnings_;
};

}  // namespace dfft
