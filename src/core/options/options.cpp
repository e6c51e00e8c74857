#include "core/options/options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/error.hpp"

namespace dfft {
namespace {

template <class... Pieces>
[[noreturn]] void refuse(const OptionSpec& spec, const Pieces&... given) {
  fail(DFFT_ERROR_ARGUMENT, "option ", spec.name, " takes ", describe_values(spec), ", not ",
       escaped(concat(given...)));
}

[[noreturn]] void refuse_word(const OptionSpec& spec, std::string_view word) {
  refuse(spec, "'", word, "'; did you mean '", nearest(word, split(spec.choices, ',')), "'?");
}

template <class Number>
Number parse(const OptionSpec& spec, std::string_view text) {
  const bool plus = text.starts_with('+') && !text.starts_with("+-");
  const char* end = text.data() + text.size();
  Number number{};
  const auto [stop, error] = std::from_chars(text.data() + (plus ? 1 : 0), end, number);
  if (error != std::errc{} || stop != end) refuse(spec, "'", text, "'");
  return number;
}

template <class Number>
std::vector<Number> parse_list(const OptionSpec& spec, std::string_view text) {
  std::vector<Number> values;
  for (const std::string_view piece : split(text, ','))
    values.push_back(parse<Number>(spec, piece));
  return values;
}

Index parse_choice(const OptionSpec& spec, std::string_view word) {
  const auto choices = split(spec.choices, ',');
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end()) refuse_word(spec, word);
  return found - choices.begin();
}

// A form such as "file:PATH" stands for any text that goes on after the colon.
void check_form(const OptionSpec& spec, std::string_view text) {
  const auto forms = split(spec.choices, ',');
  const auto matches = [text](std::string_view form) {
    const std::size_t colon = form.find(':');
    if (colon == std::string_view::npos) return text == form;
    return text.size() > colon + 1 && text.starts_with(form.substr(0, colon + 1));
  };
  if (!forms.empty() && std::ranges::none_of(forms, matches)) refuse_word(spec, text);
}

template <class Number>
void check_range(const OptionSpec& spec, Number value) {
  const auto real = static_cast<double>(value);
  const bool in_range = std::isfinite(real) && real >= spec.min && real <= spec.max;
  if (!in_range || (spec.type == OptionType::flag && real != 0 && real != 1)) refuse(spec, value);
}

}  // namespace

// Neither set is ever destroyed, since calls may come from exit handlers.
const Options& Options::none() {
  static const Options* const options = new Options;
  return *options;
}

const Options& Options::defaults() {
  static const Options* const options = [] {
    Options parsed;
    for (const OptionSpec& spec : option_table()) {
      if (*spec.fallback != '\0') parsed.set(spec, spec.fallback);
    }
    return new Options(std::move(parsed));
  }();
  return *options;
}

void Options::set(const OptionSpec& spec, std::string_view text) {
  const std::string_view word = trim(text);
  switch (spec.type) {
    case OptionType::choice:
      slot(spec.key) = parse_choice(spec, word);
      return;
    case OptionType::text:
      for (const std::string_view form : spec.per_axis ? split(text, ',') : std::vector{text})
        check_form(spec, form);
      slot(spec.key) = std::string(text);
      return;
    case OptionType::number:
      return set(spec, std::array{parse<double>(spec, word)});
    case OptionType::flag:
      if (word == "true" || word == "false") return set(spec, word == "true" ? "1" : "0");
      [[fallthrough]];
    case OptionType::integer:
      return set(spec, std::array{parse<Index>(spec, word)});
    case OptionType::integers:
      return set(spec, parse_list<Index>(spec, text));
    case OptionType::numbers:
      return set(spec, parse_list<double>(spec, text));
    case OptionType::pointer:
      // Decimal or 0x..., as runtimes without pointers print an address.
      const bool hex = word.starts_with("0x");
      const char* end = word.data() + word.size();
      std::uintptr_t address = 0;
      const auto parsed = std::from_chars(word.data() + (hex ? 2 : 0), end, address, hex ? 16 : 10);
      if (parsed.ec != std::errc{} || parsed.ptr != end) refuse(spec, "'", text, "'");
      return set_pointer(spec, reinterpret_cast<void*>(address));
  }
}

void Options::set(const OptionSpec& spec, std::span<const Index> values) {
  if (spec.type == OptionType::number || spec.type == OptionType::numbers) {
    return set(spec, std::vector<double>(values.begin(), values.end()));
  }
  // Some choices, as those of fuse, have numbers for words.
  if (spec.type == OptionType::choice && values.size() == 1) {
    const std::string word = concat(values[0]);
    if (std::ranges::count(split(spec.choices, ','), word) > 0) return set(spec, word);
  }
  const bool single = spec.type == OptionType::integer || spec.type == OptionType::flag;
  if (!single && spec.type != OptionType::integers) refuse(spec, "integers");
  if (single && values.size() != 1) refuse(spec, values.size(), " values");
  for (const Index value : values) check_range(spec, value);
  slot(spec.key) = single ? Value(values[0]) : Value(std::vector(values.begin(), values.end()));
}

void Options::set(const OptionSpec& spec, std::span<const double> values) {
  const bool single = spec.type == OptionType::number;
  if (!single && spec.type != OptionType::numbers) refuse(spec, "floating-point numbers");
  if (single && values.size() != 1) refuse(spec, values.size(), " values");
  for (const double value : values) check_range(spec, value);
  slot(spec.key) = single ? Value(values[0]) : Value(std::vector(values.begin(), values.end()));
}

void Options::set_pointer(const OptionSpec& spec, void* pointer) {
  if (spec.type != OptionType::pointer) refuse(spec, "a pointer");
  slot(spec.key) = pointer;
}

void Options::refuse_unused(std::initializer_list<Key> keys, std::string_view user) const {
  for (const Key key : keys) {
    if (!changes(key)) continue;
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name, " is set, but ", user,
         " does not use it; leave it out");
  }
}

Options Options::over(const Options& base) const {
  Options merged = base;
  for (const OptionSpec& spec : option_table()) {
    if (has(spec.key)) merged.slot(spec.key) = slot(spec.key);
  }
  return merged;
}

Options Options::with_environment() const {
  Options merged = *this;
  for (const OptionSpec& spec : option_table()) {
    if (!spec.tuning || has(spec.key)) continue;
    const std::string name = environment_name(spec);
    const char* text = std::getenv(name.c_str());
    if (text == nullptr || *text == '\0') continue;
    try {
      merged.set(spec, text);
    } catch (const Error& error) {
      fail(error.status(), "environment variable ", name, ": ", error.what());
    }
  }
  return merged;
}

}  // namespace dfft
