// Moving an array from any boxes to any others. Pure functions.
#pragma once

#include "plan/planning.hpp"

namespace dfft {

// The signal's boxes are valid. The spectrum's may overlap, leave gaps and reach outside the array,
// if `no_inverse` says so. With a halo, both layouts are those of the grown box.
PlanDraft plan_redistribution(const RedistributionProblem& problem, const PlanningContext& context,
                              const std::string& no_inverse);

// An array across ranks.
struct DistributedArray {
  Dims shape;
  Partition boxes;
  ArrayView view;  // holds this rank's
};

// Fills `to`, which may reach outside the array along the axes that are `periodic` (0 or 1 each).
void add_redistribution(Program& program, const PlanningContext& context,
                        const DistributedArray& from, const DistributedArray& to,
                        const Dims& periodic);

}  // namespace dfft
