// The transport among the ranks of a host.
#pragma once

#include <memory>

#include "comm/shared_memory.hpp"
#include "comm/topology.hpp"
#include "comm/transport.hpp"
#include "device/device.hpp"

namespace dfft::shm {

// Collective over all of `ranks`, though each then reaches only those on its own host. Fails on all
// ranks with an AgreedError if some cannot share memory. `device` makes the copies.
std::unique_ptr<comm::Transport> connect(comm::Rendezvous& ranks, const comm::Topology& topology,
                                         comm::MappingRegistry& mappings, Device& device);

}  // namespace dfft::shm
