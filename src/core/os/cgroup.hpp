// The control groups of a process, and their limits on memory.
//
// The kernel grants any allocation, and kills the process when it touches a page too many. So dfft
// asks the cgroup before it takes a large buffer.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

namespace dfft {

// The folders of a process's cgroups for `controller`, in either version, and those above them.
// `membership` is its /proc/self/cgroup, and `root` where the hierarchies are mounted.
std::vector<std::string> cgroup_folders(std::string_view controller, std::string_view membership,
                                        const std::string& root);

class MemoryLimit {
 public:
  MemoryLimit(std::string_view membership, const std::string& root);
  // As it was when first asked for.
  static const MemoryLimit& of_this_process();

  // The tightest limit, or the host's memory.
  Index bytes() const { return bytes_; }
  // For fresh memory, whose contents are zero or do not matter. Fails with DFFT_ERROR_MEMORY unless
  // every cgroup has room for it.
  void admit(std::byte* memory, Index bytes) const;

 private:
  void require_room(Index needed, Index whole) const;

  Index bytes_;
  std::vector<std::string> folders_;  // that set a limit
};

}  // namespace dfft
