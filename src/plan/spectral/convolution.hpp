// What convolution plans share with the streams of filters.
#pragma once

#include "plan/spectral/request.hpp"

namespace dfft::spectral {

struct OverlapSaveBlocks {
  Index length;
  Index overlap;
};

// See Device for `longest`, its longest fused row.
OverlapSaveBlocks blocking_for(Index longest, DType dtype, Index taps, Index results);

// The box of `out` of the full convolution along the request's axis. The signal is zero beyond
// `in`.
void add_overlap_save(Program& program, const SpectralRequest& request, OverlapSaveBlocks blocks,
                      const ArrayView& in, const ArrayView& out);

}  // namespace dfft::spectral
