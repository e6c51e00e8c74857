// The lines of a text file, and their cells as libcsv splits them.
#include <csv.h>
#include <iconv.h>
#include <unistd.h>

#include "input/table/table.hpp"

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
    return g_ascii_iscntrl(byte) && (byte < '\t' || byte > '\r') && byte != '\x1a' &&
           byte != '\x1b';
  };
  return encoding_by_mark(file) != nullptr ||
         (std::ranges::count_if(start.substr(0, 64), is_binary) < 2 &&
          std::ranges::count_if(start, is_binary) < 8);
}

File decoded_text(const File& file, std::string encoding) {
  if (const char* marked = encoding_by_mark(file)) encoding = marked;
  if (encoding.empty() || file.read_text(0, 3) == "\ufeff") return file;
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
      fail(file.name, " is not ", printable(encoding), " text at byte ", offset,
           "; a byte-order mark or --encoding names the encoding");
    }
    copy.append(utf8.data(), out - utf8.data());
    offset += in - block.data();
  }
  copy.name = file.name;
  return copy;
}

RowReader::RowReader(const File& file, Index skipped_lines)
    : name_(file.name), stream_(fdopen(dup(file.descriptor()), "r")) {
  const long start = file.read_text(0, 3) == "\ufeff" ? 3 : 0;
  if (!stream_ || fseek(stream_.get(), start, SEEK_SET) != 0) fail_with_errno("read", name_);
  while (line_number_ < skipped_lines && read_line(line_)) continue;
}

// A line ends with LF, CR LF or CR.
bool RowReader::read_line(std::string& line) {
  FILE* const stream = stream_.get();
  line.clear();
  ++line_number_;
  int byte = 0;
  while ((byte = getc_unlocked(stream)) != EOF && byte != '\n' && byte != '\r') {
    if (std::ssize(line) == kMaxRowBytes)
      fail(name_, ", line ", line_number_, ": it is longer than the limit of 4 MiB");
    line += static_cast<char>(byte);
  }
  if (const int next = byte == '\r' ? getc(stream) : '\n'; next != '\n') ungetc(next, stream);
  if (ferror(stream) != 0) fail_with_errno("read", name_);
  bytes_read += std::ssize(line);
  return byte != EOF || !line.empty();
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
        fail(name_, ", line ", row.line, ": a quote is opened and not closed");
      }
    }
    // A quote within a cell, as in 5" disk, is a character like any other.
    if (quotes != Quotes::closed) split_line(line_, separator, '\n', row);
    if (std::ssize(row.cells) > kMaxColumns) {
      fail(name_, ", line ", row.line, ": it has more than ", kMaxColumns, " columns");
    }
    if (row.width() > 0 || trimmed(line_) == "\"\"") return true;  // a lone missing cell
  }
  return false;
}

}  // namespace dfft::cli
