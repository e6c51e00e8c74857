#include "support/command.hpp"

#include <charconv>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

template <class Number>
Number parse(const std::string& name, const std::string& text, Number min, Number max) {
  const char* const end = text.data() + text.size();
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || !(number >= min && number <= max)) {
    fail<UsageError>(name, " is '", text, "'; it must be ",
                     std::is_integral_v<Number> ? "an integer" : "a number", " from ", min, " to ",
                     max);
  }
  return number;
}

}  // namespace

std::optional<std::int64_t> CommandLine::integer(const std::string& name, std::int64_t min,
                                                 std::int64_t max) const {
  if (!has(name)) return std::nullopt;
  return parse(name, text(name), min, max);
}

std::optional<double> CommandLine::number(const std::string& name, double min, double max) const {
  if (!has(name)) return std::nullopt;
  return parse(name, text(name), min, max);
}

std::string CommandLine::option(const std::string& key, const std::string& otherwise) const {
  return library_options.contains(key) ? library_options.at(key) : otherwise;
}

CommandLine CommandLine::with(const std::string& key, const std::string& text) const {
  CommandLine changed = without({});
  changed.library_options[key] = text;
  return changed;
}

CommandLine CommandLine::at_rate(std::optional<double> sample_rate) const {
  return sample_rate ? with("sample_rate", shortest(*sample_rate)) : without({});
}

CommandLine CommandLine::without(const std::vector<std::string>& keys) const {
  CommandLine changed{command, values, {}, {}, library_options};
  for (const std::string& key : keys) changed.library_options.erase(key);
  return changed;
}

Options CommandLine::options(std::map<std::string, std::string> defaults) const {
  for (const auto& [key, value] : library_options) defaults[key] = value;
  Options chosen;
  try {
    for (const auto& [key, value] : defaults) chosen.set(key, value);
  } catch (const Error& error) {
    throw UsageError(describe(error));
  }
  return chosen;
}

std::string flag_for(const std::string& key) {
  if (key == "output") return "--kind";  // --output names a file
  std::string flag = "--" + key;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

double read_number(const std::string& name, const std::string& text, double min, double max) {
  return parse(name, text, min, max);
}

Shape integer_list(const std::string& name, const std::string& text, Index min, Index max) {
  Shape list;
  for (const std::string& word : split(text, ',')) {
    list.push_back(parse(name, std::string(trimmed(word)), min, max));
  }
  return list;
}

}  // namespace dfft::cli
