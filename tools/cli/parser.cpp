#include "parser.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>

#include "support/failure.hpp"

namespace dfft::cli {
namespace {

using Kind = Parameter::Kind;

constexpr std::size_t kHelpColumn = 28;
constexpr std::size_t kHelpWidth = 72;

std::string wrapped(std::string text) {
  for (std::size_t line = 0; text.size() - line > kHelpWidth;) {
    const std::size_t space = text.rfind(' ', line + kHelpWidth);
    if (space == std::string::npos || space < line) break;
    text[space] = '\n';
    line = space + 1;
  }
  return text;
}

void declare(CLI::App& app, const Parameter& parameter) {
  const std::string names = *parameter.short_name != '\0'
                                ? concat(parameter.short_name, ',', parameter.name)
                                : parameter.name;
  const std::string help = wrapped(parameter.help);
  if (parameter.kind == Kind::trailing) {
    app.footer(concat("After --:\n  ", parameter.name, "  ", help));
  } else if (parameter.kind == Kind::flag) {
    app.add_flag(names)->description(help)->group(parameter.group);
  } else {
    CLI::Option& option = *app.add_option(names)->description(help)->group(parameter.group);
    option.type_name("VALUE")->required(parameter.required);
    if (parameter.kind == Kind::several) option.expected(1, -1)->allow_extra_args();
  }
}

void declare(CLI::App& app, const Command& command, const std::vector<OptionInfo>& table) {
  CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
  for (const Parameter& parameter : command.parameters) declare(subcommand, parameter);
  for (const std::string& key : command.option_keys) {
    const auto option = std::ranges::find(table, key, &OptionInfo::key);
    if (option == table.end()) fail("the library has no option '", key, "'");
    subcommand.add_option(flag_for(key))
        ->description(wrapped(concat(option->help, " Takes ", option->values, '.')))
        ->type_name("VALUE")
        ->group("Library options");
  }
}

// CLI11 would read a word in brackets as a list, so it never sees these.
std::vector<std::string> take_trailing(const Command& command, std::vector<std::string>& words) {
  if (std::ranges::count(command.parameters, Kind::trailing, &Parameter::kind) == 0) return {};
  const auto mark = std::ranges::find(words, "--");
  if (mark == words.end()) return {};
  std::vector<std::string> trailing(mark + 1, words.end());
  words.erase(mark, words.end());
  return trailing;
}

void collect(const CLI::App& app, const Command& command, CommandLine& arguments) {
  for (const Parameter& parameter : command.parameters) {
    if (parameter.kind == Kind::trailing) {
      if (parameter.required && arguments.trailing.empty()) {
        fail<UsageError>(parameter.name, " is required, after --");
      }
    } else if (parameter.kind == Kind::several) {
      arguments.several = app.get_option(parameter.name)->results();
    } else if (const CLI::Option& given = *app.get_option(parameter.name); given.count() > 0) {
      arguments.values[parameter.name] = parameter.kind == Kind::flag ? "" : given.results().back();
    }
  }
  for (const std::string& key : command.option_keys) {
    const CLI::Option& given = *app.get_option(flag_for(key));
    if (given.count() > 0) arguments.library_options[key] = given.results().back();
  }
}

}  // namespace

// CLI11 knows the units, but takes only whole numbers of them.
Index size_in_bytes(const CommandLine& arguments, const std::string& name, Index usual) {
  constexpr double kLargestBytes = 0x1p40;
  if (!arguments.has(name)) return usual;
  const std::string& text = arguments.text(name);
  double count = 0;
  std::string unit =
      concat("1 ", std::from_chars(text.data(), text.data() + text.size(), count).ptr);
  double bytes = 0;
  try {
    if (CLI::AsSizeValue(false)(unit).empty()) bytes = count * std::stod(unit);
  } catch (const CLI::ValidationError& error) {
    fail<UsageError>(name, ": ", error.what(), "; give a size such as 64K");
  }
  if (!(bytes >= 1 && bytes <= kLargestBytes)) {
    fail<UsageError>(name, " is '", text,
                     "'; give a size from 1 to 1024G, such as 4096, 64K or 2M");
  }
  return static_cast<Index>(bytes);
}

std::optional<Invocation> parse(std::span<const Command> commands, std::vector<std::string> words) {
  CLI::App app("FFTs from one core to many hosts.", "dfft");
  app.get_formatter()->column_width(kHelpColumn);
  app.set_version_flag("--version", "dfft " + library_version());
  app.require_subcommand(1);
  const std::vector<OptionInfo> table = option_table();
  for (const Command& command : commands) declare(app, command, table);

  if (words.empty()) fail<UsageError>("name a subcommand");
  const auto command = std::ranges::find(commands, words.front(), &Command::name);
  CommandLine arguments;
  arguments.command = words.front();
  if (command != commands.end()) {
    arguments.trailing = take_trailing(*command, words);
  } else if (!words.front().starts_with('-')) {
    fail<UsageError>("there is no subcommand '", words.front(), "'");
  }

  try {
    std::ranges::reverse(words);  // the order that CLI11 takes
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (command == commands.end()) fail<UsageError>("the subcommand must come first");
  collect(*app.get_subcommand(command->name), *command, arguments);
  return Invocation{&*command, std::move(arguments)};
}

}  // namespace dfft::cli
