// The steps that take an N-dimensional transform from input to output. A pure function of the
// layouts, so it knows nothing of kernels or threads.
#pragma once

#include <vector>

#include "device/array_view.hpp"
#include "device/transform.hpp"

namespace dfft::cpu {

// The buffers of a plan. kZero holds one complex zero.
enum NdFftBuffer : int { kIn, kOut, kTemporary, kZero };

struct PartsView : ArrayView {
  Index imaginary_offset = 1;  // reals from a number's real part to its imaginary part
};

// Transforms along `axis`, the only one on which the two extents may differ. Without a length, it
// copies.
struct AxisStep {
  PartsView from;
  PartsView to;
  Index axis = 0;
  Index length = 0;
  double scale = 1;

  bool transforms() const { return length > 0; }
};

struct NdFftPlan {
  std::vector<AxisStep> steps;  // none has an empty target
  Index temporary_bytes = 0;
  bool in_place = false;  // kIn and kOut are one buffer
  bool cold = false;      // these two as in TransformSpec
  Index whole_output_bytes = 0;
};

NdFftPlan plan_axes(const TransformSpec& spec, Direction direction);

}  // namespace dfft::cpu
