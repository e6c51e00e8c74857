// A pipeline that is one cosine or sine transform, as a transform along an axis. That overlaps its
// memory traffic with the butterflies, which a loop over tiles cannot.
#pragma once

#include "cpu/fft/line_planner.hpp"
#include "device/pipeline.hpp"

namespace dfft::cpu {

// NULL for any other pipeline, and unless the type is 2 or 3 and the length even.
template <class T>
std::unique_ptr<PipelineKernel> compile_cosine(const RowPipeline& pipeline, LinePlanner<T>& planner,
                                               ThreadTeam team);

}  // namespace dfft::cpu
