// What the commands that read files have in common: each input, be it a file, one of a list or
// folder, or standard input, becomes a job.
#pragma once

#include <functional>

#include "input/signal_array.hpp"
#include "support/command.hpp"

namespace dfft::cli {

// Where a result goes. Either may be empty.
struct OutputPaths {
  std::string data;  // a .npy or .csv file, or "-"
  std::string plot;  // a .png or .svg file
};

struct InputFile {
  const Context& context;  // the ranks that share this input
  const InputSettings& settings;
  std::string name;
  std::unique_ptr<SignalArray> signals;
  OutputPaths destination;
  // The same on all ranks, so that all cut an array into the same tiles.
  Index memory;   // bytes that a rank's arrays and plans may take
  Index threads;  // the most that any rank has

  const SignalFormat& format() const { return signals->format; }

  void report_notes() const;

  // That of a sound or a table belongs to the last axis, and --sample-rate to any.
  std::optional<double> sample_rate_along(Index axis) const;

  // Collective. Fails if the rows are empty.
  void check_has_samples() const;

  // Of the first sample along an axis, in samples.
  double start_along(Index axis) const;

  // Both fail if `what` needs more than `memory`. The second is collective.
  void check_fits(const std::string& what, double bytes, const std::string& remedy = "") const;
  void check_memory(const std::string& what, double bytes, const std::string& remedy = "") const;
  // The same for a plan and its arrays.
  void check_fits(const Plan& plan) const;
};

// Collective. Standard input and other pipes are read by rank 0, for all. The signals are
// those that `settings` ask for.
InputFile open_input(const Context& context, const InputSettings& settings,
                     const std::string& path);

// A command's own `parameters`, with those that say what it reads and writes.
std::vector<Parameter> with_file_parameters(const std::vector<Parameter>& parameters);

// The axes that --axes names, from 0; by default the last. With an empty `shape`, only the usage is
// checked.
Shape named_axes(const CommandLine& arguments, const Shape& shape);

// Fails for flags that do not apply to work along these axes.
void check_axes(const InputFile& job, const Shape& axes);

// The library's options for what comes before and after a transform.
std::vector<std::string> spectral_keys();

// What a command asks of all its inputs.
struct InputRules {
  bool one_rate = false;  // they have that of the first
  bool mono_sound = false;
  bool resamples = false;  // --resample has a meaning without --sample-rate
};

// Calls `work`, which is collective, for each input. Returns the exit status.
int for_each_input(const CommandLine& arguments, const std::function<void(InputFile&)>& work,
                   InputRules rules = {});

}  // namespace dfft::cli
