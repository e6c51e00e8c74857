// A part of a plan's batch as a plan of its own, for arrays that a GPU takes a tile at a time.
#pragma once

#include "plan/planning.hpp"

namespace dfft {

using PlanWriter = std::function<PlanDraft(const FftProblem&, const PlanningContext&)>;

// Completes draft.tiles, or empties it if the plan needs other ranks or the device takes no tiles.
void complete_tiles(PlanDraft& draft, const FftProblem& problem, const PlanningContext& context,
                    const PlanWriter& write);

}  // namespace dfft
