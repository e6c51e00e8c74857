// What each kind of stream computes. Its output comes in blocks on a fixed grid, so that it does
// not depend on how the input was cut. Time is the first axis of both sides.
#pragma once

#include <memory>

#include "plan/spectral/request.hpp"

namespace dfft::spectral {

// Far beyond any signal, and far from overflow.
constexpr Index kEndless = Index{1} << 56;

// Inputs and outputs are samples or frames, of all channels together. `inputs` is the number that
// the signal has, or kEndless for blocks that do not touch its end.
class StreamBlocks {
 public:
  virtual ~StreamBlocks() = default;

  // Those that no later input can change, and that the signal has however it goes on.
  virtual Index complete(Index inputs) const = 0;
  // All of the signal's.
  virtual Index count(Index inputs) const = 0;
  virtual Range inputs_of(Range blocks, Index inputs) const = 0;
  // The outputs of the blocks before this one.
  virtual Index outputs_before(Index block, Index inputs) const = 0;
  // Its input starts at the first that the blocks need, and its output at their first.
  virtual void write(Program& program, Range blocks, Index inputs) const = 0;

  DType input_type{};
  DType output_type{};
  Dims input_extent;  // of one input: the channels, and the bins or 1
  Dims output_extent;
  Index first_steady = 0;  // from this block on, all that do not touch the end are alike
  Index reach = 0;         // the most inputs that a block needs, with those that it skips
  Index mirrored = 0;      // inputs that the padding of the end may read again
  std::string warning;
};

// An STFT, or with the option inverse its inverse.
std::unique_ptr<StreamBlocks> stft_blocks(DType dtype, Index channels, const Options& options);
// A full convolution with `filter`, which is copied. See Device for `longest_fused_row`.
std::unique_ptr<StreamBlocks> filter_blocks(DType dtype, Index channels,
                                            std::span<const std::byte> filter,
                                            const Options& options, Index longest_fused_row);

}  // namespace dfft::spectral
