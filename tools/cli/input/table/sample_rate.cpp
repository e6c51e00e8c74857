#include "input/table/sample_rate.hpp"

#include "input/table/names.hpp"
#include "support/failure.hpp"

namespace dfft::cli {
namespace {

// In steps. This much jitter puts an error of π/1000, or -50 dB, on a tone at half the rate.
constexpr double kHarmlessJitter = 1e-3;
// Times that are printed to about a step could hide a lost or doubled row as rounding. Then no step
// may differ from the mean by more than this part of it.
constexpr double kMaxOddStep = 0.45;
// The part of the whole time that the rounding may be, for the rate to be known.
constexpr double kMaxRounding = 0.01;

std::string_view in_brackets(std::string_view name) {
  const std::size_t open = name.find_first_of("([");
  if (open == std::string_view::npos) return "";
  return name.substr(open + 1, name.find_first_of(")]", open) - open - 1);
}

// What stands where the unit would, if anything does. In "speed m/s", that is not the s.
std::string stated_unit(const Column& column) {
  const std::string name = without_full_width(column.name);
  const bool is_time = is_time_name(name) || first_word(name) == "t";
  for (const std::string_view text : {std::string_view(column.cell_unit), in_brackets(name),
                                      std::string_view(column.unit), std::string_view(name)}) {
    std::vector<std::string> words = words_of(text);
    const bool is_name = text.data() == name.data() && text.size() == name.size();
    std::erase_if(words,
                  [](const auto& word) { return describes_time(word) && !seconds_in(word); });
    if (words.empty()) continue;
    if (words.size() == 1 && seconds_in(words[0])) return words[0];
    if (!is_name) return std::string(text);
    if (seconds_in(words.back()) && (is_time || name.find('/') == std::string_view::npos))
      return words.back();
    if (is_time) return words.back();
  }
  return "";
}

// The roundest number within `doubt` of `rate`, relatively, so that 48000 is not read as 47999.98.
double roundest(double rate, double doubt) {
  for (int digits = 1; digits < 15; ++digits) {
    const double round = read_cell(rounded(rate, digits)).value;
    if (std::abs(round - rate) <= (doubt + 1e-14) * rate) return round;
  }
  return rate;
}

bool is_sample_rate(double rate) { return rate >= 1 / kMaxSampleRate && rate <= kMaxSampleRate; }

// `texts` are the setting's name, its value, and what follows that.
std::optional<double> rate_in_setting(const std::vector<std::string>& texts) {
  std::string key;
  for (const std::string& word : words_of(texts[0].substr(0, texts[0].find_first_of("(["))))
    key += word;
  const bool is_step =
      is_one_of(key, {"increment", "xincrement", "timeincrement", "deltax", "deltat", "dt",
                      "timestep", "sampleinterval", "samplinginterval", "sampleperiod",
                      "samplingperiod", "hresolution", "timeinterval", "tinc"});
  const bool is_rate =
      is_one_of(key, {"samplerate", "samplingrate", "samplefrequency", "samplingfrequency", "fs"});
  const Cell cell = read_cell(texts[1], texts[1].starts_with("0,") ? ',' : '.');
  if ((!is_step && !is_rate) || cell.kind != Cell::Kind::number || cell.doubtful_mark == ',')
    return {};
  std::string unit = !cell.unit.empty() ? cell.unit : std::string(in_brackets(texts[0]));
  if (unit.empty() && read_cell(texts[2]).kind == Cell::Kind::text) unit = texts[2];
  const std::optional<double> factor = unit.empty() ? 1
                                       : is_step    ? seconds_in(lower_case(unit))
                                                    : hertz_in(unit);
  if (!factor) return std::nullopt;
  const double rate = is_step ? 1 / (cell.value * *factor) : cell.value * *factor;
  return is_sample_rate(rate) ? std::optional(roundest(rate, 0)) : std::nullopt;
}

}  // namespace

bool names_time_unit(const Column& column) {
  const std::string unit = stated_unit(column);
  const bool is_letter = lower_case(column.name) == unit && unit.size() == 1;  // d is seldom days
  return column.kind == Cell::Kind::number && seconds_in(unit) && !is_letter;
}

double time_unit_of(const Column& column, double start, const std::string& file,
                    const InputSettings& settings) {
  if (settings.time_unit) return *settings.time_unit;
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

void TimeColumn::add(const Cell& time, Index line) {
  if (times_.size() == 0) {
    first = time.value;
  } else {
    const TimeStep step{time.value - last, line};
    if (step.size < shortest_.size) shortest_ = step;
    if (step.size > longest_.size) longest_ = step;
  }
  last = time.value;
  sum_ += last - first;
  moment_ += static_cast<long double>(times_.size()) * (last - first);
  times_.push(last - first);
  finest_place_ = std::min(finest_place_, time.last_place);
  most_digits_ = std::max(most_digits_, time.digits);
}

// Of the print, which has fixed decimals or fixed digits and may drop zeros at the end; of a
// double; and of a float, in which the times may have been computed.
double TimeColumn::rounding() const {
  const double largest = std::max(std::abs(first), std::abs(last));
  const double by_digits =
      most_digits_ > 0 ? std::floor(std::log10(largest)) + 1 - most_digits_ : -INFINITY;
  return std::pow(10, std::max(finest_place_, by_digits)) + 0x1p-51 * largest +
         0x1p-23 * (last - first);
}

std::optional<double> TimeColumn::sample_rate(const std::string& file, const std::string& what,
                                              double unit, const InputSettings& settings) {
  if (times_.size() < 2 || (settings.even && settings.sample_rate && !settings.resample)) return {};
  const auto count = static_cast<long double>(times_.size());
  const long double middle = (count - 1) / 2;
  const double mean_step = (last - first) / static_cast<double>(count - 1);
  // The line through the times, by least squares.
  const long double slope = (moment_ - middle * sum_) * 12 / (count * (count * count - 1));
  double stray = 0;
  times_.for_each([&](Index row, double time) {
    stray = std::max(stray,
                     static_cast<double>(std::abs(time - sum_ / count - slope * (row - middle))));
  });

  const TimeStep& worst =
      longest_.size - mean_step > mean_step - shortest_.size ? longest_ : shortest_;
  const bool coarse = rounding() > 1.5 * mean_step;
  const bool explained =
      mean_step > 0 && stray <= rounding() + kHarmlessJitter * mean_step &&
      (coarse ? rounding() <= kMaxRounding * (last - first) || shortest_.size == longest_.size
              : std::abs(worst.size - mean_step) <= kMaxOddStep * mean_step);
  if (!explained && !(settings.even && mean_step > 0)) {
    fail(file, ", line ", worst.line, ": the time in ", what, " is uneven: it steps by ",
         worst.size * unit, " here, and by ", mean_step * unit, " on average; give --even to take ",
         "the rows as evenly spaced, or --time none if it is a signal");
  }
  const double step = (explained ? static_cast<double>(slope) : mean_step) * unit;
  if (!is_sample_rate(1 / step)) {
    fail(file, ": the time in ", what, " steps by ", step, " s, and a step must be from ",
         1 / kMaxSampleRate, " to ", kMaxSampleRate, " s; choose another --time, or none");
  }
  return roundest(1 / step, std::min(6 * stray / (last - first), 1e-3));
}

// The value follows the name: in its cell after a colon, in the next cell, or in the next row.
void read_rate_setting(const DataBlock& block, const std::string& file, SignalFormat& format) {
  const auto consider = [&](const TableRow& row, std::vector<std::string> texts) {
    texts.resize(3);
    const std::optional<double> rate = rate_in_setting(texts);
    if (!rate) return false;
    if (format.sample_rate && !is_same_rate(*rate, *format.sample_rate)) {
      fail(file, ", line ", row.line, ": it gives a rate of ", *rate, " Hz, but ",
           format.rate_source, " gives ", *format.sample_rate,
           "; give --time none and --sample-rate");
    }
    format.sample_rate = rate;
    format.rate_source = concat("'", printable(texts[0]), "' in line ", row.line);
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
