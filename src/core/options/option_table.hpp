// The one table of options. Setters, environment variables, flags and the manual all read it.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "core/options/option_keys.hpp"

namespace dfft {

// Of a window, a hop and the transform of a frame.
constexpr int kMaxFrameLength = 1 << 28;

enum class OptionType { choice, flag, integer, integers, number, numbers, text, pointer };

struct OptionSpec {
  Key key;
  const char* name;
  const char* scope;  // the calls that read it
  OptionType type;
  const char* choices = "";  // comma-separated; for a text, the forms that it takes
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  const char* fallback = "";  // the default as text; empty if the help says how it is found
  bool tuning = false;        // changes no layout or result, so the environment may set it
  bool per_axis = false;      // has a value for each axis, in the order of the axes
  const char* help;
};

std::span<const OptionSpec> option_table();

inline const OptionSpec& spec_of(Key key) { return option_table()[static_cast<std::size_t>(key)]; }

// Fails for an unknown name, and suggests the nearest.
const OptionSpec& find_option(std::string_view name);

// What the option accepts, in words.
std::string describe_values(const OptionSpec& spec);

std::string_view name_of(OptionType type);

// DFFT_<KEY> for a tuning key, or else empty.
std::string environment_name(const OptionSpec& spec);

// The word for one value of a choice.
std::string_view choice_name(Key key, int value);

template <class Choice>
std::string_view choice_name(Key key, Choice value) {
  return choice_name(key, static_cast<int>(value));
}

}  // namespace dfft
