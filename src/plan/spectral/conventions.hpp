// What options and presets come to. Pure functions.
#pragma once

#include <optional>

#include "plan/spectral/request.hpp"
#include "plan/spectral/weights.hpp"

namespace dfft::spectral {

// The options of the scope "stage", but for the window.
struct StageOptions {
  bool removes_mean;
  Scaling scaling;
  double sample_rate;
  Output output;      // neither mel nor log_mel
  Epilogue epilogue;  // from a complex number

  static StageOptions read(const Options& options, PlanKind kind, DType dtype);

  DType result_type(DType signal) const;
};

// Where a signal's frames lie.
struct Framing {
  Index length;  // of the transform
  FrameLayout frames;
  Index span;  // samples that a whole frame takes
  SignalExtension extension;
  TailFrames tail;
  std::optional<Index> fixed_count;

  Index count(Index samples) const;
  // The least range of a signal that holds all that these frames read.
  Range samples_for(Range wanted, Index samples) const;
};

// An STFT, or the frames of Welch's method.
struct StftSettings {
  DType dtype;
  StageOptions stages;
  Framing framing;
  std::vector<double> window;  // times every factor on the transform
  std::optional<MelBank> mel;
  SpectrogramOrder order;
  double dynamic_range;
  bool takes_window = false;  // each execution gives one, and `window` is the factor alone
  bool one_sided = false;     // that factor includes the doubling

  // `samples` may shorten the default window of Welch's method, as it does in SciPy.
  static StftSettings read(const Options& options, PlanKind kind, DType dtype, Index samples);

  Index bins() const { return is_complex(dtype) ? framing.length : framing.length / 2 + 1; }
  // Elements that a frame gives.
  Index results() const;
  std::vector<double> frequencies() const;
  // Of mel bands that hold no bin, if there are any.
  std::string warning() const;
};

}  // namespace dfft::spectral
