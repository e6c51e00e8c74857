// dfft info: what this installation can do on this machine, or how it reads a file.
#include <jansson.h>

#include <iomanip>
#include <iostream>

#include "commands/commands.hpp"
#include "input/input_file.hpp"
#include "input/npy.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

void print(const std::string& label, const std::string& value) {
  std::cout << std::left << std::setw(18) << label + ':' << value << '\n';
}

void print_modules(const Context& context) {
  for (const std::string& name : split(context.query_text("modules"), ',')) {
    try {
      load_module(name);
      print("module " + name, "available");
    } catch (const Error& error) {
      print("module " + name, "missing: " + describe(error));
    }
  }
}

void print_file(const std::string& name, const SignalFormat& format) {
  print("file", printable(name, 4096));
  print("format", format.description);
  print("shape", tuple_text(format.shape));
  print("type",
        type_name(format.dtype) + (format.integers ? ", from integers of an unknown scale" : ""));
  for (std::size_t row = 0; row < format.names.size(); ++row) {
    if (!format.names[row].empty())
      print(concat("signal ", row + 1), printable(format.names[row], 200));
  }
  const std::optional<double> rate = format.sample_rate;
  print("sample rate",
        rate ? concat(rounded(*rate, 15), " Hz, from ", format.rate_source) : "unknown");
  if (rate) print("duration", rounded(static_cast<double>(format.length()) / *rate, 6) + " s");
  if (format.center_frequency != 0)
    print("center frequency", rounded(format.center_frequency, 15) + " Hz");
  for (const std::string& part : format.skipped) print("skipped", part);
  for (const std::string& note : format.notes) print("note", note);
}

void print_file_as_json(const std::string& name, const SignalFormat& format) {
  const auto texts = [](const std::vector<std::string>& items) {
    json_t* const list = json_array();
    for (const std::string& item : items)
      json_array_append_new(list, json_string(printable(item, 4096).c_str()));
    return list;
  };
  json_t* const shape = json_array();
  for (const Index extent : format.shape) json_array_append_new(shape, json_integer(extent));
  const std::optional<double> rate = format.sample_rate;
  const UniqueHandle<json_t*, json_decref> root(json_pack(
      "{s:s, s:s, s:o, s:s, s:b, s:o, s:o?, s:s?, s:f, s:o, s:o}", "file",
      printable(name, 4096).c_str(), "format", format.description.c_str(), "shape", shape, "dtype",
      type_name(format.dtype).c_str(), "integers", format.integers, "names", texts(format.names),
      "sample_rate", rate ? json_real(*rate) : nullptr, "sample_rate_source",
      rate ? format.rate_source.c_str() : nullptr, "center_frequency", format.center_frequency,
      "skipped", texts(format.skipped), "notes", texts(format.notes)));
  const UniqueHandle<char*, free> text(json_dumps(root.get(), JSON_INDENT(2)));
  if (!text) throw std::bad_alloc();
  std::cout << text.get() << '\n';
}

void print_option_table() {
  const auto code = [](const std::string& text) { return text.empty() ? "" : '`' + text + '`'; };
  std::cout << "| Key | Scope | Values | Default | Environment | Meaning |\n"
            << "|---|---|---|---|---|---|\n";
  for (const OptionInfo& option : option_table()) {
    std::cout << "| " << code(option.key) << " | " << option.scope << " | " << option.values
              << " | " << code(option.fallback) << " | " << code(option.environment) << " | "
              << option.help << " |\n";
  }
}

int run_info(const CommandLine& arguments) {
  const InputSettings settings(arguments);
  for (const auto& [name, value] : arguments.values) {
    if (name != "input" && arguments.has("input") == (name == "--options")) {
      fail<UsageError>(name, arguments.has("input") ? " takes no file" : " needs a file");
    }
  }
  const Context context = join_ranks(arguments);
  if (arguments.has("input")) {
    const InputFile job = open_input(context, settings, arguments.text("input"));
    if (context.rank() == 0)
      (arguments.has("--json") ? print_file_as_json : print_file)(job.name, job.format());
    return 0;
  }
  if (context.rank() != 0) return 0;
  if (arguments.has("--options")) {
    print_option_table();
    return 0;
  }
  print("version", library_version());
  print("instruction set",
        concat(context.query_text("isa"), " (of ", context.query_text("isas"), ')'));
  print("threads", concat(context.query("threads")));
  print("devices", context.query_text("devices"));
  print("ranks", concat(context.size()));
  print("transport", context.query_text("transport"));
  print_modules(context);
  return 0;
}

}  // namespace

Command info_command() {
  return {
      .name = "info",
      .summary = "Show how a file is read; or the version, instruction set, devices and modules",
      .parameters = with_input_parameters(
          {{"input", "A file that dfft fft reads."},
           flag("--json", "Describe the file in JSON."),
           flag("--options", "Show the library's options instead, as a Markdown table.")}),
      .option_keys = with_context_keys(),
      .run = run_info};
}

}  // namespace dfft::cli
