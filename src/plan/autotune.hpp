// The option measure: timing the ways in which a plan could exchange its data.
#pragma once

#include <functional>
#include <memory>

#include "plan/plan.hpp"
#include "plan/plan_resources.hpp"
#include "plan/problem.hpp"

namespace dfft {

// Collective. Varies what `problem` leaves open, one thing at a time: the grid of pencils, the
// exchange and the size of tiles. `plan` is that of `problem`, and `make` gives that of a variant.
std::shared_ptr<const Plan> fastest_plan(
    const ArrayProblem& problem, std::shared_ptr<const Plan> plan, PlanResources& resources,
    const std::function<std::shared_ptr<const Plan>(const ArrayProblem&)>& make);

// Involves no other rank. make() with the problem's own FusionSettings; or, if the problem is to be
// measured and leaves that open, and the plan is not collective, with whichever gives the fastest
// plan.
std::shared_ptr<const Plan> fastest_fusion(
    const ArrayProblem& problem, PlanResources& resources,
    const std::function<std::shared_ptr<const Plan>(const FusionSettings&)>& make);

}  // namespace dfft
