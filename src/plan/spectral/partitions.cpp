#include "plan/spectral/partitions.hpp"

#include <algorithm>
#include <ranges>

#include "core/checked.hpp"

namespace dfft::spectral {
namespace {

Box nothing_like(const Dims& shape) { return Box::whole(Dims(shape.size(), 0)); }

Box needs_of(const Box& results, const InputBoxFunction& needs, const Dims& shape) {
  return results.empty() ? nothing_like(shape) : needs(results);
}

// The results that need nothing but what is held; if there are none, an empty range at their end.
Range inner_range(const Box& results, Index axis, const Box& held, const InputBoxFunction& needs) {
  const Range all = range_of(results, axis);
  const auto is_held = [&](Range range) {
    return contains(held, needs(with_range(results, axis, range)));
  };
  if (results.empty() || is_held(all)) return all;
  const Index middle = all.begin + all.size() / 2;
  if (!is_held({middle, middle + 1})) return {all.end, all.end};
  const auto first_false = [](Index begin, Index end, const auto& test) {
    const auto indices = std::views::iota(begin, end);
    return begin +
           static_cast<Index>(std::ranges::partition_point(indices, test) - indices.begin());
  };
  const Index begin = first_false(all.begin, middle, [&](Index i) {
    return !is_held({i, middle + 1});
  });
  return {begin, first_false(middle + 1, all.end, [&](Index i) {
            return is_held({begin, i + 1});
          })};
}

}  // namespace

Signals signals_of(const ArrayView& view, Index step_axis, std::optional<Index> pitch_axis) {
  Signals signals{view.dtype, view.first, {}, {}};
  for (const Index axis : all_axes(view.strides.size())) {
    const Index stride = view.strides[axis];
    if (axis == step_axis || axis == pitch_axis) {
      (axis == step_axis ? signals.step : signals.pitch) = stride;
      signals.origin.offset -= view.box.lower[axis] * stride;
    } else {
      signals.batch.push_back(view.box.extent[axis]);
      signals.strides.push_back(stride);
    }
  }
  join_axes(signals.batch, signals.strides);
  return signals;
}

PlanArray array_of(const Dims& shape, DType dtype, const Box& box, const RequestedBox& request) {
  Layout{dtype, Box::whole(shape), packed_strides(shape)}.byte_range();  // fails if it overflows
  return {shape, {dtype, box, request.strides.value_or(packed_strides(box.extent))}};
}

ArrayView add_response_array(PlanDraft& draft, const SpectralRequest& request, Dims shape,
                             DType dtype, const Box& box) {
  const Index ndim = std::ssize(shape);
  Dims varying = request.problem.axes;
  for (const Index given : request.options.has(Key::channel_axes)
                               ? request.options.integers(Key::channel_axes)
                               : Dims{}) {
    const Index axis = given < 0 ? given + ndim : given;
    if (axis < 0 || axis >= ndim || is_listed(varying, axis)) {
      fail(DFFT_ERROR_ARGUMENT, "option channel_axes has ", given, "; list only axes of the shape ",
           request.problem.shape, " that are not transformed, each once");
    }
    varying.push_back(axis);
  }
  const Dims shared = other_axes(ndim, varying);
  Box own = box;
  for (const Index axis : all_axes(ndim)) {
    if (is_listed(shared, axis)) own = with_range(own, axis, {0, shape[axis] = 1});
    // An empty box may lie anywhere.
    own.extent[axis] = std::min(own.extent[axis], shape[axis]);
    own.lower[axis] = std::clamp<Index>(own.lower[axis], 0, shape[axis] - own.extent[axis]);
  }
  const PlanArray& response = draft.response.emplace(array_of(shape, dtype, own, {}));
  draft.response_bytes = response.touched.size();
  ArrayView view = ArrayView::of(response.layout, {buffer::kOperand});
  view.box = box;
  for (const Index axis : shared) view.strides[axis] = 0;
  // A tile's part of the array must be packed too, so tiles cut only the axes before the others.
  draft.tiles.operand_strides = view.strides;
  for (const Index axis : varying) {
    if (axis > std::ranges::min(request.problem.axes)) draft.tiles.uncut_axes.push_back(axis);
  }
  return view;
}

Index count_signals(const Box& box, Index axis) { return volume(with_range(box, axis, {0, 1})); }

Partition default_boxes(const FftProblem& problem, const Dims& shape,
                        const PlanningContext& context) {
  const ProcessGrid grid = choose_grid(problem, problem.axes, context.placement.size);
  return split(Box::whole(shape), grid.axes, grid.sides);
}

void check_within(const Partition& boxes, const Dims& shape, std::string_view side) {
  for (int rank = 0; rank < boxes.size(); ++rank) {
    if (contains(Box::whole(shape), boxes[rank])) continue;
    fail(DFFT_ERROR_ARGUMENT, "options ", side, "_lower and ", side, "_extent give rank ", rank,
         " the box ", describe(boxes[rank]), ", which reaches outside the shape ", shape);
  }
}

bool shares_signals(const Partition& boxes, const Dims& shape, Index axis) {
  if (are_whole(boxes, shape, {axis})) return false;
  if (!are_whole(boxes, shape, other_axes(shape.size(), {axis}))) {
    fail(DFFT_ERROR_UNSUPPORTED, "the ranks split both the batch and time, but this plan combines ",
         "all of each signal; split one of them, as distribution=auto and slab do");
  }
  return true;
}

SidePartitions SidePartitions::of(const FftProblem& problem, const PlanningContext& context,
                                  const Dims& result_shape,
                                  const std::optional<Partition>& given_results,
                                  const InputBoxFunction& needs) {
  const std::optional<Partition>& given_signal = context.boxes.signal;
  if (given_signal) check_within(*given_signal, problem.shape, "signal");
  if (!given_results) {
    if (!given_signal) {
      return {default_boxes(problem, problem.shape, context),
              default_boxes(problem, result_shape, context)};
    }
    const std::string cover_error = find_cover_error(*given_signal, problem.shape, "signal");
    if (!cover_error.empty()) fail(DFFT_ERROR_ARGUMENT, cover_error);
    return {*given_signal, split_alike(*given_signal, problem.shape, result_shape)};
  }
  check_within(*given_results, result_shape, "spectrum");
  const Partition needed = given_results->with_each(
      [&](const Box& box, int) { return needs_of(box, needs, problem.shape); });
  if (!given_signal) return {needed, *given_results};
  if (!given_signal->contains_each(needed)) {
    const std::string cover_error = find_cover_error(*given_signal, problem.shape, "signal");
    if (!cover_error.empty()) {
      fail(DFFT_ERROR_ARGUMENT, "this rank's results need ",
           describe(needed[context.placement.rank]),
           " of the signal; either every rank holds what it needs, or they share it all out, but ",
           cover_error);
    }
  }
  return {*given_signal, *given_results};
}

std::vector<OutputWithInput> fetch(Program& program, const PlanningContext& context,
                                   const DistributedArray& held, const Partition& results,
                                   Index axis, const InputBoxFunction& needs, bool periodic) {
  std::vector<Range> inner;
  for (int rank = 0; rank < results.size(); ++rank) {
    inner.push_back(inner_range(results[rank], axis, held.boxes[rank], needs));
  }
  const Box own = results[context.placement.rank];
  const Range own_inner = inner[context.placement.rank];
  std::vector<OutputWithInput> regions;
  if (const Box box = with_range(own, axis, own_inner); !box.empty()) {
    regions.push_back({box, held.view.part(needs(box))});
  }
  for (const bool before : {true, false}) {
    const auto edge_of = [&](int rank) {
      const Range all = range_of(results[rank], axis);
      return with_range(
          results[rank], axis,
          before ? Range{all.begin, inner[rank].begin} : Range{inner[rank].end, all.end});
    };
    const Partition halos = results.with_each(
        [&](const Box& /*all*/, int rank) { return needs_of(edge_of(rank), needs, held.shape); });
    const ArrayView halo = program.scratch(halos[context.placement.rank], held.view.dtype);
    if (largest_volume(halos) > 0 && !Box::whole(held.shape).empty())
      add_redistribution(program, context, held, {held.shape, halos, halo},
                         Dims(held.shape.size(), periodic ? 1 : 0));
    if (const Box edge = edge_of(context.placement.rank); !edge.empty())
      regions.push_back({edge, halo});
  }
  return regions;
}

}  // namespace dfft::spectral
