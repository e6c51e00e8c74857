// The processes between a launcher and this one.
//
// Every process that a rank starts inherits the launcher's variables, so those alone cannot tell a
// rank from its child.
#pragma once

#include <string>
#include <vector>

namespace dfft {

struct Ancestry {
  // The ancestors with this rank's variables that could be the rank themselves: Python, and
  // programs that have loaded dfft, MPI or PyTorch. Shells, profilers and the like are not.
  int programs = 0;
  // The nearest ancestor without those variables, by its number and the time of its start.
  std::string launcher;
};

// `marks` are the variables, as "NAME=value".
Ancestry trace_ancestry(const std::vector<std::string>& marks);

}  // namespace dfft
