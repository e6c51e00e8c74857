// A RowPipeline as a Device's stages and transforms, which take its rows a tile at a time.
#pragma once

#include <memory>

#include "device/device.hpp"

namespace dfft {

// `remark` ends the kernel's description.
std::unique_ptr<PipelineKernel> compile_in_tiles(const RowPipeline& pipeline, Device& device,
                                                 std::string_view remark = "");

}  // namespace dfft
