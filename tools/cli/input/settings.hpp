// The flags that say how to read an input.
#pragma once

#include "input/signal_array.hpp"
#include "support/command.hpp"

namespace dfft::cli {

// What the user said about the input, where a file cannot.
struct InputSettings {
  // Checks the usage.
  explicit InputSettings(NamedValues given);

  NamedValues flags;
  std::optional<double> sample_rate = positive("--sample-rate");
  bool resample = flags.has("--resample");
  std::optional<double> start = flags.number("--start", 0, kMaxSampleRate);
  std::optional<double> duration = positive("--duration");
  std::optional<double> full_scale = flags.number("--full-scale", 1e-30, 1e30);
  Shape channels = read_list(flags, "--channels", 1, INT64_MAX);
  bool mono = flags.has("--mono");
  bool mono_sound = false;  // as `mono`, but for sound files only
  Shape axes;               // empty for all
  bool reports_notes = true;
  // Radio.
  std::string iq = flags.text("--iq");
  std::optional<double> iq_zero = flags.number("--iq-zero", 0, 255);
  std::optional<double> center_frequency = flags.number("--center-frequency", -1e18, 1e18);
  // Tables.
  std::string table_flag;  // one that was given, of those that only a table takes
  Strings columns;
  std::optional<std::string> time;
  std::optional<double> time_unit;  // in seconds
  std::string time_format = flags.text("--time-format");
  std::string encoding = flags.text("--encoding");
  std::optional<char> separator =
      read_mark("--separator", ",;|\t \n", "',', ';', '|', tab, space or none");
  std::optional<char> decimal_mark = read_mark("--decimal", ".,", "'.' or ','");
  std::optional<Index> skip = flags.integer("--skip", 0, INT64_MAX);
  bool even = flags.has("--even");
  bool inverse = flags.has("--inverse");  // the table is a spectrum

 private:
  std::optional<double> positive(const std::string& name) const {
    return flags.number(name, 1 / kMaxSampleRate, kMaxSampleRate);
  }
  std::optional<char> read_mark(const std::string& name, std::string_view marks,
                                const char* choices) const;
};

// `parameters`, and after them those that InputSettings reads.
std::vector<Parameter> with_input_parameters(std::vector<Parameter> parameters);

}  // namespace dfft::cli
