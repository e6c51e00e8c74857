// The STFT of a signal that arrives in pieces. Time is the first axis of both sides.
#pragma once

#include <map>

#include "plan/spectral/stft.hpp"

namespace dfft::spectral {

class StftStream {
 public:
  // One call's place in its signal.
  struct InputChunk {
    Range samples;
    Range frames;
    bool last;
  };

  StftStream(PlanResources& resources, DType dtype, Index channels, const Options& options);

  const StftSettings& stft() const { return stft_; }
  DType result_type() const { return stft_.stages.result_type(stft_.dtype); }
  InputChunk next(Index count, bool last) const;
  Dims shape(const InputChunk& push) const {
    return {push.frames.size(), channels_, stft_.results()};
  }

  // Checks the buffers, and makes next() go on from `push`, which must then be run.
  void accept(const InputChunk& push, const void* samples, const void* out);
  // In the order of acceptance, on any one thread at a time.
  void run(const InputChunk& push, const void* samples, void* out);
  // The same for an `out` that the device may be unable to reach, but for copies.
  void run_staged(const InputChunk& push, const void* samples, void* out);

 private:
  Index first_steady_frame() const;
  Index complete_frames(Index samples) const;
  void append(const std::byte* samples, Index count, Index next_frame);
  std::unique_ptr<const Executor> compile(Range frames, Index samples) const;
  void emit(Range frames, bool last, std::byte* out);

  PlanResources& resources_;
  Device& device_;
  FusionSettings fusion_;
  StftSettings stft_;
  Index channels_;
  Index sample_bytes_;  // of all channels
  Index frame_bytes_;
  Index accepted_ = 0;  // samples

  // What run() keeps: the samples `held_` in the first of two buffers.
  Index capacity_;
  std::array<std::shared_ptr<std::byte>, 2> buffers_;
  Range held_;
  // For frames that touch neither end, by their number, which is a power of 2.
  std::map<Index, std::unique_ptr<const Executor>> steady_;
  bool broken_ = false;
};

}  // namespace dfft::spectral
