// The steps that STFTs, streams and Welch's method share.
#pragma once

#include "plan/spectral/conventions.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {

// The sizes of the signals in a box: one for all, or a table from the option signal_lengths.
RowJob job_for(Program& program, const SpectralRequest& request, const StftSettings& stft,
               const Box& signals);
// The same job on a range of frames.
RowJob on_frames(RowJob job, Range frames);

// Of the results that the options ask for.
StoreFrames store_of(Program& program, const StftSettings& stft, const Signals& to);
// From samples to the frames' spectra, or to the frames if those are the output.
RowPipeline frames_pipeline(Program& program, const StftSettings& stft, Index signals,
                            const RowJob& job, const Signals& from,
                            const decltype(RowPipeline::store)& store);

// The frames of a box of a signal's axes need these samples.
InputBoxFunction samples_needed(const SpectralRequest& request, const StftSettings& stft);
PlanFacts facts_of(const StftSettings& stft, Index samples);

}  // namespace dfft::spectral
