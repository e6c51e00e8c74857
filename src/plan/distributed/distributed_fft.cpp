// Each phase is a pass, and between two the array rests somewhere. Which ranks hold it then is
// settled by the boxes alone, so all ranks agree; where in its memory, each settles by itself. The
// output is used wherever it can be, which mostly leaves the workspace to tiles.
#include "plan/distributed/distributed_fft.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "plan/distributed/reshape.hpp"
#include "plan/distributed/split_axis_fft.hpp"

namespace dfft {
namespace {

// The array at rest.
struct IntermediateArray {
  DistributedView view;
  int buffer;
  const Layout* layout = nullptr;  // the caller's, if it follows one
};

struct PlannedPhase {
  FftPhase phase;
  std::unique_ptr<SplitAxisFft> split_axis;
};

class DistributedFftWriter {
 public:
  DistributedFftWriter(Program& program, const FftProblem& problem, const Decomposition& parts,
                       const std::vector<PlannedPhase>& phases, Direction direction,
                       const PlanningContext& context, int in, int out)
      : program_(program),
        in_(problem.in_place ? out : in),
        out_(out),
        problem_(problem),
        phases_(phases),
        direction_(direction),
        forward_(direction == Direction::forward),
        context_(context),
        rank_(context.placement.rank),
        input_(forward_ ? parts.signal : parts.spectrum),
        output_(forward_ ? parts.spectrum : parts.signal),
        complex_(complex_type(problem.dtype)),
        order_(all_axes(problem.shape.size())) {}

  void write() {
    program_.collective = true;
    if (!phases_.empty()) add_phases();
    add_margins();
  }

 private:
  const PlannedPhase& planned(std::size_t i) const {
    return phases_[forward_ ? i : phases_.size() - 1 - i];
  }
  const Dims& shape_into(std::size_t i) const {
    return forward_ ? planned(i).phase.before : planned(i).phase.after;
  }
  const Dims& shape_from(std::size_t i) const {
    return forward_ ? planned(i).phase.after : planned(i).phase.before;
  }

  static IntermediateArray in_callers(const SideDistribution& side, int buffer, const Dims& shape) {
    return {DistributedView::of(side.boxes, {ArrayView::of(side.layout, {buffer})})
                .within(Box::whole(shape)),
            buffer, &side.layout};
  }

  void add_phases() {
    const std::size_t last = phases_.size() - 1;
    IntermediateArray from = in_callers(input_, in_, shape_into(0));
    for (std::size_t i = 0; i < last; ++i) {
      IntermediateArray to = intermediate_after(i, from);
      add_phase(i, from, to);
      from = std::move(to);
    }
    const IntermediateArray end = in_callers(output_, out_, shape_from(last));
    add_phase(last, is_safe(last, from, end) ? from : copied_aside(from), end);
  }

  Reshape reshape_of(std::size_t i, const IntermediateArray& from, const IntermediateArray& to) {
    const FftPhase& phase = planned(i).phase;
    Dims lengths;
    for (const Index axis : phase.axes) lengths.push_back(problem_.length_along(axis));
    return {.name = concat(phase.axes.size() == 1 ? "axis " : "axes ", join(phase.axes, ", ")),
            .source = from.view,
            .target = to.view,
            .whole = phase.axes,
            .regions = phase.regions,
            .in = TileFormat{from.view.dtype, shape_into(i), order_},
            .out = TileFormat{to.view.dtype, shape_from(i), order_},
            .work =
                [this, &phase, lengths, i](const ArrayView& in, const ArrayView& out) {
                  program_.add_transform(in, out, phase.axes, lengths, direction_, scale_at(i));
                },
            .work_needs_no_tiles = true};
  }

  double scale_at(std::size_t i) const {
    return &planned(i) == &phases_.front() ? problem_.scale(direction_) : 1;
  }

  void add_phase(std::size_t i, const IntermediateArray& from, const IntermediateArray& to) {
    if (!planned(i).split_axis) return add_reshape(program_, reshape_of(i, from, to), context_);
    planned(i).split_axis->add_reshapes(
        program_, {direction_, from.view, to.view, scale_at(i), free_array(from.buffer, to.buffer),
                   i == 0 && !problem_.in_place});
  }

  // Whether a stop can write `to` while it reads `from`.
  bool is_safe(std::size_t i, const IntermediateArray& from, const IntermediateArray& to) {
    const DistributedView& source = from.view;
    const DistributedView& target = to.view;
    if (from.buffer != to.buffer || planned(i).split_axis || source.own.empty() ||
        target.own.empty()) {
      return true;
    }
    const Layout& read = *from.layout;
    const Layout& written = *to.layout;
    if (read.dtype == written.dtype && read.box == written.box && read.strides == written.strides) {
      return true;
    }
    return reshape_of(i, from, to).is_one_step(rank_) &&
           source.own.front().first == target.own.front().first;
  }

  static int free_array(int taken, int also_taken = buffer::kIn) {
    int array = buffer::kFirstArray;
    while (array == taken || array == also_taken) ++array;
    return array;
  }

  IntermediateArray copied_aside(const IntermediateArray& from) {
    IntermediateArray aside{from.view, free_array(from.buffer)};
    const Box& box = from.view.boxes[rank_].front();
    aside.view.own = {program_.make_array(box, from.view.dtype, aside.buffer, order_)};
    Copies copies;
    add_copies(copies, from.view.own, aside.view.own, box);
    program_.add(std::move(copies));
    return aside;
  }

  // How the ranks hold an array of `shape` at no cost in exchanges to a phase.
  Partition held_at(const FftPhase& phase, const Dims& shape) const {
    if (phase.splits_axis()) {
      return split(Box::whole(shape), phase.axes, {context_.placement.size});
    }
    Partition boxes = phase.regions;
    for (Box& box : boxes) box = stretched(box, phase.axes, shape);
    return boxes;
  }

  // Along the halved axis, a real side has about the room of its half spectrum.
  bool has_room(const SideDistribution& side, const Box& box, int rank) const {
    if (is_complex(side.layout.dtype) || box.empty()) return contains(side.boxes[rank], box);
    const Index halved = problem_.axes.back();
    return box.extent[halved] == problem_.spectrum_shape()[halved] &&
           contains(side.boxes[rank], with_range(box, halved, {0, problem_.shape[halved]}));
  }

  // A real side lends its rows as complex pairs, and the columns left over go to the workspace.
  std::optional<IntermediateArray> borrow(const SideDistribution& side,
                                          const Partition& boxes) const {
    const Box& box = boxes[rank_];
    if (!has_room(side, box, rank_)) return std::nullopt;
    ArrayView lent = ArrayView::of(side.layout, {out_});
    if (is_complex(side.layout.dtype)) {
      return IntermediateArray{DistributedView::of(boxes, {lent.within(box)}), out_, &side.layout};
    }
    const Index halved = problem_.axes.back();
    if (side.layout.strides[halved] != 1) return std::nullopt;
    lent.dtype = complex_;
    lent.strides[halved] *= 2;
    lent.box.extent[halved] /= 2;
    // Laid out for the whole side, so that an element has one address in every IntermediateArray
    // that borrows.
    const Box edge = with_range(side.layout.box, halved,
                                {lent.box.extent[halved], problem_.spectrum_shape()[halved]});
    const ArrayView kept = ArrayView::packed(edge, complex_, {buffer::kEdge, 0}, order_);
    return IntermediateArray{DistributedView::of(boxes, {lent.within(box), kept.within(box)}), out_,
                             &side.layout};
  }

  IntermediateArray intermediate_after(std::size_t i, const IntermediateArray& from) {
    Partition boxes = held_at(planned(i).phase, shape_from(i));
    for (int rank = 0; rank < context_.placement.size; ++rank) {
      if (has_room(output_, boxes[rank], rank)) continue;
      boxes = held_at(planned(i + 1).phase, shape_from(i));
      break;
    }
    for (const SideDistribution* side :
         {problem_.in_place && !forward_ ? &input_ : &output_, &output_}) {
      std::optional<IntermediateArray> rest = borrow(*side, boxes);
      if (!rest || !is_safe(i, from, *rest)) continue;
      for (const ArrayView& piece : rest->view.own) {
        if (piece.first.buffer == buffer::kEdge) program_.reserve(piece);
      }
      return std::move(*rest);
    }
    const int array = free_array(from.buffer);
    return {
        DistributedView::of(boxes, {program_.make_array(boxes[rank_], complex_, array, order_)}),
        array};
  }

  // Zeros, where the signal is longer than the transform, or where an empty one is padded.
  void add_margins() {
    ArrayView rest = ArrayView::of(output_.layout, {out_});
    const Dims computed = phases_.empty() ? Dims(order_.size(), 0) : shape_from(phases_.size() - 1);
    Copies zeros;
    for (const Index axis : order_) {
      const Index end = range_of(rest.box, axis).end;
      const ArrayView margin = rest.within(with_range(rest.box, axis, {computed[axis], end}));
      if (!margin.box.empty()) zeros.push_back({margin.box.extent, std::nullopt, margin});
      rest = rest.within(with_range(rest.box, axis, {0, computed[axis]}));
    }
    program_.add(std::move(zeros));
  }

  Program& program_;
  int in_;  // buffers
  int out_;
  const FftProblem& problem_;
  const std::vector<PlannedPhase>& phases_;
  Direction direction_;
  bool forward_;
  const PlanningContext& context_;
  int rank_;
  const SideDistribution& input_;
  const SideDistribution& output_;
  DType complex_;
  Dims order_;
};

std::vector<PlannedPhase> plan_phases(Program& program, const FftProblem& problem,
                                      const Decomposition& parts, const PlanningContext& context) {
  std::vector<PlannedPhase> phases;
  for (const FftPhase& phase : parts.phases) {
    const DType dtype = phases.empty() ? problem.dtype : complex_type(problem.dtype);
    const Index length = problem.length_along(phase.axes.front());
    phases.push_back({phase, phase.splits_axis()
                                 ? make_split_axis_fft(phase, length, dtype, context, program)
                                 : nullptr});
  }
  return phases;
}

}  // namespace

PlanDraft plan_fft(const FftProblem& problem, const PlanningContext& context) {
  const Decomposition parts = decompose(problem, context.placement, context.boxes);
  PlanDraft draft{PlanArray(problem.shape, parts.signal.layout),
                  PlanArray(problem.spectrum_shape(), parts.spectrum.layout)};
  draft.title = concat("fft ", problem.describe());
  if (parts.is_local) {
    const TransformSpec spec{.signal = parts.signal.layout,
                             .spectrum = parts.spectrum.layout,
                             .axes = problem.axes,
                             .lengths = problem.lengths,
                             .in_place = problem.in_place,
                             .forward_scale = problem.scale(Direction::forward),
                             .inverse_scale = problem.scale(Direction::inverse)};
    for (const Direction direction : {Direction::forward, Direction::inverse})
      draft.program_for(direction).add(
          TransformStep{spec, direction, {buffer::kIn}, {buffer::kOut}});
    draft.facts["flops"] = nominal_flops(spec);
    return draft;
  }
  const std::vector<PlannedPhase> phases = plan_phases(draft.forward, problem, parts, context);
  for (const Direction direction : {Direction::forward, Direction::inverse}) {
    DistributedFftWriter(draft.program_for(direction), problem, parts, phases, direction, context,
                         buffer::kIn, buffer::kOut)
        .write();
  }
  draft.facts["flops"] = draft.forward.costs.flops;
  return draft;
}

void add_distributed_fft(Program& program, const FftProblem& problem, const Decomposition& parts,
                         const PlanningContext& context) {
  DistributedFftWriter(program, problem, parts, plan_phases(program, problem, parts, context),
                       Direction::forward, context, buffer::kSignal, buffer::kSpectrum)
      .write();
}

}  // namespace dfft
