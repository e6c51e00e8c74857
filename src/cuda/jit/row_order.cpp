#include "cuda/jit/row_order.hpp"

#include <algorithm>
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

// Without a batch. The stride of a lone element may be anything. A plane has that of its rows for
// its pitch.
Signals line_of(const Lines& lines) {
  const ArrayView& row = lines.row;
  return {.dtype = row.dtype,
          .origin = row.first,
          .batch = {},
          .strides = {},
          .pitch = row.strides.size() > 1 ? row.strides[0] : 0,
          .step = lines.length() > 1 ? row.strides.back() : bytes_of(row.dtype)};
}

void add_batch(Signals& array, Index extent, Index stride) {
  array.batch.push_back(extent);
  array.strides.push_back(stride);
}

Signals target_of(const StoreFrames& store) { return store.to; }
Signals target_of(const OverlapAdd& store) { return store.to; }
Signals joined_signals(const Lines& lines) {
  Signals array = line_of(lines);
  array.batch = lines.batch.box.extent;
  array.strides = lines.batch.strides;
  join_axes(array.batch, array.strides);
  return array;
}

Signals target_of(const StoreLines& store) { return joined_signals(store.to); }

Signals target_of(const SumCrossSpectra& store) {
  return {DType::float64, store.sums, {1}, {store.pitch()}};
}

Signals target_of(const SumFrames& store) {
  if (const auto* lines = std::get_if<StoreLines>(&store.result)) return target_of(*lines);
  const SumsLayout& sums = store.sums;
  return {sums.dtype,          std::get<Address>(store.result), {1}, {sums.pitch()}, 0,
          bytes_of(sums.dtype)};
}

}  // namespace

void RowOrder::number_lines(const Lines& source, const Lines& target,
                            const std::vector<Lines>& response) {
  from = line_of(source);
  to = line_of(target);
  std::vector strides = {&source.batch.strides, &target.batch.strides};
  for (const Lines& term : response) {
    terms.push_back(line_of(term));
    strides.push_back(&term.batch.strides);
  }
  auto loops = loops_over_some<2 + kMaxResponseTerms>(source.batch.box.extent, strides);
  if (!loops.empty()) {
    const auto nearest = take_nearest(loops, from.step == bytes_of(from.dtype) ? 1 : 0);
    loops.insert(loops.begin(), nearest);
  }
  for (const auto& loop : std::views::reverse(loops)) {
    add_batch(from, loop.extent, loop.strides[0]);
    add_batch(to, loop.extent, loop.strides[1]);
    for (std::size_t k = 0; k < terms.size(); ++k)
      add_batch(terms[k], loop.extent, loop.strides[2 + k]);
  }
}

// Each piece has strides of its own, so no axes are joined.
void RowOrder::number_pieces(const LoadLines& source, const StoreLines& target,
                             const std::vector<Lines>& response) {
  const bool loads_along = line_of(source.from).step == bytes_of(source.from.row.dtype);
  const ArrayView& nearest = (loads_along ? target.to : source.from).batch;
  Dims axes = all_axes(nearest.strides.size());
  std::erase_if(axes, [&](Index axis) { return nearest.box.extent[axis] == 1; });
  std::ranges::stable_sort(axes, std::greater{},
                           [&](Index axis) { return std::abs(nearest.strides[axis]); });
  const auto in_order = [&](const Lines& lines) {
    Signals array = line_of(lines);
    for (const Index axis : axes)
      add_batch(array, nearest.box.extent[axis], lines.batch.strides[axis]);
    return array;
  };
  from = in_order(source.from);
  to = in_order(target.to);
  std::ranges::transform(response, std::back_inserter(terms), in_order);
  std::ranges::transform(source.pieces, std::back_inserter(from_pieces), in_order);
  std::ranges::transform(target.pieces, std::back_inserter(to_pieces), in_order);
}

RowOrder::RowOrder(const RowPipeline& pipeline)
    : from{}, to(std::visit([](const auto& part) { return target_of(part); }, pipeline.store)) {
  const std::vector<Lines> none;
  const auto* multiply = pipeline.middle_step<Multiply>();
  const std::vector<Lines>& response = multiply != nullptr ? multiply->terms : none;
  if (const auto* lines = std::get_if<LoadLines>(&pipeline.load)) {
    const auto& target = std::get<StoreLines>(pipeline.store);
    pipeline.lies_in_pieces() ? number_pieces(*lines, target, response)
                              : number_lines(lines->from, target.to, response);
    load = access_of(from, next_signal(from));
    store = access_of(to, next_signal(to));
    return;
  }

  from = std::get<LoadFrames>(pipeline.load).from;
  for (const Lines& term : response) terms.push_back(joined_signals(term));
  if (const auto* gradient = pipeline.middle_step<BinGradient>()) terms = {gradient->gradient};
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
