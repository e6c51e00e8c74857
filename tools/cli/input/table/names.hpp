// What the names and units in a table's header say.
#pragma once

#include <optional>

#include "support/text.hpp"

namespace dfft::cli {

// "Time (ms)" and "timeMs" are "time" and "ms".
inline std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool letter = g_ascii_isalnum(name[i]) || !is_ascii(name[i]);
    const bool capital =
        words.back().size() > 1 && g_ascii_isupper(name[i]) && g_ascii_islower(name[i - 1]);
    if (!letter || capital) words.emplace_back();
    if (letter) words.back() += g_ascii_tolower(name[i]);
  }
  std::erase(words, "");
  return words;
}

inline std::string first_word(std::string_view name) {
  const std::vector<std::string> words = words_of(without_full_width(name));
  return words.empty() ? "" : words[0];
}

// `unit` is in lower case. Months and years have no fixed length, and "m" may be anything.
inline std::optional<double> seconds_in(std::string_view unit) {
  if (is_one_of(unit, {"s", "sec", "secs", "second", "seconds", "sekunden"})) return 1;
  if (is_one_of(unit, {"ms", "msec", "millis", "millisecond", "milliseconds"})) return 1e-3;
  if (is_one_of(unit, {"us", "µs", "μs", "Μs", "\xb5s", "usec", "micros", "microseconds"}))
    return 1e-6;
  if (is_one_of(unit, {"ns", "nsec", "nanos", "nanoseconds"})) return 1e-9;
  if (is_one_of(unit, {"ps", "picoseconds"})) return 1e-12;
  if (is_one_of(unit, {"fs", "femtoseconds"})) return 1e-15;
  if (is_one_of(unit, {"min", "mins", "minute", "minutes"})) return 60;
  if (is_one_of(unit, {"h", "hr", "hrs", "hour", "hours"})) return 3600;
  if (is_one_of(unit, {"d", "day", "days"})) return 86400;
  return std::nullopt;
}

// Of "Hz", "kHz" or "GSa/s".
inline std::optional<double> hertz_in(std::string_view unit) {
  const std::size_t prefix = std::string_view("kKMG").find(unit.empty() ? ' ' : unit[0]);
  if (prefix != std::string_view::npos) unit.remove_prefix(1);
  if (!is_one_of(lower_case(unit), {"hz", "sps", "s/s", "sa/s", "samples/s"})) return std::nullopt;
  return prefix == std::string_view::npos ? 1 : std::array{1e3, 1e3, 1e6, 1e9}[prefix];
}

// "time", "Time (ms)", "elapsed_time" or LabVIEW's "X_Value", but not "response time".
inline bool is_time_name(std::string_view name) {
  return is_one_of(first_word(name), {"time", "times", "timestamp", "datetime", "elapsed",
                                      "seconds", "zeit", "temps", "tiempo", "tempo"}) ||
         is_one_of(lower_case(name), {"x_value", "x-axis"});
}

// A word that may stand in the name of a time, and is no unit.
inline bool describes_time(std::string_view word) {
  return is_time_name(word) || std::ranges::all_of(word, is_digit) ||
         is_one_of(word, {"t", "x", "value", "axis", "stamp", "in", "since", "from", "start", "rel",
                          "relative", "abs", "absolute", "unix", "epoch", "utc", "local", "date"});
}

inline bool is_index_name(std::string_view name) {
  return is_one_of(first_word(name), {"", "index", "idx", "n", "no", "i", "id", "row", "x",
                                      "sample", "samples", "record", "unnamed"});
}

inline bool is_unit_name(std::string_view text) {
  return text.find_first_of("([-%") == 0 || text.starts_with("°") ||
         (text != "d" && text != "h" && seconds_in(text)) ||
         text.find("/s") != std::string_view::npos ||
         is_one_of(text,
                   {"V", "mV", "Volt", "Volts", "mA", "Pa", "Hz", "dB", "Second", "Sequence"});
}

}  // namespace dfft::cli
