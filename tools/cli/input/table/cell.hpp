// What one cell of a table says. The locale plays no part.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dfft::cli {

struct Cell {
  enum class Kind {
    missing,  // empty, or a mark such as NaN, n/a or #DIV/0!
    text,
    number,
    timestamp,  // a date, a time of day, or both; its value is in seconds
  };

  Kind kind = Kind::text;
  double value = 0;
  char decimal_mark = 0;   // the one that a number proves, if it proves any
  char doubtful_mark = 0;  // as in 1,234: a decimal mark, or one between thousands
  std::string unit{};      // what follows a number, such as "mV"
  double last_place = 0;   // log10 of what its last digit counts
  int digits = 0;          // significant ones; 0 for a stamp
};

// Never a stamp. A doubtful mark is read as a decimal one if it is `decimal_mark`.
Cell read_cell(std::string_view text, char decimal_mark = '.');

// `format` is strptime's, and seconds may have a fraction.
std::optional<Cell> read_timestamp(std::string_view text, const std::string& format);

// The formats that read `text`: of the usual ones, or else the one `given`.
std::vector<std::string> timestamp_formats(std::string_view text, const std::string& given);

}  // namespace dfft::cli
