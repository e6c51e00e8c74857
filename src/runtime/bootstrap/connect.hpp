// From ranks that have met to ranks that are connected.
#pragma once

#include <memory>

#include "comm/topology.hpp"
#include "core/os/log.hpp"
#include "device/device.hpp"
#include "runtime/bootstrap/launch.hpp"

namespace dfft {

// What the ranks learn of each other first.
struct RankEnvironment {
  comm::Topology topology;
  double cpus;                                // this rank's share
  std::vector<comm::RankLocation> locations;  // as found, or as the options have them
  int host_rank;   // by the launcher, or in the group that dfft_init made
  int bound_cpus;  // that this rank may run on; 0 if all
};

// Collective. Fails on all ranks if one has options that cannot work, or that others must share.
RankEnvironment gather_environment(comm::Rendezvous& ranks, const Options& options,
                                   const InheritedSettings& inherited);

// Collective. The transport between hosts that the option of that name asks for.
std::unique_ptr<comm::Transport> connect(comm::Rendezvous& ranks, const Options& options,
                                         const InheritedSettings& inherited,
                                         const comm::Topology& topology, Device& device,
                                         const Logger& logger);

}  // namespace dfft
