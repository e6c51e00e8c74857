#include "out_of_core/transform.hpp"

#include "out_of_core/transpose.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {
namespace {

// Tiles of whole rows stay in the cache from the read to the write. Any other tile is read in many
// short runs, and so had better be large.
constexpr Index kCachedTileBytesPerThread = kMiB;
constexpr Index kScatteredTileBytes = 256 * kMiB;
// Lines side by side in such a tile. With fewer, two transpositions take less time than its runs.
constexpr Index kFewestLines = 128;

// What one transform takes: of the batch axes, one index.
struct FftMemory {
  double arrays;
  double working;
};

Shape one_of_the_batch(const FftRequest& transform, const Shape& shape) {
  Shape one(shape.size(), 1);
  for (const Index axis : transform.axes) one[axis] = shape[axis];
  return one;
}

FftMemory cost_of(const FftRequest& transform, const Shape& shape) {
  const Shape one = one_of_the_batch(transform, shape);
  const auto bytes = [](const Shape& extents, Dtype dtype) {
    return static_cast<double>(product(extents) * bytes_of(dtype));
  };
  FftMemory cost{bytes(transform.in_shape(one), transform.in_dtype()) +
                     bytes(transform.out_shape(one), transform.out_dtype()),
                 0};
  // Between its axes, or before it becomes a real kind, the spectrum needs room of its own.
  const bool in_steps = transform.axes.size() > 1 || !transform.inverse();
  if (in_steps && transform.out_dtype() != complex_type(transform.dtype)) {
    cost.arrays += bytes(transform.out_shape(one), complex_type(transform.dtype));
  }
  // A window is made in double precision, and kept in the signal's.
  const double window_bytes = transform.has_window() ? 16 : 0;
  for (const Index length : transform.lengths) {
    cost.working +=
        working_bytes(transform.dtype, length) + window_bytes * static_cast<double>(length);
  }
  return cost;
}

void in_tiles(const InputFile& job, const FftRequest& transform, SignalArray& in, FileArray& out,
              Index ranks) {
  const Shape shape = transform.in_shape(in.format.shape);
  const Index ndim = std::ssize(shape);
  const FftMemory cost = cost_of(transform, shape);
  const bool whole_rows = !in.format.interleaved &&
                          std::ranges::min(transform.axes) == ndim - std::ssize(transform.axes);
  const double room = std::min<double>(
      whole_rows ? kCachedTileBytesPerThread * job.threads : kScatteredTileBytes,
      static_cast<double>(job.memory) - cost.working * static_cast<double>(job.threads));
  const TileGrid tiling(shape, fastest_first(ndim, in.format.interleaved, transform.axes),
                        static_cast<Index>(room / cost.arrays), ranks);

  AlignedBuffer input;
  AlignedBuffer output;
  std::optional<Plan> plan;
  Shape planned;
  const auto bytes = static_cast<Index>(std::max(room, cost.arrays));
  distribute_work(job.context, ranks, tiling.count(), bytes, [&](Index tile) {
    const Box from = tiling.at(tile);
    const Box to{from.lower, transform.out_shape(from.extent)};
    if (from.extent != planned) plan = transform.plan(job.context, planned = from.extent, "local");
    std::byte* const values = input.at_least(from.size() * bytes_of(transform.in_dtype()));
    std::byte* const results = output.at_least(to.size() * bytes_of(transform.out_dtype()));
    in.read_padded(from, transform.in_dtype(), values);
    execute(*plan, transform.direction, values, results);
    out.write(to, results);
  });
}

// All ranks share each transform, and each reads and writes the box that the plan gives it. Returns
// false if the library has no such plan.
bool across_ranks(const InputFile& job, const FftRequest& transform, SignalArray& in,
                  FileArray& out) {
  const Shape shape = transform.in_shape(in.format.shape);
  const TileGrid batch(shape, fastest_first(std::ssize(shape), false, transform.axes), 1, 1);
  std::optional<Plan> plan;
  on_every_rank(job.context, [&] {
    try {
      plan = transform.plan(job.context, batch.extent(), "auto");
    } catch (const Error& error) {
      if (error.status() != Status::unsupported) throw;
    }
  });
  if (!plan) return false;

  const Layout& from = transform.inverse() ? plan->spectrum() : plan->signal();
  const Layout& to = transform.inverse() ? plan->signal() : plan->spectrum();
  AlignedBuffer input;
  AlignedBuffer output;
  for (Index number = 0; number < batch.count(); ++number) {
    const Shape origin = batch.at(number).lower;
    std::byte* values = nullptr;
    std::byte* results = nullptr;
    on_every_rank(job.context, [&] {
      values = input.at_least(bytes_of(from));
      results = output.at_least(bytes_of(to));
      in.read_padded(box_of(from).moved_by(origin), transform.in_dtype(), values);
    });
    on_every_rank(job.context, [&] {
      execute(*plan, transform.direction, values, results);
      out.write(box_of(to).moved_by(origin), results);
    });
  }
  return true;
}

// Moves the transformed axes to the end and back, through scratch files that only rank 0 sees.
void transposed(const InputFile& job, const FftRequest& transform, SignalArray& in,
                FileArray& out) {
  Shape order = fastest_first(std::ssize(in.format.shape), true, transform.axes);
  FftRequest moved = transform;
  for (Index& axis : moved.axes) {
    order.push_back(axis);
    axis = std::ssize(order) - 1;
  }
  Shape back(order.size());
  for (Index axis = 0; axis < std::ssize(order); ++axis) back[order[axis]] = axis;

  std::optional<FileArray> lines;
  std::optional<FileArray> results;
  on_every_rank(job.context, [&] {
    lines.emplace(File::scratch(), 0, in.format.dtype, permuted(in.format.shape, order));
    results.emplace(File::scratch(), 0, out.format.dtype, permuted(out.format.shape, order));
  });
  const auto run = [&](Transposition copy) {
    distribute_work(job.context, 1, copy.tiles(), Transposition::kTileBytes,
                    [&](Index tile) { copy.copy(tile); });
  };
  run({in, order, *lines});
  run_transform(job, moved, *lines, *results, 1);
  lines.reset();
  run({*results, back, out});
}

// One axis, and then the others, with a scratch file between. A half spectrum must be made first
// and undone last. Only rank 0 sees the scratch file, so it does all the work.
void in_passes(const InputFile& job, const FftRequest& transform, SignalArray& in, FileArray& out) {
  FftRequest leading = transform;
  leading.dtype = complex_type(transform.dtype);
  leading.axes = {transform.axes[0]};
  leading.lengths = {transform.lengths[0]};
  FftRequest rest = transform;
  rest.axes.erase(rest.axes.begin());
  rest.lengths.erase(rest.lengths.begin());
  FftRequest& first = transform.inverse() ? leading : rest;
  const FftRequest& second = transform.inverse() ? rest : leading;
  first.arguments = transform.arguments.without({"output", "log_floor"});

  std::optional<FileArray> between;
  on_every_rank(job.context, [&] {
    between.emplace(File::scratch(), 0, first.out_dtype(), first.out_shape(in.format.shape));
  });
  run_transform(job, first, in, *between, 1);
  run_transform(job, second, *between, out, 1);
}

}  // namespace

Dtype FftRequest::out_dtype() const {
  if (inverse()) return dtype;
  return arguments.option("output", "complex") == "complex" ? complex_type(dtype)
                                                            : real_type(dtype);
}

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

Plan FftRequest::plan(const Context& context, const Shape& shape,
                      const std::string& distribution) const {
  Options options = arguments.options({{"distribution", distribution}});
  options.set("length", lengths);
  return Plan::fft(context, dtype, inverse() ? out_shape(shape) : shape, {axes.begin(), axes.end()},
                   options);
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

// A transform of length 1 changes nothing, so it leaves only its last stage.
void convert_spectrum(const Context& context, const CommandLine& arguments, Dtype dtype,
                      Index count, const void* values, void* results) {
  Options options{{"distribution", "local"}};
  for (const char* key : {"output", "log_floor"}) {
    if (arguments.library_options.contains(key)) options.set(key, arguments.option(key, ""));
  }
  execute(Plan::fft(context, dtype, {count, 1}, {1}, options), Direction::forward, values, results);
}

void run_transform(const InputFile& job, const FftRequest& transform, SignalArray& in,
                   FileArray& out, Index ranks) {
  const Shape shape = transform.out_shape(in.format.shape);
  const Index count = product(shape) / product(one_of_the_batch(transform, shape));
  if (count == 0) return;
  const FftMemory cost = cost_of(transform, in.format.shape);
  const double alone = cost.arrays + cost.working;
  const auto memory = static_cast<double>(job.memory);
  // An exchange needs buffers as large as the arrays.
  const bool fits_shared = (alone + 2 * cost.arrays) / static_cast<double>(ranks) <= memory;
  if (ranks > 1 && (count == 1 || alone > memory) && fits_shared &&
      across_ranks(job, transform, in, out)) {
    return;
  }
  const Index side_by_side =
      product(shape, std::ranges::max(transform.axes) + 1, std::ssize(shape));
  const double room = std::min<double>(kScatteredTileBytes,
                                       memory - cost.working * static_cast<double>(job.threads));
  if (side_by_side > 1 &&
      room < cost.arrays * static_cast<double>(std::min(side_by_side, kFewestLines))) {
    return transposed(job, transform, in, out);
  }
  if (alone <= memory) return in_tiles(job, transform, in, out, ranks);

  const CommandLine& arguments = transform.arguments;
  if (arguments.option("detrend", "none") != "none" ||
      arguments.option("scaling", "none") != "none") {
    job.check_memory("with --detrend or --scaling, one transform", alone);
  }
  if (transform.axes.size() > 1) return in_passes(job, transform, in, out);
  run_four_step(job, transform, in, out, ranks, alone);
}

}  // namespace dfft::cli
