// An input as a command works on it: its signals, the ranks that share them, the memory that they
// may take, and where the result goes.
#pragma once

#include "input/formats.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {

constexpr Index kDefaultMemory = 512 * kMiB;

// Either may be empty.
struct OutputPaths {
  std::string data;  // a .npy or .csv file, or "-"
  std::string plot;  // a .png or .svg file
};

struct InputFile : SignalArray {
  // Collective. Standard input and other pipes are read by rank 0, for all. The signals are those
  // that the settings ask for.
  InputFile(const Context& ranks, const InputSettings& wanted, const std::string& path,
            Index memory_limit = kDefaultMemory);

  const Context& context;
  const InputSettings& settings;
  OutputPaths output;
  // The same on all ranks, so that all cut an array into the same tiles.
  Index memory;   // bytes that a rank's arrays and plans may take
  Index threads;  // the most that any rank has

  // Those that --axes names, from 0. Fails for flags that do not apply to work along them.
  Shape chosen_axes() const;

  // That of a sound or a table belongs to the last axis, and --sample-rate to any.
  std::optional<double> sample_rate_along(Index axis) const {
    return axis + 1 == ndim() || settings.sample_rate ? sample_rate : std::nullopt;
  }
  // Of the first sample, in samples.
  double start_along(Index axis) const {
    return axis + 1 == ndim() ? start * sample_rate.value_or(1) : 0;
  }

  // Fail if `what`, or a plan with its arrays, needs more than `memory`.
  void check_fits(const std::string& what, double needed, const std::string& remedy = "") const;
  void check_fits(const Plan& plan) const;
};

}  // namespace dfft::cli
