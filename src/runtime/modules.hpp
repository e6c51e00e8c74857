// Back ends that are loaded on first use, from the folder dfft beside the library. None unloads.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "comm/transport_library.hpp"

namespace dfft {

// All that dfft knows of, built or not, comma-separated.
std::string module_names();

// "12.4" for 12040.
std::string cuda_version_text(int version);

// Fails with DFFT_ERROR_UNAVAILABLE, saying why and what to install.
const Module& load_module(std::string_view name);

std::shared_ptr<comm::TransportLibrary> open_transport_library(
    std::string_view name, const comm::TransportSettings& settings);

}  // namespace dfft
