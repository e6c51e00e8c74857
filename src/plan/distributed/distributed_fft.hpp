// The planner of plain transforms, on one rank or across many.
#pragma once

#include "plan/planning.hpp"

namespace dfft {

PlanDraft plan_fft(const FftProblem& problem, const PlanningContext& context);

// The forward transform of `parts`, which span ranks, from buffer::kSignal to buffer::kSpectrum.
void add_distributed_fft(Program& program, const FftProblem& problem, const Decomposition& parts,
                         const PlanningContext& context);

}  // namespace dfft
