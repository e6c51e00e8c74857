// What each column is, by the names and units above it and by its first values.
#include "input/table/table.hpp"

namespace dfft::cli {
namespace {

constexpr std::size_t kMaxHeaderRows = 3;  // names, units, and how a logger sampled

// The cells of a row of the header, each above its column. None if they do not match the columns.
TableRow aligned(TableRow row, const DataBlock& block) {
  Strings& cells = row.cells;
  const bool comment = row.has_comment_mark();
  if (comment) cells[0] = trimmed(cells[0], "#% ");
  if (block.separator == kBlanks) {
    Strings joined;  // "Time (ms)" is one name
    for (const std::string& cell : cells) {
      const bool is_unit =
          !joined.empty() && cell.find_first_of("([") == 0 && !is_unit_name(joined.back());
      if (is_unit) joined.back() += ' ' + cell;
      if (!is_unit && !cell.empty()) joined.push_back(cell);
    }
    cells = joined;
  }
  const Index width = std::ssize(block.kinds);
  const bool labelled =
      row[0].ends_with(':') || is_one_of(first_word(row[0]), {"headers", "columns", "fields"});
  if (labelled && row.width() == width + 1) cells.erase(cells.begin());
  const Index last = block.value_columns.back();
  // R has no name for its column of row names.
  if (row.width() == last && last > 1 && block.data[0][0] == "1") cells.emplace(cells.begin());

  const auto is_setting = [&](Index column) {
    return block.kind_of(row[column]) > CellKind::text && !is_digits(row[column]);
  };
  const bool exact = row.width() == width || row.cells.size() == block.typical.cells.size();
  const bool fits = row.width() > last && (exact || !(comment || block.separator == kBlanks)) &&
                    std::ranges::none_of(block.value_columns, is_setting);
  return fits && !row[0].starts_with("sep=") && !row[0].starts_with("```") ? row : TableRow{};
}

class ColumnFinder {
 public:
  ColumnFinder(const DataBlock& block, const std::string& file, const InputSettings& settings)
      : block_(block), file_(file), settings_(settings) {}

  ColumnRoles find() {
    read_header();
    find_decimal_marks();
    for (const std::string& word : settings_.columns) {
      found_.signals.push_back(take(column_called(word, "--columns")));
      found_.signals.back().kind = CellKind::number;
    }
    if (settings_.time != "none") choose_axes();
    if (found_.signals.empty()) choose_signals();
    return found_;
  }

 private:
  // Of the rows that fit, next above the data, the names are the one that names a time, or else
  // the lowest that is not of units.
  void read_header() {
    std::vector<TableRow> rows;
    for (auto row = block_.header.rbegin();
         row != block_.header.rend() && rows.size() < kMaxHeaderRows; ++row) {
      TableRow cells = aligned(*row, block_);
      if (cells.width() > 0) {
        rows.push_back(std::move(cells));
      } else if (!rows.empty() || !row->has_comment_mark()) {
        break;
      }
    }
    if (rows.empty() && block_.separator == kBlanks) check_blanks_divide();
    const auto has = [](const auto& holds) {
      return [&holds](const TableRow& row) { return std::ranges::any_of(row.cells, holds); };
    };
    const auto names_time = [](std::string_view name) {
      return is_time_name(name) && !is_unit_name(name);
    };
    auto names = std::ranges::find_if(rows, has(names_time));
    if (names == rows.end()) {
      names = rows.begin() + (rows.size() > 1 && has(is_unit_name)(rows[0]) ? 1 : 0);
    }

    has_header_ = !rows.empty();
    found_.width = std::max(std::ssize(block_.kinds), has_header_ ? names->width() : 0);
    columns_.resize(found_.width);
    taken_.resize(found_.width);
    for (Index index = 0; index < found_.width; ++index) {
      TableColumn& column = columns_[index];
      column.index = index;
      if (has_header_) column.name = (*names)[index];
      if (names != rows.begin()) column.unit = names[-1][index];
      if (index < std::ssize(block_.kinds)) column.kind = block_.kinds[index];
      column.cell_unit = read_cell(block_.typical[index]).unit;
    }
  }

  // Without names that match the columns, a blank may also lie within a name or a text.
  void check_blanks_divide() const {
    const TableRow last = block_.header.empty() ? TableRow{} : block_.header.back();
    if (!settings_.time && is_time_name(last[0]) && !last[0].ends_with(':')) {
      fail(file_, ", line ", last.line, ": its names do not match the ", block_.kinds.size(),
           " columns; give --time with a column's number, and --time-unit");
    }
    for (const Index column : block_.value_columns) {
      if (column == 0 || !settings_.columns.empty() || block_.kinds[column - 1] != CellKind::text ||
          !is_digits(block_.typical[column]))
        continue;
      fail(file_, ", line ", block_.typical.line, ": '", printable(block_.typical[column - 1]), ' ',
           printable(block_.typical[column]), "' may be one cell or two; give --columns by number");
    }
  }

  // A column that does not show its own mark has that of the others.
  void find_decimal_marks() {
    for (TableColumn& column : columns_) column.decimal_mark = settings_.decimal_mark.value_or(0);
    std::string shown;
    for (const TableRow& row : block_.data) {
      for (Index index = 0; index < std::min(std::ssize(row.cells), found_.width); ++index) {
        TableColumn& column = columns_[index];
        if (column.kind != CellKind::number || column.decimal_mark != 0) continue;
        column.decimal_mark = read_cell(row[index]).decimal_mark;
        if (column.decimal_mark != 0) shown += column.decimal_mark;
      }
    }
    const bool agree = !shown.empty() && shown.find_first_not_of(shown[0]) == std::string::npos;
    for (TableColumn& column : columns_) {
      if (column.decimal_mark == 0 && agree) column.decimal_mark = shown[0];
    }
  }

  // The differences between a column's first values.
  std::vector<double> steps_of(const TableColumn& column) const {
    std::vector<double> steps;
    std::optional<double> last;
    for (const TableRow& row : block_.data) {
      const std::string_view text = row[column.index];
      const bool comma = column.decimal_mark != '.' && contains(text, ",");
      const Cell cell = read_cell(text, comma || column.decimal_mark == ',' ? ',' : '.');
      if (cell.kind != CellKind::number) break;
      if (last) steps.push_back(cell.value - *last);
      last = cell.value;
    }
    return steps;
  }

  // Rounded times may repeat.
  bool rises(const TableColumn& column) const {
    const std::vector<double> steps = steps_of(column);
    return steps.size() > 1 && std::ranges::min(steps) >= 0 && std::ranges::max(steps) > 0;
  }

  bool counts_rows(const TableColumn& column) const {
    const bool may_count = !has_header_ || (is_index_name(column.name) && !names_time_unit(column));
    if (!may_count || (column.index > 0 && (column.name.empty() || lower_case(column.name) == "x")))
      return false;
    const std::vector<double> steps = steps_of(column);
    return steps.size() > (has_header_ ? 0 : 1) &&
           std::ranges::count(steps, 1) == std::ssize(steps) &&
           is_digits(block_.typical[column.index]);
  }

  bool is_time(const TableColumn& column) const {
    if (column.kind == CellKind::timestamp) return true;
    if (is_time_name(column.name)) return found_.times.empty() || rises(column);
    const bool may_be = first_word(column.name) == "t" || names_time_unit(column);
    return may_be && columns_.size() > 1 && rises(column);
  }

  const TableColumn& column_called(const std::string& word, const char* flag) const {
    const std::string wanted = lower_case(trimmed(word));
    std::string known;
    for (const TableColumn& column : columns_) {
      if (!wanted.empty() && lower_case(column.name) == wanted) return column;
      if (known.size() < 200) known += concat(", ", column.index + 1, ' ', printable(column.name));
    }
    for (const TableColumn& column : columns_) {
      if (std::to_string(column.index + 1) == wanted) return column;
    }
    fail(file_, " has no column '", printable(word), "', which ", flag, " names; it has",
         has_header_ ? known.substr(1) : concat(' ', columns_.size(), " without names"),
         encoding_hint(known));
  }

  TableColumn take(const TableColumn& column) {
    taken_[column.index] = true;
    return column;
  }

  std::vector<const TableColumn*> free_columns() const {
    std::vector<const TableColumn*> free;
    for (const TableColumn& column : columns_) {
      if (column.kind != CellKind::text && !taken_[column.index]) free.push_back(&column);
    }
    return free;
  }

  void choose_axes() {
    if (settings_.inverse && contains(columns_[0].name, "frequency")) {
      found_.frequency = take(columns_[0]);
    }
    if (settings_.time) found_.times.push_back(take(column_called(*settings_.time, "--time")));
    for (const TableColumn* column : free_columns()) {
      if (!found_.counter && block_.value_columns.size() > 1 && counts_rows(*column)) {
        found_.counter = take(*column);
      } else if (is_time(*column) && (!settings_.time || column->kind == CellKind::number)) {
        if (!settings_.time) found_.times.push_back(*column);
        take(*column);
      }
    }
    // Numbers with a stated unit are the surest times.
    std::ranges::stable_partition(found_.times, names_time_unit);

    const std::vector<const TableColumn*> free = free_columns();
    const bool has_signal = free.size() > 1 || (!free.empty() && !found_.signals.empty());
    if (found_.times.empty() && !settings_.inverse && has_signal && rises(*free[0]) &&
        free[0]->index == block_.value_columns[found_.counter ? 1 : 0]) {
      // A name that is not a time's leaves the unit open, and so the rate.
      const bool is_time = free[0]->name.empty() || settings_.time_unit;
      is_time ? found_.times.push_back(take(*free[0])) : void(found_.counter = take(*free[0]));
      found_.notes.push_back(concat(free[0]->label(), " only rises, so it is taken as the time",
                                    is_time ? "" : ", whose --time-unit is unknown",
                                    "; --time none makes it a signal"));
    }
  }

  // Numbers in a column of text mean a damaged signal, unless they are settings that follow their
  // labels beside the data.
  void check_holds_no_numbers() const {
    for (const TableRow& row : block_.data) {
      for (Index index = 0; index < std::min(row.width(), found_.width); ++index) {
        const std::string_view text = row[index];
        if (columns_[index].kind != CellKind::text || taken_[index] || !starts_like_number(text))
          continue;
        const bool labelled =
            index > 0 && columns_[index - 1].kind == CellKind::text && !row[index - 1].empty();
        const Cell cell = read_cell(text);
        const bool is_number =
            (cell.kind == CellKind::number && cell.unit.empty()) || hides_fraction(text);
        if (!is_number || (labelled && block_.typical[index].empty()) || block_.is_remark(row))
          continue;
        fail(file_, ", line ", row.line, ", ", columns_[index].label(), ": '", printable(text),
             "' looks like a number, but in line ", block_.typical.line,
             " the cell is missing or is not a number; mend the column, or choose other --columns",
             encoding_hint(text));
      }
    }
  }

  void choose_signals() {
    check_holds_no_numbers();
    for (const TableColumn& column : columns_) {
      if (taken_[column.index]) continue;
      if (column.kind == CellKind::number) {
        found_.signals.push_back(column);
      } else if (!block_.typical[column.index].empty()) {
        found_.notes.push_back(concat(column.label(), " holds no numbers, and is left out"));
      }
    }
    if (found_.signals.empty()) {
      fail(file_, " has no column of numbers", found_.times.empty() ? "" : " but its time");
    }
  }

  const DataBlock& block_;
  const std::string& file_;
  const InputSettings& settings_;
  std::vector<TableColumn> columns_;
  std::vector<bool> taken_;
  bool has_header_ = false;
  ColumnRoles found_;
};

}  // namespace

ColumnRoles find_columns(const DataBlock& block, const std::string& file,
                         const InputSettings& settings) {
  return ColumnFinder(block, file, settings).find();
}

}  // namespace dfft::cli
