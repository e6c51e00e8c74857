// Transports made of others, or of nothing.
#pragma once

#include <memory>

#include "comm/topology.hpp"
#include "comm/transport.hpp"

namespace dfft::comm {

// Reaches the ranks on this host through `near`, and the others through `far`.
std::unique_ptr<Transport> route_by_host(std::unique_ptr<Transport> near,
                                         std::unique_ptr<Transport> far, Topology topology);

// For a rank that has nobody to reach.
std::unique_ptr<Transport> single_rank_transport();

}  // namespace dfft::comm
