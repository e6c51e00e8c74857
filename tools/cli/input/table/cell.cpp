// What one cell of a table says. The locale plays no part.
#include <ctime>

#include "input/table/table.hpp"

namespace dfft::cli {
namespace {

// Whether one kind of mark divides `digits` into thousands.
bool is_grouped(std::string_view digits) {
  const std::size_t first = digits.find_first_of(".,'");
  if (first < 1 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (std::size_t i = first; i < digits.size(); ++i) {
    if ((i - first) % 4 == 0 ? digits[i] != digits[first] : !is_digit(digits[i])) return false;
  }
  return true;
}

// Whether `text` is a number as C writes it.
bool read_plain(std::string_view text, Cell& cell) {
  const std::optional<double> value = to_number<double>(text);
  if (!value) return false;
  const char* const end = text.end();
  cell.value = *value;
  cell.kind = std::isfinite(cell.value) ? CellKind::number : CellKind::missing;
  const char* at = text.data();
  for (bool fraction = false; at < end && (*at | 0x20) != 'e'; ++at) {
    cell.last_place -= fraction ? 1 : 0;
    cell.digits += is_digit(*at) && (cell.digits > 0 || *at != '0') ? 1 : 0;
    fraction = fraction || *at == '.';
  }
  int exponent = 0;
  if (at < end) std::from_chars(at + (at[1] == '+' ? 2 : 1), end, exponent);
  cell.last_place += exponent;
  return true;
}

std::optional<Cell> read_numeral(std::string_view text, char decimal_mark) {
  static const std::string space = "(?:[ '\xa0]|\u00a0|\u202f|\u2009|\u2019)";  // between digits
  static const Regex spaces(space);
  static const Regex numeral("^(?:(-|\u2212)|\\+)?((?:[0-9.,]++|" + space +
                             "(?=[0-9]))++)(?<!,)"
                             R"((?:[eEdD]([-+]?[0-9]++))?[ \t\r]*+)"  // Fortran writes D for E
                             R"((?![eEij]\z|/)([a-zA-Z%/\x80-\xff]{0,12})\z)");  // the unit
  const Strings parts = numeral.search(text);
  if (parts.empty()) return std::nullopt;
  const std::string digits = spaces.replace(parts[2], "'");
  const std::string exponent = parts[3].empty() ? "" : 'e' + parts[3];
  Cell cell{.unit = parts[4]};

  std::size_t point = digits.find_last_of(".,");
  if (point != std::string::npos) {
    const char mark = digits[point];
    if (!exponent.empty() || !is_grouped(digits)) {
      cell.decimal_mark = mark;
    } else if (digits.find(mark) != point) {
      cell.decimal_mark = mark == '.' ? ',' : '.';
    } else {
      cell.doubtful_mark = mark;
    }
    if (mark != (cell.decimal_mark != 0 ? cell.decimal_mark : decimal_mark)) point = digits.size();
  }
  std::string plain = digits.substr(0, point);
  if (is_grouped(plain) && (point >= digits.size() || digits.find(digits[point]) == point)) {
    std::erase_if(plain, [](char letter) { return !is_digit(letter); });
  }
  if (!is_digits(plain)) return std::nullopt;
  if (point < digits.size()) plain.append(1, '.').append(digits, point + 1);
  if (!read_plain(plain + exponent, cell)) return std::nullopt;
  if (!parts[1].empty()) cell.value = -cell.value;
  return cell;
}

}  // namespace

Cell read_cell(std::string_view text, char decimal_mark) {
  // Nearly every cell is a plain number, with one mark at most.
  const std::size_t mark = std::min(text.find('.'), text.find(','));
  std::string plain(text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0));
  std::ranges::replace(plain, ',', '.');
  if (Cell cell; !text.ends_with(',') && read_plain(plain, cell)) {
    if (mark < text.size()) cell.decimal_mark = text[mark];
    if (!is_grouped(trimmed(text, "+-"))) return cell;
  }
  if (auto number = read_numeral(without_full_width(text), decimal_mark)) return *number;
  // A spreadsheet's error is ########, #N/A, #NV or their like in any language, but not #1.5.
  static const Regex missing(R"(^((?i:|na|n/a|null|none|\?)|#(?![-+.0-9])[^ a-z]++)\z)");
  return {.kind = missing.matches(text) ? CellKind::missing : CellKind::text};
}

std::optional<Cell> read_timestamp(std::string_view text, const std::string& format) {
  const bool has_seconds = contains(format, "%S") || contains(format, "%T");
  std::string whole(text);
  if (contains(whole, "\u202f")) whole.replace(whole.find("\u202f"), 3, " ");  // as before PM
  Cell fraction{.last_place = std::log10(has_seconds ? 1 : contains(format, "%M") ? 60 : 86400)};
  const std::size_t mark = whole.find_last_of(".,");
  if (has_seconds && mark != std::string::npos && mark >= 3 && whole[mark - 3] == ':') {
    const std::size_t size = whole.find_first_not_of("0123456789", mark + 1) - mark;
    if (!read_plain(whole.substr(mark, size).replace(0, 1, "."), fraction)) return std::nullopt;
    whole.erase(mark, size);
  }
  std::tm fields{};
  fields.tm_mday = 1;
  if (strptime(whole.c_str(), format.c_str(), &fields) != whole.c_str() + whole.size()) return {};
  const auto zone = static_cast<double>(fields.tm_gmtoff);  // which timegm() clears
  return Cell{.kind = CellKind::timestamp,
              .value = static_cast<double>(timegm(&fields)) - zone + fraction.value,
              .last_place = fraction.last_place};
}

Strings timestamp_formats(std::string_view text, const std::string& given) {
  Strings formats;
  const auto consider = [&](const std::string& format) {
    if (read_timestamp(text, format)) formats.push_back(format);
  };
  if (text.size() > 64 || std::ranges::none_of(text, is_digit)) return {};
  if (!given.empty()) consider(given);
  if (!formats.empty()) return formats;

  const std::string whole(text);
  for (const std::string date :
       {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d-%m-%Y",
        "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y", "%b %d %Y", "%b %d, %Y", ""}) {
    if (std::tm fields{}; strptime(whole.c_str(), date.c_str(), &fields) == nullptr) continue;
    consider(date.empty() ? "%M:%S" : date);
    if (!contains(text, ":")) continue;
    for (const char* clock :
         {" %H:%M:%S", "T%H:%M:%S", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"}) {
      for (const char* zone : {"", " %z", " UTC"}) consider(date + clock + zone);
    }
  }
  return formats;
}

}  // namespace dfft::cli
