// What one of the spectral planning calls was asked for, and the plan that it leads to.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/planner.hpp"

namespace dfft::spectral {

// `fft` is dfft_plan_fft with stages.
enum class PlanKind {
  fft,
  stft,
  welch,
  bins,
  convolve,
  dct,
  dst,
  stream,
  filter,
  analytic,
  czt,
  filter_stream
};

struct SpectralRequest {
  PlanKind kind;
  FftProblem problem;  // its lengths are the shape's unless the kind is fft, dct or dst
  Options options;
  std::vector<double> frequencies = {};  // of a chirp-z transform, the first and the step
  Index count = 0;                       // of its points
  Dims filter_shape = {};
  std::vector<std::byte> filter = {};  // empty if executions give it

  // Everything that must be the same on every rank, as a name and "key=value" words.
  std::string describe() const;
  // What tells it from other requests with the same problem, unless that is too large to keep.
  std::optional<std::string> cache_key() const;
};

// Fails for an option that would change the result or the layout of another kind of plan, but not
// of this one.
void check_options(PlanKind kind, const Options& options);
// Whether dfft_plan_fft has more to do than transform.
bool has_stages(const Options& options);

// Completes the request's problem as its kind says.
PlanningCall planning_call(const std::shared_ptr<SpectralRequest>& shared);

PlanDraft plan_fused_fft(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_stft(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_welch(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_bins(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_convolution(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_filter(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_analytic(const SpectralRequest& request, const PlanningContext& context);
PlanDraft plan_czt(const SpectralRequest& request, const PlanningContext& context);

// The least length from `length` on without a prime factor above 5.
Index next_fast_length(Index length);

}  // namespace dfft::spectral
