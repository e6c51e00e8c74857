#include "input/settings.hpp"

#include "input/signal_array.hpp"
#include "input/table/names.hpp"
#include "input/table/rows.hpp"
#include "support/failure.hpp"

namespace dfft::cli {
namespace {

constexpr std::string_view kTableGroup = "Tables";

std::optional<char> read_mark(const CommandLine& arguments, const std::string& name,
                              std::string_view marks, const char* choices) {
  if (!arguments.has(name)) return std::nullopt;
  const std::string& word = arguments.text(name);
  const char mark = word == "tab"      ? '\t'
                    : word == "space"  ? kBlanks
                    : word == "none"   ? kNoSeparator
                    : word.size() == 1 ? word[0]
                                       : '?';
  if (marks.find(mark) == std::string_view::npos) {
    fail<UsageError>(name, " is '", printable(word), "'; it must be ", choices);
  }
  return mark;
}

}  // namespace

InputSettings::InputSettings(const CommandLine& arguments)
    : sample_rate(arguments.number("--sample-rate", 1 / kMaxSampleRate, kMaxSampleRate)),
      resample(arguments.has("--resample")),
      start(arguments.number("--start", 0, kMaxSampleRate)),
      duration(arguments.number("--duration", 1 / kMaxSampleRate, kMaxSampleRate)),
      full_scale(arguments.number("--full-scale", 1e-30, 1e30)),
      mono(arguments.has("--mono")),
      iq(arguments.text_or("--iq", "")),
      iq_zero(arguments.number("--iq-zero", 0, 255)),
      center_frequency(arguments.number("--center-frequency", -kMaxSampleRate, kMaxSampleRate)),
      time_format(arguments.text_or("--time-format", "")),
      encoding(arguments.text_or("--encoding", "")),
      separator(
          read_mark(arguments, "--separator", ",;|\t \n", "',', ';', '|', tab, space or none")),
      decimal_mark(read_mark(arguments, "--decimal", ".,", "'.' or ','")),
      skip(arguments.integer("--skip", 0, kMaxIndex)),
      even(arguments.has("--even")),
      inverse(arguments.has("--inverse")) {
  if (arguments.has("--iq") && iq != "channels" && iq_type(iq).empty()) {
    fail<UsageError>("--iq is '", printable(iq), "'; it must be cf32, ci16, ci8, cu8 or channels");
  }
  if (arguments.has("--channels"))
    channels = integer_list("--channels", arguments.text("--channels"), 1, kMaxIndex);
  for (Index& channel : channels) --channel;
  if (arguments.has("--columns")) columns = split(arguments.text("--columns"), ',');
  if (arguments.has("--time")) time = arguments.text("--time");
  if (arguments.has("--time-unit")) {
    time_unit = seconds_in(arguments.text("--time-unit"));
    if (!time_unit) time_unit = arguments.number("--time-unit", 1 / kMaxSampleRate, kMaxSampleRate);
  }
  for (const Parameter& parameter : with_input_parameters({})) {
    if (parameter.group == kTableGroup && arguments.has(parameter.name))
      table_flag = parameter.name;
  }
}

std::vector<Parameter> with_input_parameters(std::vector<Parameter> parameters) {
  constexpr Parameter::Kind kFlag = Parameter::Kind::flag;
  std::string_view group = "Reading";
  const auto add = [&](const char* name, const char* help, Parameter::Kind kind = {}) {
    parameters.push_back({.name = name, .help = help, .kind = kind, .group = group.data()});
  };
  add("--sample-rate",
      "Samples a second, for a file that does not say. With --resample, the rate to convert a file "
      "to.");
  add("--resample", "Convert a file whose rate is not that of the preset or of --sample-rate.",
      kFlag);
  add("--start", "Where to start reading: in seconds, or without a sample rate in samples.");
  add("--duration", "How much to read, in the unit of --start. By default, all the rest.");
  add("--channels", "The signals to read, by number from 1, with commas between.");
  add("--mono", "Take the mean of the signals.", kFlag);
  add("--full-scale", "The value in a .npy file or a table that stands for 1, such as 32768.");
  add("--iq",
      "The file is raw IQ of cf32, ci16, ci8 or cu8, or has I and Q as its two channels. By "
      "default, its extension tells.");
  add("--iq-zero", "The value of zero in cu8. By default, 127.5.");
  add("--center-frequency", "The frequency in Hz that a complex signal has at 0.");
  group = kTableGroup;
  add("--columns",
      "The signals, by name or by number from 1, with commas between. By default, every column of "
      "numbers but the time.");
  add("--time", "The time column, by name or number, or none.");
  add("--time-unit", "The unit of the time column: one such as ms, or its length in seconds.");
  add("--time-format",
      "The dates or times of day as strptime reads them, such as '%d/%m/%Y %H:%M'.");
  add("--even", "Take the rows as evenly spaced, although their times are not.", kFlag);
  add("--separator", "What divides the cells: ',', ';', '|', tab, space or none.");
  add("--decimal", "The decimal mark: '.' or ','.");
  add("--skip", "Lines to pass over at the top.");
  add("--encoding",
      "The encoding of a file without a byte-order mark, such as cp1251 or UTF-16LE.");
  return parameters;
}

}  // namespace dfft::cli
