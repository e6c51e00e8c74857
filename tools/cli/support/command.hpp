// A subcommand is a value: what it takes, and the function that runs it. Only main.cpp knows how a
// command line is read.
#pragma once

#include <map>

#include "support/failure.hpp"

namespace dfft::cli {

struct Parameter {
  enum class Kind {
    value,
    flag,
    bytes,     // a size such as 64K, which reaches the command as a whole number
    several,   // any number of positional words
    trailing,  // every word after "--", untouched
  };

  std::string name;  // "--output" is a named parameter, "input" a positional one
  std::string help;
  Kind kind = Kind::value;
  const char* short_name = "";  // such as "-o"
  bool required = false;
  std::string group = "Options";  // its heading in the help
};

inline Parameter flag(std::string name, std::string help) {
  return {std::move(name), std::move(help), Parameter::Kind::flag};
}

// What flag `name` was given, or a usage error.
template <class Number>
Number read_number(const std::string& name, std::string_view text, Number min, Number max) {
  const std::optional<Number> number = to_number<Number>(trimmed(text));
  if (number && *number >= min && *number <= max) return *number;
  fail<UsageError>(name, " is '", text, "'; it must be ",
                   std::is_integral_v<Number> ? "an integer" : "a number", " from ", min, " to ",
                   max);
}

// Texts by their names: of flags, or of the library's options.
struct NamedValues : std::map<std::string, std::string> {
  using map::map;

  bool has(const std::string& name) const { return contains(name); }
  std::string text(const std::string& name, const std::string& otherwise = "") const {
    return has(name) ? at(name) : otherwise;
  }
  std::optional<Index> integer(const std::string& name, Index min, Index max) const {
    return has(name) ? std::optional(read_number(name, at(name), min, max)) : std::nullopt;
  }
  std::optional<double> number(const std::string& name, double min, double max) const {
    return has(name) ? std::optional(read_number(name, at(name), min, max)) : std::nullopt;
  }

  // Copies with a change.
  NamedValues with(const std::string& name, const std::string& text) const {
    NamedValues changed = {{name, text}};
    changed.insert(begin(), end());
    return changed;
  }
  NamedValues without(const Strings& names) const {
    NamedValues changed = *this;
    for (const std::string& name : names) changed.erase(name);
    return changed;
  }
};

// What the user gave. The values of its named parameters are the base.
struct CommandLine : NamedValues {
  std::string command;
  Strings several;
  Strings trailing;
  NamedValues options;  // the library's, by key
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  Strings option_keys;             // keys of the library's option table that become flags
  int (*run)(const CommandLine&);  // returns the exit status, or throws
};

// The flag of one of the library's options.
std::string flag_for(const std::string& key);

// The values of flag or option `name`, which have commas between them. Empty if it is not `given`.
template <class Number = Index>
std::vector<Number> read_list(const NamedValues& given, const std::string& name,
                              std::type_identity_t<Number> min, std::type_identity_t<Number> max) {
  std::vector<Number> list;
  for (const std::string& word : given.has(name) ? split(given.at(name), ',') : Strings{}) {
    list.push_back(read_number(name.starts_with('-') ? name : flag_for(name), word, min, max));
  }
  return list;
}

// The options that were `given`, over the command's own `defaults`.
Options to_options(NamedValues given, NamedValues defaults = {});

// The library says "dfft_exec on rank 1: option mel_max is...", where the user wrote --mel-max.
std::string in_terms_of_flags(std::string message);

// The cause in the user's terms.
std::string describe(const std::exception& error);

}  // namespace dfft::cli
