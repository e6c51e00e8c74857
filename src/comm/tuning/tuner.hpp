// Measures a group's links and algorithms.
#pragma once

#include <optional>
#include <string>

#include "comm/group.hpp"

namespace dfft::comm {

// Collective. Times the collectives that have several algorithms, at each power of two up to
// `largest_bytes`, and has the group use the quickest. Rank 0 saves that at its `path`, if given.
void tune(Group& group, Index largest_bytes, const std::optional<std::string>& path);

}  // namespace dfft::comm
