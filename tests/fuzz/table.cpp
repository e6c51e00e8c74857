// A table, after a line of flags such as "--time=2 --even" if it starts with one.
#include <cmath>

#include "memory_file.hpp"

namespace dfft::fuzz {
namespace {

cli::NamedValues read_flags(std::string_view line) {
  cli::NamedValues arguments;
  for (const std::string& word : cli::split(cli::printable(line, 200), ' ')) {
    std::string_view value = word;
    const std::string name(take_field(value, '='));
    arguments[name] = value;
  }
  return arguments;
}

bool run_table(std::string_view input) {
  const std::string_view flags = input.starts_with("--") ? take_field(input, '\n') : "";
  const cli::File file = memory_file(input);
  std::optional<cli::SignalArray> table;
  if (!cli::is_text(file) || !command_accepts([&] {
        table = cli::open_table(file, cli::InputSettings(read_flags(flags)));
      })) {
    return false;
  }
  const cli::SignalArray& signals = *table;
  require(signals.length() > 0 && signals.rows() > 0, "a table has samples");
  require(std::ssize(signals.row_names) == signals.rows(), "each signal has a name");
  require(!signals.sample_rate || std::isnormal(*signals.sample_rate),
          "the sample rate is a number");
  require(signals.sample_rate.value_or(1) > 0, "the sample rate is positive");
  for (const std::string& part : signals.skipped)
    require(is_sentence(part), "what is skipped is said");
  for (const std::string& note : signals.notes) require(is_sentence(note), "a note is a sentence");

  const std::vector<double> numbers = read_all(*table);
  std::string column;
  for (const double number : numbers) {
    require(std::isfinite(number), "a sample is finite");
    column += cli::to_text(number) + "\n";
  }
  require(read_all(cli::open_table(memory_file(column),
                                   cli::InputSettings(read_flags("--skip=0")))) == numbers,
          "printed samples read back the same");
  return true;
}

std::string repeated(std::string_view piece, int times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

// At the limits, where work that grows with rows times columns, or a square, takes minutes.
std::vector<Trial> large_tables() {
  const auto row = [](int cells) { return repeated("1,", cells) + "\n"; };
  const std::string long_line = repeated(std::string(1024, 'a'), 2100) + "\n";
  return {{"--separator=,\n" + repeated(row(65536), 2), true},
          {"--separator=, --columns=65536\n" + repeated(row(65536), 2), true},
          {"--separator=,\n" + repeated(row(1), 2000) + repeated(",", 65536) + "x\n", false},
          {"--separator=,\n" + repeated(row(1), 1999) + row(65536), false},
          {"--separator=,\n" + repeated(row(1), 1400) + repeated(row(300), 600), false},
          {"--separator=,\n1,\"" + long_line + long_line + "\"\n2\n", false}};
}

}  // namespace

Parser table_parser() {
  using namespace std::string_literals;
  return {
      "table",
      run_table,
      {"1\n-2.5\n3e2\n", "# title\nTime (ms),a,b\n0,1,2\n1,3,4\n2,5,6\nend of data\n",
       "sep=;\r\n\"Zeit\";\"\xb5\"\"V\"\r\ns;mV\r\n0,5;1.234,5\r\n1,0;\u22122,25\r\n",
       "date\tclock\tx\n31.03.2024\t12:30:05.25Z\t1 mV\n31.03.2024\t13:30:06+01:00\t2 mV\n",
       "2024/03/31T00:00Z | 1D3\n2024/03/31T00:01Z | \uff12\n",
       "X,CH1,Start,Increment,\nSequence,Volt,-1e-3,2e-6\n0,1,\n1,2,\n", ",0,1\n0,1'000,2\n1,3,4\n",
       "\xff\xfe\x31\0\n\0\x32\0\n\0"s, "--inverse\nfrequency,a real,a imag\n0,1,2\n1,3,4\n",
       "Delta_X\t0,5\nX_Value\ta\tComment\n\t1,5\n\t2\n",
       "# fs = 2 kHz\n;Headers, n,a\n0,1\n1,3\n2,2\n",
       "time,v\n3/1/2024 11:59:59 AM,1\n3/1/2024 12:00:00 PM,2\n", "t v\n23:59:59 1\n0:00:00 2\n",
       "--time-format=%H%M%S --encoding=cp1251\ntime,\xe2\n120000,1\n120001,2\n",
       "--time-unit=ms\nTime (ticks),X_Value,X_Value,a\n1.0E+00,1,1,5\n2.0E+00,2,2,3\n3,3,3,1\n",
       "--time=2 --even --sample-rate=8 --columns=1,c --skip=1\n?\na b c\n1 0 2\n3 0 4\n",
       "--separator=tab --decimal=, --time=none\n\"a\nb\"\tt\n1,5\t2\n3\t4\n"},
      {"words\n", "a,b\n1,#DIV/0!\n2,3\n", "t,a\n0,1\n1,2\n9,3\n", "\"1\n2\n", "x\n1,5\n2,5\n",
       "1,2,3\n", "0,1\n.5,.5\n", "a;b\n#NV;1\n2;3\n", "t,a\n0:01,1\n0:02,2\n", "1\nn/a\n2\n",
       "--separator=x\n1\n", "\xfe\xff\0\x31\xd8\0"s, "time,a\n0,1\n1e-320,2\n",
       "time,a\n-1e308,1\n1e308,2\n", "time (days),a\n0,1\n1e308,2\n",
       "--even --sample-rate=1 --resample\ntime,a\n1,1\n0,2\n"},
      large_tables};
}

}  // namespace dfft::fuzz
