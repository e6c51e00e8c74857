// The columns of a table, as rows. They are parsed once, into a scratch file.
#include <list>

#include "input/table/time_column.hpp"

namespace dfft::cli {
namespace {

const char* mark_name(char mark) { return mark == ',' ? "comma" : "point"; }

class TableReader {
 public:
  TableReader(const File& text, const InputSettings& settings)
      : text_(text),
        name_(text.name),
        settings_(settings),
        block_(find_data_block(text, settings)),
        columns_(find_columns(block_, name_, settings)) {
    prepare_times();
  }

  SignalArray read() {
    read_rows();
    const std::vector<TableColumn>& signals = columns_.signals;
    const Index rows = values_.size() / std::ssize(signals);
    if (rows == 1 && signals.size() > 1 && signals[0].name.empty()) {
      fail(name_, " has one row of ", signals.size(),
           " numbers; a signal is a column, so put each sample on a line of its own");
    }
    const Index parts = settings_.inverse && are_pairs() ? 2 : 1;
    const Index count = std::ssize(signals) / parts;
    const File& values = values_.flushed();
    const Dtype dtype = parts == 2 ? Dtype::complex128 : Dtype::float64;
    SignalArray table = interleaved_array(values, {0, values.size()}, {dtype}, count);
    table.name = name_;
    table.kind = FileKind::table;
    const std::string mark(1, block_.separator);
    const NamedValues spelled = {{"\t", "tabs"}, {{kBlanks}, "blanks"}};
    const std::string between = spelled.text(mark, "'" + mark + "'") + " between cells";
    table.description =
        "table, with " + (block_.separator == kNoSeparator ? "one column" : between);
    table.integers = integers_;
    table.notes = columns_.notes;
    for (Index i = 0; i < count; ++i) {
      const std::string_view title = signals[i * parts].name;
      table.row_names.emplace_back(trimmed(title.substr(0, title.size() - (parts == 2 ? 4 : 0))));
    }
    if (const Index above = block_.data[0].line - 1; above > 0) {
      table.skipped.push_back(concat("the header, to line ", above));
    }
    if (comments_ > 0) table.skipped.push_back(concat("comments among the data: ", comments_));
    for (const TableColumn& time : columns_.times)
      table.skipped.push_back(time.label() + ", a time");
    if (columns_.counter)
      table.skipped.push_back(columns_.counter->label() + ", which orders the rows");
    if (settings_.inverse) check_is_spectrum(table);
    if (settings_.time != "none") find_sample_rate(table);
    return table;
  }

 private:
  // One way to read the first time column. A date may have several, until the rows tell them apart.
  struct TimeReading {
    std::string format;  // empty for numbers
    TimeColumn times{};
    double days = 0;  // in seconds, that a time of day has wrapped around
  };

  [[noreturn]] void refuse(const TableRow& row, const TableColumn& column,
                           const auto&... cause) const {
    const bool first = row.line == block_.data[0].line;
    fail(name_, ", line ", row.line, ", ", column.label(), ": ", cause...,
         encoding_hint(row[column.index]),
         first ? concat("; if the line is not data, give --skip ", row.line) : "");
  }

  Cell read_number(const TableRow& row, TableColumn& column) const {
    const std::string_view text = row[column.index];
    const auto refuse_cell = [&](const auto&... cause) {
      refuse(row, column, "'", printable(text), "' ", cause...);
    };
    // Where nothing shows the mark, custom does: a comma between semicolons, and else a point.
    const char separator = block_.separator;
    const bool comma_by_custom = separator == ';' && contains(text, ",");
    const char mark = column.decimal_mark != 0 ? column.decimal_mark : comma_by_custom ? ',' : '.';
    Cell cell = read_cell(text, mark);
    if (text.empty())
      refuse(row, column, "the cell is missing; fill it in, or choose other --columns");
    if (cell.kind != CellKind::number) refuse_cell("is not a number");
    if (cell.unit != column.cell_unit) {
      refuse_cell("does not have the unit of line ", block_.typical.line, ", which has ",
                  column.cell_unit.empty() ? "none" : printable(column.cell_unit));
    }
    if (column.decimal_mark == 0 && cell.doubtful_mark == (separator == ';' ? '.' : ',')) {
      refuse_cell("is ambiguous: its ", mark_name(cell.doubtful_mark),
                  " may be decimal or may divide thousands; give --decimal , or --decimal .");
    }
    if (column.decimal_mark == 0)
      column.decimal_mark = cell.doubtful_mark != 0 ? mark : cell.decimal_mark;
    if (cell.decimal_mark != 0 && cell.decimal_mark != column.decimal_mark) {
      refuse_cell("has a decimal ", mark_name(cell.decimal_mark), ", where a ",
                  mark_name(column.decimal_mark), " is expected");
    }
    return cell;
  }

  // A date, its time of day, and AM or PM may each have a column.
  std::string timestamp_text(const TableRow& row) const {
    std::string text;
    for (const Index column : timestamp_columns_)
      text.append(text.empty() ? "" : " ").append(row[column]);
    return text;
  }

  void prepare_times() {
    if (columns_.times.empty() || columns_.times[0].kind != CellKind::timestamp) {
      if (!settings_.time_format.empty())
        fail(name_, " has no column of times in the --time-format given");
      readings_.emplace_back();
      return;
    }
    if (settings_.time_unit) fail(name_, " has dates or times of day, which take no --time-unit");
    const TableRow& row = block_.typical;
    const Index first = columns_.times[0].index;
    for (const Shape& columns : {Shape{first, first + 1, first + 2}, Shape{first, first + 1},
                                 Shape{first + 1, first}, Shape{first - 1, first}, Shape{first}}) {
      if (columns[0] < 0 || row[std::ranges::max(columns)].empty()) continue;
      timestamp_columns_ = columns;
      for (const std::string& format :
           timestamp_formats(timestamp_text(row), settings_.time_format)) {
        readings_.push_back({format});
      }
      if (!readings_.empty()) return;
    }
  }

  void read_timestamps(const TableRow& row) {
    constexpr double kDay = 86400;
    const std::string text = timestamp_text(row);
    readings_.remove_if([&](TimeReading& reading) {
      std::optional<Cell> time = read_timestamp(text, reading.format);
      if (!time) return true;
      const bool wraps = reading.format.starts_with(" %") && values_.size() > 0;
      if (wraps && time->value + reading.days < reading.times.last - kDay / 2) reading.days += kDay;
      time->value += reading.days;
      reading.times.add(*time, row.line);
      return false;
    });
    if (readings_.empty()) {
      refuse(row, columns_.times[0], "'", printable(text),
             "' is not a time like those of the other rows");
    }
  }

  void read_row(const TableRow& row) {
    for (Index index = columns_.width; index < std::ssize(row.cells); ++index) {
      if (read_cell(row[index]).kind != CellKind::number) continue;
      fail(name_, ", line ", row.line, ": it has ", row.width(), " cells, where the table has ",
           columns_.width, "; a number with a comma in it needs quotes");
    }
    if (!timestamp_columns_.empty()) {
      read_timestamps(row);
    } else if (TableColumn* axis = !columns_.times.empty() ? columns_.times.data()
                                   : columns_.counter      ? &*columns_.counter
                                                           : nullptr) {
      readings_.front().times.add(read_number(row, *axis), row.line);
    }
    if (columns_.frequency) frequencies_.push(read_number(row, *columns_.frequency).value);
    for (TableColumn& column : columns_.signals) {
      const Cell cell = read_number(row, column);
      integers_ = integers_ && cell.value == std::floor(cell.value);
      values_.push(cell.value);
    }
  }

  void read_rows() {
    std::optional<TableRow> remark;
    Index blank_line = 0;
    RowReader reader(text_, block_.data[0].line - 1);
    for (TableRow row; reader.next(block_.separator, row);) {
      if (last_.line > 0 && row.line > last_.line + 1 && blank_line == 0)
        blank_line = last_.line + 1;
      if (block_.is_comment(row)) {
        ++comments_;
        blank_line = -1;
      } else if (block_.is_remark(row)) {
        if (!remark) remark = row;
      } else if (remark) {
        fail(name_, ", line ", remark->line, ": '", printable((*remark)[block_.value_columns[0]]),
             "' is text between rows of numbers; if the table starts below it, give --skip ",
             remark->line - 1);
      } else {
        read_row(row);
        std::swap(row, last_);
      }
    }
    if (remark) {
      columns_.notes.push_back(concat("the text from line ", remark->line, " is left out"));
    } else if (blank_line > 0 && columns_.width == 1) {
      columns_.notes.push_back(
          concat("line ", blank_line, " is blank, and is not taken for a missing sample"));
    }
  }

  // Every reading of the times that gives an even grid must give the same one.
  std::optional<double> rate_of_times(const TableColumn& column, double unit) {
    std::exception_ptr failure;
    const TimeReading* even = nullptr;
    std::optional<double> found;
    for (TimeReading& reading : readings_) {
      std::optional<double> rate;
      try {
        rate = reading.times.sample_rate(name_, column.label(), unit, settings_);
      } catch (const std::runtime_error&) {
        if (!failure) failure = std::current_exception();
        continue;
      }
      if (found && rate && !is_same_rate(*rate, *found)) {
        fail(name_, ": the times in ", column.label(),
             " can be read in two ways; give --time-format '", trimmed(even->format), "' or '",
             trimmed(reading.format), "'");
      }
      even = &reading;
      found = rate;
    }
    if (even == nullptr) std::rethrow_exception(failure);
    return found;
  }

  void find_sample_rate(SignalArray& table) {
    if (columns_.times.empty()) {
      if (settings_.time_unit)
        fail(name_, " has no time column for --time-unit; name one with --time");
      if (columns_.counter) rate_of_times(*columns_.counter, 1);  // which finds a lost row
      return read_rate_setting(block_, table);
    }
    const TableColumn& time = columns_.times[0];
    const TimeColumn& times = readings_.front().times;
    const bool overruled = settings_.even && settings_.sample_rate && !settings_.resample;
    std::optional<double> unit = !timestamp_columns_.empty() || overruled ? 1 : settings_.time_unit;
    if (!unit) unit = time_unit_of(time, times.first, name_);
    table.sample_rate = rate_of_times(time, *unit);
    table.rate_source = time.label();
    // Channels with a time column each may have a rate each.
    for (TableColumn& other : columns_.times) {
      if (!timestamp_columns_.empty() || other.index == time.index || other.name != time.name)
        continue;
      const double span =
          read_number(last_, other).value - read_number(block_.data[0], other).value;
      if (std::abs(span - (times.last - times.first)) <= 1e-3 * span) continue;
      fail(name_, ": the times in columns ", time.index + 1, " and ", other.index + 1,
           " differ; choose --columns and their --time");
    }
  }

  // As dfft's own CSV names the parts of a spectrum.
  bool are_pairs() const {
    const std::vector<TableColumn>& columns = columns_.signals;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!lower_case(columns[i].name).ends_with(i % 2 == 0 ? "real" : "imag")) return false;
    }
    return columns.size() % 2 == 0;
  }

  // Bin k of n lies k steps above the first, or in the upper half of a full spectrum n - k below.
  void check_is_spectrum(SignalArray& table) {
    const auto refuse_table = [&](const char* cause) {
      fail(name_, " is not a spectrum that --inverse can undo: ", cause,
           "; to transform its columns all the same, give --time none and --columns");
    };
    if (!columns_.times.empty()) refuse_table("it has a time column");
    if (!columns_.frequency) return;
    if (!is_complex(table.dtype))
      refuse_table("it lacks the columns real and imag, and so the phase");
    if (!columns_.frequency->name.starts_with("frequency"))
      refuse_table("it has several axes, so save it as .npy");
    const Index count = frequencies_.size();
    FrequencyColumn& grid = table.grid.emplace();
    grid.in_hertz = columns_.frequency->name.ends_with("(Hz)");
    double first = 0;
    frequencies_.for_each([&](Index bin, double frequency) {
      if (bin == 0) first = frequency;
      if (bin == 1) grid.step = std::abs(frequency - first);
      grid.two_sided = grid.two_sided || (frequency < first && bin == (count + 1) / 2);
      const auto steps = static_cast<double>(grid.two_sided ? bin - count : bin);
      if (!(std::abs(frequency - first - steps * grid.step) <=
            1e-3 * std::abs(steps) * grid.step)) {
        refuse_table("its frequencies are not those of a transform's bins");
      }
    });
    if (!grid.two_sided && first != 0) refuse_table("it does not start at frequency 0");
  }

  const File& text_;
  const std::string& name_;
  const InputSettings& settings_;
  DataBlock block_;
  ColumnRoles columns_;
  Shape timestamp_columns_;
  std::list<TimeReading> readings_;
  ScratchVector values_;
  ScratchVector frequencies_;
  TableRow last_;
  Index comments_ = 0;
  bool integers_ = true;
};

}  // namespace

SignalArray open_table(const File& file, const InputSettings& settings) {
  const File text = decoded_text(file, settings.encoding);
  if (!is_text(text))
    fail(file.name, " is not text in the encoding that its mark or --encoding names");
  return TableReader(text, settings).read();
}

}  // namespace dfft::cli
