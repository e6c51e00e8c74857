#include "plan/spectral/stream.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/checked.hpp"

namespace dfft::spectral {
namespace {

// Far beyond any signal, and far from overflow.
constexpr Index kEndless = Index{1} << 56;

void check_buffer(const void* buffer, Index bytes, DType dtype, std::string_view name) {
  comm::check_buffer(buffer, bytes, name);
  const Index alignment = bytes_of(real_type(dtype));
  if (bytes > 0 && reinterpret_cast<std::uintptr_t>(buffer) % alignment != 0) {
    fail(DFFT_ERROR_ARGUMENT, name, " is misaligned; its address must be a multiple of ",
         alignment);
  }
}

}  // namespace

StftStream::StftStream(PlanResources& resources, DType dtype, Index channels,
                       const Options& options)
    : resources_(resources),
      device_(resources.device()),
      stft_(StftSettings::read(options, PlanKind::stream, dtype, kEndless)),
      channels_(channels),
      sample_bytes_(checked_multiply(channels, bytes_of(dtype), "channels")),
      frame_bytes_(
          checked_multiply(channels, stft_.results() * bytes_of(result_type()), "channels")),
      // Room for what an unfinished frame needs, and for work that repays starting the lanes.
      capacity_(3 * stft_.framing.span + stft_.framing.frames.hop +
                std::max(stft_.framing.span, kMiB / sample_bytes_)) {
  if (stft_.dynamic_range > 0) {
    fail(DFFT_ERROR_ARGUMENT, "option dynamic_range is ", stft_.dynamic_range,
         ", but a stream cannot know the signal's peak; set it to 0");
  }
  for (auto& buffer : buffers_) {
    buffer = device_.allocate(checked_multiply(capacity_, sample_bytes_, "the stream's buffer"));
  }
  // Every later Program has the kernel that this one loads.
  if (options.has(Key::fuse)) fusion_.fuse = options.choice<Fuse>(Key::fuse);
  steady_.emplace(1, compile({first_steady_frame(), first_steady_frame() + 1}, kEndless));
  fusion_.may_compile = false;
}

// The first that does not touch the start.
Index StftStream::first_steady_frame() const {
  const FrameLayout& frames = stft_.framing.frames;
  return ceil_div(std::max<Index>(-frames.start, 0), frames.hop);
}

// Those that no later sample can change, and that the signal has however it goes on.
Index StftStream::complete_frames(Index samples) const {
  const Framing& framing = stft_.framing;
  const Index spare = samples - framing.frames.start - framing.frames.count;
  if (spare < 0 || samples <= framing.extension.margin) return 0;
  return std::min(spare / framing.frames.hop + 1, framing.count(samples));
}

StftStream::InputChunk StftStream::next(Index count, bool last) const {
  if (count < 0 || count > kEndless - accepted_) {
    fail(DFFT_ERROR_ARGUMENT, "count is ", count,
         "; it must be from 0 to 2^56, for all pushes together");
  }
  const Index end = accepted_ + count;
  return {{accepted_, end},
          {complete_frames(accepted_), last ? stft_.framing.count(end) : complete_frames(end)},
          last};
}

void StftStream::accept(const InputChunk& push, const void* samples, const void* out) {
  check_buffer(samples, checked_multiply(push.samples.size(), sample_bytes_, "count"), stft_.dtype,
               "samples");
  check_buffer(out, checked_multiply(push.frames.size(), frame_bytes_, "count"), stft_.dtype,
               "out");
  accepted_ = push.last ? 0 : push.samples.end;
}

void StftStream::run(const InputChunk& push, const void* samples, void* out) {
  if (std::exchange(broken_, true)) {
    fail(DFFT_ERROR_STATE, "an earlier push failed, and its samples are lost; make a new stream");
  }
  Index frame = push.frames.begin;
  const auto emit_up_to = [&](Index end, bool last) {
    emit({frame, end}, last,
         static_cast<std::byte*>(out) + (frame - push.frames.begin) * frame_bytes_);
    frame = end;
  };
  while (held_.end < push.samples.end) {
    append(
        static_cast<const std::byte*>(samples) + (held_.end - push.samples.begin) * sample_bytes_,
        push.samples.end - held_.end, frame);
    emit_up_to(complete_frames(held_.end), false);
  }
  if (push.last) {
    emit_up_to(push.frames.end, true);
    held_ = {};
  }
  broken_ = false;
}

void StftStream::run_staged(const InputChunk& push, const void* samples, void* out) {
  const Index bytes = push.frames.size() * frame_bytes_;
  if (bytes == 0) return run(push, samples, nullptr);
  const std::shared_ptr<std::byte> results = device_.borrow(bytes);
  run(push, samples, results.get());
  device_.copy(results.get(), static_cast<std::byte*>(out), bytes, StoreMode::cached);
}

// Takes as many as there is room for.
void StftStream::append(const std::byte* samples, Index count, Index next_frame) {
  if (held_.size() == capacity_) {
    // The next frame's samples stay, and those that the padding of the end would mirror.
    const Framing& framing = stft_.framing;
    const Index first = std::min(framing.frames.start + next_frame * framing.frames.hop,
                                 held_.end - framing.extension.margin - 1);
    device_.copy(buffers_[0].get() + (first - held_.begin) * sample_bytes_, buffers_[1].get(),
                 (held_.end - first) * sample_bytes_, StoreMode::cached);
    std::swap(buffers_[0], buffers_[1]);
    held_.begin = first;
  }
  count = std::min(count, capacity_ - held_.size());
  device_.copy(samples, buffers_[0].get() + held_.size() * sample_bytes_, count * sample_bytes_,
               StoreMode::cached);
  held_.end += count;
}

// Its input starts at the first sample that the frames need, and its output at the first frame.
std::unique_ptr<const Executor> StftStream::compile(Range frames, Index samples) const {
  const Index first = stft_.framing.samples_for(frames, samples).begin;
  const Index element = bytes_of(result_type());
  const Signals from{stft_.dtype, {buffer::kIn, -first * sample_bytes_},
                     {channels_}, {bytes_of(stft_.dtype)},
                     0,           sample_bytes_};
  const Signals to{result_type(), {buffer::kOut, -frames.begin * frame_bytes_},
                   {channels_},   {stft_.results() * element},
                   frame_bytes_,  element};
  const RowJob job{real_type(stft_.dtype), frames.size(), frames.begin, {samples, frames.end}};
  Program program;
  program.add(frames_pipeline(program, stft_, channels_, job, from, store_of(program, stft_, to)));
  auto executor =
      std::make_unique<Executor>(std::move(program), std::nullopt, "", resources_, fusion_);
  executor->prepare();
  return executor;
}

void StftStream::emit(Range frames, bool last, std::byte* out) {
  const Framing& framing = stft_.framing;
  const Index first_steady = first_steady_frame();
  while (frames.size() > 0) {
    const bool steady = !last && frames.begin >= first_steady;
    const Index count =
        steady ? static_cast<Index>(std::bit_floor<std::uint64_t>(frames.size()))
               : (last ? frames.end : std::min(frames.end, first_steady)) - frames.begin;
    const Range part{frames.begin, frames.begin + count};
    const std::byte* in =
        buffers_[0].get() +
        (framing.samples_for(part, held_.end).begin - held_.begin) * sample_bytes_;
    if (!steady) {
      compile(part, held_.end)->run(Direction::forward, in, out, nullptr);
    } else {
      if (!steady_.contains(count)) steady_.emplace(count, compile(part, kEndless));
      steady_.at(count)->run(Direction::forward, in, out, nullptr);
    }
    frames.begin += count;
    out += count * frame_bytes_;
  }
}

}  // namespace dfft::spectral
