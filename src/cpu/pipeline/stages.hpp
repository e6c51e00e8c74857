// The CPU's StageKernels.
#pragma once

#include <memory>

#include "cpu/thread_pool.hpp"
#include "device/stage.hpp"

namespace dfft::cpu {

std::unique_ptr<StageKernel> make_stage(const TileStage& stage, const RowJob& job, Isa isa,
                                        ThreadTeam team);

}  // namespace dfft::cpu
