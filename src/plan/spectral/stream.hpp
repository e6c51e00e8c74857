// A signal that arrives in pieces: what must be kept of it, and the Programs for its blocks.
#pragma once

#include <map>

#include "plan/spectral/stream_blocks.hpp"

namespace dfft::spectral {

class SignalStream {
 public:
  // One call's place in its signal.
  struct InputChunk {
    Range inputs;
    Range blocks;
    Range outputs;
    bool last;
  };

  SignalStream(PlanResources& resources, std::unique_ptr<const StreamBlocks> blocks,
               const FusionSettings& fusion);

  const StreamBlocks& blocks() const { return *blocks_; }

  InputChunk next(Index count, bool last) const;
  // Checks the buffers, and makes next() go on from `chunk`, which must then be run.
  void accept(const InputChunk& chunk, const void* in, const void* out);
  // In the order of acceptance, on any one thread at a time.
  void run(const InputChunk& chunk, const void* in, void* out);
  // The same for an `out` that the device may be unable to reach, but for copies.
  void run_staged(const InputChunk& chunk, const void* in, void* out);

 private:
  void append(const std::byte* in, Index count, Index next_block);
  std::unique_ptr<const Executor> compile(Range blocks, Index inputs) const;
  std::byte* emit(Range blocks, bool last, std::byte* out);

  PlanResources& resources_;
  Device& device_;
  FusionSettings fusion_;
  std::unique_ptr<const StreamBlocks> blocks_;
  Index input_bytes_;  // of all channels
  Index output_bytes_;
  Index accepted_ = 0;  // inputs

  // What run() keeps: the inputs `held_` in the first of two buffers.
  Index capacity_;
  std::array<std::shared_ptr<std::byte>, 2> buffers_;
  Range held_;
  // For blocks that touch neither end, by their number, which is a power of 2.
  std::map<Index, std::unique_ptr<const Executor>> steady_;
  bool broken_ = false;
};

}  // namespace dfft::spectral
