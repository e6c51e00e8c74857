// The option measure: timing the ways in which a plan could run.
#pragma once

#include <memory>

#include "core/function_ref.hpp"
#include "plan/plan.hpp"
#include "plan/problem.hpp"

namespace dfft {

// `plan`, which is that of `problem`; or, if the problem is to be measured, the fastest of it and
// of what `make` gives for variants. They vary what the problem leaves open, one thing at a time:
// the grid of pencils, the exchange, the size of tiles, and fusion. Collective if the plan is.
std::shared_ptr<const Plan> autotune(
    const FftProblem& problem, std::shared_ptr<const Plan> plan, PlanResources& resources,
    const FunctionRef<std::shared_ptr<const Plan>(const FftProblem&)>& make);

}  // namespace dfft
