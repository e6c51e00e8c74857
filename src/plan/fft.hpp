// The planner of transforms, on one rank or across many.
#pragma once

#include "plan/axis_steps.hpp"

namespace dfft {

PlanDraft plan_fft(const FftProblem& problem, const PlanningContext& context);

// The forward transform of `parts`, which span ranks, from buffer::kSignal to buffer::kSpectrum.
void add_distributed_fft(Program& program, const FftProblem& problem, const Decomposition& parts,
                         const PlanningContext& context);

// For a round trip, whose spectrum lies wherever its last axis is transformed.
Decomposition decompose_round_trip(FftProblem problem, const PlanningContext& context);

// The forward transform of `parts`, the product with `response`, and the inverse transform into
// `output`, an array of `shape`. That may differ from the signal in its type, and along a lone
// axis.
void add_round_trip(Program& program, FftProblem problem, Decomposition parts,
                    const PlanningContext& context, const Response& response,
                    const SideDistribution& output, const Dims& shape);

}  // namespace dfft
