// Whether the Boxes that callers give hold each element of an array exactly once.
#pragma once

#include <string>
#include <string_view>

#include "plan/geometry/partition.hpp"

namespace dfft {

// A sentence on what one rank finds wrong with the Boxes of a side, or nothing. Each rank checks
// its own against the others, so the Boxes are valid if no rank finds anything, and otherwise the
// lowest rank's sentence is true.
std::string find_cover_error(const Partition& boxes, const Dims& shape, int rank,
                             std::string_view side);

}  // namespace dfft
