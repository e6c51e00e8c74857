// A plan whose result can be had in parts, each from its own stretch of the signal.
#pragma once

#include "input/file_array.hpp"
#include "input/input_file.hpp"
#include "out_of_core/tiles.hpp"
#include "out_of_core/transform.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {

// Tiles of `shape`, whose `time` axis may be cut down to `shortest`, and whose `whole` axes may
// not. One index of the other axes and of time stands for `cell_bytes` of input and output.
inline TileGrid tiles_in_time(const InputFile& job, const Shape& shape, Index time,
                              const Shape& whole, Index cell_bytes, Index shortest) {
  constexpr Index kTileBytes = 16 * kMiB;  // enough to hide the planning of each
  const Shape cut = fastest_first(std::ssize(shape), job.format().interleaved, whole);
  Shape smallest(shape.size(), 1);
  smallest[time] = shortest;
  const Index bytes = std::min(kTileBytes, job.memory / 2);
  return {shape, cut, bytes / std::max<Index>(cell_bytes, 1), job.context.size(), smallest};
}

// Collective. Planning a long frame takes much memory itself, so that is judged first: each thread
// transforms a frame, and the window and the bins' frequencies are kept in double precision.
inline void check_frame_fits(const InputFile& job, const CommandLine& arguments) {
  Index length = 0;
  for (const char* key : {"window_length", "length"}) {
    length = std::max(
        length, integer_list(flag_for(key), arguments.option(key, "1"), 1, kMaxIndex / 1024)[0]);
  }
  const double bytes =
      2.25 * working_bytes(job.format().dtype, length) * static_cast<double>(job.threads) +
      static_cast<double>(length * (32 + 4 * bytes_of(complex_type(job.format().dtype))));
  if (bytes > 4 * kMiB) job.check_memory(concat("a frame of ", length, " samples"), bytes);
}

struct PiecewisePlan {
  Dtype dtype;  // of the signal
  Shape batch;  // the axes that the signal and the result have in common
  CommandLine arguments;
  std::function<Plan(const Shape& signal_shape, const Options&)> plan;

  // Collective. Computes the tiles of the result, and shows each to `visit` once it is written.
  void run(const InputFile& job, const TileGrid& tiling, FileArray& out,
           const std::function<void(const Box&, std::byte*)>& visit) const {
    AlignedBuffer input;
    AlignedBuffer output;
    const Index tile_bytes = product(tiling.extent()) * bytes_of(out.format.dtype);
    distribute_work(
        job.context, job.context.size(), tiling.count(), 4 * tile_bytes, [&](Index number) {
          const Box tile = tiling.at(number);
          Shape shape = job.format().shape;
          Shape origin(shape.size());
          Box part = tile;
          bool cut = false;
          for (Index axis = 0; axis < tile.ndim(); ++axis) {
            if (std::ranges::count(batch, axis) > 0) {
              shape[axis] = tile.extent[axis];
              std::swap(origin[axis], part.lower[axis]);
            } else if (tile.extent[axis] < out.format.shape[axis]) {
              cut = true;
            }
          }
          Options options = arguments.options({{"distribution", "local"}});
          if (cut) options.set("spectrum_lower", part.lower);
          if (cut) options.set("spectrum_extent", part.extent);
          const Plan planned = plan(shape, options);

          job.check_fits(planned);
          std::byte* const values = input.at_least(bytes_of(planned.signal()));
          std::byte* const results = output.at_least(bytes_of(planned.spectrum()));
          job.signals->read_padded(box_of(planned.signal()).moved_by(origin), dtype, values);
          execute(planned, Direction::forward, values, results);
          out.write(tile, results);
          if (visit) visit(tile, results);
        });
  }
};

}  // namespace dfft::cli
