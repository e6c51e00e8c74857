// The subcommands. main.cpp lists them, and each is defined in the file of its name, except that
// stft.cpp also has features, and psd_and_bins.cpp has two.
#pragma once

#include "support/command.hpp"

namespace dfft::cli {

Command bins_command();
Command convolve_command();
Command demo_command();
Command features_command();
Command fft_command();
Command info_command();
Command psd_command();
Command stft_command();
Command run_command();
Command bench_command();
Command tune_command();
Command model_command();

}  // namespace dfft::cli
