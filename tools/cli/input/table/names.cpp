// What the names, units and settings in a table's header say.
#include "input/table/table.hpp"

namespace dfft::cli {
namespace {

// "Time (ms)" and "timeMs" are "time" and "ms".
Strings words_of(std::string_view name) {
  Strings words(1);
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool letter = g_ascii_isalnum(name[i]) || (name[i] & 0x80) != 0;
    const bool capital =
        words.back().size() > 1 && g_ascii_isupper(name[i]) && g_ascii_islower(name[i - 1]);
    if (!letter || capital) words.emplace_back();
    if (letter) words.back() += g_ascii_tolower(name[i]);
  }
  std::erase(words, "");
  return words;
}

// Of "Hz", "kHz" or "GSa/s".
std::optional<double> hertz_in(std::string_view unit) {
  const std::size_t prefix = std::string_view("kKMG").find(unit.empty() ? ' ' : unit[0]);
  if (prefix != std::string_view::npos) unit.remove_prefix(1);
  if (!is_one_of(lower_case(unit), {"hz", "sps", "s/s", "sa/s", "samples/s"})) return std::nullopt;
  return prefix == std::string_view::npos ? 1 : std::array{1e3, 1e3, 1e6, 1e9}[prefix];
}

// A word that may stand in the name of a time, and is no unit.
bool describes_time(std::string_view word) {
  return is_time_name(word) || is_digits(word) ||
         is_one_of(word, {"t", "x", "value", "axis", "stamp", "in", "since", "from", "start", "rel",
                          "relative", "abs", "absolute", "unix", "epoch", "utc", "local", "date"});
}

std::string in_brackets(std::string_view name) {
  static const Regex brackets(R"([([]([^)\]]*+))");
  const Strings found = brackets.search(name);
  return found.empty() ? "" : found[1];
}

// What stands where the unit would, if anything does. In "speed m/s", that is not the s.
std::string stated_unit(const TableColumn& column) {
  const std::string name = without_full_width(column.name);
  const bool is_time = is_time_name(name) || first_word(name) == "t";
  const std::string bracketed = in_brackets(name);
  for (const std::string* text : {&column.cell_unit, &bracketed, &column.unit, &name}) {
    Strings words = words_of(*text);
    std::erase_if(words,
                  [](const auto& word) { return describes_time(word) && !seconds_in(word); });
    if (words.empty()) continue;
    if (words.size() == 1 && seconds_in(words[0])) return words[0];
    if (text != &name) return *text;
    if (is_time || (seconds_in(words.back()) && !contains(name, "/"))) return words.back();
  }
  return "";
}

// `texts` are the setting's name, its value, and what follows that.
std::optional<double> rate_in_setting(const Strings& texts) {
  static const Regex step(
      "^((x|time)?increment|delta[xt]|dt|time(step|interval)|"
      "sampl(e|ing)(interval|period)|hresolution|tinc)$");
  static const Regex frequency("^(sampl(e|ing)(rate|frequency)|fs)$");
  const std::string key = joined(words_of(texts[0].substr(0, texts[0].find_first_of("(["))), "");
  const bool is_step = step.matches(key);
  if (!is_step && !frequency.matches(key)) return std::nullopt;
  const Cell cell = read_cell(texts[1], texts[1].starts_with("0,") ? ',' : '.');
  if (cell.kind != CellKind::number || cell.doubtful_mark == ',') return std::nullopt;
  std::string unit = !cell.unit.empty() ? cell.unit : in_brackets(texts[0]);
  if (unit.empty() && read_cell(texts[2]).kind == CellKind::text) unit = texts[2];
  const std::optional<double> factor = unit.empty() ? 1
                                       : is_step    ? seconds_in(lower_case(unit))
                                                    : hertz_in(unit);
  if (!factor) return std::nullopt;
  const double rate = is_step ? 1 / (cell.value * *factor) : cell.value * *factor;
  return is_sample_rate(rate) ? std::optional(roundest(rate, 0)) : std::nullopt;
}

}  // namespace

std::string first_word(std::string_view name) {
  const Strings words = words_of(without_full_width(name));
  return words.empty() ? "" : words[0];
}

// `unit` is in lower case. Months and years have no fixed length, and "m" may be anything.
std::optional<double> seconds_in(std::string_view unit) {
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

// "time", "Time (ms)", "elapsed_time" or LabVIEW's "X_Value", but not "response time".
bool is_time_name(std::string_view name) {
  return is_one_of(first_word(name), {"time", "times", "timestamp", "datetime", "elapsed",
                                      "seconds", "zeit", "temps", "tiempo", "tempo"}) ||
         is_one_of(lower_case(name), {"x_value", "x-axis"});
}

bool is_index_name(std::string_view name) {
  return is_one_of(first_word(name), {"", "index", "idx", "n", "no", "i", "id", "row", "x",
                                      "sample", "samples", "record", "unnamed"});
}

bool is_unit_name(std::string_view text) {
  return text.find_first_of("([-%") == 0 || text.starts_with("°") ||
         (text != "d" && text != "h" && seconds_in(text)) || contains(text, "/s") ||
         is_one_of(text,
                   {"V", "mV", "Volt", "Volts", "mA", "Pa", "Hz", "dB", "Second", "Sequence"});
}

bool names_time_unit(const TableColumn& column) {
  const std::string unit = stated_unit(column);
  const bool is_letter = lower_case(column.name) == unit && unit.size() == 1;  // d is seldom days
  return column.kind == CellKind::number && seconds_in(unit) && !is_letter;
}

double time_unit_of(const TableColumn& column, double start, const std::string& file) {
  const std::string unit = stated_unit(column);
  if (names_time_unit(column)) return *seconds_in(unit);
  if (!unit.empty()) {
    fail(file, ": the time in ", column.label(), " has the unknown unit '", printable(unit),
         "'; give --time-unit, or --time none", encoding_hint(unit));
  }
  if (std::abs(start) < 1e4) return 1;
  if (first_word(column.name).starts_with("date") && start < 1e5) return 86400;  // a spreadsheet's
  // Counts since 1970, from 1998 to 2032. A stamp such as 2024010112 is beyond them.
  for (const double seconds : {1., 1e-3, 1e-6, 1e-9}) {
    if (start * seconds > 0.9e9 && start * seconds < 1.97e9) return seconds;
  }
  fail(file, ": the time in ", column.label(), " has no unit, and starts at ", rounded(start, 17),
       "; give --time-unit, or --time-format for a stamp such as %Y%m%d%H%M%S");
}

double roundest(double rate, double doubt) {
  for (int digits = 1; digits < 15; ++digits) {
    const double round = read_cell(rounded(rate, digits)).value;
    if (std::abs(round - rate) <= (doubt + 1e-14) * rate) return round;
  }
  return rate;
}

// The value follows the name: in its cell after a colon, in the next cell, or in the next row.
void read_rate_setting(const DataBlock& block, SignalArray& signals) {
  const auto consider = [&](const TableRow& row, Strings texts) {
    texts.resize(3);
    const std::optional<double> rate = rate_in_setting(texts);
    if (!rate) return false;
    if (signals.sample_rate && !is_same_rate(*rate, *signals.sample_rate)) {
      fail(signals.name, ", line ", row.line, ": it gives a rate of ", *rate, " Hz, but ",
           signals.rate_source, " gives ", *signals.sample_rate,
           "; give --time none and --sample-rate");
    }
    signals.sample_rate = rate;
    signals.rate_source = concat("'", printable(texts[0]), "' in line ", row.line);
    return true;
  };
  for (std::size_t number = 0; number < block.header.size(); ++number) {
    const TableRow& row = block.header[number];
    if (block.separator == kBlanks || block.separator == kNoSeparator) {
      std::string line;
      for (const std::string& cell : row.cells) line.append(cell).append(1, ' ');
      const std::size_t end = std::min(line.find_first_of(":=,;\t"), line.size() - 1);
      if (consider(row, {line.substr(0, end), std::string(trimmed(line.substr(end + 1)))}))
        continue;
    }
    for (Index column = 0; column < row.width(); ++column) {
      const std::string name(row[column]);
      const std::size_t end = name.find_first_of(":=");
      if (end < name.size() - 1) {
        consider(row, {name.substr(0, end), std::string(trimmed(name.substr(end + 1)))});
      } else if (!consider(row,
                           {name, std::string(row[column + 1]), std::string(row[column + 2])}) &&
                 number + 1 < block.header.size() && column >= std::ssize(block.kinds)) {
        consider(row, {name, std::string(block.header[number + 1][column])});
      }
    }
  }
}

}  // namespace dfft::cli
