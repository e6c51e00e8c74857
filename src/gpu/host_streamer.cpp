#include "gpu/host_streamer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.hpp"

namespace dfft {
namespace {

// Of both ends together. A copy over PCIe takes some 10 microseconds to start, which is that of
// 500 KiB; and the first upload and the last download overlap nothing, so tiles should be many.
constexpr Index kLeastTileBytes = 2 * kMiB;
constexpr Index kMostTileBytes = 32 * kMiB;
constexpr Index kTilesPerGpu = 32;
// Parts of time get no smaller, whatever the limit on memory.
constexpr Index kLeastPartBytes = kKiB;
constexpr Index kSlots = std::tuple_size_v<decltype(GpuSet::Member::tile_streams)>;
constexpr Index kGpuAlignment = 256;

bool on_host(Memory memory) { return PointerAttributes{memory}.on_host(); }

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
    for (const auto& [kind, shape] : owner.shapes_) {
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

  void start(const HostTile& tile, const Arrays& arrays, const WholeWork& whole) {
    const Gpu::Scope scope(gpu_, stream_);
    const TileShape& shape = *tile.shape;
    const TileTransfer& from = shape.in;
    const TileTransfer& to = shape.out;
    const std::byte* const given = arrays.in + tile.in;
    std::byte* const wanted = arrays.out + tile.out;
    std::byte* const in = memory_.get() + from.first;
    std::byte* const out = memory_.get() + to.first;
    const bool uploads = from.bytes.size() > 0;
    const bool downloads = to.bytes.size() > 0;
    if (from.repack) from.repack->run(std::array{const_cast<std::byte*>(given), pinned_.get()});
    if (uploads) copy(from.repack ? pinned_.get() : given, in, from.bytes);
    if (downloads && !work_.writes_all) copy(wanted, out, to.bytes);
    const bool one_buffer = work_.in_place && !work_.plan_tile;
    const std::byte* const source = uploads || one_buffer ? in : given;
    std::byte* const target = downloads || one_buffer ? out : wanted;
    if (work_.plan_tile) {
      shape.work.at(member_).run(source, target, memory_.get() + shape.workspace,
                                 upload_operand(tile, arrays.operand));
    } else {
      whole(source, target, memory_.get() + shape.workspace);
    }
    if (downloads) copy(out, to.repack ? incoming_ - to.bytes.begin : wanted, to.bytes);
    arrival_ = gpu_.record_event();
    tile_ = tile;
    output_ = wanted;
  }

  void finish() {
    if (!arrival_) return;
    std::exchange(arrival_, nullptr)->wait();
    const TileTransfer& to = tile_.shape->out;
    if (to.repack) to.repack->run(std::array{incoming_ - to.bytes.begin, output_});
  }

 private:
  // Unless the slot's last tile has left it there.
  const std::byte* upload_operand(const HostTile& tile, const std::byte* operand) const {
    if (tile.operand.size() == 0) return nullptr;
    std::byte* const place = memory_.get() + tile.shape->operand;
    if (tile.shape != tile_.shape || tile.operand != tile_.operand)
      gpu_.copy(operand + tile.operand.begin, place, tile.operand.size(), {});
    return place;
  }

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
  std::byte* output_ = nullptr;
  std::shared_ptr<const Event> arrival_;
};

HostStreamer::HostStreamer(StreamedWork work, ArrayMemories memories, GpuSet& gpu_set)
    : work_(std::move(work)), memories_(memories), gpu_set_(gpu_set), members_{gpu_set.current()} {
  if (work_.plan_tile) {
    choose_tiles();
  } else {
    deal(HostTiling(work_, true));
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
  if (work_.plan_finish && !on_host(memories_.out)) work_.time.reset();
  const bool has_sums = work_.time && work_.time->sum_bytes > 0;
  HostTiling tiling(work_, (on_host(memories_.out) && !has_sums) || work_.input.box.empty());
  const Index bytes = packed_bytes(work_.input) + packed_bytes(work_.output);
  const Index limit = gpu_set_.tile_memory();
  const auto units_in = [&](Index tile_bytes) {
    const double share = static_cast<double>(tile_bytes) / static_cast<double>(bytes);
    return std::max<Index>(static_cast<Index>(share * static_cast<double>(tiling.units())), 1);
  };
  Index most = std::max(units_in(std::clamp(bytes / (kTilesPerGpu * std::ssize(members_)),
                                            kLeastTileBytes, kMostTileBytes)),
                        8 * tiling.least_useful_units());
  const Index fewest = work_.time ? units_in(kLeastPartBytes) : 1;
  if (limit > 0) most = std::clamp(units_in(limit / kSlots), fewest, most);
  // What cuFFT needs besides is known only once it has planned. Fewer tiles in flight are better
  // than tiles that mostly overlap.
  for (;; most /= 2) {
    tiling.cut(most);
    deal(tiling);
    const Index slots = most > tiling.least_useful_units() ? kSlots : 1;
    if (limit == 0 || slots * slot_bytes() <= limit || most <= fewest) break;
  }
  if (limit > 0 && slot_bytes() > limit) {
    fail(DFFT_ERROR_MEMORY, "one transform takes ", slot_bytes(), " bytes on a GPU, but option ",
         "gpu_tile_memory is ", limit, "; raise it, or share the transform among ranks");
  }
  sum_bytes_ = tiling.sum_bytes();
  if (work_.plan_finish && tiling.time_parts() > 1)
    finish_ = work_.plan_finish(tiling.time_parts());
}

// Each tile goes to the GPU that has the least so far.
void HostStreamer::deal(const HostTiling& tiling) {
  shapes_.clear();
  tiles_.assign(std::min(std::ssize(members_), tiling.count()), {});
  Dims loads(tiles_.size());
  for (Index number = 0; number < tiling.count(); ++number) {
    const HostTiling::Tile tile = tiling[number];
    const auto member = static_cast<int>(std::ranges::min_element(loads) - loads.begin());
    if (!shapes_.contains(tile.kind))
      shapes_.emplace(tile.kind, make_shape(tile, tiling.count() == 1));
    TileShape& shape = shapes_.at(tile.kind);
    if (work_.plan_tile && !shape.work.contains(member)) {
      const TileWork& planned = shape.work[member] = work_.plan_tile(
          shape.in_layout, shape.out_layout, shape.part, *gpu_set_[members_[member]].gpu);
      shape.gpu_bytes = std::max(shape.gpu_bytes, shape.workspace + planned.workspace_bytes);
    }
    loads[member] += tile.units;
    tiles_[member].push_back({&shape, tile.in.offset, tile.out.offset, tile.operand});
  }
}

HostStreamer::TileShape HostStreamer::make_shape(const HostTiling::Tile& tile,
                                                 bool is_alone) const {
  TileShape shape{tile.in.layout, tile.out.layout, tile.part, {}, {}};
  const bool gives_sums = tile.part && work_.time.value().sum_bytes > 0;
  shape.in = make_transfer(shape.in_layout, memories_.in, true, is_alone);
  shape.out =
      make_transfer(shape.out_layout, gives_sums ? Memory::host : memories_.out, false, is_alone);
  const auto place = [&shape](Range bytes) {
    const Index first = shape.workspace + round_up(-bytes.begin, kGpuAlignment);
    shape.workspace = round_up(first + bytes.end, kGpuAlignment);
    return first;
  };
  if (work_.in_place && !work_.plan_tile) {
    shape.in.first = shape.out.first = place(hull(shape.in.bytes, shape.out.bytes));
  } else {
    shape.in.first = place(shape.in.bytes);
    shape.out.first = place(shape.out.bytes);
  }
  shape.operand = place({0, tile.operand.size()});
  shape.gpu_bytes = shape.workspace + (work_.plan_tile ? 0 : work_.workspace_bytes);
  return shape;
}

// Changes `layout` to what the GPU will find. CUDA stages pageable memory by itself, but meanwhile
// holds up the thread, which is as good only if there is no other tile to see to.
HostStreamer::TileTransfer HostStreamer::make_transfer(Layout& layout, Memory memory, bool is_input,
                                                       bool is_alone) const {
  if (!on_host(memory) || layout.box.empty()) return {};
  const Layout array = work_.plan_tile ? std::exchange(layout, packed_like(layout)) : layout;
  TileTransfer transfer{layout.byte_range(), nullptr};
  // What lies between the elements of an output is not the plan's to write.
  const bool copies_as_it_lies =
      ArrayView::of(array, {}).has_strides(ArrayView::of(layout, {}).strides) &&
      (is_input || packed_bytes(layout) == transfer.bytes.size());
  if (copies_as_it_lies && (memory == Memory::pinned || is_alone)) return transfer;
  transfer.repack = gpu_set_.host().plan(
      copy_between(is_input ? array : layout, is_input ? layout : array, StoreMode::streaming));
  return transfer;
}

Index HostStreamer::slot_bytes() const {
  Index most = 0;
  for (const auto& [kind, shape] : shapes_) most = std::max(most, shape.gpu_bytes);
  return borrowed_bytes(most);
}

HostStreamer::Execution::Execution(const HostStreamer& streamer)
    : streamer_(streamer), slots_(streamer.tiles_.size()) {
  if (streamer.set_aside_) aside_ = HostBuffer(packed_bytes(streamer.work_.input));
  if (streamer.sum_bytes_ > 0) sums_ = HostBuffer(streamer.sum_bytes_);
  const Index limit = streamer.gpu_set_.tile_memory();
  const Index fitting = limit > 0 ? limit / std::max<Index>(streamer.slot_bytes(), 1) : kSlots;
  for (int member = 0; member < std::ssize(slots_); ++member) {
    const Index wanted =
        std::clamp<Index>(fitting, 1, std::min(kSlots, std::ssize(streamer.tiles_[member])));
    try {
      for (int i = 0; i < wanted; ++i)
        slots_[member].push_back(std::make_unique<TileSlot>(streamer, member, i));
    } catch (const Error& error) {
      if (error.status() != DFFT_ERROR_MEMORY || slots_[member].empty()) throw;
    }
  }
}

// They may still be copying from the buffers.
HostStreamer::Execution::~Execution() { slots_.clear(); }

void HostStreamer::Execution::feed(int member, const Arrays& arrays, const WholeWork& whole) {
  const std::vector<std::unique_ptr<TileSlot>>& slots = slots_[member];
  std::size_t turn = 0;
  for (const HostTile& tile : streamer_.tiles_[member]) {
    TileSlot& slot = *slots[turn++ % slots.size()];
    slot.finish();
    slot.start(tile, arrays, whole);
  }
  for (std::size_t i = 0; i < slots.size(); ++i) slots[turn++ % slots.size()]->finish();
}

void HostStreamer::Execution::run(Arrays arrays, const WholeWork& whole) {
  GpuSet& gpu_set = streamer_.gpu_set_;
  if (streamer_.work_.plan_tile) gpu_set[gpu_set.current()].gpu->finish();
  if (streamer_.set_aside_) {
    streamer_.set_aside_->run(std::array{const_cast<std::byte*>(arrays.in), aside_.data()});
    arrays.in = aside_.data();
  }
  std::byte* const output = arrays.out;
  if (streamer_.sum_bytes_ > 0) arrays.out = sums_.data();
  std::vector<std::shared_ptr<const WorkResult>> outcomes;
  outcomes.reserve(slots_.size());
  try {
    for (int member = 1; member < std::ssize(slots_); ++member)
      outcomes.push_back(gpu_set[member].worker.submit([&, member] { feed(member, arrays, {}); }));
    feed(0, arrays, whole);
    for (const auto& outcome : outcomes) outcome->get();
  } catch (...) {
    for (const auto& outcome : outcomes) outcome->wait();
    throw;
  }
  if (streamer_.finish_.run) streamer_.finish_.run(sums_.data(), output, nullptr, nullptr);
}

}  // namespace dfft
