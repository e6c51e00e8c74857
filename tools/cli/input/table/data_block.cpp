// Finds the separator and the block of data. Everything else is found from there.
#include "input/table/table.hpp"

namespace dfft::cli {
namespace {

// The head of a file, which shows its layout, ends at the first of these.
constexpr std::size_t kHeadRows = 2000;
constexpr Index kHeadCells = 128 * kKiB;
constexpr Index kHeadBytes = 2 * kMiB;
constexpr std::size_t kFewestHeadRows = 4;

// The head as one separator splits it, and its longest run of rows with values in the same columns.
struct RowRun {
  DataBlock block;             // whose header has all rows
  std::exception_ptr failure;  // that ended the head
  Index first = 0;
  Index length = 0;

  Index count(CellKind kind) const { return std::ranges::count(block.kinds, kind); }
  bool leaves_text() const {
    return std::ranges::count(block.typical.cells, "") + std::ssize(block.value_columns) <
           std::ssize(block.typical.cells);
  }
  // Cells such as "5;1" or "5 1", which a wrong separator leaves.
  Index count_fragments() const {
    return std::ranges::count_if(block.typical.cells, [&](const std::string& cell) {
      return starts_like_number(cell) && block.kind_of(cell) == CellKind::text;
    });
  }
  Index score() const { return std::ssize(block.value_columns) - count_fragments(); }
};

RowRun longest_run(const File& file, const InputSettings& settings, char separator) {
  RowRun run;
  DataBlock& block = run.block;
  block.separator = separator;
  block.time_format = settings.time_format;
  try {
    RowReader reader(file, settings.skip.value_or(0));
    Index cells = 0;
    for (TableRow row; block.header.size() < kHeadRows && reader.next(separator, row);) {
      cells += std::ssize(block.header.emplace_back(row).cells);
      const bool full = cells > kHeadCells || reader.bytes_read > kHeadBytes;
      if (full && block.header.size() >= kFewestHeadRows) break;
    }
  } catch (const std::runtime_error&) {
    run.failure = std::current_exception();
  }

  const bool must_split = !settings.separator && separator != kNoSeparator;
  std::vector<CellKind> previous;
  for (Index i = 0, first = 0, length = 0; i < std::ssize(block.header); ++i) {
    const TableRow& row = block.header[i];
    if (row.has_comment_mark()) continue;
    std::vector<CellKind> kinds;
    for (const std::string& cell : row.cells)
      kinds.push_back(std::max(block.kind_of(cell), CellKind::text));
    while (!kinds.empty() && kinds.back() == CellKind::text) kinds.pop_back();
    if (kinds != previous) length = 0;
    if (length++ == 0) first = i;
    previous = kinds;
    if (kinds.empty() || length < run.length || (must_split && row.cells.size() < 2)) continue;
    run.first = first;
    run.length = length;
    block.kinds = kinds;
    block.typical = row;
  }
  block.kinds.resize(block.typical.width(), CellKind::text);
  for (Index column = 0; column < std::ssize(block.kinds); ++column) {
    if (block.kinds[column] != CellKind::text) block.value_columns.push_back(column);
  }
  return run;
}

// Lines such as 12,5 are two whole numbers, or one with a decimal comma.
bool commas_divide(const RowRun& lines, const File& file, const InputSettings& settings) {
  if (settings.decimal_mark) return settings.decimal_mark == '.';
  const std::vector<TableRow>& rows = lines.block.header;
  Index top = 0;
  while (lines.block.count_values(rows[top]) == 0) ++top;
  if (top > 0 && contains(rows[top - 1][0], ",")) return true;  // two names
  const Regex no_whole_number("^-0,|,0[0-9]");
  for (Index i = top; i < std::ssize(rows); ++i) {
    if (no_whole_number.matches(rows[i][0])) return false;
  }
  fail(file.name, " has lines such as '", printable(lines.block.typical[0]), "', which may be one ",
       "number or two; give --separator none for one, or --separator , for two");
}

// Blanks also stand within names, dates and numbers, so they divide only where nothing else does.
RowRun find_run(const File& file, const InputSettings& settings) {
  if (settings.separator) return longest_run(file, settings, *settings.separator);
  RowRun lines = longest_run(file, settings, kNoSeparator);
  RowRun blanks = longest_run(file, settings, kBlanks);
  const auto is_short = [](const RowRun& run, const RowRun& other) {
    return 2 * run.length < other.length;
  };
  RowRun best;
  for (const char separator : {'\t', ';', '|', ','}) {
    RowRun run = longest_run(file, settings, separator);
    if (!best.failure) best.failure = best.length == 0 ? run.failure : nullptr;
    if (run.length == 0 || is_short(run, best)) continue;
    const bool is_better = best.leaves_text() && run.score() > best.score();
    if (is_short(best, run) || is_better) best = std::move(run);
  }
  const bool commas = best.block.separator == ',';
  if (blanks.length > 0 && !is_short(blanks, best) && !is_short(blanks, lines)) {
    const bool only_values = blanks.count(CellKind::text) == 0;
    const bool only_numbers = only_values && blanks.count(CellKind::timestamp) == 0;
    if (is_short(best, blanks)
            ? only_numbers || is_short(lines, blanks)
            : (only_values && best.count_fragments() > 0) || (only_numbers && commas)) {
      return blanks;
    }
  }
  if (is_short(best, lines)) return lines;
  const bool doubtful = commas && lines.length >= best.length && lines.count(CellKind::number) == 1;
  return doubtful && !commas_divide(lines, file, settings) ? std::move(lines) : std::move(best);
}

// Whether the numbers of `row` could be names: whole, rising, and from 0 or 1 if there is but one.
bool numbers_columns(const DataBlock& block, const TableRow& row) {
  std::vector<double> numbers;
  for (const Index column : block.value_columns) {
    if (block.kind_of(row[column]) != CellKind::number) continue;
    if (!is_digits(row[column])) return false;
    numbers.push_back(read_cell(row[column]).value);
  }
  return !numbers.empty() && (numbers.size() > 1 || numbers[0] <= 1) &&
         std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
}

// Whether a row above the data is data too. One that is damaged counts, so that it is refused and
// not lost as a header.
bool continues_data(const DataBlock& block, Index number) {
  const TableRow& row = block.header[number];
  const Index values = block.count_values(row);
  if (values == 0 || values == std::ssize(block.value_columns))
    return values > 0 || !block.is_remark(row);
  bool has_word = false;
  for (const Index column : block.value_columns) {
    const CellKind kind = block.kind_of(row[column]);
    if (is_time_name(row[column])) return false;
    if (kind == CellKind::missing && !row[column].empty()) return true;
    if (kind == CellKind::text && std::ranges::any_of(row[column], is_digit)) return true;
    has_word = has_word || kind == CellKind::text;
  }
  if (!has_word) return !(row[0].empty() && row[1] == "0");  // pandas' names, beside its index
  const Index width = std::ssize(block.kinds);
  const TableRow above = number > 0 ? block.header[number - 1] : TableRow{};
  if (row.width() == width && above.width() == width && block.is_remark(above)) return true;
  const bool is_setting =
      row.width() != width || block.header[number + 1].line > row.line + 1 ||
      (block.count_values(above) > 0 && block.kind_of(above[0]) == CellKind::text);
  return !is_setting && !numbers_columns(block, row);
}

// pandas names columns 0, 1, 2, and writes each floating-point number with a mark.
bool may_be_pandas_names(const DataBlock& block) {
  const std::vector<TableRow>& data = block.data;
  for (Index column = 0; column < std::ssize(block.kinds); ++column) {
    if (data[0][column] != std::to_string(column)) return false;
  }
  if (data.size() < 2 || (!block.header.empty() && !block.header.back().has_comment_mark()))
    return false;
  if (block.kinds.size() == 1) {
    return std::all_of(data.begin() + 1, data.end(), [](const TableRow& row) {
      return row[0].find_first_of(".,e") != std::string_view::npos;
    });
  }
  const auto time = [&](Index row) { return read_cell(data[row][0]).value; };
  return data.size() < 3 || time(1) == 0 || time(2) != 2 * time(1);  // else 0 is the first time
}

// With --skip, the user has said where the table starts.
void check_start(const DataBlock& block, const File& file, const InputSettings& settings) {
  const TableRow& first = block.data[0];
  const bool labelled =
      block.value_columns[0] == 1 && block.typical[0].empty() && !first[0].empty();
  if (!settings.skip && (labelled || may_be_pandas_names(block))) {
    fail(file.name, ", line ", first.line, " may be data or a header; give --skip ", first.line - 1,
         " if the data starts there, or --skip ", first.line, " if it starts below");
  }
  for (const TableRow& row : block.header) {
    if (block.count_values(row) == std::ssize(block.value_columns) && !block.is_comment(row) &&
        row.width() == block.typical.width() && row[0].empty() == block.typical[0].empty()) {
      fail(file.name, ", line ", block.header.back().line,
           " is text between rows of numbers; if the table starts below line ", row.line,
           ", give --skip ", row.line);
    }
  }
}

}  // namespace

bool hides_fraction(std::string_view text) {
  return std::ranges::any_of(split(std::string(text), ' '), [](const std::string& word) {
    const Cell cell = read_cell(trimmed(word, "()<>~*-$"));
    return cell.unit.empty() && (cell.decimal_mark != 0 || cell.doubtful_mark != 0);
  });
}

bool starts_like_number(std::string_view text) {
  text = trimmed(text, "+-(<>~$.");
  return !text.empty() && is_digit(text[0]);
}

CellKind DataBlock::kind_of(std::string_view text) const {
  if (!time_format.empty() && !text.empty() && read_timestamp(text, time_format))
    return CellKind::timestamp;
  const CellKind kind = read_cell(text).kind;
  return kind == CellKind::text && !timestamp_formats(text, "").empty() ? CellKind::timestamp
                                                                        : kind;
}

Index DataBlock::count_values(const TableRow& row) const {
  const auto end = std::ranges::lower_bound(value_columns, std::ssize(row.cells));
  return std::count_if(value_columns.begin(), end,
                       [&](Index column) { return kind_of(row[column]) == kinds[column]; });
}

// A spreadsheet's error starts like a comment, and so may a label in a first column of text.
bool DataBlock::is_comment(const TableRow& row) const {
  if (!row.has_comment_mark()) return false;
  if (kinds[0] == CellKind::text) return count_values(row) < std::ssize(value_columns);
  const auto is_missing = [&](const std::string& cell) {
    return kind_of(cell) == CellKind::missing;
  };
  const bool all_errors =
      row.width() == std::ssize(kinds) && std::ranges::all_of(row.cells, is_missing);
  return !is_missing(row.cells[0]) || (count_values(row) == 0 && !all_errors);
}

bool DataBlock::is_remark(const TableRow& row) const {
  bool has_word = false;
  bool has_mark = row.width() == 0;
  for (const Index column : value_columns) {
    if (column >= std::ssize(row.cells)) break;
    const std::string_view text = row[column];
    if (text.empty()) continue;
    const CellKind kind = kind_of(text);
    if (kind == kinds[column]) return false;
    const bool damaged =
        kind == CellKind::missing || (row.width() == std::ssize(kinds) && hides_fraction(text));
    (damaged ? has_mark : has_word) = true;
  }
  return has_word || !has_mark;
}

DataBlock find_data_block(const File& file, const InputSettings& settings) {
  RowRun run = find_run(file, settings);
  if (run.failure) std::rethrow_exception(run.failure);
  if (run.length == 0) fail(file.name, " is text, but has no row of numbers");
  DataBlock& block = run.block;
  for (Index row = run.first - 1; row >= 0; --row) {
    if (block.is_comment(block.header[row])) continue;
    if (!continues_data(block, row)) break;
    run.first = row;
  }
  block.data.assign(std::move_iterator(block.header.begin() + run.first),
                    std::move_iterator(block.header.end()));
  block.header.resize(run.first);
  std::erase_if(block.data, [&](const TableRow& row) { return block.is_comment(row); });
  check_start(block, file, settings);
  return std::move(block);
}

}  // namespace dfft::cli
