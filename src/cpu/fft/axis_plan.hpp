// The steps that take an N-dimensional transform from input to output. A pure function of the
// layouts, so it knows nothing of kernels or threads.
#pragma once

#include <vector>

#include "device/transform.hpp"

namespace dfft::cpu {

enum class BufferRole { in, out, temporary, zero };

// Part of an array in one of the places. Offset and strides count reals.
struct View {
  BufferRole place;
  bool complex;
  Dims extent;
  Dims strides;
  Index offset = 0;
};

// Transforms along `axis`, the only one on which the two extents may differ. Without a length, it
// copies.
struct AxisStep {
  View from;
  View to;
  Index axis = 0;
  Index length = 0;
  double scale = 1;

  bool transforms() const { return length > 0; }
};

struct AxisPlan {
  std::vector<AxisStep> steps;  // none has an empty target
  Index temporary_reals = 0;
  bool in_place = false;  // BufferRole::in and BufferRole::out are one buffer
  bool cold = false;      // as in TransformSpec
};

AxisPlan plan_axes(const TransformSpec& spec, Direction direction);

}  // namespace dfft::cpu
