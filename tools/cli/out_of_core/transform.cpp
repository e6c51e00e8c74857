#include "out_of_core/transform.hpp"

namespace dfft::cli {
namespace {

// Tiles of whole rows stay in the cache from the read to the write. Any other tile is read in many
// short runs, and so had better be large.
constexpr Index kCachedTileBytesPerThread = kMiB;
constexpr Index kScatteredTileBytes = 256 * kMiB;
// Lines side by side in such a tile. With fewer, two transpositions take less time than its runs.
constexpr Index kFewestLines = 128;

// The ways to transform `in` to `out`.
struct FftMethods {
  const InputFile& input;
  const FftRequest& fft;
  const SignalArray& in;
  const SignalArray& out;
  const Shape shape = fft.in_shape(in.shape);
  const TileGrid transforms{shape, fastest_first(in.ndim(), fft.axes), 1, 1};  // one in each tile

  // The bytes of one transform's input and output.
  double array_bytes() const {
    const Dtype spectrum = complex_type(fft.dtype);
    Index out_bytes = bytes_of(fft.out_dtype());
    // Between its axes, or before it becomes a real kind, the spectrum needs room of its own.
    if (fft.out_dtype() != spectrum && (fft.axes.size() > 1 || !fft.inverse()))
      out_bytes += bytes_of(spectrum);
    const Index in_bytes = bytes_of(fft.inverse() ? spectrum : fft.dtype);
    return static_cast<double>(product(transforms.extent())) * in_bytes +
           static_cast<double>(product(fft.out_shape(transforms.extent()))) * out_bytes;
  }

  // And what it takes besides. A window is made in double precision, and kept in the signal's.
  double other_bytes() const {
    double bytes = 0;
    for (const Index length : fft.lengths)
      bytes += working_bytes(fft.dtype, length) + (fft.has_window() ? 16. : 0.) * length;
    return bytes;
  }

  // Each rank transforms its own tiles, of at most `room` bytes.
  void in_tiles(const Context& context, double room) const {
    const TileGrid tiles(shape, fastest_first(in.ndim(), fft.axes),
                         static_cast<Index>(room / array_bytes()), context.size());
    PlanBuffers buffers;
    Plan plan;
    Shape planned;
    const auto bytes = static_cast<Index>(std::max(room, array_bytes()));
    distribute_work(context, tiles.count(), bytes, [&](Index number) {
      const Box tile = tiles.at(number);
      if (tile.extent != planned) plan = fft.plan(context, planned = tile.extent, "local");
      out.write({tile.lower, fft.out_shape(tile.extent)},
                buffers.run(plan, in, tile.lower, fft.direction));
    });
  }

  // All ranks share each transform, and each reads and writes the box that the plan gives it.
  // Returns false if the library has no such plan.
  bool across_ranks(const Context& context) const {
    Plan plan;
    on_every_rank(context, [&] {
      try {
        plan = fft.plan(context, transforms.extent(), "auto");
      } catch (const Error& error) {
        if (error.status() != Status::unsupported) throw;
      }
    });
    const Layout& to = fft.inverse() ? plan.signal() : plan.spectrum();
    PlanBuffers buffers;
    for (Index number = 0; plan && number < transforms.count(); ++number) {
      const Shape origin = transforms.at(number).lower;
      on_every_rank(context, [&] { buffers.load(plan, in, origin, fft.direction); });
      on_every_rank(context, [&] {
        plan.exec(fft.direction, buffers.in, buffers.out);
        out.write(Box{to.lower, to.extent}.moved_by(origin), buffers.out.data());
      });
    }
    return static_cast<bool>(plan);
  }

  // Moves the transformed axes to the end and back, through scratch files.
  void with_axes_last(const Context& alone) const {
    Shape order = fastest_first(in.ndim(), fft.axes);
    std::ranges::reverse(order);
    FftRequest moved = fft;
    for (Index& axis : moved.axes) {
      order.push_back(axis);
      axis = std::ssize(order) - 1;
    }
    Shape back(order.size());
    for (Index axis = 0; axis < in.ndim(); ++axis) back[order[axis]] = axis;

    const SignalArray view = transposed(in, order);
    const SignalArray results = scratch_array(out.dtype, moved.out_shape(view.shape));
    SignalArray lines = scratch_array(in.dtype, view.shape);
    copy_array(view, lines);
    run_transform(alone, input, moved, std::exchange(lines, {}), results);
    copy_array(transposed(results, back), out);
  }

  // One axis, and then the others, with a scratch file between. A half spectrum must be made first
  // and undone last.
  void in_passes(const Context& alone) const {
    FftRequest leading{
        complex_type(fft.dtype), fft.direction, {fft.axes[0]}, {fft.lengths[0]}, fft.options};
    FftRequest rest = fft;
    rest.axes.erase(rest.axes.begin());
    rest.lengths.erase(rest.lengths.begin());
    FftRequest& first = fft.inverse() ? leading : rest;
    first.options = fft.options.without({"output", "log_floor"});
    const SignalArray between = scratch_array(first.out_dtype(), first.out_shape(in.shape));
    run_transform(alone, input, first, in, between);
    run_transform(alone, input, fft.inverse() ? rest : leading, between, out);
  }
};

}  // namespace

Shape FftRequest::in_shape(Shape shape) const {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] = inverse() ? lengths[i] : std::min(shape[axes[i]], lengths[i]);
  }
  if (inverse() && !is_complex(dtype)) shape[axes.back()] = lengths.back() / 2 + 1;
  return shape;
}

Shape FftRequest::out_shape(Shape shape) const {
  for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = lengths[i];
  if (!inverse() && !is_complex(dtype)) shape[axes.back()] = lengths.back() / 2 + 1;
  return shape;
}

Plan FftRequest::plan(const Context& context, const Shape& shape, const char* distribution) const {
  return Plan::fft(context, dtype, inverse() ? out_shape(shape) : shape, {axes.begin(), axes.end()},
                   to_options(options, {{"distribution", distribution}}).set("length", lengths));
}

void run_transform(const Context& context, const InputFile& input, const FftRequest& fft,
                   const SignalArray& in, const SignalArray& out) {
  if (product(out.shape) == 0) return;
  const FftMethods methods{input, fft, in, out};
  const double arrays = methods.array_bytes();
  const double alone = arrays + methods.other_bytes();
  const auto memory = static_cast<double>(input.memory);
  // An exchange needs buffers as large as the arrays.
  const bool fits_shared = (alone + 2 * arrays) / context.size() <= memory;
  const bool needs_sharing = methods.transforms.count() == 1 || alone > memory;
  if (context.size() > 1 && needs_sharing && fits_shared && methods.across_ranks(context)) return;

  const bool whole_rows = std::ranges::min(fft.axes) == in.ndim() - std::ssize(fft.axes);
  const double room =
      std::min<double>(whole_rows ? kCachedTileBytesPerThread * input.threads : kScatteredTileBytes,
                       memory - methods.other_bytes() * static_cast<double>(input.threads));
  const Index side_by_side = product(in.shape, std::ranges::max(fft.axes) + 1, in.ndim());
  const bool transposes = side_by_side > 1 && room < arrays * std::min(side_by_side, kFewestLines);
  if (!transposes && alone <= memory) return methods.in_tiles(context, room);

  const bool needs_whole = fft.options.text("detrend", "none") != "none" ||
                           fft.options.text("scaling", "none") != "none";
  on_every_rank(context, [&] {
    if (transposes) return;
    if (needs_whole) input.check_fits("with --detrend or --scaling, one transform", alone);
    if (fft.axes.size() == 1 && fft.has_window())
      input.check_fits("with a window, one transform", alone, ", or use dfft psd");
  });
  if (!transposes && fft.axes.size() == 1) return run_four_step(context, input, fft, in, out);
  // No other rank would see the scratch files, so rank 0 does all the work.
  distribute_without_timeout(context, 1, [&](const Context& first_rank, Index) {
    transposes ? methods.with_axes_last(first_rank) : methods.in_passes(first_rank);
  });
}

// A transform of length 1 changes nothing, so it leaves only its last stage.
Span convert_spectrum(const Context& context, const NamedValues& options, ConstSpan values,
                      AlignedBuffer& results) {
  NamedValues last_stage = options;
  std::erase_if(last_stage, [](auto& one) {
    return !is_one_of(one.first, {"output", "log_floor"});
  });
  const Plan plan =
      Plan::fft(context, values.dtype(), {values.count(), 1}, {1}, local_options(last_stage));
  const Span out = results.sized_for(plan.spectrum());
  plan.forward(values, out);
  return out;
}

// A length with a large prime factor becomes a longer convolution. The factors are a little above
// the peak memory that was measured at lengths near 2^23.
double working_bytes(Dtype dtype, Index length) {
  Index rest = length;
  for (const Index prime : {2, 3, 5, 7, 11, 13}) {
    while (rest > 0 && rest % prime == 0) rest /= prime;
  }
  return static_cast<double>(length * bytes_of(complex_type(dtype))) * (rest > 1 ? 9 : 1.25);
}

// Planning a long frame takes much memory itself, so that is judged first: each thread transforms a
// frame, and the window and the bins' frequencies are kept in double precision.
void check_frames_fit(const InputFile& input, const NamedValues& options) {
  if (input.length() == 0) input.refuse_no_samples();
  Index length = 1;
  for (const char* key : {"window_length", "length"}) {
    for (const Index given : read_list(options, key, 1, INT64_MAX / 1024))
      length = std::max(length, given);
  }
  const double bytes =
      2.25 * working_bytes(input.dtype, length) * static_cast<double>(input.threads) +
      static_cast<double>(length * (32 + 4 * bytes_of(complex_type(input.dtype))));
  if (bytes > 4 * kMiB) input.check_fits(concat("a frame of ", length, " samples"), bytes);
}

}  // namespace dfft::cli
