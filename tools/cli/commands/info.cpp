// dfft info: what this installation can do on this machine, or how it reads a file.
#include <jansson.h>

#include <iomanip>

#include "commands/commands.hpp"

namespace dfft::cli {
namespace {

void print(const std::string& label, const std::string& value) {
  std::cout << std::left << std::setw(18) << label + ':' << value << '\n';
}

void print_installation(const Context& context) {
  print("version", library_version());
  print("instruction set", context.query_text("isa") + " (of " + context.query_text("isas") + ')');
  print("threads", concat(context.query("threads")));
  print("devices", context.query_text("devices"));
  print("ranks", concat(context.size()));
  print("transport", context.query_text("transport"));
  for (const std::string& name : split(context.query_text("modules"), ',')) {
    try {
      load_module(name);
      print("module " + name,
            name == "cuda" ? "available, for CUDA " + context.query_text("cuda") : "available");
    } catch (const Error& error) {
      print("module " + name, "missing: " + describe(error));
    }
  }
}

void print_file(const SignalArray& signals) {
  print("file", printable(signals.name, 4096));
  print("format", signals.description);
  print("shape", tuple_text(signals.shape));
  print("type", concat(name_of(signals.dtype),
                       signals.integers ? ", from integers of an unknown scale" : ""));
  for (std::size_t row = 0; row < signals.row_names.size(); ++row) {
    if (!signals.row_names[row].empty())
      print(concat("signal ", row + 1), printable(signals.row_names[row], 200));
  }
  const std::optional<double> rate = signals.sample_rate;
  print("sample rate",
        rate ? concat(rounded(*rate, 15), " Hz, from ", signals.rate_source) : "unknown");
  if (rate) print("duration", rounded(static_cast<double>(signals.length()) / *rate, 6) + " s");
  if (signals.center_frequency != 0)
    print("center frequency", rounded(signals.center_frequency, 15) + " Hz");
  for (const std::string& part : signals.skipped) print("skipped", part);
  for (const std::string& note : signals.notes) print("note", note);
}

void print_file_as_json(const SignalArray& signals) {
  const auto texts = [](const Strings& items) {
    json_t* const list = json_array();
    for (const std::string& item : items)
      json_array_append_new(list, json_string(printable(item, 4096).c_str()));
    return list;
  };
  json_t* const shape = json_array();
  for (const Index extent : signals.shape) json_array_append_new(shape, json_integer(extent));
  const std::optional<double> rate = signals.sample_rate;
  const UniqueHandle<json_t*, json_decref> root(json_pack(
      "{s:s, s:s, s:o, s:s, s:b, s:o, s:o?, s:s?, s:f, s:o, s:o}", "file",
      printable(signals.name, 4096).c_str(), "format", signals.description.c_str(), "shape", shape,
      "dtype", name_of(signals.dtype), "integers", signals.integers, "names",
      texts(signals.row_names), "sample_rate", rate ? json_real(*rate) : nullptr,
      "sample_rate_source", rate ? signals.rate_source.c_str() : nullptr, "center_frequency",
      signals.center_frequency, "skipped", texts(signals.skipped), "notes", texts(signals.notes)));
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
  InputSettings settings(arguments);
  settings.reports_notes = false;  // they are part of the description
  for (const auto& [name, value] : arguments) {
    if (name != "input" && arguments.has("input") == (name == "--options")) {
      fail<UsageError>(name, arguments.has("input") ? " takes no file" : " needs a file");
    }
  }
  const Context context = join_ranks(arguments);
  if (arguments.has("input")) {
    const InputFile input(context, settings, arguments.at("input"));
    if (context.rank() == 0) (arguments.has("--json") ? print_file_as_json : print_file)(input);
  } else if (context.rank() == 0) {
    arguments.has("--options") ? print_option_table() : print_installation(context);
  }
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
