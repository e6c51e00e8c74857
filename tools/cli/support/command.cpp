#include "support/command.hpp"

namespace dfft::cli {

std::string flag_for(const std::string& key) {
  if (key == "output") return "--kind";  // --output names a file
  std::string flag = "--" + key;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

Options to_options(NamedValues given, NamedValues defaults) {
  given.merge(defaults);
  Options options;
  try {
    for (const auto& [key, value] : given) options.set(key, value);
  } catch (const Error& error) {
    throw UsageError(describe(error));
  }
  return options;
}

std::string in_terms_of_flags(std::string message) {
  if (message.starts_with("dfft_")) message.erase(0, message.find(": ") + 2);
  for (const OptionInfo& option : option_table()) {
    const bool is_prose = !contains(option.key, "_");  // as "length" may be
    const Regex named(
        concat("((the )?option )", is_prose ? "" : "?", "\\b", option.key, "(?=[ ,;:]|$)"));
    message = named.replace(message, flag_for(option.key));
    message = Regex("(?<= )" + option.key + '=').replace(message, flag_for(option.key) + ' ');
  }
  return Regex("but output is").replace(message, "but --kind is");
}

std::string describe(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error) != nullptr) return in_terms_of_flags(error.what());
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace dfft::cli
