#include "cuda/cufft/cufft_sequence.hpp"

#include "core/error.hpp"

namespace dfft::cuda {
namespace {

constexpr std::size_t kMaxRank = 3;
// A second batch loop becomes repeated calls if they are few, or so large that a copy of the array
// might not fit.
constexpr Index kFewCalls = 4;
constexpr Index kLongCallElements = Index{1} << 26;

bool is_real(const ArrayView& view) { return !is_complex(view.dtype); }
bool is_scratch(const ArrayView& view) { return view.first.buffer >= kScratch; }

// Axes of one call, outermost first. If it is real, the last is the halved one.
struct AxisGroup {
  Dims axes;
  bool real = false;
};

ArrayView clipped(ArrayView view, const Dims& extent) {
  Dims& own = view.box.extent;
  for (std::size_t axis = 0; axis < own.size(); ++axis)
    own[axis] = std::min(own[axis], extent[axis]);
  return view;
}

// Zeros for all of `whole` that lies outside its corner `filled`.
void add_margins(Copies& copies, const ArrayView& whole, const Dims& filled) {
  Dims rest = whole.box.extent;
  for (std::size_t axis = 0; axis < rest.size(); ++axis) {
    Copy margin{rest, std::nullopt, whole};
    margin.extent[axis] -= filled[axis];
    margin.to.first.offset = filled[axis] * margin.to.strides[axis];
    if (!Box::whole(margin.extent).empty()) copies.push_back(std::move(margin));
    rest[axis] = filled[axis];
  }
}

// Pads or truncates, and gives real numbers an imaginary part of zero or drops it.
ScaledCopies move_between(const ArrayView& from, const ArrayView& to) {
  ScaledCopies move;
  const Dims common = clipped(from, to.box.extent).box.extent;
  if (!Box::whole(common).empty()) {
    Copy copy{common, from, to};
    if (is_real(from) != is_real(to)) copy.from->dtype = copy.to.dtype = real_type(copy.to.dtype);
    move.copies.push_back(copy);
    if (is_real(from) && !is_real(to)) {
      copy.from.reset();
      copy.to.first.offset += bytes_of(copy.to.dtype);
      move.copies.push_back(copy);
    }
  }
  add_margins(move.copies, to, common);
  return move;
}

// One side of a call, but for its distance; nothing if the strides do not nest.
std::optional<FftShape::Side> side_of(const ArrayView& view, const Dims& axes) {
  const Dims strides = view.layout().strides;
  FftShape::Side side{view.dtype, {view.box.extent[axes[0]]}, strides[axes.back()], 0};
  if (side.stride < 1 || (is_real(view) && side.stride != 1)) return std::nullopt;
  for (std::size_t i = axes.size() - 1; i > 0; --i) {
    const Index embed = strides[axes[i - 1]] / strides[axes[i]];
    if (embed < view.box.extent[axes[i]] || strides[axes[i - 1]] % strides[axes[i]] != 0) {
      return std::nullopt;
    }
    side.embed.insert(side.embed.begin() + 1, embed);
  }
  side.distance = side.embed[0] * strides[axes[0]];
  return side;
}

class CufftPlanner {
 public:
  CufftPlanner(const TransformSpec& spec, Direction direction)
      : spec_(spec),
        forward_(direction == Direction::forward),
        data_(ArrayView::of(forward_ ? spec.signal : spec.spectrum, {kIn})),
        output_(ArrayView::of(forward_ ? spec.spectrum : spec.signal, {kOut})),
        lengths_(spec.signal.box.extent) {
    for (std::size_t i = 0; i < spec.axes.size(); ++i) lengths_[spec.axes[i]] = spec.lengths[i];
  }

  CufftSequence build() && {
    const std::vector<AxisGroup> passes = choose_passes();
    // A real axis of one point is no transform, so the signal is taken as a complex one.
    const bool real = std::ranges::any_of(passes, &AxisGroup::real);
    const DType first_type = real && forward_ ? spec_.signal.dtype : spec_.spectrum.dtype;
    const Dims& first_extent = forward_ ? lengths_ : spec_.spectrum.box.extent;
    data_ = clipped(data_, first_extent);
    if (passes.empty() || data_.box.extent != first_extent || data_.dtype != first_type) {
      move_to(
          scratch(kScratch, first_type, first_extent, passes.empty() ? AxisGroup{} : passes[0]));
    }
    for (const AxisGroup& pass : passes) add_pass(pass);
    if (data_.first.buffer != kOut) move_to(output_);
    add_scale_and_margins();
    return std::move(sequence_);
  }

 private:
  // The nearest axes go together, and with the halved one.
  std::vector<AxisGroup> choose_passes() const {
    const bool real = !is_complex(spec_.signal.dtype) && spec_.lengths.back() > 1;
    Dims axes = axes_by_stride(spec_.spectrum);
    std::erase_if(axes, [&](Index axis) {
      return lengths_[axis] == 1 || std::ranges::count(spec_.axes, axis) == 0;
    });
    if (real)
      std::ranges::stable_partition(axes, [&](Index axis) { return axis != spec_.axes.back(); });
    std::vector<AxisGroup> passes;
    while (!axes.empty()) {
      const auto first = axes.end() - static_cast<Index>(std::min(axes.size(), kMaxRank));
      passes.push_back({{first, axes.end()}, real && passes.empty()});
      axes.erase(first, axes.end());
    }
    if (!forward_) std::ranges::reverse(passes);
    return passes;
  }

  // Packed, with the axes of the pass innermost, and the others in the output's order.
  ArrayView scratch(CufftBuffer place, DType dtype, const Dims& extent,
                    const AxisGroup& pass) const {
    Dims order = axes_by_stride(output_.layout());
    std::erase_if(order, [&](Index axis) { return std::ranges::count(pass.axes, axis) > 0; });
    order.insert(order.end(), pass.axes.begin(), pass.axes.end());
    return ArrayView::packed(Box::whole(extent), dtype, {place}, order);
  }

  static CufftBuffer other_than(const ArrayView& view) {
    return view.first.buffer == kScratch ? kOtherScratch : kScratch;
  }

  void arrive_at(const ArrayView& view) {
    data_ = view;
    if (!is_scratch(view)) return;
    Index& bytes = sequence_.scratch_bytes[view.first.buffer - kScratch];
    bytes = std::max(bytes, view.bytes());
  }

  void move_to(const ArrayView& view) {
    sequence_.steps.emplace_back(move_between(data_, view));
    arrive_at(view);
  }

  void add_pass(const AxisGroup& pass) {
    const bool destroys_input =
        pass.real && !forward_ && data_.first.buffer == kIn && !spec_.in_place;
    if (!destroys_input && try_pass(pass)) return;
    move_to(scratch(other_than(data_), data_.dtype, data_.box.extent, pass));
    if (!try_pass(pass)) fail(DFFT_ERROR_INTERNAL, "cuFFT cannot take a packed array");
  }

  // From where the data is: into the output if that can be, and else into scratch memory.
  bool try_pass(const AxisGroup& pass) {
    const bool to_real = pass.real && !forward_;
    const DType dtype = to_real ? spec_.signal.dtype : spec_.spectrum.dtype;
    const Dims& extent = to_real ? lengths_ : spec_.spectrum.box.extent;
    const ArrayView direct = clipped(output_, extent);
    const bool apart = is_scratch(data_) || (data_.first.buffer == kIn && !spec_.in_place);
    if (direct.dtype == dtype && direct.box.extent == extent &&
        (apart || lines_coincide(data_, direct, pass.real ? pass.axes.back() : -1)) &&
        try_calls(pass, direct)) {
      return true;
    }
    if (is_scratch(data_) && !pass.real) return try_calls(pass, data_);
    return try_calls(pass, scratch(other_than(data_), dtype, extent, pass));
  }

  bool try_calls(const AxisGroup& pass, const ArrayView& to) {
    const std::optional<FftShape::Side> source = side_of(data_, pass.axes);
    const std::optional<FftShape::Side> target = side_of(to, pass.axes);
    if (!source || !target) return false;
    FftShape shape{{}, *source, *target, 1};
    Dims batch_extent = to.box.extent;
    Index points = 1;
    for (const Index axis : pass.axes) {
      points *= shape.lengths.emplace_back(lengths_[axis]);
      batch_extent[axis] = 1;
    }
    const std::array strides = {to.layout().strides, data_.layout().strides};
    std::vector<Loop<2>> loops = loops_over<2>(batch_extent, {&strides.front(), &strides.back()});
    if (loops.size() > 2) return false;
    loops.resize(2);
    if (loops[0].extent < loops[1].extent) std::swap(loops[0], loops[1]);
    const Loop<2> batch = loops[0];
    const Loop<2> repeats = loops[1];
    if (batch.extent > 1 && std::ranges::min(batch.strides) < 1) return false;
    if (repeats.extent > kFewCalls && points * batch.extent < kLongCallElements) return false;
    // Even a real pointer must be aligned as a complex one.
    if (pass.real && repeats.strides[is_real(to) ? 0 : 1] % 2 != 0) return false;
    if (batch.extent > 1) {
      shape.to.distance = batch.strides[0];
      shape.from.distance = batch.strides[1];
    } else if (pass.real && !is_scratch(data_) && !is_scratch(to) && spec_.in_place) {
      (forward_ ? shape.from : shape.to).distance = 2 * (forward_ ? shape.to : shape.from).distance;
    }
    if (pass.real && !forward_) add_symmetry(pass);
    add_calls(shape, to.first.buffer, batch.extent,
              std::max<Index>(kMaxCallElements / points / 2 * 2, pass.real ? 2 : 1), repeats);
    arrive_at(to);
    return true;
  }

  void add_calls(FftShape shape, int to, Index batch, Index most_in_call, Loop<2> repeats) {
    const Index from_bytes = bytes_of(shape.from.dtype);
    const Index to_bytes = bytes_of(shape.to.dtype);
    repeats.strides = {repeats.strides[0] * to_bytes, repeats.strides[1] * from_bytes};
    for (Index done = 0; done < batch; done += shape.batch) {
      shape.batch = std::min(batch - done, most_in_call);
      sequence_.steps.emplace_back(
          FftCalls{shape,
                   {data_.first.buffer, done * shape.from.distance * from_bytes},
                   {to, done * shape.to.distance * to_bytes},
                   repeats});
    }
  }

  void add_symmetry(const AxisGroup& pass) {
    const Index halved = pass.axes.back();
    HermitianProjection symmetry{data_.box.extent, data_, {pass.axes.begin(), pass.axes.end() - 1}};
    symmetry.extent[halved] = lengths_[halved] % 2 == 0 ? 2 : 1;
    symmetry.data.strides[halved] *= lengths_[halved] / 2;
    sequence_.steps.emplace_back(std::move(symmetry));
  }

  // A move that is there anyway scales for nothing.
  void add_scale_and_margins() {
    ScaledCopies last;
    const double scale = forward_ ? spec_.forward_scale : spec_.inverse_scale;
    const auto is_move = [](const CufftStep& step) {
      return std::holds_alternative<ScaledCopies>(step);
    };
    if (const auto move = std::ranges::find_if(sequence_.steps, is_move);
        move != sequence_.steps.end()) {
      std::get<ScaledCopies>(*move).scale = scale;
    } else if (scale != 1) {
      last = {{{data_.box.extent, data_, data_}}, scale};
    }
    add_margins(last.copies, output_, data_.box.extent);
    if (!last.copies.empty()) sequence_.steps.emplace_back(std::move(last));
  }

  const TransformSpec& spec_;
  bool forward_;
  ArrayView data_;  // where the data is after the steps so far
  ArrayView output_;
  Dims lengths_;  // the signal's extent, padded or truncated
  CufftSequence sequence_;
};

}  // namespace

bool lines_coincide(const ArrayView& from, const ArrayView& to, Index halved_axis) {
  const auto taken = [](const ArrayView& view, Index axis) {
    return view.box.extent[axis] > 1 && !view.box.empty() ? view.strides[axis] : 0;
  };
  return std::ranges::all_of(all_axes(to.strides.size()), [&](Index axis) {
    if (axis != halved_axis) return taken(from, axis) == taken(to, axis);
    return from.strides[axis] == bytes_of(from.dtype) && to.strides[axis] == bytes_of(to.dtype);
  });
}

Index CufftSequence::launches() const {
  Index count = 0;
  for (const CufftStep& step : steps) {
    const auto* calls = std::get_if<FftCalls>(&step);
    count += calls != nullptr ? calls->repeats.extent : 1;
  }
  return count;
}

CufftSequence plan_cufft_calls(const TransformSpec& spec, Direction direction) {
  const Layout& output = direction == Direction::forward ? spec.spectrum : spec.signal;
  if (output.box.empty() || spec.only.value_or(direction) != direction) return {};
  return CufftPlanner(spec, direction).build();
}

}  // namespace dfft::cuda
