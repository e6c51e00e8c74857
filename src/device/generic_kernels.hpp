// Kernels that any Device can make from its stages, copies and reductions.
#pragma once

#include <memory>
#include <vector>

#include "device/device.hpp"

namespace dfft {

// The stage on the first `rows` rows of its job.
std::unique_ptr<Kernel> stage_kernel(Device& device, const TileStage& stage, const RowJob& job,
                                     Index rows);

// `to` becomes the reduction of arrays of `count` elements. It may be the first of them.
std::unique_ptr<Kernel> reduction_kernel(Device& device, const Reduction& reduction,
                                         std::vector<Address> parts, Address to, Index count);

// Fills whole reals with zeros.
Copies zeros(DType real, Address first, Index bytes);

}  // namespace dfft
