// Text as bytes, whatever the locale. It may have come from a file or from its name.
#pragma once

#include <glib.h>

#include <array>
#include <charconv>
#include <optional>
#include <sstream>

#include "support/memory.hpp"

namespace dfft::cli {

using Strings = std::vector<std::string>;
using GlibText = UniqueHandle<char*, g_free>;

// A Perl-compatible pattern of bytes. Unlike std::regex, a long text does not overflow its stack.
class Regex {
 public:
  explicit Regex(const std::string& pattern)
      : regex_(g_regex_new(pattern.c_str(), G_REGEX_RAW, {}, nullptr)) {}

  // The first match, and then what each group holds. Empty if there is no match.
  Strings search(std::string_view text) const {
    GMatchInfo* match = nullptr;
    const char* const data = text.empty() ? "" : text.data();
    const bool found = g_regex_match_full(regex_.get(), data, std::ssize(text), 0, {}, &match, {});
    const UniqueHandle<GMatchInfo*, g_match_info_free> owner(match);
    Strings groups(found ? g_regex_get_capture_count(regex_.get()) + 1 : 0);
    for (int i = 0, begin = 0, end = 0; i < std::ssize(groups); ++i) {
      if (g_match_info_fetch_pos(match, i, &begin, &end) && begin >= 0)
        groups[i] = text.substr(begin, end - begin);
    }
    return groups;
  }
  bool matches(std::string_view text) const { return !search(text).empty(); }

  std::string replace(const std::string& text, const std::string& by) const {
    const GlibText result(g_regex_replace(regex_.get(), text.c_str(), -1, 0, by.c_str(), {}, {}));
    return result ? result.get() : text;
  }

 private:
  UniqueHandle<GRegex*, g_regex_unref> regex_;
};

std::string concat(const auto&... values) {
  std::ostringstream text;
  (text << ... << values);
  return text.str();
}

std::string joined(const auto& values, std::string_view separator) {
  std::string text;
  for (const auto& value : values) text += concat(separator, value);
  return text.erase(0, separator.size());
}

inline Strings split(const std::string& text, char separator) {
  Strings parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(text, lowered.begin(), g_ascii_tolower);
  return lowered;
}

// In lower case, without its dot.
inline std::string extension_of(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string::npos && path[dot] == '.' ? lower_case(path.substr(dot + 1)) : "";
}

inline bool is_utf8(std::string_view text) {
  return text.empty() || g_utf8_validate_len(text.data(), text.size(), nullptr);
}

// Safe for a terminal, JSON or a picture: one line of UTF-8, of at most `limit` characters and an
// ellipsis. Other bytes become U+FFFD.
inline std::string printable(std::string_view text, std::size_t limit = 40) {
  const GlibText valid(g_utf8_make_valid(text.empty() ? "" : text.data(), std::ssize(text)));
  std::string result;
  for (const char* at = valid.get(); *at != 0; at = g_utf8_next_char(at), --limit) {
    if (limit == 0) return result.append("…");
    const gunichar code = g_utf8_get_char(at);
    const bool unsafe = g_unichar_iscntrl(code) || (code | 1) == 0xffff;  // XML forbids these
    result += unsafe ? "?" : std::string_view(at, g_utf8_next_char(at));
  }
  return result;
}

// Nothing unless all of `text` is a number as C writes it.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Without a `format`, the fewest digits that read back as `value`.
std::string to_text(auto value, auto... format) {
  std::array<char, 32> digits{};
  return {digits.begin(), std::to_chars(digits.begin(), digits.end(), value, format...).ptr};
}

inline std::string rounded(double value, int digits) {
  return to_text(value, std::chars_format::general, digits);
}

// As Python prints a tuple.
inline std::string tuple_text(const Shape& shape) {
  return concat('(', joined(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

}  // namespace dfft::cli
