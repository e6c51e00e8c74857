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

// Outermost first.
Dims batch_axes(const TransformSpec& spec, const Layout& order) {
  Dims axes = axes_by_stride(order);
  std::erase_if(axes, [&](Index axis) {
    return order.box.extent[axis] == 1 || std::ranges::count(spec.axes, axis) > 0;
  });
  return axes;
}

Layout packed_like(const Layout& layout) {
  return {layout.dtype, layout.box, strides_in_order(layout.box.extent, axes_by_stride(layout))};
}

// Whether, in one buffer, each transform of the batch writes over no other's input.
bool transforms_keep_apart(const TransformSpec& spec) {
  const Operand signal = operand_of(spec.signal, 0);
  const Operand spectrum = operand_of(spec.spectrum, 0);
  if (signal == spectrum && spec.signal.box.extent == spec.spectrum.box.extent) return true;
  const Dims axes = batch_axes(spec, spec.spectrum);
  const auto reach_of_one = [&](Layout layout) {
    for (const Index axis : axes) layout.box.extent[axis] = 1;
    return layout.byte_range();
  };
  const Range a = reach_of_one(spec.signal);
  const Range b = reach_of_one(spec.spectrum);
  Index reach = std::max(a.end, b.end) - std::min(a.begin, b.begin);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Index stride = spectrum.strides[*axis];
    if (signal.strides[*axis] != stride || std::abs(stride) < reach) return false;
    reach += std::abs(stride) * (spec.spectrum.box.extent[*axis] - 1);
  }
  return true;
}

}  // namespace

bool has_batch(const TransformSpec& spec) { return !batch_axes(spec, spec.spectrum).empty(); }

Index HostStreamer::TileShape::gpu_bytes() const {
  return round_up(in.bytes, kGpuAlignment) + round_up(out.bytes, kGpuAlignment) + workspace_bytes;
}

// The memory and the stream of one tile in flight.
class HostStreamer::TileSlot {
 public:
  TileSlot(const HostStreamer& owner, int member, int number)
      : member_(member),
        gpu_(*owner.gpu_set_[owner.members_[member]].gpu),
        stream_(owner.gpu_set_[owner.members_[member]].tile_streams[number].get()) {
    const Gpu::Scope scope(gpu_, stream_);
    Index in_bytes = 0;
    Index out_bytes = 0;
    for (const auto& [extent, shape] : owner.shapes_) {
      if (shape.in.repack) in_bytes = std::max(in_bytes, round_up(shape.in.bytes, kGpuAlignment));
      if (shape.out.repack) out_bytes = std::max(out_bytes, shape.out.bytes);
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

  void start(const HostTile& tile) {
    const Gpu::Scope scope(gpu_, stream_);
    const TileShape& shape = *tile.shape;
    std::byte* const in = memory_.get();
    std::byte* const out = in + round_up(shape.in.bytes, kGpuAlignment);
    std::byte* const workspace = out + round_up(shape.out.bytes, kGpuAlignment);
    if (shape.in.repack)
      shape.in.repack->run(std::array{const_cast<std::byte*>(tile.in), pinned_.get()});
    gpu_.copy(shape.in.repack ? pinned_.get() : tile.in, in, shape.in.bytes, {});
    shape.transforms[member_]->run(shape.direction, shape.in.bytes > 0 ? in : tile.in,
                                   shape.out.bytes > 0 ? out : tile.out, workspace);
    gpu_.copy(out, shape.out.repack ? incoming_ : tile.out, shape.out.bytes, {});
    arrival_ = gpu_.record_event();
    tile_ = tile;
  }

  void finish() {
    if (!arrival_) return;
    std::exchange(arrival_, nullptr)->wait();
    if (tile_.shape->out.repack) tile_.shape->out.repack->run(std::array{incoming_, tile_.out});
  }

 private:
  int member_;
  Gpu& gpu_;
  GpuStream stream_;
  std::shared_ptr<std::byte> pinned_;
  std::byte* incoming_;
  std::shared_ptr<std::byte> memory_;
  HostTile tile_{};
  std::shared_ptr<const Event> arrival_;
};

HostStreamer::HostStreamer(const TransformSpec& spec, const ArrayMemories& ends, GpuSet& gpu_set)
    : spec_(spec),
      ends_(ends),
      gpu_set_(gpu_set),
      input_(ends.direction == Direction::forward ? spec.signal : spec.spectrum),
      output_(ends.direction == Direction::forward ? spec.spectrum : spec.signal),
      members_{gpu_set.current()} {
  if (on_host(ends.in) && on_host(ends.out)) {
    members_.resize(gpu_set.size());
    std::iota(members_.begin(), members_.end(), 0);
  }
  if (spec.in_place && !input_.box.empty() && !transforms_keep_apart(spec)) {
    const Layout aside = packed_like(input_);
    set_aside_ = gpu_set.host().plan(
        Copies{{input_.box.extent, operand_of(input_, 0), operand_of(aside, 1)}});
    input_ = aside;
    ends_.in = Memory::host;
  }
  Index transforms = 1;
  for (const Index axis : batch_axes(spec, output_)) transforms *= output_.box.extent[axis];
  const Index bytes = packed_bytes(input_) + packed_bytes(output_);
  const Index limit = gpu_set.tile_memory();
  Index tile_bytes =
      std::clamp(bytes / (kTilesPerGpu * std::ssize(members_)), kLeastTileBytes, kMostTileBytes);
  if (limit > 0) tile_bytes = std::min(tile_bytes, limit / kSlots);
  // What cuFFT needs besides is known only once it has planned.
  for (Index most = std::max<Index>(tile_bytes / (bytes / transforms), 1);; most /= 2) {
    cut(most);
    if (limit == 0 || kSlots * slot_bytes() <= limit || most == 1) break;
  }
  if (limit > 0 && slot_bytes() > limit) {
    fail(DFFT_ERROR_MEMORY, "one transform takes ", slot_bytes(), " bytes on a GPU, but option ",
         "gpu_tile_memory is ", limit, "; raise it, or share the transform among ranks");
  }
}

void HostStreamer::cut(Index most_transforms) {
  cut_axes_ = batch_axes(spec_, on_host(ends_.out) || input_.box.empty() ? output_ : input_);
  const Dims& extent = output_.box.extent;
  while (!cut_axes_.empty() && extent[cut_axes_.back()] <= most_transforms) {
    most_transforms /= extent[cut_axes_.back()];
    cut_axes_.pop_back();
  }
  const Index last_extent = cut_axes_.empty() ? 1 : extent[cut_axes_.back()];
  tiles_ = ceil_div(last_extent, most_transforms);
  step_ = ceil_div(last_extent, tiles_);
  for (std::size_t i = 0; i + 1 < cut_axes_.size(); ++i) tiles_ *= extent[cut_axes_[i]];
  if (tiles_ < std::ssize(members_)) members_.resize(tiles_);
  shapes_.clear();
  for (const Index size : {step_, last_extent % step_}) {
    if (size > 0) shapes_.emplace(size, make_shape(size));
  }
}

HostStreamer::TileShape HostStreamer::make_shape(Index last_extent) const {
  Layout in = input_;
  Layout out = output_;
  for (const Index axis : cut_axes_) {
    in.box.extent[axis] = out.box.extent[axis] = axis == cut_axes_.back() ? last_extent : 1;
  }
  TileShape shape{make_transfer(in, ends_.in, true),
                  make_transfer(out, ends_.out, false),
                  {},
                  0,
                  ends_.direction};
  TransformSpec spec = spec_;
  spec.signal = ends_.direction == Direction::forward ? in : out;
  spec.spectrum = ends_.direction == Direction::forward ? out : in;
  spec.in_place = false;
  spec.only = ends_.direction;
  for (const int member : members_) {
    const auto& transform = shape.transforms.emplace_back(gpu_set_[member].gpu->plan(spec));
    shape.workspace_bytes = std::max(shape.workspace_bytes, transform->workspace_bytes());
  }
  return shape;
}

// Changes `layout` to what the GPU will find. CUDA stages pageable memory by itself, but meanwhile
// holds up the thread, which is as good only if there is no other tile to see to.
HostStreamer::TileTransfer HostStreamer::make_transfer(Layout& layout, Memory memory,
                                                       bool is_input) const {
  if (!on_host(memory) || layout.box.empty()) return {};
  const Layout array = std::exchange(layout, packed_like(layout));
  TileTransfer transfer{packed_bytes(layout), nullptr};
  const bool is_packed = operand_of(array, 0) == operand_of(layout, 0);
  if (is_packed && (memory == Memory::pinned || tiles_ == 1)) return transfer;
  transfer.repack = gpu_set_.host().plan(Copies{
      {layout.box.extent, operand_of(is_input ? array : layout, 0),
       operand_of(is_input ? layout : array, 1), ImaginaryPart::kept, StoreMode::streaming}});
  return transfer;
}

Index HostStreamer::slot_bytes() const {
  Index most = 0;
  for (const auto& [extent, shape] : shapes_) most = std::max(most, shape.gpu_bytes());
  return most;
}

HostStreamer::HostTile HostStreamer::tile_at(Index number, const std::byte* in,
                                             std::byte* out) const {
  Index size = step_;
  for (auto axis = cut_axes_.rbegin(); axis != cut_axes_.rend(); ++axis) {
    const Index extent = output_.box.extent[*axis];
    const Index step = axis == cut_axes_.rbegin() ? step_ : 1;
    const Index first = number % ceil_div(extent, step) * step;
    number /= ceil_div(extent, step);
    if (axis == cut_axes_.rbegin()) size = std::min(step, extent - first);
    if (!input_.box.empty()) in += first * input_.strides[*axis] * bytes_of(input_.dtype);
    out += first * output_.strides[*axis] * bytes_of(output_.dtype);
  }
  return {&shapes_.at(size), in, out};
}

void HostStreamer::feed(std::vector<std::unique_ptr<TileSlot>>& slots, Index first,
                        const std::byte* in, std::byte* out) const {
  std::size_t turn = 0;
  for (Index number = first; number < tiles_; number += std::ssize(members_)) {
    TileSlot& slot = *slots[turn++ % slots.size()];
    slot.finish();
    slot.start(tile_at(number, in, out));
  }
  for (std::size_t i = 0; i < slots.size(); ++i) slots[turn++ % slots.size()]->finish();
}

void HostStreamer::run(const std::byte* in, std::byte* out) const {
  // All memory comes first, so that a run that lacks some has written nothing.
  const Index limit = gpu_set_.tile_memory();
  const Index wanted = std::min({kSlots, ceil_div(tiles_, std::ssize(members_)),
                                 limit > 0 ? limit / std::max<Index>(slot_bytes(), 1) : kSlots});
  std::vector<std::vector<std::unique_ptr<TileSlot>>> slots(members_.size());
  for (int member = 0; member < std::ssize(members_); ++member) {
    try {
      for (int i = 0; i < wanted; ++i)
        slots[member].push_back(std::make_unique<TileSlot>(*this, member, i));
    } catch (const Error& error) {
      if (error.status() != DFFT_ERROR_MEMORY || slots[member].empty()) throw;
    }
  }
  if (Gpu& current = *gpu_set_[gpu_set_.current()].gpu; current.scope() != nullptr)
    current.finish();
  HostBuffer aside;
  if (set_aside_) {
    aside = HostBuffer(packed_bytes(input_));
    set_aside_->run(std::array{const_cast<std::byte*>(in), aside.data()});
    in = aside.data();
  }

  std::vector<std::shared_ptr<const WorkResult>> outcomes;
  outcomes.reserve(members_.size());
  try {
    for (int member = 1; member < std::ssize(members_); ++member) {
      outcomes.push_back(
          gpu_set_[member].worker.submit([&, member] { feed(slots[member], member, in, out); }));
    }
    feed(slots[0], 0, in, out);
    for (const auto& outcome : outcomes) outcome->get();
  } catch (...) {
    for (const auto& outcome : outcomes) outcome->wait();
    throw;
  }
}

}  // namespace dfft
