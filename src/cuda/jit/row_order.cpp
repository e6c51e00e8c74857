#include "cuda/jit/row_order.hpp"

#include <ranges>

#include "cuda/jit/fft_setting.hpp"
#include "device/loops.hpp"

namespace dfft::cuda {
namespace {

// `next` is the distance to the following row, or 0 if that tells nothing.
Access access_of(const Signals& array, Index next) {
  if (next != 0 && std::abs(next) <= std::abs(array.step)) return Access::across;
  return array.step == bytes_of(array.dtype) ? Access::contiguous : Access::strided;
}

Index next_signal(const Signals& array) { return array.strides.empty() ? 0 : array.strides.back(); }

// Without a batch. The stride of a lone element may be anything.
Signals line_of(const Lines& lines) {
  const ArrayView& row = lines.row;
  return {row.dtype, row.first, {},
          {},        0,         lines.length() > 1 ? row.strides[0] : bytes_of(row.dtype)};
}

void add_batch(Signals& array, Index extent, Index stride) {
  array.batch.push_back(extent);
  array.strides.push_back(stride);
}

Signals target_of(const StoreFrames& store) { return store.to; }
Signals target_of(const OverlapAdd& store) { return store.to; }
Signals target_of(const StoreLines& store) {
  Signals array = line_of(store.to);
  array.batch = store.to.batch.box.extent;
  array.strides = store.to.batch.strides;
  join_axes(array.batch, array.strides);
  return array;
}
Signals target_of(const SumFrames& store) {
  if (const auto* lines = std::get_if<StoreLines>(&store.result)) return target_of(*lines);
  const SumsLayout& sums = store.sums;
  return {sums.dtype,          std::get<Address>(store.result), {1}, {sums.pitch()}, 0,
          bytes_of(sums.dtype)};
}

}  // namespace

RowOrder::RowOrder(const RowPipeline& pipeline)
    : from{}, to(std::visit([](const auto& part) { return target_of(part); }, pipeline.store)) {
  if (const auto* lines = std::get_if<LoadLines>(&pipeline.load)) {
    const Lines& source = lines->from;
    const Lines& target = std::get<StoreLines>(pipeline.store).to;
    from = line_of(source);
    to = line_of(target);
    std::vector<Loop<2>> loops =
        loops_over<2>(source.batch.box.extent, {&source.batch.strides, &target.batch.strides});
    if (!loops.empty()) {
      const Loop<2> nearest = take_nearest(loops, from.step == bytes_of(from.dtype) ? 1 : 0);
      loops.insert(loops.begin(), nearest);
    }
    for (const Loop<2>& loop : std::views::reverse(loops)) {
      add_batch(from, loop.extent, loop.strides[0]);
      add_batch(to, loop.extent, loop.strides[1]);
    }
    load = access_of(from, next_signal(from));
    store = access_of(to, next_signal(to));
    return;
  }

  from = std::get<LoadFrames>(pipeline.load).from;
  const auto* frames = std::get_if<StoreFrames>(&pipeline.store);
  const auto* hops = std::get_if<OverlapAdd>(&pipeline.store);
  const bool sums = frames == nullptr && hops == nullptr;
  load = access_of(from, sums ? 0 : from.pitch);
  store = access_of(to, to.pitch);
  // Signals that are interleaved beyond a sector go side by side, unless their frames must.
  const bool rows_are_alone = frames != nullptr
                                  ? frames->dynamic_range == 0 && store != Access::across
                                  : hops != nullptr && !hops->window;
  signals_inner = rows_are_alone && std::abs(from.step) >= kSectorBytes &&
                  access_of(from, next_signal(from)) == Access::across;
  if (!signals_inner) return;
  load = Access::across;
  store = access_of(to, next_signal(to));
}

}  // namespace dfft::cuda
