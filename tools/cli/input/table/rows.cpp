#include "input/table/rows.hpp"

#include <csv.h>
#include <iconv.h>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kBlockBytes = 64 * kKiB;
constexpr Index kMaxRowBytes = 4 * kMiB;
constexpr Index kMaxRowLines = 100;
constexpr Index kMaxColumns = 65536;
constexpr std::string_view kPadding = " \t\x1a";  // DOS ends a file with the last

const char* encoding_by_mark(const File& file) {
  using namespace std::string_view_literals;
  const std::string start = file.read_text(0, 4);
  if (start == "\xff\xfe\0\0"sv || start == "\0\0\xfe\xff"sv) return "UTF-32";
  return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ? "UTF-16" : nullptr;
}

enum class Quotes { closed, open, stray };

// It stops at the first cell beyond the limit on columns.
Quotes split_line(std::string line, char separator, char quote, TableRow& row) {
  if (separator == kBlanks) std::ranges::replace(line, '\t', ' ');
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | (separator == kBlanks ? CSV_EMPTY_IS_NULL : 0));
  const UniqueHandle<csv_parser*, csv_free> owner(&parser);
  csv_set_delim(&parser, separator);
  csv_set_quote(&parser, quote);
  csv_set_blk_size(&parser, line.size() + 1);
  const auto add = [](void* text, std::size_t size, void* to) {
    auto& cells = static_cast<TableRow*>(to)->cells;
    if (text == nullptr || std::ssize(cells) >= kMaxColumns + (size > 0 ? 1 : 0)) return;
    cells.emplace_back(trimmed({static_cast<const char*>(text), size}, kPadding));
  };
  row.cells.clear();
  if (csv_parse(&parser, line.data(), line.size(), add, nullptr, &row) < line.size()) {
    return Quotes::stray;
  }
  return csv_fini(&parser, add, nullptr, &row) == 0 ? Quotes::closed : Quotes::open;
}

}  // namespace

// The header of a sound file has control characters early on; text may have a stray one.
bool is_text(const File& file) {
  const std::string start = file.read_text(0, 4 * kKiB);
  const auto is_binary = [](char byte) {
    return is_control(byte) && (byte < '\t' || byte > '\r') && byte != '\x1a' && byte != '\x1b';
  };
  return encoding_by_mark(file) != nullptr ||
         (std::ranges::count_if(start.substr(0, 64), is_binary) < 2 &&
          std::ranges::count_if(start, is_binary) < 8);
}

File decoded_text(const File& file, std::string encoding) {
  if (const char* marked = encoding_by_mark(file)) encoding = marked;
  if (encoding.empty() || file.read_text(0, 3) == "\ufeff") return file.duplicate();
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    fail("--encoding is '", printable(encoding), "'; give one that iconv --list shows");
  }
  const UniqueHandle<iconv_t, iconv_close> converter(opened);

  File copy = File::scratch();
  std::string utf8(kBlockBytes, '\0');
  for (Index offset = 0; offset < file.size();) {
    std::string block = file.read_text(offset, kBlockBytes);
    char* in = block.data();
    char* out = utf8.data();
    std::size_t in_left = block.size();
    std::size_t out_left = utf8.size();
    iconv(opened, &in, &in_left, &out, &out_left);
    if (in == block.data()) {
      fail(file.name(), " is not ", printable(encoding), " text at byte ", offset,
           "; a byte-order mark or --encoding names the encoding");
    }
    copy.write(copy.size(), utf8.data(), out - utf8.data());
    offset += in - block.data();
  }
  copy.rename(file.name());
  return copy;
}

Index TableRow::width() const {
  Index count = std::ssize(cells);
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

bool TableRow::has_comment_mark() const {
  return (*this)[0].find_first_of("#%") == 0 || (*this)[0].starts_with("```");
}

RowReader::RowReader(const File& file, Index skipped_lines)
    : file_(file), offset_(file.read_text(0, 3) == "\ufeff" ? 3 : 0) {
  while (line_number_ < skipped_lines && read_line(line_)) continue;
}

bool RowReader::fill() {
  if (!rest_.empty()) return true;
  block_ = file_.read_text(offset_, kBlockBytes);
  offset_ += std::ssize(block_);
  rest_ = block_;
  return !rest_.empty();
}

// A line ends with LF, CR LF or CR.
bool RowReader::read_line(std::string& line) {
  if (!fill()) return false;
  line.clear();
  ++line_number_;
  do {
    const auto* end =
        std::ranges::find_if(rest_, [](char letter) { return letter == '\n' || letter == '\r'; });
    line.append(rest_.begin(), end);
    rest_.remove_prefix(end - rest_.begin());
    if (std::ssize(line) > kMaxRowBytes) {
      fail(file_.name(), ", line ", line_number_, ": it is longer than the limit of ",
           kMaxRowBytes / kMiB, " MiB");
    }
  } while (rest_.empty() && fill());
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (fill() && rest_.starts_with('\n')) rest_.remove_prefix(1);
  return true;
}

bool RowReader::next_line(std::string& line) {
  while (read_line(line)) {
    if (!trimmed(line, kPadding).empty()) return true;
  }
  return false;
}

bool RowReader::next(char separator, TableRow& row) {
  while (next_line(line_)) {
    row.line = line_number_;
    const bool comment = trimmed(line_).find_first_of("#%") == 0;
    Quotes quotes = split_line(line_, separator, '"', row);
    for (std::string more; quotes == Quotes::open && !comment;) {
      const bool goes_on = line_number_ - row.line < kMaxRowLines &&
                           std::ssize(line_) <= kMaxRowBytes && read_line(more);
      if (goes_on) quotes = split_line(line_.append(1, '\n').append(more), separator, '"', row);
      if (!goes_on || quotes == Quotes::stray) {
        fail(file_.name(), ", line ", row.line, ": a quote is opened and not closed");
      }
    }
    // A quote within a cell, as in 5" disk, is a character like any other.
    if (quotes != Quotes::closed) split_line(line_, separator, '\n', row);
    if (std::ssize(row.cells) > kMaxColumns) {
      fail(file_.name(), ", line ", row.line, ": it has more than ", kMaxColumns, " columns");
    }
    if (row.width() > 0 || trimmed(line_) == "\"\"") return true;  // a lone missing cell
  }
  return false;
}

}  // namespace dfft::cli
