// Between two passes the array is stored somewhere. Which ranks hold it then is settled by the
// boxes alone, so all ranks agree; where in its memory, each settles by itself. The output is used
// wherever it can be, which mostly leaves the workspace to tiles. A GPU that has the memory stores
// the array so that each message arrives in its place.
#include "plan/distributed/distributed_fft.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace dfft {
namespace {

struct IntermediateArray {
  DistributedView view;
  int buffer;
  const Layout* layout = nullptr;  // the caller's, if it follows one
  Dims order = {};                 // of the axes in the messages that fill it, unless row-major
};

class DistributedFftWriter {
 public:
  DistributedFftWriter(Program& program, const FftProblem& problem, const PlanningContext& context,
                       const std::vector<DistributedFftPass>& passes, SideInBuffer input,
                       SideInBuffer output)
      : program_(program),
        problem_(problem),
        context_(context),
        passes_(passes),
        input_(input),
        output_(output),
        rank_(context.placement.rank),
        halved_(problem.halved_axis()),
        order_(all_axes(problem.shape.size())) {}

  void write() {
    const std::size_t last = passes_.size() - 1;
    IntermediateArray from = in_callers(input_, passes_.front().in.shape);
    for (std::size_t i = 0; i < last; ++i) {
      IntermediateArray to = intermediate_after(i, from);
      add_pass(i, from, to);
      from = std::move(to);
    }
    const IntermediateArray end = in_callers(output_, passes_.back().out.shape);
    add_pass(last, is_safe(last, from, end) ? from : copied_aside(from), end);
  }

 private:
  static IntermediateArray in_callers(SideInBuffer array, const Dims& shape) {
    const auto& [side, buffer] = array;
    return {DistributedView::of(side.boxes, {ArrayView::of(side.layout, {buffer})})
                .within(Box::whole(shape)),
            buffer, &side.layout};
  }

  Reshape reshape_of(std::size_t i, const IntermediateArray& from,
                     const IntermediateArray& to) const {
    const DistributedFftPass& pass = passes_[i];
    const Dims& axes = pass.phase->axes;
    Reshape reshape{concat(axes.size() == 1 ? "axis " : "axes ", join(axes, ", ")),
                    from.view,
                    to.view,
                    axes,
                    pass.phase->regions,
                    pass.in,
                    pass.out,
                    pass.work,
                    pass.work_needs_no_tiles,
                    pass.work_on_pieces};
    if (!to.order.empty()) reshape.in.order = reshape.out.order = to.order;
    return reshape;
  }

  void add_pass(std::size_t i, const IntermediateArray& from, const IntermediateArray& to) {
    const DistributedFftPass& pass = passes_[i];
    if (pass.split_axis == nullptr) return add_reshape(program_, reshape_of(i, from, to), context_);
    pass.split_axis->add_reshapes(
        program_, {pass.direction, from.view, to.view, pass.scale,
                   free_array(from.buffer, to.buffer), i == 0 && !problem_.in_place});
  }

  // Whether a pass can write `to` while it reads `from`.
  bool is_safe(std::size_t i, const IntermediateArray& from, const IntermediateArray& to) const {
    const DistributedView& source = from.view;
    const DistributedView& target = to.view;
    if (from.buffer != to.buffer || passes_[i].split_axis != nullptr || source.own.empty() ||
        target.own.empty() || *from.layout == *to.layout) {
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
    const Box box = from.view.boxes_of(rank_).front();
    aside.view.own = {program_.make_array(box, from.view.dtype, aside.buffer, order_)};
    Copies copies;
    add_copies(copies, from.view.own, aside.view.own, box);
    program_.add(std::move(copies));
    return aside;
  }

  // How the ranks hold an array of `shape` at no cost in exchanges to a phase.
  Partition held_at(const FftPhase& phase, const Dims& shape) const {
    if (phase.splits_axis()) return split(Box::whole(shape), phase.axes, {context_.placement.size});
    return stretched(phase.regions, phase.axes, shape);
  }

  // Along the halved axis, a real side has about the room of its half spectrum.
  bool has_room(DType dtype, const Box& held, const TileFormat& format, const Box& box) const {
    if (dtype == format.dtype || box.empty()) return contains(held, box);
    if (!halved_ || !is_complex(format.dtype)) return false;
    return box.extent[*halved_] == format.shape[*halved_] &&
           contains(held, with_range(box, *halved_, {0, problem_.shape[*halved_]}));
  }

  // A real side lends its rows as complex pairs, and the columns left over go to the workspace.
  std::optional<IntermediateArray> borrow(const SideDistribution& side, const TileFormat& format,
                                          const Partition& boxes) const {
    const Box box = boxes[rank_];
    if (!has_room(side.layout.dtype, side.boxes[rank_], format, box)) return std::nullopt;
    ArrayView lent = ArrayView::of(side.layout, {output_.buffer});
    if (lent.dtype == format.dtype) {
      return IntermediateArray{DistributedView::of(boxes, {lent.within(box)}), output_.buffer,
                               &side.layout};
    }
    if (!halved_ || is_complex(lent.dtype) || side.layout.strides[*halved_] != 1)
      return std::nullopt;
    const Index halved = *halved_;
    lent.dtype = format.dtype;
    lent.strides[halved] *= 2;
    lent.box.extent[halved] /= 2;
    // Laid out for the whole side, so that an element has one address in every array that borrows.
    const Box edge =
        with_range(side.layout.box, halved, {lent.box.extent[halved], format.shape[halved]});
    const ArrayView kept = ArrayView::packed(edge, format.dtype, {buffer::kEdge, 0}, order_);
    return IntermediateArray{DistributedView::of(boxes, {lent.within(box), kept.within(box)}),
                             output_.buffer, &side.layout};
  }

  // The senders differ along the axes that the next pass needs whole. With those outermost, what
  // each sends is one stretch of memory.
  std::optional<IntermediateArray> in_message_order(std::size_t i, const IntermediateArray& from) {
    const DistributedFftPass& pass = passes_[i];
    const FftPhase& next = *passes_[i + 1].phase;
    if (context_.ample_share_bytes == 0 || pass.phase->splits_axis() || next.splits_axis())
      return std::nullopt;
    const Partition senders = held_at(*pass.phase, pass.out.shape);
    const Partition boxes = held_at(next, pass.out.shape);
    if (largest_volume(boxes) * bytes_of(pass.out.dtype) > context_.ample_share_bytes ||
        senders.contains_each(boxes))
      return std::nullopt;
    Dims order = order_;
    std::stable_partition(order.begin(), order.end(), [&](Index axis) {
      return is_listed(next.axes, axis) && !are_whole(senders, pass.out.shape, {axis});
    });
    std::optional<IntermediateArray> to = borrow(output_.side, pass.out, boxes);
    if (!to || to->view.own.size() != 1 || !to->view.own.front().is_packed(order) ||
        to->view.own.front().first.buffer != output_.buffer || from.buffer == output_.buffer) {
      const int array = free_array(from.buffer);
      to = {DistributedView::of(boxes,
                                {program_.make_array(boxes[rank_], pass.out.dtype, array, order)}),
            array};
    }
    to->order = std::move(order);
    return to;
  }

  IntermediateArray intermediate_after(std::size_t i, const IntermediateArray& from) {
    if (std::optional<IntermediateArray> ordered = in_message_order(i, from))
      return std::move(*ordered);
    const DistributedFftPass& pass = passes_[i];
    Partition boxes = held_at(*pass.phase, pass.out.shape);
    const auto fits = [&](const Box& held, const Box& box) {
      return has_room(output_.side.layout.dtype, held, pass.out, box);
    };
    if (!std::ranges::equal(output_.side.boxes, boxes, fits))
      boxes = held_at(*passes_[i + 1].phase, pass.out.shape);
    const bool inverse_in_place = problem_.in_place && pass.direction == Direction::inverse;
    for (const SideDistribution* side :
         {inverse_in_place ? &input_.side : &output_.side, &output_.side}) {
      std::optional<IntermediateArray> lent = borrow(*side, pass.out, boxes);
      if (!lent || !is_safe(i, from, *lent)) continue;
      for (const ArrayView& piece : lent->view.own) {
        if (piece.first.buffer == buffer::kEdge) program_.reserve(piece);
      }
      return std::move(*lent);
    }
    const int array = free_array(from.buffer);
    const ArrayView own = ArrayView::packed(boxes[rank_], pass.out.dtype, {array}, order_);
    IntermediateArray to{DistributedView::of(boxes, {own}), array};
    // Lines can go back to where they came from.
    if (from.layout == nullptr && pass.split_axis == nullptr && pass.in == pass.out &&
        from.view.layers == to.view.layers)
      return {from.view, from.buffer};
    program_.reserve(own);
    return to;
  }

  Program& program_;
  const FftProblem& problem_;
  const PlanningContext& context_;
  const std::vector<DistributedFftPass>& passes_;
  SideInBuffer input_;
  SideInBuffer output_;
  int rank_;
  std::optional<Index> halved_;
  Dims order_;
};

}  // namespace

void add_passes(Program& program, const FftProblem& problem, const PlanningContext& context,
                const std::vector<DistributedFftPass>& passes, SideInBuffer input,
                SideInBuffer output) {
  program.collective = true;
  if (!passes.empty())
    DistributedFftWriter(program, problem, context, passes, input, output).write();
}

}  // namespace dfft
