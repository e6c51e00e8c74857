// What the kernel says of CPUs, with '|' between the files: /proc/self/cgroup, cpu.max, the quota
// and the period of version 1, the nodes that are online, and the CPUs of node 1.
#include <cmath>
#include <filesystem>

#include "core/os/files.hpp"
#include "parser.hpp"
#include "runtime/bootstrap/cpu_share.hpp"
#include "runtime/bootstrap/location.hpp"

namespace dfft::fuzz {
namespace {

// Gives whether a quota or a node was found, since what cannot be read only counts as absent.
bool run_cpus(std::string_view input) {
  const std::string root = own_folder() + "/kernel";
  const std::string membership(take_field(input, '|'));
  if (membership.find("..") != std::string::npos) return false;  // it would lead out of the folder
  for (const char* name : {"/job/cpu.max", "/cpu/cpu.cfs_quota_us", "/cpu/cpu.cfs_period_us",
                           "/online", "/node1/cpulist"}) {
    const std::filesystem::path path = root + name;
    if (!std::filesystem::remove(path)) std::filesystem::create_directories(path.parent_path());
    require(write_file(path, take_field(input, '|'), kOwnersFile), "a file is written");
  }
  CpuAllowance allowance;
  allowance.read_quota(membership, root);
  require(std::isfinite(allowance.quota) && allowance.quota >= 0, "a quota is a number of CPUs");
  require(allowance.cgroup.empty() == (allowance.quota == 0), "a quota has a cgroup");
  const std::optional<int> node = numa_node_of("0011", root);
  require(!node || *node == 1, "only a node that lists the CPUs has them");
  return allowance.quota > 0 || node.has_value();
}

}  // namespace

Parser cpus_parser() {
  return {"cpus",
          run_cpus,
          {"0::/job/step\n|150000 100000\n", "3:cpu,cpuacct:/a:b\n2:pids:/\n||50000\n|100000\n",
           "||||0-1\n|0,2-3,8\n", "||||0-1|0-8191"},
          {"0::/job\n|max 100000\n", "1:cpu:/||-1|100000", "||||0-1|0-2", "0::\n",
           "1:cpu: :", "||||1|2,2", "||||1|-2147483648-1", "||||0-2147483647|2-2147483647"}};
}

}  // namespace dfft::fuzz
