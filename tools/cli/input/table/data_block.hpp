// The block of data in a table: the longest run of rows that split alike, at the top of the file,
// and the rows next to it that may be data too. Everything else is found from there.
#pragma once

#include "input/signal_array.hpp"
#include "input/table/cell.hpp"
#include "input/table/rows.hpp"

namespace dfft::cli {

struct DataBlock {
  char separator = kNoSeparator;
  std::vector<Cell::Kind> kinds;  // of each column: number, stamp or text
  Shape value_columns;            // those of numbers and stamps
  std::string time_format;        // the user's
  std::vector<TableRow> header;   // all that is above the data
  std::vector<TableRow> data;     // the first rows, without comments
  TableRow typical;               // one of the run

  Cell::Kind kind_of(std::string_view text) const;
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

}  // namespace dfft::cli
