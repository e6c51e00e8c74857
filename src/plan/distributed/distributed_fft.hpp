// The Scripts of a transform that spans ranks. A pure function.
#pragma once

#include "plan/geometry/decomposition.hpp"
#include "plan/script.hpp"

namespace dfft {

Scripts write_fft(const FftProblem& problem, const Decomposition& parts,
                  const ExchangeSettings& settings);

}  // namespace dfft
