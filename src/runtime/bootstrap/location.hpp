// Where this rank lies, for the algorithms of the collectives.
#pragma once

#include <optional>
#include <string>

#include "comm/rendezvous.hpp"
#include "comm/topology.hpp"
#include "core/options/options.hpp"

namespace dfft {

// The NUMA node under `folder` that has all the allowed `cpus`, given as in a CpuAllowance; or
// nothing.
std::optional<int> numa_node_of(const std::string& cpus,
                                const std::string& folder = "/sys/devices/system/node");

// What the options topology and rack make of the location that was `found`.
comm::RankLocation locate_rank(const Options& options, comm::RankLocation found, int rank,
                               int size);

// Collective. The domain of each rank that names a `peer_group` of GPUs becomes that group.
std::vector<comm::RankLocation> with_peers(comm::Rendezvous& ranks,
                                           std::vector<comm::RankLocation> locations,
                                           const std::string& peer_group);

}  // namespace dfft
