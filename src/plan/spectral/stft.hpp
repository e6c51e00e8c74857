// The steps that STFTs, streams and Welch's method share.
#pragma once

#include "plan/spectral/conventions.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {

// A job for the signals of each box: with one size for all, or with a table that the option
// signal_lengths fills, at planning or at execution. `check` fails for lengths that cannot work.
std::vector<RowJob> jobs_for(PlanDraft& draft, const SpectralRequest& request,
                             const StftSettings& stft, const std::vector<Box>& boxes,
                             const std::function<void(const Dims&)>& check = {});
// The same job on a range of frames.
RowJob on_frames(RowJob job, Range frames);

// Of the results that the options ask for.
StoreFrames store_of(Program& program, const StftSettings& stft, const Signals& to);
// Of the loads and stores of frames, from a table or from the execution.
Address add_window(Program& program, const StftSettings& stft);
// From samples to the frames' spectra, or to the frames if those are the output.
RowPipeline frames_pipeline(const StftSettings& stft, Address window, Index signals,
                            const RowJob& job, const Signals& from,
                            const decltype(RowPipeline::store)& store);

// Empty if there is one.
std::string why_no_inverse(const StftSettings& stft);
// The frame whose first `hop` samples include this one, if frames went on for ever both ways.
Index frame_at(const FrameLayout& frames, Index sample);
// The earlier frames that reach into a frame's hop.
inline Index overlap_of(const FrameLayout& frames) {
  return ceil_div(frames.count, frames.hop) - 1;
}
// From the frames' spectra back to these samples.
RowPipeline overlap_add_pipeline(const StftSettings& stft, Address window, Index signals,
                                 const RowJob& sizes, Range samples, const Signals& from,
                                 const Signals& to);

// Makes the draft's inverse take a gradient of the results to one of the signals, which are whole.
void write_adjoint(PlanDraft& draft, const SpectralRequest& request, const StftSettings& stft,
                   const RowJob& sizes, const Signals& gradient);

// The frames of a box of a signal's axes need these samples.
InputBoxFunction samples_needed(const SpectralRequest& request, const StftSettings& stft);
// Of work on frames, unless the signals have lengths of their own. Its functions are still to be
// set.
std::optional<TimeTiles> frame_tiles(const SpectralRequest& request, const StftSettings& stft);
PlanFacts facts_of(const StftSettings& stft, Index samples);

}  // namespace dfft::spectral
