// The host's cores as a Device.
#pragma once

#include <memory>

#include "core/options/option_values.hpp"
#include "device/device.hpp"

namespace dfft::cpu {

// `isa` comes from resolve_isa. No thread starts until a transform is large enough to need it.
std::unique_ptr<Device> make_device(Isa isa, int threads);

}  // namespace dfft::cpu
