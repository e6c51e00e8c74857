// Messages over Gloo's TCP connections.
#pragma once

#include <gloo/transport/context.h>

#include <memory>

#include "comm/transport.hpp"

namespace dfft::gloo_module {

// Sends shown[r] to each other rank r, and fails unless expected[r] comes from there in time.
void authenticate(gloo::transport::Context& mesh, std::vector<std::string> shown,
                  const std::vector<std::string>& expected, std::chrono::milliseconds limit);

// `mesh` is a TCP context in which every pair is connected.
std::unique_ptr<comm::Transport> make_transport(std::shared_ptr<gloo::transport::Context> mesh);

}  // namespace dfft::gloo_module
