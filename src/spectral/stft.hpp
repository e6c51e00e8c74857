// The steps that STFTs, streams and Welch's method share.
#pragma once

#include "spectral/conventions.hpp"
#include "spectral/shares.hpp"

namespace dfft::spectral {

// The sizes of the signals in a box: one for all, or a table from the option signal_lengths.
Job job_for(Program& program, const Request& request, const Stft& stft, const Box& signals);
// The same job on a range of frames.
Job on_frames(Job job, Range frames);

// Of the results that the options ask for.
StoreFrames store_of(Program& program, const Stft& stft, const Signals& to);
// From samples to the frames' spectra, or to the frames if those are the output.
RowPipeline frames_pipeline(Program& program, const Stft& stft, Index signals, const Job& job,
                            const Signals& from, const decltype(RowPipeline::store)& store);

// The frames of a box of a signal's axes need these samples.
Needs samples_needed(const Request& request, const Stft& stft);
std::map<std::string, double, std::less<>> facts_of(const Stft& stft, Index samples);

}  // namespace dfft::spectral
