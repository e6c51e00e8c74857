// What options and presets come to. Pure functions.
#pragma once

#include <optional>

#include "spectral/request.hpp"
#include "spectral/weights.hpp"

namespace dfft::spectral {

// The options of the scope "stage", but for the window.
struct Stages {
  bool removes_mean;
  Scaling scaling;
  double sample_rate;
  Output output;  // neither mel nor log_mel
  Finish finish;  // from a complex number

  static Stages read(const Options& options, Kind kind, DType dtype);

  DType result_type(DType signal) const;
};

// Where a signal's frames lie.
struct Framing {
  Index length;  // of the transform
  Frames frames;
  Index span;  // samples that a whole frame takes
  Extension extension;
  Tail tail;
  std::optional<Index> fixed_count;

  Index count(Index samples) const;
  // The least range of a signal that holds all that these frames read.
  Range samples_for(Range wanted, Index samples) const;
};

// An STFT, or the frames of Welch's method.
struct Stft {
  DType dtype;
  Stages stages;
  Framing framing;
  std::vector<double> window;  // times every factor on the transform
  std::optional<MelBank> mel;
  Order order;
  double dynamic_range;

  // `samples` may shorten the default window of Welch's method, as it does in SciPy.
  static Stft read(const Options& options, Kind kind, DType dtype, Index samples);

  Index bins() const { return is_complex(dtype) ? framing.length : framing.length / 2 + 1; }
  // Elements that a frame gives.
  Index results() const;
  std::vector<double> frequencies() const;
  void warn_of_empty_bands(const Logger& logger) const;
};

}  // namespace dfft::spectral
