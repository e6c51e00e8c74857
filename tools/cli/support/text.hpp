// Text that came from a file or from its name.
#pragma once

#include <glib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "support/array.hpp"

namespace dfft::cli {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_ascii(char letter) { return (letter & 0x80) == 0; }
inline bool is_control(char letter) { return is_ascii(letter) && (letter < ' ' || letter > '~'); }

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t\r") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
}

// In lower case, without its dot.
inline std::string extension_of(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string::npos && path[dot] == '.' ? lower_case(path.substr(dot + 1)) : "";
}

inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

inline std::string replaced(std::string text, std::string_view part, std::string_view by) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += by.size()) {
    text.replace(at, part.size(), by);
  }
  return text;
}

using GlibText = UniqueHandle<char*, g_free>;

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

// East Asian keyboards type full-width digits and brackets, whose UTF-8 starts as below.
inline std::string without_full_width(std::string_view text) {
  if (text.find("\xef\xbc") == std::string_view::npos || !is_utf8(text)) return std::string(text);
  return GlibText(g_utf8_normalize(text.data(), std::ssize(text), G_NORMALIZE_NFKC)).get();
}

// What to add to a message about `text`, if its meaning depends on the encoding.
inline const char* encoding_hint(std::string_view text) {
  return is_utf8(text) ? "" : "; the file is not UTF-8, so give --encoding";
}

// The fewest digits that read back as `value`, whatever the locale.
template <class Real>
std::string shortest(Real value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

inline std::string rounded(double value, int precision) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value,
                                       std::chars_format::general, precision)
                             .ptr};
}

}  // namespace dfft::cli
