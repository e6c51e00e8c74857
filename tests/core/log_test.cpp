// The warnings that a context keeps.
#include "core/os/log.hpp"

#include "support/catch.hpp"

namespace dfft {
namespace {

TEST_CASE("each distinct warning is kept once, on one line, though the log is off") {
  const Logger logger;
  CHECK(logger.warnings().empty());
  logger.log(LogLevel::warn, "slow ", 1);
  logger.log(LogLevel::error, "an error");
  logger.log(LogLevel::info, "a note");
  Logger(logger).log(LogLevel::warn, "odd\nand long");
  logger.log(LogLevel::warn, "slow 1");
  CHECK(logger.warnings() == "slow 1\nodd and long");
  CHECK(Logger().warnings().empty());
}

TEST_CASE("warnings without end take bounded memory, and the last line says so") {
  const Logger logger;
  for (int length = 0; length < 1000; ++length) logger.log(LogLevel::warn, "length ", length);
  const std::string text = logger.warnings();
  CHECK(split(text, '\n').size() == 257);
  CHECK(split(text, '\n').back().starts_with("further warnings"));
}

}  // namespace
}  // namespace dfft
