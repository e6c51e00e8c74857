// Reads the command line and runs its subcommand. CLI11 is slow to compile, so no other file
// includes it.
#include <fcntl.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <csignal>

#include "commands/commands.hpp"

using namespace dfft::cli;

namespace {

// The next file to be opened would take the number of a closed stream, and receive its messages.
// The substitute is open the wrong way, so that its use still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    if (open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) != stream) {
      fail("a standard stream is closed, and /dev/null cannot be opened");
    }
  }
}

// Such as 64K, 1.5G or 512MiB. CLI11 knows the units, but takes only whole numbers of them.
Index size_in_bytes(const std::string& name, const std::string& text) {
  double count = 0;
  std::string unit = concat("1 ", std::from_chars(text.data(), &text[text.size()], count).ptr);
  try {
    const double bytes = CLI::AsSizeValue(false)(unit).empty() ? count * std::stod(unit) : 0;
    if (bytes >= 1 && bytes <= 0x1p40) return static_cast<Index>(bytes);
  } catch (const CLI::ValidationError& error) {
    fail<UsageError>(name, ": ", error.what(), "; give a size such as 64K");
  }
  fail<UsageError>(name, " is '", text, "'; give a size from 1 to 1024G, such as 4096, 64K or 2M");
}

// Parsing will call `store` with each word that the parameter is given.
void declare(CLI::App& app, const Parameter& parameter,
             const std::function<void(std::string)>& store) {
  static const Regex full_line("(?=.{73})(.{1,72}) ");
  const std::string help = full_line.replace(parameter.help, "\\1\n");
  const std::string names(trimmed(concat(parameter.short_name, ',', parameter.name), ","));
  if (parameter.kind == Parameter::Kind::trailing) {
    app.footer(concat("After --:\n  ", parameter.name, "  ", help));
    return;
  }
  CLI::Option* const option = parameter.kind == Parameter::Kind::flag
                                  ? app.add_flag(names)
                                  : app.add_option(names)->type_name("VALUE");
  option->description(help)->group(parameter.group)->required(parameter.required)->each(store);
  if (parameter.kind == Parameter::Kind::several) option->expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& app, const Command& command, CommandLine& arguments) {
  for (const Parameter& parameter : command.parameters) {
    declare(app, parameter, [&](const std::string& word) {
      if (parameter.kind == Parameter::Kind::several) return arguments.several.push_back(word);
      const bool is_size = parameter.kind == Parameter::Kind::bytes;
      arguments[parameter.name] = is_size ? concat(size_in_bytes(parameter.name, word)) : word;
    });
  }
  const std::vector<dfft::OptionInfo> table = dfft::option_table();
  for (const std::string& key : command.option_keys) {
    const auto option = std::ranges::find(table, key, &dfft::OptionInfo::key);
    if (option == table.end()) fail("the library has no option '", key, "'");
    const std::string help = concat(option->help, " Takes ", option->values, '.');
    declare(app, {.name = flag_for(key), .help = help, .group = "Library options"},
            [&](const std::string& word) { arguments.options[key] = word; });
  }
}

// `words` follow the program's name. Returns the exit status.
int run_subcommand(const std::vector<Command>& commands, Strings words) {
  if (words.empty()) fail<UsageError>("name a subcommand");
  CommandLine arguments;
  arguments.command = words.front();
  CLI::App app("FFTs from one core to many hosts.", "dfft");
  app.get_formatter()->column_width(28);
  app.set_version_flag("--version", "dfft " + library_version());
  app.require_subcommand(1);
  for (const Command& one : commands) app.add_subcommand(one.name, one.summary);

  const auto command = std::ranges::find(commands, arguments.command, &Command::name);
  if (command != commands.end()) {
    declare(*app.get_subcommand(command->name), *command, arguments);
    // CLI11 would read a word in brackets as a list, so it never sees those after the mark.
    const auto mark = std::ranges::find(words, "--");
    if (mark != words.end() &&
        std::ranges::count(command->parameters, Parameter::Kind::trailing, &Parameter::kind) > 0) {
      arguments.trailing.assign(mark + 1, words.end());
      words.erase(mark, words.end());
    }
  } else if (!arguments.command.starts_with('-')) {
    fail<UsageError>("there is no subcommand '", arguments.command, "'");
  }

  try {
    std::ranges::reverse(words);  // the order that CLI11 takes
    app.parse(words);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (command == commands.end()) fail<UsageError>("the subcommand must come first");
  return command->run(arguments);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    occupy_closed_streams();
    std::signal(SIGCHLD, SIG_DFL);  // if the caller ignores it, no child's status can be read
    const std::vector<Command> commands = {
        fft_command(),      stft_command(),  features_command(), psd_command(), bins_command(),
        convolve_command(), demo_command(),  info_command(),     run_command(), bench_command(),
        tune_command(),     model_command(), fftw_command(),
    };
    const int status = run_subcommand(commands, {argv + 1, argv + argc});
    if (!std::cout.flush()) fail("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    report(error.what(), " (see dfft --help)");
    return kExitUsage;
  } catch (const AlreadyReported&) {
    return kExitFailure;
  } catch (const std::exception& error) {
    report(describe(error));
    return kExitFailure;
  }
}
