// Pipelines from lines to lines that only transform and multiply, as a loop over tiles.
#pragma once

#include "device/device.hpp"

namespace dfft {

// Whether it is one of those: any on lines but a lone Fft of all modes, which alone may have a
// window, mean removal or an epilogue.
bool only_transforms_lines(const RowPipeline& pipeline);

std::unique_ptr<PipelineKernel> compile_lines(RowPipeline pipeline, Device& device,
                                              std::string_view remark);

}  // namespace dfft
