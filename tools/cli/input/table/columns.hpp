// What each column of a table's block is, by the names and units above it and by its first values.
#pragma once

#include "input/table/data_block.hpp"

namespace dfft::cli {

struct Column {
  Index index = 0;
  std::string name;  // empty without a header
  std::string unit;  // from a row of units
  Cell::Kind kind = Cell::Kind::text;
  char decimal_mark = 0;  // 0 while nothing has shown it
  std::string cell_unit;  // what follows each of its numbers

  // For messages: "column 'name'" or "column 3".
  std::string label() const;
};

struct ColumnRoles {
  Index width = 0;  // no row has a number further right
  std::vector<Column> signals;
  std::vector<Column> times;        // the first gives the sample rate
  std::optional<Column> counter;    // numbers the rows, or rises evenly in an unknown unit
  std::optional<Column> frequency;  // of a spectrum that is to be inverted
  std::vector<std::string> notes;
};

ColumnRoles find_columns(const DataBlock& block, const std::string& file,
                         const InputSettings& settings);

}  // namespace dfft::cli
