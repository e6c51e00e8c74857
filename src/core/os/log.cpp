#include "core/os/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/os/fork.hpp"

namespace dfft {
namespace {

static_assert(static_cast<int>(LogLevel::error) == DFFT_LOG_ERROR &&
              static_cast<int>(LogLevel::debug) == DFFT_LOG_DEBUG);

// A logger of our own: spdlog's registry would be shared with a host that uses spdlog too.
struct LogSink {
  LogSink() { standard_error.set_level(spdlog::level::debug); }

  // Held for a whole message. A fork does not wait for it, since the callback may itself be waiting
  // for the thread that forks, as Python's does for the interpreter's lock.
  PerProcess<std::mutex> writing;
  ForkSafeMutex changing;
  dfft_log_callback callback = nullptr;
  void* user = nullptr;
  spdlog::logger standard_error{"dfft", std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

// Never destroyed, since contexts may be finalised from exit handlers.
LogSink& sink() {
  static LogSink* const instance = new LogSink;
  return *instance;
}

}  // namespace

void set_log_callback(dfft_log_callback callback, void* user) {
  const std::lock_guard between_messages(sink().writing.get());
  const std::lock_guard lock(sink().changing);
  sink().callback = callback;
  sink().user = user;
}

struct Logger::Warnings {
  ForkSafeMutex mutex;
  std::vector<std::string> lines;
};

Logger::Logger(LogLevel level, int rank)
    : level_(level), rank_(rank), warnings_(std::make_shared<Warnings>()) {}

void Logger::keep_warning(std::string message) const {
  // Warnings that quote a size could otherwise grow for as long as the host lives.
  constexpr std::size_t kMostWarnings = 256;
  std::ranges::replace(message, '\n', ' ');
  const std::lock_guard lock(warnings_->mutex);
  std::vector<std::string>& lines = warnings_->lines;
  if (lines.size() > kMostWarnings || std::ranges::find(lines, message) != lines.end()) return;
  lines.push_back(lines.size() < kMostWarnings
                      ? std::move(message)
                      : "further warnings are not kept; set log=warn to see them");
}

std::string Logger::warnings() const {
  const std::lock_guard lock(warnings_->mutex);
  return join(warnings_->lines, "\n");
}

void Logger::write(LogLevel level, const std::string& message) {
  constexpr std::array kLevels = {spdlog::level::off, spdlog::level::err, spdlog::level::warn,
                                  spdlog::level::info, spdlog::level::debug};
  const std::lock_guard lock(sink().writing.get());
  if (sink().callback != nullptr) {
    sink().callback(static_cast<std::int32_t>(level), message.c_str(), sink().user);
  } else {
    sink().standard_error.log(kLevels[static_cast<std::size_t>(level)],
                              spdlog::string_view_t(message));
  }
}

}  // namespace dfft
