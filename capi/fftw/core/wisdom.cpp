// dfft has no use for wisdom, but programs write it back to their files, which FFTW may read later.
// So all that is imported is kept, and exported as it came.
//
// Wisdom is a list in parentheses: a heading, and entries in parentheses. The heading identifies
// the algorithms of the FFTW that wrote it, and any other refuses the whole list.
#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <set>
#include <vector>

#include "core.h"
#include "shared.hpp"

namespace dfft::fftw {
namespace {

// What Debian's FFTW 3.3.10 for x86-64 writes, by precision and by the libraries that were started.
// They serve a program that exports without having imported anything.
constexpr std::array<std::array<const char*, 4>, 2> kSignatures = {
    {{"#x458a31c8 #x92381c4c #x4f974889 #xcd46f97e", "#x3c273403 #x192df114 #x4d08727c #xe98e9b9d",
      "#x3ab956a4 #x13b56e33 #xf2536172 #x86b2d8f8", "#x9f5fbe44 #x141efa62 #xfb891d35 #xc4636e2a"},
     {"#x9e7d4dee #xdb14fed1 #x34bf76a4 #xeb6e8fdf", "#x706526c0 #x2f8b6c85 #x8cd1bb1a #x7c96e03d",
      "#xeacf8a86 #x25f7748e #xcca08b98 #x2c1fb52e",
      "#x83a01229 #xb46b8b29 #xa934cff0 #xcaa2f8df"}}};

std::string tag_of(Precision precision) {
  return precision == kSingle ? "fftwf_wisdom" : "fftw_wisdom";
}

struct Wisdom {
  std::string heading;
  std::set<std::string> entries = {};
};

struct Store {
  std::array<std::vector<Wisdom>, 2> imported;  // one for each heading, with the latest first
  std::array<int, 2> libraries = {};
};

// Reads no further than the list's last parenthesis.
class WisdomReader {
 public:
  WisdomReader(int (*next)(void*), void* source) : next_(next), source_(source) {}

  std::optional<Wisdom> read(Precision precision) {
    if (read_words() != '(' || !words_.empty()) return std::nullopt;
    int end = read_words();
    if (!has_words(2) || !words_[0].starts_with("fftw-") || words_[1] != tag_of(precision))
      return std::nullopt;
    Wisdom wisdom{line()};
    while (end == '(') {
      if (read_words() != ')' || !has_words(3)) return std::nullopt;
      wisdom.entries.insert(line());
      end = read_words();
      if (!words_.empty()) return std::nullopt;
    }
    return end == ')' ? std::optional(std::move(wisdom)) : std::nullopt;
  }

 private:
  // Up to a parenthesis or the end of the input, which it returns.
  int read_words() {
    words_.clear();
    for (bool in_word = false;;) {
      const int c = next_(source_);
      if (c <= 0 || c > 127 || c == '(' || c == ')') return c;
      const bool continues = in_word;
      in_word = std::isspace(c) == 0;
      if (in_word) (continues ? words_.back() : words_.emplace_back()) += static_cast<char>(c);
    }
  }

  // All but the first two words are hexadecimal numbers.
  bool has_words(std::size_t least) const {
    return words_.size() >= least &&
           std::all_of(words_.begin() + 2, words_.end(), [](const std::string& word) {
             return word.starts_with("#x") &&
                    word.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos;
           });
  }

  std::string line() const {
    std::string text;
    for (const std::string& word : words_) text += (text.empty() ? "" : " ") + word;
    return text;
  }

  int (*next_)(void*);
  void* source_;
  std::vector<std::string> words_;
};

// A list has only one heading. It is that of the wisdom which FFTW is likeliest to have accepted.
std::string wisdom_text(Precision precision) {
  const Shared<Store> store;
  const Wisdom empty{"fftw-3.3.10 " + tag_of(precision) + " " +
                     kSignatures[precision][store->libraries[precision]]};
  const std::vector<Wisdom>& all = store->imported[precision];
  const auto best = std::ranges::max_element(all, {}, [&](const Wisdom& wisdom) {
    return wisdom.entries.empty() ? 0 : wisdom.heading == empty.heading ? 2 : 1;
  });
  const Wisdom& chosen = best == all.end() ? empty : *best;
  std::string text = "(" + chosen.heading + "\n";
  for (const std::string& entry : chosen.entries) text.append("  (").append(entry).append(")\n");
  return text + ")\n";
}

}  // namespace
}  // namespace dfft::fftw

using namespace dfft::fftw;

char* dfft_fftw_export_wisdom(Precision precision) {
  return text_for_c([&] { return wisdom_text(precision); });
}

int dfft_fftw_import_wisdom(Precision precision, int (*next)(void*), void* source) try {
  std::optional<Wisdom> wisdom = WisdomReader(next, source).read(precision);
  if (!wisdom) return 0;
  const Shared<Store> store;
  std::vector<Wisdom>& all = store->imported[precision];
  auto same = std::ranges::find(all, wisdom->heading, &Wisdom::heading);
  if (same == all.end()) same = all.insert(same, {wisdom->heading});
  same->entries.merge(wisdom->entries);
  std::rotate(all.begin(), same, same + 1);
  return 1;
} catch (const std::bad_alloc&) {
  return 0;
}

// The reader stops at the null character.
int dfft_fftw_import_text(Precision precision, const char* text) {
  const auto next = [](void* rest) -> int {
    return static_cast<unsigned char>(*(*static_cast<const char**>(rest))++);
  };
  return dfft_fftw_import_wisdom(precision, next, static_cast<void*>(&text));
}

// The headings stay, since they tell which FFTW this machine has.
void dfft_fftw_forget_wisdom(Precision precision) {
  const Shared<Store> store;
  for (Wisdom& wisdom : store->imported[precision]) wisdom.entries.clear();
}

void dfft_fftw_note_library(Precision precision, Library library) {
  Shared<Store>()->libraries[precision] |= library;
}
