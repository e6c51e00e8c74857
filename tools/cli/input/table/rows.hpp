// The lines of a text file, and their cells as libcsv splits them. Both are bytes, in any code
// page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/file.hpp"

namespace dfft::cli {

// Whether it has a byte-order mark, or is free of the bytes that only binary files have.
bool is_text(const File& file);

// A copy in UTF-8 if a byte-order mark or `encoding` names a conversion, and else the file itself.
File decoded_text(const File& file, std::string encoding);

constexpr char kNoSeparator = '\n';
constexpr char kBlanks = ' ';  // as a separator, any run of spaces and tabs

struct TableRow {
  Index line = 0;                  // where it starts, from 1
  std::vector<std::string> cells;  // without quotes and surrounding blanks

  std::string_view operator[](Index column) const {
    return column < std::ssize(cells) ? std::string_view(cells[column]) : "";
  }
  // Without the empty cells at the end.
  Index width() const;
  bool has_comment_mark() const;
};

class RowReader {
 public:
  // `file` must outlive the reader.
  RowReader(const File& file, Index skipped_lines);

  // Both return false at the end of the file, and pass over what is empty.
  bool next_line(std::string& line);
  bool next(char separator, TableRow& row);

  Index bytes_read() const { return offset_; }

 private:
  bool read_line(std::string& line);
  bool fill();

  const File& file_;
  Index offset_ = 0;
  Index line_number_ = 0;
  std::string block_;
  std::string_view rest_;
  std::string line_;
};

}  // namespace dfft::cli
