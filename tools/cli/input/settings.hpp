// The flags that say how to read an input.
#pragma once

#include "support/command.hpp"

namespace dfft::cli {

// What the user said about the input, where a file cannot.
struct InputSettings {
  explicit InputSettings(const CommandLine& arguments);

  std::optional<double> sample_rate;
  bool resample;
  std::optional<double> start;
  std::optional<double> duration;
  std::optional<double> full_scale;
  Shape channels;  // from 0
  bool mono;
  bool mono_sound = false;  // as `mono`, but for sound files only
  // Radio.
  std::string iq;
  std::optional<double> iq_zero;
  std::optional<double> center_frequency;
  // Tables.
  std::string table_flag;  // one that was given, of those that only a table takes
  std::vector<std::string> columns;
  std::optional<std::string> time;
  std::optional<double> time_unit;  // in seconds
  std::string time_format;
  std::string encoding;
  std::optional<char> separator;
  std::optional<char> decimal_mark;
  std::optional<Index> skip;
  bool even;
  bool inverse;  // the table is a spectrum
};

// `parameters`, and after them those that InputSettings reads.
std::vector<Parameter> with_input_parameters(std::vector<Parameter> parameters);

}  // namespace dfft::cli
