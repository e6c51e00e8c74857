// Cosine and sine transforms: a pipeline for each axis.
#include <algorithm>

#include "core/error.hpp"
#include "plan/spectral/partitions.hpp"

namespace dfft::spectral {
namespace {

constexpr Index kLongest = Index{1} << 29;  // so that a GatherTerm's indices hold twice that

// The parts of complex numbers are transformed alike, as one more axis of the batch.
ArrayView as_reals(ArrayView view) {
  if (!is_complex(view.dtype)) return view;
  view.dtype = real_type(view.dtype);
  view.box.lower.insert(view.box.lower.begin(), 0);
  view.box.extent.insert(view.box.extent.begin(), 2);
  view.strides.insert(view.strides.begin(), bytes_of(view.dtype));
  return view;
}

void add_axis(Program& program, const Trigonometric& transform, Index axis, const ArrayView& in,
              const ArrayView& out) {
  if (out.box.empty()) return;
  const Dims axes = {axis + (is_complex(in.dtype) ? 1 : 0)};
  const LoadLines load{Lines(as_reals(in), axes)};
  const StoreLines store{Lines(as_reals(out), axes)};
  program.add(RowPipeline::of_lines(
      concat(transform.sine ? "dst" : "dct", transform.type, " along axis ", axis), load,
      {transform}, store));
}

// The inverse of type 2 is type 3, and the other way round; types 1 and 4 are their own.
Trigonometric transform_of(const SpectralRequest& request, std::size_t i, Direction direction) {
  const FftProblem& problem = request.problem;
  const Dims& types = request.options.integers(Key::type);
  const bool sine = request.kind == PlanKind::dst;
  const Index type = types[types.size() == 1 ? 0 : i];
  const Index length = problem.lengths[i];
  const Index extent = problem.shape[problem.axes[i]];
  const Index least = !sine && type == 1 ? 2 : 1;
  if (length < least || length > kLongest || extent == 0) {
    fail(DFFT_ERROR_ARGUMENT, "axis ", problem.axes[i], " has ",
         std::min(extent, length) < least ? std::min(extent, length) : length,
         " samples; a transform of type ", type, " takes from ", least, " to 2^29");
  }
  const bool forward = direction == Direction::forward;
  Trigonometric transform{sine,
                          static_cast<int>(forward || type == 1 || type == 4 ? type : 5 - type),
                          length, problem.norm == Norm::ortho, 1};
  transform.scale = norm_factor(problem.norm, direction, static_cast<double>(transform.period()));
  return transform;
}

// Boxes that are whole along `axis`. The longest other axis is cut; without one, rank 0 has all.
Partition lines_along(Index axis, const Dims& shape, int ranks) {
  const Dims others = other_axes(shape.size(), {axis});
  if (!others.empty()) {
    return split(Box::whole(shape),
                 {std::ranges::max(others, {}, [&](Index a) { return shape[a]; })}, {ranks});
  }
  Partition boxes(ranks, Box::whole({0}));
  boxes[0] = Box::whole(shape);
  return boxes;
}

// Axes that the ranks hold whole go first. For each of the others the array is redistributed.
void write_program(Program& program, const SpectralRequest& request, const PlanningContext& context,
                   Direction direction, DistributedArray now, const DistributedArray& end) {
  const FftProblem& problem = request.problem;
  Dims order = all_axes(problem.axes.size());
  std::ranges::stable_partition(
      order, [&](Index i) { return are_whole(now.boxes, now.shape, {problem.axes[i]}); });
  const auto holding = [&](const Dims& shape, const Partition& boxes) {
    if (shape == end.shape && boxes == end.boxes && now.view.first.buffer != buffer::kScratch &&
        are_whole(boxes, shape, problem.axes)) {
      return end;
    }
    return DistributedArray{shape, boxes,
                            program.scratch(boxes[context.placement.rank], problem.dtype)};
  };
  const auto move_to = [&](DistributedArray next) {
    if (!Box::whole(now.shape).empty())
      add_redistribution(program, context, now, next, Dims(now.shape.size(), 0));
    now = std::move(next);
  };
  for (const Index i : order) {
    const Index axis = problem.axes[i];
    const Trigonometric transform = transform_of(request, i, direction);
    if (!are_whole(now.boxes, now.shape, {axis})) {
      move_to(holding(now.shape, lines_along(axis, now.shape, context.placement.size)));
    }
    Dims shape = now.shape;
    shape[axis] = end.shape[axis];
    Partition boxes = now.boxes;
    for (Box& box : boxes) {
      if (box.extent[axis] == now.shape[axis]) box = with_range(box, axis, {0, shape[axis]});
    }
    const bool arrives = i == order.back() && boxes == end.boxes;
    // Lines go back to where they came from, if that is scratch of the right shape.
    const DistributedArray next = arrives ? end
                                  : now.view.first.buffer == buffer::kScratch && shape == now.shape
                                      ? now
                                      : holding(shape, boxes);
    add_axis(program, transform, axis, now.view, next.view);
    now = next;
  }
  if (now.view.first.buffer != buffer::kOut) move_to(end);
}

}  // namespace

PlanDraft plan_trigonometric(const SpectralRequest& request, const PlanningContext& context) {
  const FftProblem& problem = request.problem;
  const std::size_t types = request.options.integers(Key::type).size();
  if (types != 1 && types != problem.axes.size()) {
    fail(DFFT_ERROR_ARGUMENT, "option type has ", types, " values; it needs 1, or naxes, which is ",
         problem.axes.size());
  }
  Dims shape = problem.shape;
  for (std::size_t i = 0; i < problem.axes.size(); ++i) {
    shape[problem.axes[i]] = transform_of(request, i, Direction::forward).length;
  }
  const Partition from =
      context.boxes.signal.value_or(default_boxes(problem, problem.shape, context));
  const Partition to = context.boxes.spectrum ? *context.boxes.spectrum
                       : context.boxes.signal ? split_alike(from, problem.shape, shape)
                                              : default_boxes(problem, shape, context);
  if (problem.gives_boxes()) {
    const std::string cover_error = cover_error_of(from, problem.shape, "signal");
    if (!cover_error.empty()) fail(DFFT_ERROR_ARGUMENT, cover_error);
    if (const std::string other = cover_error_of(to, shape, "spectrum"); !other.empty())
      fail(DFFT_ERROR_ARGUMENT, other);
  }
  const PlanArray signal =
      array_of(problem.shape, problem.dtype, from[context.placement.rank], problem.signal);
  const PlanArray spectrum =
      array_of(shape, problem.dtype, to[context.placement.rank], problem.spectrum);
  if (problem.in_place && (from != to || signal.layout.strides != spectrum.layout.strides)) {
    fail(DFFT_ERROR_UNSUPPORTED,
         "option in_place is 1, but the sides differ in their boxes or strides; ",
         "make them alike, or use two buffers");
  }
  PlanDraft draft{signal, spectrum};
  using enum Direction;
  write_program(draft.forward, request, context, forward,
                {problem.shape, from, draft.input(forward)}, {shape, to, draft.output(forward)});
  write_program(draft.program_for(inverse), request, context, inverse,
                {shape, to, draft.input(inverse)}, {problem.shape, from, draft.output(inverse)});
  return draft;
}

}  // namespace dfft::spectral
