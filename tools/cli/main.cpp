#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "commands/commands.hpp"
#include "parser.hpp"
#include "support/failure.hpp"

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

}  // namespace

int main(int argc, char** argv) {
  try {
    occupy_closed_streams();
    const std::vector<Command> commands = {
        fft_command(),  stft_command(),     features_command(), psd_command(),
        bins_command(), convolve_command(), demo_command(),     info_command(),
        run_command(),  bench_command(),    tune_command(),     model_command(),
    };
    const auto invocation = parse(commands, {argv + 1, argv + argc});
    const int status = invocation ? invocation->command->run(invocation->arguments) : 0;
    if (!std::cout.flush()) fail("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    report(concat(error.what(), " (see dfft --help)"));
    return kExitUsage;
  } catch (const AlreadyReported&) {
    return kExitFailure;
  } catch (const std::exception& error) {
    report(describe(error));
    return kExitFailure;
  }
}
