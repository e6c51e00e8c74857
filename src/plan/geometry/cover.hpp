// Whether the Boxes that callers give hold each element of an array exactly once.
#pragma once

#include <string>
#include <string_view>

#include "plan/geometry/partition.hpp"

namespace dfft {

// A sentence on what is wrong with the Boxes of a side, or nothing.
std::string find_cover_error(const Partition& boxes, const Dims& shape, std::string_view side);

}  // namespace dfft
