#include "comm/gpu/gpu_group.hpp"

#include "comm/training/buffer_list.hpp"
#include "core/buffer.hpp"

namespace dfft::comm {
namespace {

// Each segment costs launches, of some 10 microseconds together, in which NVLink moves 4 MB. Those
// of a reduction are shorter, since it holds one from every rank.
constexpr Index kReducedSegmentBytes = 16 * kMiB;
constexpr Index kMovedSegmentBytes = 64 * kMiB;
// In place, an all-to-all holds a segment from every rank.
constexpr Index kAlltoallRoundBytes = 256 * kMiB;

constexpr std::uint64_t kOnGpu = 0x6f6e207468656770;

Collective with_gpu_segments(Collective call, int size) {
  if (call.segment_bytes != 0) return call;
  call.segment_bytes = call.reduces() ? kReducedSegmentBytes : kMovedSegmentBytes;
  if (call.pattern == Pattern::alltoall) {
    call.segment_bytes =
        std::clamp(kAlltoallRoundBytes / size / kKiB * kKiB, kKiB, call.segment_bytes);
  }
  return call;
}

// The parts of a buffer that a call uses, in bytes.
std::vector<Range> ranges_of(const RankParts& parts, DType dtype, int size) {
  std::vector<Range> ranges = parts.listed;
  if (ranges.empty()) ranges.push_back({0, parts[size - 1].end});
  std::erase_if(ranges, [](Range range) { return range.size() == 0; });
  for (Range& range : ranges) range = {range.begin * bytes_of(dtype), range.end * bytes_of(dtype)};
  return ranges;
}

// Pinned memory in the place of a buffer, if that is on a GPU.
class PinnedCopy {
 public:
  PinnedCopy(Gpu& gpu, const std::byte* buffer, std::vector<Range> ranges)
      : gpu_(gpu), buffer_(const_cast<std::byte*>(buffer)), ranges_(std::move(ranges)) {
    if (ranges_.empty() || gpu.locate(buffer + ranges_[0].begin).on_host()) return;
    pinned_ = gpu.borrow_as(Memory::pinned, std::ranges::max(ranges_, {}, &Range::end).end);
  }

  std::byte* data() const { return pinned_ ? pinned_.get() : buffer_; }
  void download() const { copy(buffer_, data()); }
  void upload() const { copy(data(), buffer_); }
  // For memory that a failed GPU may yet use.
  void abandon() { leak(pinned_); }

 private:
  void copy(const std::byte* from, std::byte* to) const {
    if (from == to) return;
    for (const Range part : ranges_) gpu_.copy(from + part.begin, to + part.begin, part.size(), {});
  }

  Gpu& gpu_;
  std::byte* buffer_;
  std::vector<Range> ranges_;
  std::shared_ptr<std::byte> pinned_;
};

class PinnedTransfer final : public TransferStaging {
 public:
  PinnedTransfer(Gpu& gpu, const Transfer& transfer)
      : pinned_copy_(gpu, transfer.data, ranges_of({transfer.count}, transfer.dtype, 1)),
        receives_(transfer.way == SendOrReceive::receive) {
    if (!receives_) pinned_copy_.download();
    start_ = gpu.record_event();
  }

  ~PinnedTransfer() override {
    try {
      start_->wait();
    } catch (const Error&) {
      pinned_copy_.abandon();
    }
  }

  std::byte* data() const { return pinned_copy_.data(); }
  bool ready() const override { return start_->reached(); }
  void end(bool moved) override {
    if (moved && receives_) pinned_copy_.upload();
  }

 private:
  PinnedCopy pinned_copy_;
  bool receives_;
  std::shared_ptr<const Event> start_;
};

}  // namespace

GpuGroup::GpuGroup(Group& group, Gpu& gpu)
    : group_(group), gpu_(gpu), stream_(gpu.make_stream()), executor_(transport(), gpu) {
  if (!transport().traits().in_rounds) return;
  group.call_order_ = CallOrder::of(gpu);
  transport().before_messages([this] { take_turn(); });
}

// Only a call that gives work to NCCL waits for other groups.
void GpuGroup::take_turn() {
  if (group_.call_order_ && !std::exchange(has_turn_, true))
    group_.call_order_->await_turn(group_.progress(), gpu_);
}

void GpuGroup::begin() {
  has_turn_ = false;
  try {
    transport().require_healthy();
    if (unfinished_) gpu_.wait_event(*unfinished_);
  } catch (...) {
    group_.abort();
    throw;
  }
}

void GpuGroup::end() {
  try {
    unfinished_ = gpu_.record_event();
    if (has_turn_) group_.call_order_->end_at(unfinished_);
    if (!gpu_.scope()->may_wait) return;
    if (transport().traits().in_rounds) {
      group_.progress().await((group_.rank() + 1) % group_.size(),
                              [this] { return unfinished_->reached(); });
    }
    gpu_.finish();
    unfinished_.reset();
    // An abort, from whatever thread, also empties the stream.
    transport().require_healthy();
  } catch (...) {
    group_.abort();
    throw;
  }
}

void GpuGroup::complete(const std::function<void()>& work) {
  const Gpu::Scope scope(gpu_, stream_.get());
  begin();
  try {
    work();
    end();
  } catch (...) {
    gpu_.finish();  // what did begin must let go of its buffers
    throw;
  }
}

void GpuGroup::require_waiting_or_direct() const {
  if (!transport().is_direct()) require_waiting(gpu_, "data goes between these ranks without NCCL");
}

bool GpuGroup::lies_on_gpu(const Collective& call) {
  const auto is_there = [&](const std::byte* buffer, const RankParts& parts) {
    const std::vector<Range> used = ranges_of(parts, call.reduction.dtype, group_.size());
    return used.empty() || gpu_.locate(buffer + used[0].begin).serves(gpu_.ordinal());
  };
  return is_there(call.input, call.input_parts) && is_there(call.output, call.output_parts);
}

void GpuGroup::perform(const Collective& call) {
  if (call.pattern == Pattern::barrier) {
    if (gpu_.scope()->may_wait) end();
    return group_.perform(call);
  }
  const bool converts = call.compression != Compression::none || call.widens();
  if (!is_direct() || !try_directly(call, !converts && lies_on_gpu(call))) through_host(call);
}

bool GpuGroup::try_directly(const Collective& call, bool on_gpu) {
  const ScopedTimer timer(group_.timers(), Activity::communicating);
  const Collective segmented = with_gpu_segments(call, group_.size());
  const bool native = on_gpu && transport().offers(call);
  std::shared_ptr<const Schedule> schedule;
  if (on_gpu && !native)
    group_.prepare_or_refuse([&] { schedule = group_.prepare(executor_, segmented); });
  // Where counts differ by rank, one may have no buffer by which to tell where the others' are.
  if (group_.checks() || call.per_rank) {
    Digest digest = call.digest(group_.rank());
    digest.call ^= on_gpu ? kOnGpu : 0;
    if (!group_.digests_match(digest)) {
      group_.require_same(call);
      return false;
    }
  }
  if (native) run_natively(call);
  if (schedule) group_.finish(executor_);
  return on_gpu;
}

void GpuGroup::perform_agreed(const Collective& call) {
  transport().offers(call) ? run_natively(call)
                           : group_.execute(executor_, with_gpu_segments(call, group_.size()));
}

void GpuGroup::run_natively(Collective call) {
  const Index count = call.output_parts[group_.rank()].size();
  std::byte* const output = call.output;
  // In place, NCCL leaves a rank's result where its part of the input was.
  if (call.pattern == Pattern::reduce_scatter && call.input == output) {
    call.output += group_.rank() * call.bytes();
  }
  try {
    take_turn();
    ScopedMessage ticket(transport());
    ticket.peer = (group_.rank() + 1) % group_.size();
    transport().start_collective(call, ticket);
    group_.progress().await(ticket);
    group_.count_native(call);
    if (call.reduction.scales() || call.output != output) {
      const std::byte* const result = call.output;
      gpu_.reduce(call.reduction, {&result, 1}, output, count, {});
    }
  } catch (...) {
    group_.abort();
    throw;
  }
}

void GpuGroup::through_host(Collective call) {
  const auto use = [&](const std::byte* buffer, const RankParts& parts, bool read, bool written) {
    return BufferAccess{buffer, ranges_of(parts, call.reduction.dtype, group_.size()), read,
                        written};
  };
  // A compressed allreduce, like a broadcast, works in one buffer if it was given one.
  const bool one_buffer = call.pattern == Pattern::broadcast ||
                          (call.pattern == Pattern::allreduce && call.input == call.output);
  const bool is_source = call.reduces() || call.is_root(group_.rank());
  const bool changes = call.reduces() || !is_source || call.compression != Compression::none;
  std::vector uses = {
      use(call.output, call.output_parts, one_buffer && is_source, !one_buffer || changes)};
  if (!one_buffer) uses.push_back(use(call.input, call.input_parts, true, false));
  on_host(uses, kUsualReason, [&](Buffers buffers) {
    call.output = buffers.front();
    call.input = buffers.back();
    comm::perform(group_, call);
  });
}

void GpuGroup::on_host(const std::vector<BufferAccess>& uses, const char* reason,
                       const std::function<void(Buffers)>& work) {
  std::vector<PinnedCopy> copies;
  std::vector<std::byte*> buffers;
  group_.prepare_or_refuse([&] {
    require_waiting_or_direct();
    require_waiting(gpu_, reason);
    for (const BufferAccess& use : uses) {
      buffers.push_back(copies.emplace_back(gpu_, use.buffer, use.ranges).data());
      if (use.read) copies.back().download();
    }
    gpu_.finish();
  });
  work(buffers);
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].written) copies[i].upload();
  }
}

Transfer GpuGroup::transfer(Transfer asked) {
  require_waiting(gpu_, "dfft_send and dfft_recv go through host memory");
  const auto staging = std::make_shared<PinnedTransfer>(gpu_, asked);
  asked.data = staging->data();
  asked.staging = staging;
  return asked;
}

}  // namespace dfft::comm
