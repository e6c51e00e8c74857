// How work on long signals can be cut along time.
#pragma once

#include <functional>
#include <optional>

#include "core/layout.hpp"

namespace dfft {

// Two parts of one size whose inputs reach neither end of the signal are the same work.
struct TimeAxis {
  Range range = {};  // the frames or samples that parts share out
  Index input_axis = 0;
  std::function<Range(Range)> input_of = {};  // along that axis, for a part
  Index period = 1;                           // parts start a multiple of it apart
  // A part is a range of this axis of the output,
  Index output_axis = 0;
  // unless each part gives sums instead. They have the output's axes, of which this is the last.
  Index sum_bytes = 0;
  bool is_partial = false;  // the arrays have only some of each signal, so every tile is a part
};

}  // namespace dfft
