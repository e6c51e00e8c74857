// A cosine or sine transform as tables for a GatherStage before an FFT, and for one after it.
#pragma once

#include <array>

#include "device/tables.hpp"

namespace dfft {

// The FFT between the two.
Fft fft_within(const Trigonometric& transform, DType precision);

// The Terms that give the FFT's `reals` from lines of `inputs` samples, and those that give
// `outputs` results from its own.
template <class T>
using TermTables = std::array<std::vector<GatherTerm<T>>, 2>;
template <class T>
TermTables<T> terms_of(const Trigonometric& transform, Index inputs, Index reals, Index outputs);
// The same among the tables of a plan.
std::array<Address, 2> add_terms(TableBuilder& tables, const Trigonometric& transform,
                                 DType precision, Index inputs, Index reals, Index outputs);

}  // namespace dfft
