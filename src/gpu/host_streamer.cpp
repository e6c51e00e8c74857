#include "gpu/host_streamer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/buffer.hpp"
#include "core/error.hpp"

namespace dfft {
namespace {

// Of both ends together. A copy over PCIe takes some 10 microseconds to start, which is that of
// 500 KiB; and the first upload and the last download overlap nothing, so tiles should be many.
constexpr Index kLeastTileBytes = 2 * kMiB;
constexpr Index kMostTileBytes = 32 * kMiB;
constexpr Index kTilesPerGpu = 32;
constexpr Index kSlots = std::tuple_size_v<decltype(GpuSet::Member::tile_streams)>;
constexpr Index kGpuAlignment = 256;

bool on_host(Memory memory) { return PointerAttributes{memory}.on_host(); }

// Outermost first in `order`.
Dims batch_axes(const StreamedWork& work, const Layout& order) {
  Dims axes = axes_by_stride(order);
  std::erase_if(axes, [&](Index axis) {
    return order.box.extent[axis] == 1 || !is_listed(work.batch, axis);
  });
  return axes;
}

Layout packed_like(const Layout& layout) {
  return {layout.dtype, layout.box, strides_in_order(layout.box.extent, axes_by_stride(layout))};
}

Copies copy_between(const Layout& from, const Layout& to, StoreMode store) {
  return copy_of(ArrayView::of(from, {0}), ArrayView::of(to, {1}), store);
}

Range hull(Range a, Range b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

// Whether, in one buffer, each part of the batch writes over no other's input.
bool parts_keep_apart(const StreamedWork& work) {
  const ArrayView in = ArrayView::of(work.input, {});
  const ArrayView out = ArrayView::of(work.output, {});
  if (in.dtype == out.dtype && in.box.extent == out.box.extent && in.has_strides(out.strides))
    return true;
  const Dims axes = batch_axes(work, work.output);
  const auto reach_of_one = [&](Layout layout) {
    for (const Index axis : axes) layout.box.extent[axis] = 1;
    return layout.byte_range();
  };
  Index reach = hull(reach_of_one(work.input), reach_of_one(work.output)).size();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Index stride = out.strides[*axis];
    if (in.strides[*axis] != stride || std::abs(stride) < reach) return false;
    reach += std::abs(stride) * (out.box.extent[*axis] - 1);
  }
  return true;
}

}  // namespace

// The memory and the stream of one tile in flight.
class HostStreamer::TileSlot {
 public:
  TileSlot(const HostStreamer& owner, int member, int number)
      : work_(owner.work_),
        member_(member),
        gpu_(*owner.gpu_set_[owner.members_[member]].gpu),
        stream_(work_.plan_tile ? owner.gpu_set_[owner.members_[member]].tile_streams[number].get()
                                : gpu_.scope()->stream) {
    const Gpu::Scope scope(gpu_, stream_);
    Index in_bytes = 0;
    Index out_bytes = 0;
    for (const auto& [extent, shape] : owner.shapes_) {
      if (shape.in.repack)
        in_bytes = std::max(in_bytes, round_up(shape.in.bytes.size(), kGpuAlignment));
      if (shape.out.repack) out_bytes = std::max(out_bytes, shape.out.bytes.size());
    }
    if (in_bytes + out_bytes > 0) pinned_ = gpu_.borrow_as(Memory::pinned, in_bytes + out_bytes);
    incoming_ = pinned_.get() + in_bytes;
    memory_ = gpu_.borrow(owner.slot_bytes());
  }

  // After a failure, too, nothing may go on using the caller's arrays.
  ~TileSlot() {
    try {
      const Gpu::Scope scope(gpu_, stream_);
      memory_.reset();
      gpu_.finish();
    } catch (const Error&) {
      return;  // the GPU is lost, and its work with it
    }
  }

  void start(const HostTile& tile, const WholeWork& whole) {
    const Gpu::Scope scope(gpu_, stream_);
    const auto& [from, to, transforms, workspace, gpu_bytes] = *tile.shape;
    std::byte* const in = memory_.get() + from.first;
    std::byte* const out = memory_.get() + to.first;
    const bool uploads = from.bytes.size() > 0;
    const bool downloads = to.bytes.size() > 0;
    if (from.repack) from.repack->run(std::array{const_cast<std::byte*>(tile.in), pinned_.get()});
    if (uploads) copy(from.repack ? pinned_.get() : tile.in, in, from.bytes);
    if (downloads && !work_.writes_all) copy(tile.out, out, to.bytes);
    const bool one_buffer = work_.in_place && !work_.plan_tile;
    const std::byte* const source = uploads || one_buffer ? in : tile.in;
    std::byte* const target = downloads || one_buffer ? out : tile.out;
    if (work_.plan_tile) {
      transforms[member_]->run(work_.direction, source, target, memory_.get() + workspace);
    } else {
      whole(source, target, memory_.get() + workspace);
    }
    if (downloads) copy(out, to.repack ? incoming_ - to.bytes.begin : tile.out, to.bytes);
    arrival_ = gpu_.record_event();
    tile_ = tile;
  }

  void finish() {
    if (!arrival_) return;
    std::exchange(arrival_, nullptr)->wait();
    const TileTransfer& to = tile_.shape->out;
    if (to.repack) to.repack->run(std::array{incoming_ - to.bytes.begin, tile_.out});
  }

 private:
  void copy(const std::byte* from, std::byte* to, Range bytes) const {
    gpu_.copy(from + bytes.begin, to + bytes.begin, bytes.size(), {});
  }

  const StreamedWork& work_;
  int member_;
  Gpu& gpu_;
  GpuStream stream_;
  std::shared_ptr<std::byte> pinned_;
  std::byte* incoming_;
  std::shared_ptr<std::byte> memory_;
  HostTile tile_{};
  std::shared_ptr<const Event> arrival_;
};

HostStreamer::HostStreamer(StreamedWork work, ArrayMemories memories, GpuSet& gpu_set)
    : work_(std::move(work)), memories_(memories), gpu_set_(gpu_set), members_{gpu_set.current()} {
  if (work_.plan_tile) {
    choose_tiles();
  } else {
    shapes_.emplace(1, make_shape(1));
  }
}

void HostStreamer::choose_tiles() {
  if (on_host(memories_.in) && on_host(memories_.out)) {
    members_.resize(gpu_set_.size());
    std::iota(members_.begin(), members_.end(), 0);
  }
  if (work_.in_place && !work_.input.box.empty() && !parts_keep_apart(work_)) {
    const Layout aside = packed_like(work_.input);
    set_aside_ = gpu_set_.host().plan(copy_between(work_.input, aside, StoreMode::cached));
    work_.input = aside;
    memories_.in = Memory::host;
  }
  Index parts = 1;
  for (const Index axis : work_.batch) parts *= work_.output.box.extent[axis];
  const Index bytes = packed_bytes(work_.input) + packed_bytes(work_.output);
  const Index limit = gpu_set_.tile_memory();
  Index tile_bytes =
      std::clamp(bytes / (kTilesPerGpu * std::ssize(members_)), kLeastTileBytes, kMostTileBytes);
  if (limit > 0) tile_bytes = std::min(tile_bytes, limit / kSlots);
  // What cuFFT needs besides is known only once it has planned.
  for (Index most = std::max<Index>(tile_bytes / (bytes / parts), 1);; most /= 2) {
    cut(most);
    if (limit == 0 || kSlots * slot_bytes() <= limit || most == 1) break;
  }
  if (limit > 0 && slot_bytes() > limit) {
    fail(DFFT_ERROR_MEMORY, "one transform takes ", slot_bytes(), " bytes on a GPU, but option ",
         "gpu_tile_memory is ", limit, "; raise it, or share the transform among ranks");
  }
}

void HostStreamer::cut(Index most_parts) {
  const bool by_output = on_host(memories_.out) || work_.input.box.empty();
  cut_axes_ = batch_axes(work_, by_output ? work_.output : work_.input);
  const Dims& extent = work_.output.box.extent;
  while (!cut_axes_.empty() && extent[cut_axes_.back()] <= most_parts) {
    most_parts /= extent[cut_axes_.back()];
    cut_axes_.pop_back();
  }
  const Index last_extent = cut_axes_.empty() ? 1 : extent[cut_axes_.back()];
  tiles_ = ceil_div(last_extent, most_parts);
  step_ = ceil_div(last_extent, tiles_);
  for (std::size_t i = 0; i + 1 < cut_axes_.size(); ++i) tiles_ *= extent[cut_axes_[i]];
  if (tiles_ < std::ssize(members_)) members_.resize(tiles_);

  shapes_.clear();
  for (const Index size : {step_, last_extent % step_}) {
    if (size > 0) shapes_.emplace(size, make_shape(size));
  }
}

HostStreamer::TileShape HostStreamer::make_shape(Index last_extent) const {
  Layout in = work_.input;
  Layout out = work_.output;
  for (const Index axis : cut_axes_) {
    in.box.extent[axis] = out.box.extent[axis] = axis == cut_axes_.back() ? last_extent : 1;
  }
  TileShape shape{
      make_transfer(in, memories_.in, true), make_transfer(out, memories_.out, false), {}};
  const auto place = [&shape](Range bytes) {
    const Index first = shape.workspace + round_up(-bytes.begin, kGpuAlignment);
    shape.workspace = round_up(first + bytes.end, kGpuAlignment);
    return first;
  };
  Index workspace_bytes = 0;
  if (work_.in_place && !work_.plan_tile) {
    shape.in.first = shape.out.first = place(hull(shape.in.bytes, shape.out.bytes));
  } else {
    shape.in.first = place(shape.in.bytes);
    shape.out.first = place(shape.out.bytes);
  }
  if (!work_.plan_tile) workspace_bytes = work_.workspace_bytes;
  for (std::size_t i = 0; work_.plan_tile && i < members_.size(); ++i) {
    shape.transforms.push_back(work_.plan_tile(in, out, *gpu_set_[members_[i]].gpu));
    workspace_bytes = std::max(workspace_bytes, shape.transforms.back()->workspace_bytes());
  }
  shape.gpu_bytes = shape.workspace + workspace_bytes;
  return shape;
}

// Changes `layout` to what the GPU will find. CUDA stages pageable memory by itself, but meanwhile
// holds up the thread, which is as good only if there is no other tile to see to.
HostStreamer::TileTransfer HostStreamer::make_transfer(Layout& layout, Memory memory,
                                                       bool is_input) const {
  if (!on_host(memory) || layout.box.empty()) return {};
  const Layout array = work_.plan_tile ? std::exchange(layout, packed_like(layout)) : layout;
  TileTransfer transfer{layout.byte_range(), nullptr};
  // What lies between the elements of an output is not the plan's to write.
  const bool copies_as_it_lies =
      ArrayView::of(array, {}).has_strides(ArrayView::of(layout, {}).strides) &&
      (is_input || packed_bytes(layout) == transfer.bytes.size());
  if (copies_as_it_lies && (memory == Memory::pinned || tiles_ == 1)) return transfer;
  transfer.repack = gpu_set_.host().plan(
      copy_between(is_input ? array : layout, is_input ? layout : array, StoreMode::streaming));
  return transfer;
}

Index HostStreamer::slot_bytes() const {
  Index most = 0;
  for (const auto& [extent, shape] : shapes_) most = std::max(most, shape.gpu_bytes);
  return most;
}

HostStreamer::HostTile HostStreamer::tile_at(Index number, const std::byte* in,
                                             std::byte* out) const {
  const Layout& input = work_.input;
  const Layout& output = work_.output;
  Index size = step_;
  for (auto axis = cut_axes_.rbegin(); axis != cut_axes_.rend(); ++axis) {
    const Index extent = output.box.extent[*axis];
    const Index step = axis == cut_axes_.rbegin() ? step_ : 1;
    const Index first = number % ceil_div(extent, step) * step;
    number /= ceil_div(extent, step);
    if (axis == cut_axes_.rbegin()) size = std::min(step, extent - first);
    if (!input.box.empty()) in += first * input.strides[*axis] * bytes_of(input.dtype);
    out += first * output.strides[*axis] * bytes_of(output.dtype);
  }
  return {&shapes_.at(size), in, out};
}

HostStreamer::Execution::Execution(const HostStreamer& streamer)
    : streamer_(streamer), slots_(streamer.members_.size()) {
  const Index limit = streamer.gpu_set_.tile_memory();
  const Index fitting = limit > 0 ? limit / std::max<Index>(streamer.slot_bytes(), 1) : kSlots;
  const Index wanted = std::clamp<Index>(
      fitting, 1, std::min(kSlots, ceil_div(streamer.tiles_, std::ssize(slots_))));
  for (int member = 0; member < std::ssize(slots_); ++member) {
    try {
      for (int i = 0; i < wanted; ++i)
        slots_[member].push_back(std::make_unique<TileSlot>(streamer, member, i));
    } catch (const Error& error) {
      if (error.status() != DFFT_ERROR_MEMORY || slots_[member].empty()) throw;
    }
  }
}

HostStreamer::Execution::~Execution() = default;

void HostStreamer::Execution::feed(int member, const std::byte* in, std::byte* out,
                                   const WholeWork& whole) {
  const std::vector<std::unique_ptr<TileSlot>>& slots = slots_[member];
  std::size_t turn = 0;
  for (Index number = member; number < streamer_.tiles_; number += std::ssize(slots_)) {
    TileSlot& slot = *slots[turn++ % slots.size()];
    slot.finish();
    slot.start(streamer_.tile_at(number, in, out), whole);
  }
  for (std::size_t i = 0; i < slots.size(); ++i) slots[turn++ % slots.size()]->finish();
}

void HostStreamer::Execution::run(const std::byte* in, std::byte* out, const WholeWork& whole) {
  GpuSet& gpu_set = streamer_.gpu_set_;
  if (streamer_.work_.plan_tile) gpu_set[gpu_set.current()].gpu->finish();
  HostBuffer aside;
  if (streamer_.set_aside_) {
    aside = HostBuffer(packed_bytes(streamer_.work_.input));
    streamer_.set_aside_->run(std::array{const_cast<std::byte*>(in), aside.data()});
    in = aside.data();
  }
  std::vector<std::shared_ptr<const WorkResult>> outcomes;
  outcomes.reserve(slots_.size());
  try {
    for (int member = 1; member < std::ssize(slots_); ++member)
      outcomes.push_back(gpu_set[member].worker.submit([&, member] { feed(member, in, out, {}); }));
    feed(0, in, out, whole);
    for (const auto& outcome : outcomes) outcome->get();
  } catch (...) {
    for (const auto& outcome : outcomes) outcome->wait();
    slots_.clear();  // they may still be copying from `aside`
    throw;
  }
}

}  // namespace dfft
