// A subcommand is a value: what it takes, and the function that runs it. Only parser.cpp knows how
// a command line is read.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/library.hpp"

namespace dfft::cli {

struct Parameter {
  enum class Kind {
    value,
    flag,
    several,   // any number of positional words
    trailing,  // every word after "--", untouched
  };

  std::string name;  // "--output" is a named parameter, "input" a positional one
  std::string help;
  Kind kind = Kind::value;
  const char* short_name = "";  // such as "-o"
  bool required = false;
  const char* group = "Options";  // its heading in the help
};

inline Parameter flag(std::string name, std::string help) {
  return {std::move(name), std::move(help), Parameter::Kind::flag};
}

// What the user gave, by the names of the parameters.
struct CommandLine {
  std::string command;
  std::map<std::string, std::string> values;  // a flag's is empty
  std::vector<std::string> several;
  std::vector<std::string> trailing;
  std::map<std::string, std::string> library_options;  // by key

  bool has(const std::string& name) const { return values.contains(name); }
  const std::string& text(const std::string& name) const { return values.at(name); }
  std::string text_or(const std::string& name, const std::string& otherwise) const {
    return has(name) ? text(name) : otherwise;
  }
  // A usage error unless it is a whole number from `min` to `max`.
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t min,
                                      std::int64_t max) const;
  std::optional<double> number(const std::string& name, double min, double max) const;
  // The text of one of the library's options.
  std::string option(const std::string& key, const std::string& otherwise) const;
  // Copies of the named parameters, with a change to the library's options.
  CommandLine with(const std::string& key, const std::string& text) const;
  CommandLine at_rate(std::optional<double> sample_rate) const;
  CommandLine without(const std::vector<std::string>& keys) const;
  // The library's options that were given, over the command's own `defaults`.
  Options options(std::map<std::string, std::string> defaults = {}) const;
};

// The flag of one of the library's options.
std::string flag_for(const std::string& key);

// Both read what flag `name` was given; the second, values with commas between.
double read_number(const std::string& name, const std::string& text, double min, double max);
Shape integer_list(const std::string& name, const std::string& text, Index min, Index max);

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  std::vector<std::string> option_keys;  // keys of the library's option table that become flags
  int (*run)(const CommandLine&);        // returns the exit status, or throws
};

}  // namespace dfft::cli
