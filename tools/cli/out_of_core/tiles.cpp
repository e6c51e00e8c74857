#include "out_of_core/tiles.hpp"

namespace dfft::cli {

TileGrid::TileGrid(const Shape& shape, const Shape& cut, Index cells, Index ranks, Shape smallest)
    : shape_(shape), extent_(shape), counts_(shape.size(), 1) {
  smallest.resize(shape.size(), 1);
  Index total = 1;
  Index size = 1;
  for (const Index axis : cut) {
    extent_[axis] = std::max<Index>(std::min(smallest[axis], shape[axis]), 1);
    total *= shape[axis];
    size *= extent_[axis];
  }
  cells = std::min(cells, divide_up(total, ranks));
  for (const Index axis : cut) {
    size /= extent_[axis];
    counts_[axis] = divide_up(shape[axis], std::max(cells / size, extent_[axis]));
    if (counts_[axis] > 0) extent_[axis] = divide_up(shape[axis], counts_[axis]);
    size *= extent_[axis];
  }
}

Box TileGrid::at(Index tile) const {
  Box box = Box::whole(counts_).element(tile);
  for (Index axis = 0; axis < box.ndim(); ++axis) {
    box.lower[axis] *= extent_[axis];
    box.extent[axis] = std::min(extent_[axis], shape_[axis] - box.lower[axis]);
  }
  return box;
}

TileGrid tiles_in_time(const InputFile& input, const Shape& shape, Index time, const Shape& whole,
                       Index cell_bytes, Index shortest) {
  constexpr Index kTileBytes = 16 * kMiB;  // enough to hide the planning of each
  Shape smallest(shape.size(), 1);
  smallest[time] = shortest;
  const Index cells = std::min(kTileBytes, input.memory / 2) / std::max<Index>(cell_bytes, 1);
  return {shape, fastest_first(std::ssize(shape), whole), cells, input.context.size(), smallest};
}

void PlanBuffers::load(const Plan& plan, const SignalArray& source, const Shape& origin,
                       Direction direction) {
  const Layout& from = direction == Direction::forward ? plan.signal() : plan.spectrum();
  in = in_memory_.sized_for(from);
  out = out_memory_.sized_for(direction == Direction::forward ? plan.spectrum() : plan.signal());
  source.read_padded(Box{from.lower, from.extent}.moved_by(origin), from.dtype, in.data());
}

void compute_tiles(const InputFile& input, const Shape& batch, const TileGrid& tiles,
                   const NamedValues& options, const SignalArray& out,
                   const std::function<Plan(const Shape&, const Options&)>& make_plan) {
  PlanBuffers buffers;
  const Index bytes = 4 * product(tiles.extent()) * bytes_of(out.dtype);
  distribute_work(input.context, tiles.count(), bytes, [&](Index number) {
    const Box tile = tiles.at(number);
    Box signal = Box::whole(input.shape);
    Box part = tile;
    Shape whole = out.shape;
    for (const Index axis : batch) {
      signal = signal.with(axis, tile.along(axis));
      part.lower[axis] = 0;
      whole[axis] = tile.extent[axis];
    }
    Options chosen = local_options(options);
    if (part.extent != whole)
      chosen.set("spectrum_lower", part.lower).set("spectrum_extent", part.extent);
    const Plan plan = make_plan(signal.extent, chosen);
    input.check_fits(plan);
    out.write(tile, buffers.run(plan, input, signal.lower));
  });
}

void copy_array(const SignalArray& in, const SignalArray& out) {
  const Index cells = kCopyTileBytes / bytes_of(in.dtype);
  const TileGrid runs(in.shape, in.file_order, static_cast<Index>(std::sqrt(cells)), 1);
  const TileGrid tiles(in.shape, fastest_first(in.ndim()), cells, 1, runs.extent());
  std::vector<std::byte> values(product(tiles.extent()) * bytes_of(in.dtype));
  for (Index tile = 0; tile < tiles.count(); ++tile) {
    in.read(tiles.at(tile), values.data());
    out.write(tiles.at(tile), values.data());
  }
}

}  // namespace dfft::cli
