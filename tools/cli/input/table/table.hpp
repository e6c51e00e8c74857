// A table is read as bytes, in steps that each have a file: its rows, what their cells say, the
// block of data among them, and from around that the roles of its columns.
#pragma once

#include "input/formats.hpp"

namespace dfft::cli {

// A copy in UTF-8 if a byte-order mark or `encoding` names a conversion, and else the file itself.
File decoded_text(const File& file, std::string encoding);

constexpr char kNoSeparator = '\n';
constexpr char kBlanks = ' ';  // as a separator, any run of spaces and tabs

struct TableRow {
  Index line = 0;  // where it starts, from 1
  Strings cells;   // without quotes and surrounding blanks

  std::string_view operator[](Index column) const {
    return column < std::ssize(cells) ? std::string_view(cells[column]) : "";
  }
  // Without the empty cells at the end.
  Index width() const {
    return cells.rend() -
           std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty));
  }
  bool has_comment_mark() const {
    return (*this)[0].find_first_of("#%") == 0 || (*this)[0].starts_with("```");
  }
};

class RowReader {
 public:
  // A file has one reader at a time.
  RowReader(const File& file, Index skipped_lines);

  // Both return false at the end of the file, and pass over what is empty.
  bool next_line(std::string& line);
  bool next(char separator, TableRow& row);

  Index bytes_read = 0;

 private:
  bool read_line(std::string& line);

  std::string name_;
  UniqueHandle<FILE*, fclose> stream_;
  Index line_number_ = 0;
  std::string line_;
};

enum class CellKind {
  missing,  // empty, or a mark such as NaN, n/a or #DIV/0!
  text,
  number,
  timestamp,  // a date, a time of day, or both; its value is in seconds
};

struct Cell {
  CellKind kind = CellKind::text;
  double value = 0;
  char decimal_mark = 0;   // the one that a number proves, if it proves any
  char doubtful_mark = 0;  // as in 1,234: a decimal mark, or one between thousands
  std::string unit{};      // what follows a number, such as "mV"
  double last_place = 0;   // log10 of what its last digit counts
  int digits = 0;          // significant ones; 0 for a timestamp
};

// Never a timestamp. A doubtful mark is read as a decimal one if it is `decimal_mark`.
Cell read_cell(std::string_view text, char decimal_mark = '.');

// `format` is strptime's, and seconds may have a fraction.
std::optional<Cell> read_timestamp(std::string_view text, const std::string& format);

// The formats that read `text`: of the usual ones, or else the one `given`.
Strings timestamp_formats(std::string_view text, const std::string& given);

// The longest run of rows that split alike, at the top of the file, and the rows next to it that
// may be data too.
struct DataBlock {
  char separator = kNoSeparator;
  std::vector<CellKind> kinds;   // of each column: number, timestamp or text
  Shape value_columns;           // those of numbers and timestamps
  std::string time_format;       // the user's
  std::vector<TableRow> header;  // all that is above the data
  std::vector<TableRow> data;    // the first rows, without comments
  TableRow typical;              // one of the run

  CellKind kind_of(std::string_view text) const;
  // The columns of values in which `row` has one.
  Index count_values(const TableRow& row) const;
  bool is_comment(const TableRow& row) const;
  // Whether it has words, and nothing that could be a damaged sample.
  bool is_remark(const TableRow& row) const;
};

// As "about 0.25" or "(0.25)" does, and the name "Channel 2" does not.
bool hides_fraction(std::string_view text);
bool starts_like_number(std::string_view text);

DataBlock find_data_block(const File& file, const InputSettings& settings);

struct TableColumn {
  Index index = 0;
  std::string name;  // empty without a header
  std::string unit;  // from a row of units
  CellKind kind = CellKind::text;
  char decimal_mark = 0;  // 0 while nothing has shown it
  std::string cell_unit;  // what follows each of its numbers

  // For messages: "column 'name'" or "column 3".
  std::string label() const {
    return name.empty() ? concat("column ", index + 1) : concat("column '", printable(name), "'");
  }
};

struct ColumnRoles {
  Index width = 0;  // no row has a number further right
  std::vector<TableColumn> signals;
  std::vector<TableColumn> times;        // the first gives the sample rate
  std::optional<TableColumn> counter;    // numbers the rows, or rises evenly in an unknown unit
  std::optional<TableColumn> frequency;  // of a spectrum that is to be inverted
  Strings notes;
};

ColumnRoles find_columns(const DataBlock& block, const std::string& file,
                         const InputSettings& settings);

// What the names, units and settings in a header say.
std::string first_word(std::string_view name);
bool is_time_name(std::string_view name);
bool is_index_name(std::string_view name);
bool is_unit_name(std::string_view text);
std::optional<double> seconds_in(std::string_view unit);
// Whether its name, its row of units or its cells give a unit of time to a column of numbers.
bool names_time_unit(const TableColumn& column);
// In seconds, for a column of numbers that begins at `start`. Fails if it is in doubt.
double time_unit_of(const TableColumn& column, double start, const std::string& file);
// Sets the rate of `signals` if a setting such as "Delta_X" or "Sample rate" gives one.
void read_rate_setting(const DataBlock& block, SignalArray& signals);

// The roundest number within `doubt` of `rate`, relatively, so that 48000 is not read as 47999.98.
double roundest(double rate, double doubt);

// East Asian keyboards type full-width digits and brackets, whose UTF-8 starts as below.
inline std::string without_full_width(std::string_view text) {
  if (!contains(text, "\xef\xbc") || !is_utf8(text)) return std::string(text);
  return GlibText(g_utf8_normalize(text.data(), std::ssize(text), G_NORMALIZE_NFKC)).get();
}

// What to add to a message about `text`, if its meaning depends on the encoding.
inline const char* encoding_hint(std::string_view text) {
  return is_utf8(text) ? "" : "; the file is not UTF-8, so give --encoding";
}

}  // namespace dfft::cli
