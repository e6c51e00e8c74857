#include "input/table/table.hpp"

namespace dfft::cli {

std::optional<char> InputSettings::read_mark(const std::string& name, std::string_view marks,
                                             const char* choices) const {
  if (!flags.has(name)) return std::nullopt;
  const NamedValues spelled = {{"tab", "\t"}, {"space", {kBlanks}}, {"none", {kNoSeparator}}};
  const std::string mark = spelled.text(flags.at(name), flags.at(name));
  if (mark.size() == 1 && contains(marks, mark)) return mark[0];
  fail<UsageError>(name, " is '", printable(flags.at(name)), "'; it must be ", choices);
}

InputSettings::InputSettings(NamedValues given) : flags(std::move(given)) {
  if (flags.has("--iq") && iq != "channels" && iq_type(iq).empty()) {
    fail<UsageError>("--iq is '", printable(iq), "'; it must be cf32, ci16, ci8, cu8 or channels");
  }
  flags.emplace("--axes", "-1");
  if (flags.at("--axes") != "all") axes = read_list(flags, "--axes", -max_dims, max_dims - 1);
  if (flags.has("--columns")) columns = split(flags.at("--columns"), ',');
  if (flags.has("--time")) time = flags.at("--time");
  time_unit = seconds_in(flags.text("--time-unit"));
  if (!time_unit) time_unit = positive("--time-unit");
  for (const Parameter& parameter : with_input_parameters({})) {
    if (parameter.group == "Tables" && flags.has(parameter.name)) table_flag = parameter.name;
  }
}

std::vector<Parameter> with_input_parameters(std::vector<Parameter> parameters) {
  constexpr Parameter::Kind kFlag = Parameter::Kind::flag;
  std::string group = "Reading";
  const auto add = [&](const char* name, const char* help, Parameter::Kind kind = {}) {
    parameters.push_back({.name = name, .help = help, .kind = kind, .group = group});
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
  group = "Tables";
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
