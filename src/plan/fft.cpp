#include "plan/fft.hpp"

#include "core/error.hpp"
#include "plan/distributed/distributed_fft.hpp"

namespace dfft {
namespace {

int input_buffer(const FftProblem& problem) {
  return problem.in_place ? buffer::kOut : buffer::kIn;
}

// Zeros, where the output is longer than the transform, or where an empty signal is padded.
void add_margins(Program& program, ArrayView rest, const Dims& computed) {
  Copies zeros;
  for (const Index axis : all_axes(computed.size())) {
    const Index end = range_of(rest.box, axis).end;
    const ArrayView margin = rest.within(with_range(rest.box, axis, {computed[axis], end}));
    if (!margin.box.empty()) zeros.push_back({margin.box.extent, std::nullopt, margin});
    rest = rest.within(with_range(rest.box, axis, {0, computed[axis]}));
  }
  program.add(std::move(zeros));
}

ArrayView view_of(const SideDistribution& side, int buffer, const Dims& shape) {
  return ArrayView::of(side.layout, {buffer}).within(Box::whole(shape));
}

// The passes of one direction, or of a round trip, through a transform's phases.
class PassList {
 public:
  PassList(Program& program, const FftProblem& problem, const Decomposition& parts,
           const PlanningContext& context)
      : parts_(parts), takes_pieces_(context.fuses != nullptr) {
    Dims done;
    for (const FftPhase& phase : parts.phases) {
      const DType dtype = problem.dtype_after(done);
      const Index length = problem.length_along(phase.axes.front());
      split_axes_.push_back(phase.splits_axis()
                                ? make_split_axis_fft(phase, length, dtype, context, program)
                                : nullptr);
      done.insert(done.end(), phase.axes.begin(), phase.axes.end());
      const Dims order = all_axes(problem.shape.size());
      formats_.push_back({TileFormat{dtype, phase.before, order},
                          TileFormat{problem.dtype_after(done), phase.after, order}});
    }
  }

  // Through the first `count` phases, or back.
  std::vector<DistributedFftPass> one_way(AxisSteps& steps, Direction direction,
                                          std::size_t count) const {
    const bool forward = direction == Direction::forward;
    std::vector<DistributedFftPass> passes;
    for (std::size_t n = 0; n < count; ++n) {
      const std::size_t i = forward ? n : count - 1 - n;
      const Dims& axes = parts_.phases[i].axes;
      DistributedFftPass& pass =
          passes.emplace_back(pass_of(i, formats_[i][forward ? 0 : 1], formats_[i][forward ? 1 : 0],
                                      [&steps, &axes, direction](const auto& from, const auto& to) {
                                        return steps.add(direction, axes, from, to);
                                      }));
      pass.work_needs_no_tiles = steps.is_one_transform(axes, direction);
      pass.split_axis = split_axes_[i].get();
      pass.direction = direction;
      pass.scale = steps.scale_of(axes, direction);
    }
    return passes;
  }

  std::vector<DistributedFftPass> round_trip(AxisSteps& steps, const Response& response) const {
    const std::size_t last = formats_.size() - 1;
    const Dims& axes = parts_.phases[last].axes;
    std::vector<DistributedFftPass> passes = one_way(steps, Direction::forward, last);
    passes.push_back(pass_of(last, formats_[last][0], formats_[last][0],
                             [&steps, &axes, &response](const auto& from, const auto& to) {
                               return steps.add_round_trip(axes, response, from, to);
                             }));
    std::ranges::move(one_way(steps, Direction::inverse, last), std::back_inserter(passes));
    return passes;
  }

 private:
  // `work` takes either whole tiles or Pieces.
  DistributedFftPass pass_of(std::size_t phase, const TileFormat& in, const TileFormat& out,
                             const auto& work) const {
    DistributedFftPass pass{&parts_.phases[phase], in, out, work};
    if (takes_pieces_) pass.work_on_pieces = work;
    return pass;
  }

  const Decomposition& parts_;
  bool takes_pieces_;
  std::vector<std::unique_ptr<SplitAxisFft>> split_axes_;
  std::vector<std::array<TileFormat, 2>> formats_;  // before and after each phase
};

// `passes` is there unless the parts are local.
void add_direction(Program& program, const FftProblem& problem, const Decomposition& parts,
                   const PlanningContext& context, const PassList* passes, Direction direction,
                   int in, int out) {
  const bool forward = direction == Direction::forward;
  const SideDistribution& input = forward ? parts.signal : parts.spectrum;
  const SideDistribution& output = forward ? parts.spectrum : parts.signal;
  const Dims read = forward ? problem.used_shape() : problem.spectrum_shape();
  Dims written = forward ? problem.spectrum_shape() : problem.used_shape();
  AxisSteps steps(program, problem, context);
  if (passes == nullptr) {
    steps.add(direction, problem.axes, view_of(input, in, read), view_of(output, out, written));
  } else {
    add_passes(program, problem, context, passes->one_way(steps, direction, parts.phases.size()),
               {input, in}, {output, out});
    if (parts.phases.empty()) std::ranges::fill(written, 0);
  }
  add_margins(program, ArrayView::of(output.layout, {out}), written);
}

// The same boxes, in a buffer of the workspace.
SideDistribution packed_in(Program& program, SideDistribution side, int buffer) {
  Layout& layout = side.layout;
  layout.dtype = computed_type(layout.dtype);
  layout.strides = packed_strides(layout.box.extent);
  program.reserve(ArrayView::of(layout, {buffer}));
  return side;
}

// Only a plain FFT can overwrite its input with an array that lies otherwise.
bool needs_copy_aside(const FftProblem& problem, const Layout& in, const Layout& out) {
  return problem.in_place && !problem.is_plain() && in != out;
}

// Between arrays of one box, of which the one in the workspace is packed.
void add_conversion(Program& program, const ArrayView& from, const ArrayView& to) {
  if (to.box.empty()) return;
  const bool widens = is_half(from.dtype);
  const Index count = to.box.extent.back();
  const LineRows rows(Lines(widens ? from : to, {std::ssize(to.strides) - 1}));
  const Tile tile{DType::float32, (widens ? to : from).first, count * Index{sizeof(float)},
                  sizeof(float)};
  program.add(widens ? TileStage(rows.load_stage(tile)) : StoreStage{tile, rows.signals, count},
              rows.job, volume(to.box) / count);
}

// Gives the buffer that then holds `input`. After a copy, the rest of `problem` is out of place.
int add_input_copy(Program& program, FftProblem& problem, const ArrayView& given, bool differs,
                   SideDistribution& input, const Layout& out) {
  if (!differs && !needs_copy_aside(problem, input.layout, out)) return given.first.buffer;
  input = packed_in(program, input, buffer::kSignal);
  const ArrayView copy = ArrayView::of(input.layout, {buffer::kSignal});
  if (is_half(given.dtype)) {
    add_conversion(program, given, copy);
  } else {
    program.add(copy_of(given, differs ? copy.parts() : copy));
  }
  problem.in_place = false;
  return buffer::kSignal;
}

// A complex array as reals, with a last axis of its two parts. By default, the real parts come
// first.
PlanArray as_split(PlanArray array, const RequestedBox& request) {
  Layout& layout = array.layout;
  if (!is_complex(layout.dtype))
    fail(DFFT_ERROR_ARGUMENT, "option split_complex names a side of ", name_of(layout.dtype),
         ", which is real");
  Dims strides = packed_strides(layout.box.extent);
  strides.push_back(volume(layout.box));
  array.shape.push_back(2);
  layout.box.lower.push_back(0);
  layout.box.extent.push_back(2);
  return {array.shape, {real_type(layout.dtype), layout.box, request.strides.value_or(strides)}};
}

Decomposition decompose_interleaved(FftProblem problem, const PlanningContext& context) {
  if (problem.split_signal) problem.signal.strides.reset();
  if (problem.split_spectrum) problem.spectrum.strides.reset();
  Decomposition parts = decompose(problem, context.placement, context.boxes);
  for (Layout* side : {&parts.signal.layout, &parts.spectrum.layout})
    side->dtype = problem.stored_type(side->dtype);
  return parts;
}

// Split sides are interleaved in the workspace. Those of half precision are widened there if ranks
// exchange them.
void write_direction(PlanDraft& draft, FftProblem problem, Decomposition parts,
                     const PlanningContext& context, const PassList* passes, Direction direction) {
  Program& program = draft.program_for(direction);
  const bool forward = direction == Direction::forward;
  SideDistribution& input = forward ? parts.signal : parts.spectrum;
  SideDistribution& output = forward ? parts.spectrum : parts.signal;
  ArrayView given = draft.input(direction);
  given.first.buffer = input_buffer(problem);
  const auto differs = [&](bool is_signal, const SideDistribution& side) {
    return (is_signal ? problem.split_signal : problem.split_spectrum) ||
           (passes != nullptr && is_half(side.layout.dtype));
  };
  const int in =
      add_input_copy(program, problem, given, differs(forward, input), input, output.layout);
  if (!differs(!forward, output))
    return add_direction(program, problem, parts, context, passes, direction, in, buffer::kOut);
  output = packed_in(program, output, buffer::kSpectrum);
  problem.in_place = false;
  add_direction(program, problem, parts, context, passes, direction, in, buffer::kSpectrum);
  const ArrayView result = ArrayView::of(output.layout, {buffer::kSpectrum});
  if (problem.half) return add_conversion(program, result, draft.output(direction));
  program.add(copy_of(result.parts(), draft.output(direction)));
}

}  // namespace

PlanDraft plan_fft(const FftProblem& problem, const PlanningContext& context) {
  const Decomposition parts = decompose_interleaved(problem, context);
  PlanDraft draft{PlanArray(problem.shape, parts.signal.layout),
                  PlanArray(problem.spectrum_shape(), parts.spectrum.layout)};
  if (problem.split_signal) draft.signal = as_split(draft.signal, problem.signal);
  if (problem.split_spectrum) draft.spectrum = as_split(draft.spectrum, problem.spectrum);
  draft.title = concat("fft ", problem.describe());
  draft.axes = problem.axis_specs();
  const bool interleaves =
      (problem.split_signal || problem.split_spectrum) && !context.takes_split_complex;
  if (parts.is_local && problem.is_plain() && !interleaves) {
    TransformSpec spec{.signal = parts.signal.layout,
                       .spectrum = parts.spectrum.layout,
                       .axes = problem.axes,
                       .lengths = problem.lengths,
                       .in_place = problem.in_place,
                       .forward_scale = problem.scale(Direction::forward),
                       .inverse_scale = problem.scale(Direction::inverse),
                       .split_signal = problem.split_signal,
                       .split_spectrum = problem.split_spectrum};
    draft.facts["flops"] = nominal_flops(spec);
    spec.signal = draft.signal.layout;
    spec.spectrum = draft.spectrum.layout;
    for (const Direction direction : {Direction::forward, Direction::inverse})
      draft.program_for(direction).add(
          TransformStep{spec, direction, {buffer::kIn}, {buffer::kOut}});
    return draft;
  }
  const PassList passes(draft.forward, problem, parts, context);
  for (const Direction direction : {Direction::forward, Direction::inverse})
    write_direction(draft, problem, parts, context, parts.is_local ? nullptr : &passes, direction);
  draft.facts["flops"] = draft.forward.costs.flops;
  return draft;
}

void add_distributed_fft(Program& program, const FftProblem& problem, const Decomposition& parts,
                         const PlanningContext& context) {
  const PassList passes(program, problem, parts, context);
  add_direction(program, problem, parts, context, &passes, Direction::forward, buffer::kSignal,
                buffer::kSpectrum);
}

Decomposition decompose_round_trip(FftProblem problem, const PlanningContext& context) {
  if (problem.spectrum.lower) {
    fail(DFFT_ERROR_UNSUPPORTED,
         "option spectrum_lower is set, but this plan's results follow from ",
         "the signal's boxes; leave it out");
  }
  problem.spectrum_layout = SpectrumLayout::transposed;
  problem.spectrum.strides.reset();
  return decompose(problem, context.placement, context.boxes);
}

void add_round_trip(Program& program, FftProblem problem, Decomposition parts,
                    const PlanningContext& context, const Response& response,
                    const SideDistribution& output, const Dims& shape) {
  const int in =
      add_input_copy(program, problem, ArrayView::of(parts.signal.layout, {input_buffer(problem)}),
                     false, parts.signal, output.layout);
  Dims written = shape;
  for (const Index axis : problem.axes)
    written[axis] = std::min(shape[axis], problem.length_along(axis));
  AxisSteps steps(program, problem, context);
  if (parts.is_local) {
    steps.add_round_trip(problem.axes, response, view_of(parts.signal, in, problem.used_shape()),
                         view_of(output, buffer::kOut, written));
  } else if (!parts.phases.empty()) {
    const PassList list(program, problem, parts, context);
    std::vector<DistributedFftPass> passes = list.round_trip(steps, response);
    passes.back().out = {output.layout.dtype, written, passes.back().out.order};
    add_passes(program, problem, context, passes, {parts.signal, in}, {output, buffer::kOut});
  }
  add_margins(program, ArrayView::of(output.layout, {buffer::kOut}), written);
}

}  // namespace dfft
