// The sample rate of a table: from its times, or from a setting in its header.
#pragma once

#include <cmath>

#include "input/table/columns.hpp"
#include "input/table/scratch_vector.hpp"

namespace dfft::cli {

// Whether its name, its row of units or its cells give a unit of time to a column of numbers.
bool names_time_unit(const Column& column);

// In seconds, for a column of numbers that begins at `start`. Fails if it is in doubt.
double time_unit_of(const Column& column, double start, const std::string& file,
                    const InputSettings& settings);

// One reading of a time column.
class TimeColumn {
 public:
  void add(const Cell& time, Index line);

  // `what` names the column, and `unit` is in seconds. Fails if the times are less even than
  // their rounding explains. Nothing for a single time, or where --sample-rate overrules them.
  std::optional<double> sample_rate(const std::string& file, const std::string& what, double unit,
                                    const InputSettings& settings);

  double first = 0;
  double last = 0;

 private:
  struct TimeStep {
    double size = 0;
    Index line = 0;
  };

  double rounding() const;

  ScratchVector times_;  // less the first
  long double sum_ = 0;
  long double moment_ = 0;  // the sum of index times time
  TimeStep shortest_{INFINITY};
  TimeStep longest_{-INFINITY};
  double finest_place_ = INFINITY;
  int most_digits_ = 0;
};

// Sets the rate of `format` if a setting such as "Delta_X" or "Sample rate" gives one.
void read_rate_setting(const DataBlock& block, const std::string& file, SignalFormat& format);

}  // namespace dfft::cli
