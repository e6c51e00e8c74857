#include "gpu/host_tiling.hpp"

#include <algorithm>
#include <ranges>

namespace dfft {
namespace {

// To a range of the indices that it has.
void narrow(HostTiling::End& end, Index axis, Range range) {
  Layout& layout = end.layout;
  const Index skipped = range.begin - layout.box.lower[axis];
  layout.box = with_range(layout.box, axis, range);
  if (!layout.box.empty()) end.offset += skipped * layout.strides[axis] * bytes_of(layout.dtype);
}

Layout from_zero(Layout layout, const Dims& batch) {
  for (const Index axis : batch) layout.box.lower[axis] = 0;
  return layout;
}

}  // namespace

Dims batch_axes(const StreamedWork& work, const Layout& order) {
  Dims axes = axes_by_stride(order);
  std::erase_if(axes, [&](Index axis) {
    return order.box.extent[axis] == 1 || !is_listed(work.batch, axis);
  });
  return axes;
}

HostTiling::HostTiling(const StreamedWork& work, bool by_output) : work_(work) {
  Dims batch = batch_axes(work, by_output ? work.output : work.input);
  // Then a tile's part of the operand is one range.
  const auto moves_operand = [&](Index axis) { return work.operand_strides[axis] != 0; };
  if (!work.operand_strides.empty() && std::ranges::any_of(batch, moves_operand))
    std::ranges::sort(batch);
  for (const Index axis : batch) axes_.push_back({axis, work.output.box.extent[axis], 1});
  if (!work.time) return;
  const Dims& strides = work.input.strides;
  const auto inner = std::ranges::find_if(axes_, [&](const CutAxis& cut) {
    return std::abs(strides[cut.axis]) < std::abs(strides[work.time->input_axis]);
  });
  axes_.insert(inner, {kTime, work.time->range.size(), 1});
}

Index HostTiling::units() const {
  Index units = 1;
  for (const CutAxis& cut : axes_) units *= cut.extent;
  return units;
}

Index HostTiling::least_useful_units() const {
  if (!work_.time) return 1;
  const TimeAxis& time = *work_.time;
  const Index middle = time.range.begin + time.range.size() / 2;
  const double reach =
      static_cast<double>(time.input_of({middle, middle + 1}).size()) /
      static_cast<double>(std::max<Index>(work_.input.box.extent[time.input_axis], 1));
  auto units = static_cast<Index>(reach * static_cast<double>(time.range.size()));
  for (auto cut = axes_.rbegin(); cut->axis != kTime; ++cut) units *= cut->extent;
  return std::max<Index>(units, 1);
}

void HostTiling::cut(Index most_units) {
  for (CutAxis& cut : std::views::reverse(axes_)) {
    cut.step = ceil_div(cut.extent, ceil_div(cut.extent, most_units));
    if (cut.axis == kTime) cut.step = round_up(cut.step, work_.time.value().period);
    most_units = std::max<Index>(most_units / cut.extent, 1);
  }
}

Index HostTiling::count() const {
  Index count = 1;
  for (const CutAxis& cut : axes_) count *= cut.parts();
  return count;
}

Index HostTiling::time_parts() const {
  return work_.time ? std::ranges::find(axes_, kTime, &CutAxis::axis)->parts() : 1;
}

Layout HostTiling::sums_of_a_part() const {
  Dims extent = work_.output.box.extent;
  extent.back() = work_.time.value().sum_bytes;
  return {DType::uint8, Box::whole(extent), packed_strides(extent)};
}

Index HostTiling::sum_bytes() const {
  return time_parts() > 1 ? time_parts() * packed_bytes(sums_of_a_part()) : 0;
}

HostTiling::Tile HostTiling::operator[](Index number) const {
  const bool sums = sum_bytes() > 0;
  Tile tile{{from_zero(work_.input, work_.batch), 0},
            {sums ? sums_of_a_part() : from_zero(work_.output, work_.batch), 0},
            {0, work_.operand_bytes},
            std::nullopt,
            1,
            {}};
  for (const CutAxis& cut : std::views::reverse(axes_)) {
    const Index index = number % cut.parts();
    const Range range{index * cut.step, std::min((index + 1) * cut.step, cut.extent)};
    number /= cut.parts();
    tile.units *= range.size();
    tile.kind.push_back(range.size());
    if (cut.axis != kTime) {
      for (End* end : {&tile.in, &tile.out}) {
        narrow(*end, cut.axis, range);
        end->layout.box.lower[cut.axis] = 0;
      }
      const Index stride = work_.operand_strides.empty() ? 0 : work_.operand_strides[cut.axis];
      tile.operand.begin += range.begin * stride;
      tile.operand.end -= (cut.extent - range.end) * stride;
    } else if (const TimeAxis& time = work_.time.value(); cut.parts() > 1 || time.is_partial) {
      const Range part{time.range.begin + range.begin, time.range.begin + range.end};
      const Range read = time.input_of(part);
      const Range held = range_of(work_.input.box, time.input_axis);
      tile.part = part;
      tile.kind.push_back(read.begin <= held.begin || read.end >= held.end ? index : -1);
      narrow(tile.in, time.input_axis, read);
      sums ? void(tile.out.offset += index * packed_bytes(sums_of_a_part()))
           : narrow(tile.out, time.output_axis, part);
    }
  }
  return tile;
}

}  // namespace dfft
