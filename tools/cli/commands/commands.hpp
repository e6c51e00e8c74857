// The subcommands, which main.cpp lists, and what several of them have in common.
#pragma once

#include "input/input_file.hpp"

namespace dfft::cli {

Command bins_command();
Command convolve_command();
Command demo_command();
Command features_command();
Command fft_command();
Command fftw_command();
Command info_command();
Command psd_command();
Command stft_command();
Command run_command();
Command bench_command();
Command tune_command();
Command model_command();

// Such as "1.0.0".
inline std::string library_version() {
  return concat(version() / 10000, '.', version() / 100 % 100, '.', version() % 100);
}

// `keys`, and those of the library's options for what comes before and after a transform.
inline Strings with_spectral_keys(Strings keys = {}) {
  keys.insert(keys.end(), {"output", "window", "window_symmetric", "window_values", "detrend",
                           "scaling", "log_floor"});
  return keys;
}

// What a command asks of all its inputs.
struct InputRules {
  bool one_rate = false;  // they have that of the first
  bool mono_sound = false;
  bool resamples = false;  // --resample has a meaning without --sample-rate
};

// Calls `work`, which is collective, for each input: a file, one of a list or a folder, or standard
// input. Returns the exit status.
int for_each_input(const CommandLine& arguments, const std::function<void(InputFile&)>& work,
                   InputRules rules = {});
// A command's own `parameters`, with those that for_each_input() reads.
std::vector<Parameter> with_file_parameters(const std::vector<Parameter>& parameters);

// The sizes that dfft bench and dfft model go through, and the parameters that choose them.
Shape message_sizes(const CommandLine& arguments, Index factor);
std::vector<Parameter> with_size_parameters(std::vector<Parameter> parameters, Index factor);

}  // namespace dfft::cli
