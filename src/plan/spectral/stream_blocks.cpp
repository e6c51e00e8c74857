#include "plan/spectral/stream_blocks.hpp"

#include <algorithm>

#include "core/checked.hpp"
#include "core/error.hpp"
#include "plan/spectral/convolution.hpp"
#include "plan/spectral/stft.hpp"

namespace dfft::spectral {
namespace {

// Packed as (time, channels, bins), with `times` at the start of the buffer.
ArrayView timed_view(DType dtype, const Dims& extent, Range times, int buffer) {
  return ArrayView::packed({{times.begin, 0, 0}, {times.size(), extent[0], extent[1]}}, dtype,
                           {buffer}, {0, 1, 2});
}

// A block is a frame.
class ForwardBlocks final : public StreamBlocks {
 public:
  ForwardBlocks(StftSettings stft, Index channels) : stft_(std::move(stft)) {
    if (stft_.dynamic_range > 0) {
      fail(DFFT_ERROR_ARGUMENT, "option dynamic_range is ", stft_.dynamic_range,
           ", but a stream cannot know the signal's peak; set it to 0");
    }
    const Framing& framing = stft_.framing;
    input_type = stft_.dtype;
    output_type = stft_.stages.result_type(stft_.dtype);
    input_extent = {channels, 1};
    output_extent = {channels, stft_.results()};
    first_steady = ceil_div(std::max<Index>(-framing.frames.start, 0), framing.frames.hop);
    reach = framing.span + framing.frames.hop;
    mirrored = framing.extension.margin + 1;
    warning = stft_.warning();
  }

  Index complete(Index inputs) const override {
    const Framing& framing = stft_.framing;
    const Index spare = inputs - framing.frames.start - framing.frames.count;
    if (spare < 0 || inputs <= framing.extension.margin) return 0;
    return std::min(spare / framing.frames.hop + 1, count(inputs));
  }
  Index count(Index inputs) const override { return stft_.framing.count(inputs); }
  Range inputs_of(Range blocks, Index inputs) const override {
    return stft_.framing.samples_for(blocks, inputs);
  }
  Index outputs_before(Index block, Index /*inputs*/) const override { return block; }

  void write(Program& program, Range blocks, Index inputs) const override {
    const Signals from =
        signals_of(timed_view(input_type, input_extent, inputs_of(blocks, inputs), buffer::kIn), 0);
    const Signals to =
        signals_of(timed_view(output_type, output_extent, blocks, buffer::kOut), 2, 0);
    const RowJob job{real_type(stft_.dtype), blocks.size(), blocks.begin, {inputs, blocks.end}};
    program.add(frames_pipeline(stft_, add_window(program, stft_), input_extent[0], job, from,
                                store_of(program, stft_, to)));
  }

 private:
  StftSettings stft_;
};

// A block is the hop of samples from a frame's first on. Block 0 has sample 0.
class InverseBlocks final : public StreamBlocks {
 public:
  InverseBlocks(StftSettings stft, Index channels)
      : stft_(std::move(stft)), frames_(stft_.framing.frames), first_frame_(frame_at(frames_, 0)) {
    if (const std::string reason = why_no_inverse(stft_); !reason.empty())
      fail(DFFT_ERROR_ARGUMENT, "option inverse is 1, but this STFT has none: ", reason);
    input_type = stft_.stages.result_type(stft_.dtype);
    output_type = stft_.dtype;
    input_extent = {channels, stft_.results()};
    output_extent = {channels, 1};
    first_steady = std::max<Index>(overlap_of(frames_) - first_frame_, 1);
    // A block also waits until the signal is known to reach its end.
    reach = ceil_div(stft_.framing.span, frames_.hop) + 2;
  }

  Index complete(Index inputs) const override {
    if (inputs == 0) return 0;
    return std::max<Index>(std::min(inputs, frame_at(frames_, samples_in(inputs))) - first_frame_,
                           0);
  }
  Index count(Index inputs) const override {
    return samples_in(inputs) == 0 ? 0
                                   : frame_at(frames_, samples_in(inputs) - 1) + 1 - first_frame_;
  }
  Range inputs_of(Range blocks, Index inputs) const override {
    const Index end = std::clamp<Index>(first_frame_ + blocks.end, 0, inputs);
    return {std::clamp<Index>(first_frame_ + blocks.begin - overlap_of(frames_), 0, end), end};
  }
  Index outputs_before(Index block, Index inputs) const override {
    return std::clamp<Index>(frames_.start + (first_frame_ + block) * frames_.hop, 0,
                             samples_in(inputs));
  }

  void write(Program& program, Range blocks, Index inputs) const override {
    const Range samples{outputs_before(blocks.begin, inputs), outputs_before(blocks.end, inputs)};
    const RowJob sizes{.precision = real_type(stft_.dtype), .size = {samples_in(inputs), inputs}};
    const ArrayView from =
        timed_view(input_type, input_extent, inputs_of(blocks, inputs), buffer::kIn);
    const ArrayView to = timed_view(output_type, output_extent, samples, buffer::kOut);
    program.add(overlap_add_pipeline(stft_, add_window(program, stft_), input_extent[0], sizes,
                                     samples, signals_of(from, 2, 0), signals_of(to, 0)));
  }

 private:
  // What so many frames span, less the padding at both ends.
  Index samples_in(Index frames) const {
    if (frames == 0 || frames == kEndless) return frames;
    const Framing& framing = stft_.framing;
    const Index hops = checked_multiply(frames - 1, frames_.hop, "the number of samples");
    return std::max<Index>(hops + framing.span - 2 * framing.extension.margin, 0);
  }

  StftSettings stft_;
  FrameLayout frames_;
  Index first_frame_;
};

// A block is the hop of results that one transform of overlap-save gives.
class FilterBlocks final : public StreamBlocks {
 public:
  FilterBlocks(DType dtype, Index channels, std::span<const std::byte> filter,
               const Options& options, Index longest_fused_row)
      : filter_(filter.begin(), filter.end()),
        taps_(std::ssize(filter) / bytes_of(dtype)),
        blocks_(blocking_for(longest_fused_row, dtype, taps_, kEndless)),
        request_{PlanKind::convolve, {}, options, {}, 0, {taps_}, filter_} {
    request_.problem.dtype = dtype;
    request_.problem.axes = {0};
    if (options.has(Key::length)) {
      const Dims& lengths = options.integers(Key::length);
      if (lengths.size() != 1 || lengths[0] < taps_ || lengths[0] > kMaxFrameLength) {
        fail(DFFT_ERROR_ARGUMENT, "option length is ", lengths,
             "; a filter's stream takes one, from its ", taps_, " taps to 2^28");
      }
      blocks_ = {lengths[0], taps_ - 1};
    }
    input_type = output_type = dtype;
    input_extent = output_extent = {channels, 1};
    first_steady = ceil_div(blocks_.overlap, hop());
    reach = blocks_.length;
  }

  Index complete(Index inputs) const override { return inputs / hop(); }
  Index count(Index inputs) const override { return ceil_div(results_of(inputs), hop()); }
  Range inputs_of(Range blocks, Index inputs) const override {
    const Index end = std::min(blocks.end * hop(), inputs);
    return {std::clamp<Index>(blocks.begin * hop() - blocks_.overlap, 0, end), end};
  }
  Index outputs_before(Index block, Index inputs) const override {
    return std::min(block * hop(), results_of(inputs));
  }

  void write(Program& program, Range blocks, Index inputs) const override {
    const Range results{blocks.begin * hop(), outputs_before(blocks.end, inputs)};
    add_overlap_save(program, request_, blocks_,
                     timed_view(input_type, input_extent, inputs_of(blocks, inputs), buffer::kIn),
                     timed_view(output_type, output_extent, results, buffer::kOut));
  }

 private:
  Index hop() const { return blocks_.length - blocks_.overlap; }
  Index results_of(Index inputs) const { return inputs == 0 ? 0 : inputs + taps_ - 1; }

  std::vector<std::byte> filter_;
  Index taps_;
  OverlapSaveBlocks blocks_;
  SpectralRequest request_;
};

}  // namespace

std::unique_ptr<StreamBlocks> stft_blocks(DType dtype, Index channels, const Options& options) {
  StftSettings stft = StftSettings::read(options, PlanKind::stream, dtype, kEndless);
  if (options.flag(Key::inverse)) return std::make_unique<InverseBlocks>(std::move(stft), channels);
  return std::make_unique<ForwardBlocks>(std::move(stft), channels);
}

std::unique_ptr<StreamBlocks> filter_blocks(DType dtype, Index channels,
                                            std::span<const std::byte> filter,
                                            const Options& options, Index longest_fused_row) {
  return std::make_unique<FilterBlocks>(dtype, channels, filter, options, longest_fused_row);
}

}  // namespace dfft::spectral
