// Moving an array from any boxes to any others. Pure functions.
#pragma once

#include "plan/geometry/decomposition.hpp"
#include "plan/script.hpp"

namespace dfft {

// The signal's boxes are valid. The spectrum's may overlap, leave gaps and reach outside the array.
// With a halo, both layouts are those of the grown box, and the signal's boxes are not grown.
Decomposition decompose(const RedistributionProblem& problem, RankAndSize placement,
                        const GivenBoxes& given);

// There is an inverse if `reversible`, which needs valid boxes on both sides.
Scripts write_redistribution(const RedistributionProblem& problem, const Decomposition& parts,
                             bool reversible, const ExchangeSettings& settings);

}  // namespace dfft
