// A transform of an array. A Device plans those that lie on it alone.
#pragma once

#include <optional>
#include <string>

#include "core/layout.hpp"
#include "core/options/option_values.hpp"

namespace dfft {

enum class Direction : dfft_direction { forward = DFFT_FORWARD, inverse = DFFT_INVERSE };

// Whether a GPU generates a kernel for some work.
struct FusionSettings {
  std::optional<Fuse> fuse = {};  // by default, as the context's option says
  bool may_compile = true;        // in the course of an execution, only compiled kernels serve

  bool operator==(const FusionSettings&) const = default;
};

// Along axes[i] the transform has lengths[i] points. Forward, the signal is zero-padded or
// truncated to that; inverse, the result is truncated or zero-padded to the signal's extent. A real
// signal has length / 2 + 1 spectrum entries along the last of `axes`.
struct TransformSpec {
  Layout signal;
  Layout spectrum;
  Dims axes;
  Dims lengths;
  bool in_place = false;
  double forward_scale = 1;
  double inverse_scale = 1;
  std::optional<Direction> only = {};  // the other direction is never run, and takes no workspace
  bool cold = false;                   // a hint: however small, the arrays are in no cache nearby
  FusionSettings fusion = {};
  Index whole_output_bytes = 0;  // a hint, if the output is a tile's part of a larger array
  // Such a complex side is given as reals, with a last axis of the two parts. See Device.
  bool split_signal = false;
  bool split_spectrum = false;

  bool operator==(const TransformSpec&) const = default;
};

// Immutable, so several threads may run it at once.
class Transform {
 public:
  virtual ~Transform() = default;

  // `workspace` has workspace_bytes() bytes at any alignment; if NULL, the device lends its own.
  // Out of place, `in` is left as it was. A run that fails has written nothing.
  virtual void run(Direction direction, const void* in, void* out, void* workspace) const = 0;

  virtual Index workspace_bytes() const = 0;
  // The memory that the transform keeps alive.
  virtual Index table_bytes() const = 0;
  // The kernels and cuFFT calls of a run on arrays of a GPU.
  virtual Index launches(Direction /*direction*/) const { return 0; }
  // One line for each step.
  virtual std::string describe() const = 0;
};

}  // namespace dfft
