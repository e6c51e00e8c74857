#include "plan/spectral/stream.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/checked.hpp"

namespace dfft::spectral {
namespace {

void check_buffer(const void* buffer, Index bytes, DType dtype, std::string_view name) {
  comm::check_buffer(buffer, bytes, name);
  const Index alignment = bytes_of(real_type(dtype));
  if (bytes > 0 && reinterpret_cast<std::uintptr_t>(buffer) % alignment != 0) {
    fail(DFFT_ERROR_ARGUMENT, name, " is misaligned; its address must be a multiple of ",
         alignment);
  }
}

}  // namespace

SignalStream::SignalStream(PlanResources& resources, std::unique_ptr<const StreamBlocks> blocks,
                           const FusionSettings& fusion)
    : resources_(resources),
      device_(resources.device()),
      fusion_(fusion),
      blocks_(std::move(blocks)),
      input_bytes_(checked_multiply(product_of(blocks_->input_extent),
                                    bytes_of(blocks_->input_type), "channels")),
      output_bytes_(checked_multiply(product_of(blocks_->output_extent),
                                     bytes_of(blocks_->output_type), "channels")),
      // Room for what an unfinished block needs, and for work that repays starting the lanes.
      capacity_(3 * blocks_->reach + std::max(blocks_->reach, kMiB / input_bytes_)) {
  for (auto& buffer : buffers_) {
    buffer = device_.allocate(checked_multiply(capacity_, input_bytes_, "the stream's buffer"));
  }
  // Every later Program has the kernel that this one loads.
  steady_.emplace(1, compile({blocks_->first_steady, blocks_->first_steady + 1}, kEndless));
  fusion_.may_compile = false;
}

SignalStream::InputChunk SignalStream::next(Index count, bool last) const {
  if (count < 0 || count >= kEndless - accepted_) {
    fail(DFFT_ERROR_ARGUMENT, "count is ", count,
         "; it must be from 0 to 2^56, for all pushes together");
  }
  const Index end = accepted_ + count;
  const Range blocks{blocks_->complete(accepted_),
                     last ? blocks_->count(end) : blocks_->complete(end)};
  return {{accepted_, end},
          blocks,
          {blocks_->outputs_before(blocks.begin, end), blocks_->outputs_before(blocks.end, end)},
          last};
}

void SignalStream::accept(const InputChunk& chunk, const void* in, const void* out) {
  check_buffer(in, checked_multiply(chunk.inputs.size(), input_bytes_, "count"),
               blocks_->input_type, "samples");
  check_buffer(out, checked_multiply(chunk.outputs.size(), output_bytes_, "count"),
               blocks_->output_type, "out");
  accepted_ = chunk.last ? 0 : chunk.inputs.end;
}

void SignalStream::run(const InputChunk& chunk, const void* in, void* out) {
  if (std::exchange(broken_, true)) {
    fail(DFFT_ERROR_STATE, "an earlier push failed, and its samples are lost; make a new stream");
  }
  Index block = chunk.blocks.begin;
  auto* target = static_cast<std::byte*>(out);
  while (held_.end < chunk.inputs.end) {
    append(static_cast<const std::byte*>(in) + (held_.end - chunk.inputs.begin) * input_bytes_,
           chunk.inputs.end - held_.end, block);
    const Index end = blocks_->complete(held_.end);
    target = emit({std::exchange(block, end), end}, false, target);
  }
  if (chunk.last) {
    emit({block, chunk.blocks.end}, true, target);
    held_ = {};
  }
  broken_ = false;
}

void SignalStream::run_staged(const InputChunk& chunk, const void* in, void* out) {
  const Index bytes = chunk.outputs.size() * output_bytes_;
  if (bytes == 0) return run(chunk, in, nullptr);
  const std::shared_ptr<std::byte> results = device_.borrow(bytes);
  run(chunk, in, results.get());
  device_.copy(results.get(), static_cast<std::byte*>(out), bytes, StoreMode::cached);
}

// Takes as many as there is room for.
void SignalStream::append(const std::byte* in, Index count, Index next_block) {
  if (held_.size() == capacity_) {
    const Index first = std::min(blocks_->inputs_of({next_block, next_block + 1}, kEndless).begin,
                                 held_.end - blocks_->mirrored);
    device_.copy(buffers_[0].get() + (first - held_.begin) * input_bytes_, buffers_[1].get(),
                 (held_.end - first) * input_bytes_, StoreMode::cached);
    std::swap(buffers_[0], buffers_[1]);
    held_.begin = first;
  }
  count = std::min(count, capacity_ - held_.size());
  device_.copy(in, buffers_[0].get() + held_.size() * input_bytes_, count * input_bytes_,
               StoreMode::cached);
  held_.end += count;
}

std::unique_ptr<const Executor> SignalStream::compile(Range blocks, Index inputs) const {
  Program program;
  blocks_->write(program, blocks, inputs);
  auto executor =
      std::make_unique<Executor>(std::move(program), std::nullopt, "", resources_, fusion_);
  executor->prepare();
  return executor;
}

// Gives the end of what it has written.
std::byte* SignalStream::emit(Range blocks, bool last, std::byte* out) {
  const Index first_steady = blocks_->first_steady;
  while (blocks.size() > 0) {
    const bool steady = !last && blocks.begin >= first_steady;
    const Index count =
        steady ? static_cast<Index>(std::bit_floor<std::uint64_t>(blocks.size()))
               : (last ? blocks.end : std::min(blocks.end, first_steady)) - blocks.begin;
    const Range part{blocks.begin, blocks.begin + count};
    const std::byte* in = buffers_[0].get() +
                          (blocks_->inputs_of(part, held_.end).begin - held_.begin) * input_bytes_;
    if (!steady) {
      compile(part, held_.end)->run(Direction::forward, in, out, nullptr);
    } else {
      if (!steady_.contains(count)) steady_.emplace(count, compile(part, kEndless));
      steady_.at(count)->run(Direction::forward, in, out, nullptr);
    }
    blocks.begin = part.end;
    out += (blocks_->outputs_before(part.end, held_.end) -
            blocks_->outputs_before(part.begin, held_.end)) *
           output_bytes_;
  }
  return out;
}

}  // namespace dfft::spectral
