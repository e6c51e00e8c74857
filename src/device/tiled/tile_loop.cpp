#include "device/tiled/tile_loop.hpp"

#include <algorithm>

#include "core/checked.hpp"
#include "device/generic_kernels.hpp"

namespace dfft {
namespace {

// Rows start on cache lines, and an odd number apart, so that they spread over a cache's sets.
Index staggered(Index count, DType dtype) {
  const Index lines = ceil_div(count * bytes_of(dtype), kCacheLineBytes) | 1;
  return lines * kCacheLineBytes / bytes_of(dtype);
}

Dims prefixed(Index first, Dims rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

ArrayView first_units(ArrayView view, Index units) {
  view.box.extent[0] = units;
  view.box = Box::whole(view.box.extent);
  return view;
}

std::byte* start_of(const Units& array, Buffers buffers, Index unit) {
  std::byte* first = locate(buffers, array.first);
  const ArrayView& batch = array.batch;
  for (std::size_t axis = batch.strides.size(); axis-- > 0; unit /= batch.box.extent[axis]) {
    first += unit % batch.box.extent[axis] * batch.strides[axis];
  }
  return first;
}

}  // namespace

Units Units::rows(const Dims& extent) const { return part(Box::whole(prefixed(1, extent))); }

Index equally_spaced_rows(const Lines& lines) {
  const ArrayView batch = units_of(lines).batch;
  return batch.strides.empty() ? 1 : batch.box.extent.back();
}

Units units_of(const Lines& lines) {
  Units units{lines.row, lines.batch};
  join_axes(units.batch.box.extent, units.batch.strides);
  units.box = Box::whole(prefixed(1, units.box.extent));
  units.strides =
      prefixed(units.batch.strides.empty() ? 0 : units.batch.strides.back(), units.strides);
  return units;
}

Tile tile_of(const ArrayView& units) {
  return {units.dtype, units.first, units.strides[units.strides.size() - 2], units.strides.back()};
}

Index TileLoop::Tasks::count() const {
  if (units <= overlap) return 0;
  return chunks > 1 || within_signals ? units / frames * chunks : ceil_div(units - overlap, size);
}

Range TileLoop::Tasks::operator[](Index task) const {
  if (chunks == 1 && !within_signals)
    return {task * size, std::min(units, (task + 1) * size + overlap)};
  const Index first = task / chunks * frames;
  return {first + task % chunks * size, first + std::min(frames, (task % chunks + 1) * size)};
}

TileLoop::Tasks TileLoop::cut(const Shape& shape, const TileResources& lanes) {
  const Index units = checked_multiply(shape.signals, shape.frames, "the number of frames");
  // Overlap is work done twice: an eighth of a tile, unless that takes much memory.
  const Index worthwhile =
      std::clamp(8 * kMiB / shape.unit_bytes, 2 * shape.overlap, 8 * shape.overlap);
  Index tile = std::max({lanes.bytes / shape.unit_bytes, worthwhile,
                         std::min(shape.wanted_tile, 8 * kMiB / shape.unit_bytes), Index{1}});
  if (tile > lanes.adjacent_rows && shape.overlap == 0) tile -= tile % lanes.adjacent_rows;
  if (shape.within_signals && units > 0) {
    // Tiles of about equal size, in whole vectors where they are that long.
    const Index equal = ceil_div(shape.frames, ceil_div(shape.frames, tile));
    tile = std::min(shape.frames, round_up(equal, equal > kAcrossUnits / 2 ? 8 : 1));
    return {units, shape.frames, tile, 0, tile, ceil_div(shape.frames, tile), true};
  }
  tile = round_up(std::min(tile, std::max(units, shape.overlap + 1)), shape.granule);
  Tasks tasks{units, shape.frames, tile, shape.overlap, tile - shape.overlap};
  if (shape.slot_bytes == 0 || units == 0) return tasks;

  // Enough tasks for many lanes, each long enough to repay its slot and its last, partial tile.
  constexpr Index kTasks = 128;
  constexpr Index kLeastTiles = 8;
  constexpr Index kSlotsBytes = 24 * kMiB;
  const Index chunks =
      std::min({ceil_div(kTasks, shape.signals), shape.frames / (kLeastTiles * tile),
                kSlotsBytes / shape.slot_bytes});
  if (chunks > 1) {
    tasks.size = round_up(ceil_div(shape.frames, chunks), tile);
    tasks.chunks = ceil_div(shape.frames, tasks.size);
  } else {
    tasks.size = std::max<Index>(1, kLeastTiles * tile / shape.frames) * shape.frames;
  }
  return tasks;
}

TileLoop::TileLoop(Device& device, const Shape& shape)
    : device_(device), shape_(shape), tasks_(cut(shape, device.lanes())) {
  const Index slot_bytes = round_up(shape.slot_bytes, kCacheLineBytes);
  if (slot_bytes == 0) return;
  take_scratch(kWorkspace, slots_bytes_, tasks_.chunks * slot_bytes);
  for (Index chunk = 0; chunk < tasks_.chunks; ++chunk)
    slots_.push_back({kWorkspace, chunk * slot_bytes});
}

ArrayView TileLoop::rows(DType dtype, const Dims& extent) {
  Dims padded = prefixed(tasks_.tile, extent);
  padded.back() = staggered(extent.back(), dtype);
  const Layout layout{dtype, Box::whole(padded), packed_strides(padded)};
  return ArrayView::of(layout, lane_scratch(layout.byte_range().size()))
      .part(Box::whole(prefixed(tasks_.tile, extent)));
}

ArrayView TileLoop::columns(DType dtype, Index count) {
  const Index step = staggered(tasks_.tile, dtype);
  return ArrayView::of({dtype, Box::whole({tasks_.tile, count}), {1, step}},
                       lane_scratch(count * step * bytes_of(dtype)));
}

// Only the first and the last task can differ in size from the others.
template <class Make>
auto TileLoop::for_each_size(const Make& make) const {
  std::vector<std::pair<Index, decltype(make(0))>> made;
  for (const Index task : {Index{0}, tasks_.count() - 1}) {
    const Index units = tasks_.count() > 0 ? tasks_[task].size() : 0;
    for (Index size : {std::min(units, tasks_.tile), units % tasks_.tile}) {
      size = round_up(size, shape_.granule);
      const auto same = [size](const auto& entry) { return entry.first == size; };
      if (size > 0 && std::ranges::none_of(made, same)) made.emplace_back(size, make(size));
    }
  }
  return [ made, granule = shape_.granule ](Range units) -> const auto& {
    auto entry = made.begin();
    while (entry->first != round_up(units.size(), granule)) ++entry;
    return *entry->second;
  };
}

auto TileLoop::step_of(const TileStage& stage, const RowJob& job, Index rows_per_unit) const
    -> TileStep {
  const std::shared_ptr<const StageKernel> kernel = device_.plan(stage, job);
  TileStep step;
  step.run = [kernel, rows_per_unit](Buffers buffers, Range units) {
    kernel->run(buffers, {units.begin * rows_per_unit, units.end * rows_per_unit});
  };
  step.launches = [count = kernel->launches()](Range /*units*/) { return count; };
  return step;
}

void TileLoop::add(const TileStage& stage, const RowJob& job, Index rows_per_unit) {
  steps_.push_back(step_of(stage, job, rows_per_unit));
}

void TileLoop::add_closing(const TileStage& stage, const RowJob& job) {
  closing_.push_back(step_of(stage, job, 1));
}

Index TileLoop::whole_bytes(const Units& array) const {
  if (array.first.buffer == kLane) return 0;
  return tasks_.units * volume(with_range(array.box, 0, {0, 1})) * bytes_of(array.dtype);
}

void TileLoop::add_within_tile(const TileStage& stage, DType precision) {
  TileStep step = step_of(stage, {.precision = precision, .frames = tasks_.tile}, 1);
  step.run = [run = std::move(step.run)](Buffers buffers, Range units) {
    run(buffers, {0, units.size()});
  };
  steps_.push_back(std::move(step));
}

void TileLoop::add(const Fft& fft, const Units& from, const Units& to, Dims axes) {
  const Direction direction = fft.direction;
  const ArrayView& signal = direction == Direction::forward ? from : to;
  const Units& spectrum = direction == Direction::forward ? to : from;
  if (axes.empty()) axes = other_axes(from.strides.size(), {0});
  if (direction == Direction::inverse) add_end_weights(fft, spectrum, axes.back());
  const bool cold = signal.first.buffer != kLane || spectrum.first.buffer != kLane;
  Index workspace_bytes = 0;
  const auto transform_for = for_each_size([&](Index units) {
    std::shared_ptr<const Transform> made =
        device_.plan({first_units(signal, units).layout(), first_units(spectrum, units).layout(),
                      axes, fft.lengths, from.first == to.first, fft.scale, fft.scale, direction,
                      cold, FusionSettings{Fuse::never}, whole_bytes(to)});
    workspace_bytes = std::max(workspace_bytes, made->workspace_bytes());
    table_bytes_ = std::max(table_bytes_, made->table_bytes());
    if (description_.empty()) description_ = made->describe();
    return made;
  });
  TileStep& step = steps_.emplace_back();
  step.run = [transform_for, direction, from, to, workspace = lane_scratch(workspace_bytes)](
                 Buffers buffers, Range units) {
    transform_for(units).run(direction, start_of(from, buffers, units.begin),
                             start_of(to, buffers, units.begin), locate(buffers, workspace));
  };
  step.launches = [transform_for, direction](Range units) {
    return transform_for(units).launches(direction);
  };
  if (direction == Direction::forward) add_end_weights(fft, spectrum, axes.back());
}

void TileLoop::add_end_weights(const Fft& fft, Units ends, Index axis) {
  if (fft.end_weight == 1) return;
  const Index length = fft.lengths.back();
  ends.box.extent[axis] = length % 2 == 0 ? 2 : 1;
  ends.strides[axis] *= std::max<Index>(length / 2, 1);
  const double weight = fft.direction == Direction::forward ? 1 / fft.end_weight : fft.end_weight;
  const Operand factor{fft.signal, host_tables_.add_reals({weight}, fft.signal),
                       Dims(ends.strides.size(), 0)};
  add({ends, Units{ArrayView{factor, ends.box}}}, [](const std::vector<ArrayView>& views) {
    return Product{views[0].box.extent, views[0], views[1], views[0]};
  });
}

void TileLoop::add(const Multiply& multiply, const Units& data, const Dims& lower) {
  std::vector<Units> operands = {data};
  for (Lines term : multiply.terms) {
    // Frames share their signal's.
    if (volume(term.batch.box) < tasks_.units) {
      term.batch.box.extent.push_back(shape_.frames);
      term.batch.strides.push_back(0);
    }
    Box box = Box::whole(data.box.extent);
    if (!lower.empty()) box.lower = prefixed(0, lower);
    operands.push_back(units_of(term).part(box));
  }
  add(operands, [&](const std::vector<ArrayView>& views) {
    Product product{views[0].box.extent, views[0], views[1], views[0]};
    product.other_terms.assign(views.begin() + 2, views.end());
    product.combination = multiply.combination;
    return product;
  });
}

void TileLoop::add(const std::vector<Units>& operands,
                   const std::function<Operation(const std::vector<ArrayView>&)>& describe) {
  const auto kernel_for = for_each_size([&](Index units) -> std::shared_ptr<const Kernel> {
    std::vector<ArrayView> views;
    for (const Units& operand : operands) {
      views.push_back(first_units(operand, units));
      views.back().first = {static_cast<int>(views.size() - 1)};
    }
    return device_.plan(describe(views));
  });
  TileStep& step = steps_.emplace_back();
  step.run = [kernel_for, operands](Buffers buffers, Range units) {
    std::array<std::byte*, 1 + kMaxResponseTerms> starts{};
    for (std::size_t i = 0; i < operands.size(); ++i)
      starts[i] = start_of(operands[i], buffers, units.begin);
    kernel_for(units).run(starts);
  };
  step.launches = [kernel_for](Range units) { return kernel_for(units).launches(); };
}

void TileLoop::seal(std::string_view remark) {
  // Threads do better to share each of a few huge tiles, which also saves memory.
  constexpr Index kHugeBytes = 64 * kMiB;
  const TileResources offered = device_.lanes();
  const Index repaid = tasks_.units / ceil_div(2 * offered.bytes, shape_.unit_bytes);
  if (lane_bytes_ <= kHugeBytes)
    lanes_ =
        static_cast<int>(std::clamp<Index>(std::min(tasks_.count(), repaid), 1, offered.count));
  workspace_bytes_ = slots_bytes_ + checked_multiply(lanes_, lane_bytes_, "the plan's scratch");
  tables_ = host_tables_.upload(device_);
  table_bytes_ += host_tables_.bytes();
  const std::string first_transform = description_.substr(0, description_.find('\n'));
  description_ = concat(tasks_.units, " in tiles of ", tasks_.tile, " on ", lanes_,
                        lanes_ == 1 ? " lane" : " lanes", first_transform.empty() ? "" : "; ",
                        first_transform, remark);
}

template <class Visit>
void TileLoop::for_each_step(Index task, const Visit& visit) const {
  const Range units = tasks_[task];
  for (Index first = units.begin; first < units.end; first += tasks_.tile) {
    for (const TileStep& step : steps_)
      visit(step, Range{first, std::min(units.end, first + tasks_.tile)});
  }
  for (const TileStep& step : closing_) visit(step, units);
}

void TileLoop::run(Buffers buffers, std::byte* workspace) const {
  std::array<std::byte*, kBuffers> shared = {};
  std::ranges::copy(buffers, shared.begin());
  shared[kTables] = tables_.get();
  shared[kWorkspace] = workspace;
  const auto work = [&](Range share, int lane) {
    std::array<std::byte*, kBuffers> own = shared;
    own[kLane] = workspace + slots_bytes_ + lane * lane_bytes_;
    for (Index task = share.begin; task < share.end; ++task) {
      if (!slots_.empty()) own[kSlot] = locate(own, slots_[task % tasks_.chunks]);
      for_each_step(task, [&](const TileStep& step, Range units) { step.run(own, units); });
    }
  };
  for (const auto& kernel : before_) kernel->run(shared);
  device_.for_each(lanes_, tasks_.count(), std::cref(work));
  for (const auto& kernel : after_) kernel->run(shared);
}

Index TileLoop::launches() const {
  if (!device_.lanes().launches_kernels) return 0;
  Index count = 0;
  for (const auto& kernel : before_) count += kernel->launches();
  for (Index task = 0; task < tasks_.count(); ++task)
    for_each_step(task, [&](const TileStep& step, Range units) { count += step.launches(units); });
  for (const auto& kernel : after_) count += kernel->launches();
  return count;
}

}  // namespace dfft
