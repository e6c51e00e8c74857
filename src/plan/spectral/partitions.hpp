// Which results each rank computes, how it comes by the samples that they need, and how stages see
// its arrays.
#pragma once

#include "plan/distributed/redistribution.hpp"
#include "plan/geometry/cover.hpp"
#include "plan/spectral/request.hpp"

namespace dfft::spectral {

// The other axes number the signals. Samples and frames keep their global indices.
Signals signals_of(const ArrayView& view, Index step_axis, std::optional<Index> pitch_axis = {});

PlanArray array_of(const Dims& shape, DType dtype, const Box& box, const RequestedBox& request);
// Makes the draft take a packed array of `shape` at execution, with one index along each batch axis
// that is not in the option channel_axes. Gives it as it lies for every index of this rank's `box`.
ArrayView add_response_array(PlanDraft& draft, const SpectralRequest& request, Dims shape,
                             DType dtype, const Box& box);

// The product of the extents, but for one axis.
Index count_signals(const Box& box, Index axis);

// The boxes of an array that the option distribution gives the ranks.
Partition default_boxes(const FftProblem& problem, const Dims& shape,
                        const PlanningContext& context);
// Fails for a box that is not within the shape.
void check_within(const Partition& boxes, const Dims& shape, std::string_view side);
// Whether the ranks' results for a signal must be combined. Fails unless all then have all signals.
bool shares_signals(const Partition& boxes, const Dims& shape, Index axis);

// The box of one array that a box of another, not empty, is computed from.
using InputBoxFunction = std::function<Box(const Box&)>;

// Both sides of a plan whose results have the axes of its signal. Without signal boxes, callers who
// give those of the results hold what these need, so that nothing is exchanged.
struct SidePartitions {
  Partition signal;
  Partition results;

  static SidePartitions of(const FftProblem& problem, const PlanningContext& context,
                           const Dims& result_shape, const std::optional<Partition>& given_results,
                           const InputBoxFunction& needs);
};

// Results, and where all that they need lies.
struct OutputWithInput {
  Box results;
  ArrayView source;
};

// Cuts this rank's results along `axis` into those that need only what it holds, and those at both
// ends, for which it adds passes that fetch halos.
std::vector<OutputWithInput> fetch(Program& program, const PlanningContext& context,
                                   const DistributedArray& held, const Partition& results,
                                   Index axis, const InputBoxFunction& needs,
                                   bool periodic = false);

}  // namespace dfft::spectral
