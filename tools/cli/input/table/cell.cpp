#include "input/table/cell.hpp"

#include <cmath>
#include <ctime>

#include "support/text.hpp"

namespace dfft::cli {
namespace {

using Kind = Cell::Kind;

bool take(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

// ########, #N/A, #NV, #DIV/0! and their like in any language, but not #1.5 or #remark.
bool is_spreadsheet_error(std::string_view text) {
  const auto is_prose = [](char letter) { return letter == ' ' || g_ascii_islower(letter); };
  return text.size() > 1 && text[0] == '#' && text.find_first_of("0123456789+-.") != 1 &&
         std::ranges::none_of(text, is_prose);
}

// Digits and marks, with an apostrophe for each kind of space that stands between digits.
std::string take_mantissa(std::string_view& text) {
  std::string mantissa;
  while (!text.empty()) {
    std::string_view rest = text;
    if (is_digit(text[0]) || text[0] == '.' || text[0] == ',') {
      mantissa += text[0];
      rest.remove_prefix(1);
    } else if (take(rest, {" ", "'", "\xa0", "\u00a0", "\u202f", "\u2009", "\u2019"}) &&
               !rest.empty() && is_digit(rest[0])) {
      mantissa += '\'';
    } else {
      break;
    }
    text = rest;
  }
  return mantissa;
}

// Fortran writes D for E.
std::string take_exponent(std::string_view& text) {
  if (text.find_first_of("eEdD") != 0) return "";
  std::size_t end = text.find_first_of("+-") == 1 ? 2 : 1;
  if (end >= text.size() || !is_digit(text[end])) return "";
  while (end < text.size() && is_digit(text[end])) ++end;
  std::string exponent(text.substr(0, end));
  exponent[0] = 'e';
  text.remove_prefix(end);
  return exponent;
}

// Whether one kind of mark divides `digits` into thousands.
bool is_grouped(std::string_view digits) {
  const std::size_t first = digits.find_first_of(".,'");
  if (first < 1 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (std::size_t i = first; i < digits.size(); ++i) {
    if ((i - first) % 4 == 0 ? digits[i] != digits[first] : !is_digit(digits[i])) return false;
  }
  return true;
}

bool is_unit(std::string_view text) {
  const auto fits = [](char letter) {
    return g_ascii_isalpha(letter) || letter == '%' || letter == '/' || !is_ascii(letter);
  };
  return text.size() <= 12 && !text.starts_with('/') && std::ranges::all_of(text, fits) &&
         !is_one_of(text, {"e", "E", "i", "j"});
}

// Whether `text` is a number as C writes it.
bool read_plain(std::string_view text, Cell& cell) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, cell.value);
  if (error != std::errc() || stop != end) return false;
  cell.kind = std::isfinite(cell.value) ? Kind::number : Kind::missing;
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
  const bool negative = take(text, {"-", "\u2212"});
  if (!negative) take(text, {"+"});
  const std::string digits = take_mantissa(text);
  const std::string exponent = take_exponent(text);
  Cell cell{.unit = std::string(trimmed(text))};
  if (!is_unit(cell.unit) || digits.ends_with(',')) return std::nullopt;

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
  if (!std::ranges::all_of(plain, is_digit)) return std::nullopt;
  if (point < digits.size()) plain.append(1, '.').append(digits, point + 1);
  if (!read_plain(plain + exponent, cell)) return std::nullopt;
  if (negative) cell.value = -cell.value;
  return cell;
}

}  // namespace

Cell read_cell(std::string_view text, char decimal_mark) {
  // Nearly every cell is a plain number.
  if (Cell plain; read_plain(text, plain)) {
    if (text.find('.') == std::string_view::npos) return plain;
    plain.decimal_mark = '.';
    if (!is_grouped(text.substr(text[0] == '-' ? 1 : 0))) return plain;
  }
  if (auto number = read_numeral(without_full_width(text), decimal_mark)) return *number;
  const bool missing = is_spreadsheet_error(text) ||
                       is_one_of(lower_case(text), {"", "na", "n/a", "null", "none", "?", "+inf"});
  return {.kind = missing ? Kind::missing : Kind::text};
}

std::optional<Cell> read_timestamp(std::string_view text, const std::string& format) {
  const auto has = [&](const char* field) { return format.find(field) != std::string::npos; };
  const bool has_seconds = has("%S") || has("%T");
  std::string whole = replaced(std::string(text), "\u202f", " ");  // which may stand before PM
  Cell fraction{.last_place = std::log10(has_seconds ? 1 : has("%M") ? 60 : 86400)};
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
  return Cell{.kind = Kind::timestamp,
              .value = static_cast<double>(timegm(&fields)) - zone + fraction.value,
              .last_place = fraction.last_place};
}

std::vector<std::string> timestamp_formats(std::string_view text, const std::string& given) {
  std::vector<std::string> formats;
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
    if (text.find(':') == std::string_view::npos) continue;
    for (const char* clock :
         {" %H:%M:%S", "T%H:%M:%S", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"}) {
      for (const char* zone : {"", " %z", " UTC"}) consider(date + clock + zone);
    }
  }
  return formats;
}

}  // namespace dfft::cli
