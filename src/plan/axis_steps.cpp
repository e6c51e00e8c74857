#include "plan/axis_steps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <set>
#include <utility>

#include "core/text.hpp"

namespace dfft {
namespace {

Dims field_of(const std::vector<AxisSpec>& group, Index AxisSpec::*field) {
  Dims values;
  for (const AxisSpec& spec : group) values.push_back(spec.*field);
  return values;
}

Box spectrum_box(Box box, const std::vector<AxisSpec>& group) {
  for (const AxisSpec& spec : group) box = with_range(std::move(box), spec.axis, {0, spec.bins});
  return box;
}

// A cosine transform takes the parts of complex numbers alike, as one more axis of the batch. Both
// parts meet the same real factor.
Lines lines_of(ArrayView view, const Dims& axes, bool as_parts) {
  if (as_parts) view = view.parts();
  view.box = Box::whole(view.box.extent);
  return {view, axes};
}

bool are_alike(const RowPipeline& a, const RowPipeline& b) {
  const auto parts_of = [](const RowPipeline& pipeline) {
    const auto& load = std::get<LoadLines>(pipeline.load);
    const auto& store = std::get<StoreLines>(pipeline.store);
    return std::tie(pipeline.steps, load.from, load.pieces, store.to, store.pieces);
  };
  return parts_of(a) == parts_of(b);
}

// Gives the pipeline's buffer `own` to the first of the Program's that the pieces lie in, and
// `other` to the second.
std::vector<LinePiece> bound_pieces(PipelineStep& step, const Pieces& pieces, Index axis,
                                    bool as_parts, int own, int other) {
  std::vector<LinePiece> bound;
  for (ArrayView piece : pieces) {
    const int buffer = piece.first.buffer == pieces.front().first.buffer ? own : other;
    if (buffer == other) step.buffers[other] = {piece.first.buffer};
    piece.first = {buffer, piece.first.offset - step.buffers[buffer].offset};
    bound.push_back({lines_of(piece, {axis}, as_parts), piece.box.lower[axis]});
  }
  return bound;
}

}  // namespace

// The first FFT of a real signal that is not halved takes it as a complex one.
bool AxisSteps::widens(const Group& group) const {
  return problem_.is_real() && problem_.full_spectrum &&
         group.back().axis == problem_.last_fft_axis();
}

bool AxisSteps::is_plain(const Group& group) const {
  return group[0].kind == AxisKind::fft && !widens(group) &&
         std::ranges::none_of(group, &AxisSpec::is_pruned);
}

bool AxisSteps::weighs_ends(const Dims& axes, Direction direction) const {
  return problem_.end_weight(direction) != 1 && is_listed(axes, problem_.halved_axis().value());
}

bool AxisSteps::weighs_or_converts(const Dims& axes, Direction direction, const ArrayView& from,
                                   const ArrayView& to) const {
  return weighs_ends(axes, direction) || is_half(from.dtype) || is_half(to.dtype);
}

auto AxisSteps::groups_of(const Dims& axes, bool round_trip, bool plain) const
    -> std::vector<Group> {
  std::vector<Group> groups;
  Group ffts;
  for (const AxisSpec& spec : problem_.axis_specs()) {
    const bool copies = spec.is_identity() && problem_.shape[spec.axis] == 1 && !round_trip;
    if (!is_listed(axes, spec.axis) || copies) continue;
    spec.kind == AxisKind::fft ? ffts.push_back(spec) : groups.push_back({spec});
  }
  if (ffts.empty()) return groups;
  std::ranges::sort(ffts, {}, [&](const AxisSpec& spec) {
    return std::pair(problem_.is_real() && spec.axis == problem_.last_fft_axis(), spec.axis);
  });
  if (plain && is_plain(ffts)) {
    groups.push_back(std::move(ffts));
    return groups;
  }
  // A pipeline takes several axes if they are the innermost, and their plane stays in cache.
  Index bytes = bytes_of(complex_type(problem_.dtype));
  Index inner = std::ssize(problem_.shape) - 1;
  for (const AxisSpec& spec : std::views::reverse(ffts)) {
    const bool first = &spec == &ffts.back();
    const bool continues = spec.axis == inner-- && spec.all_bins() <= context_.plane_bytes / bytes;
    if (continues) bytes *= spec.all_bins();
    if (!continues) inner = -1;
    if (first || !continues) groups.emplace_back();
    groups.back().insert(groups.back().begin(), spec);
  }
  return groups;
}

bool AxisSteps::is_one_transform(const Dims& axes, Direction direction) const {
  const std::vector<Group> groups = groups_of(axes, false, true);
  return groups.size() == 1 && is_plain(groups[0]) && !weighs_ends(axes, direction);
}

// All of the scale goes with the axis that is first going forward.
double AxisSteps::scale_of(const Dims& axes, Direction direction) const {
  const std::optional<Index> first = problem_.last_fft_axis();
  return first && is_listed(axes, *first) ? problem_.scale(direction) : 1;
}

auto AxisSteps::chain_of(Direction direction, std::vector<Group> groups) -> Chain {
  Chain chain;
  for (Group& group : groups)
    chain.emplace_back(std::move(group),
                       direction == Direction::forward ? Action::forward : Action::inverse);
  if (direction == Direction::inverse) std::ranges::reverse(chain);
  return chain;
}

void AxisSteps::add(Direction direction, const Dims& axes, const ArrayView& from,
                    const ArrayView& to) {
  const bool plain = !weighs_or_converts(axes, direction, from, to);
  const Chain chain = chain_of(direction, groups_of(axes, false, plain));
  if (chain.empty() && from != to) return program_.add(copy_of(from, to));
  add_chain(chain, nullptr, {from}, {to});
}

void AxisSteps::add_round_trip(const Dims& axes, const Response& response, const ArrayView& from,
                               const ArrayView& to) {
  add_chain(round_trip_of(axes, response), &response, {from}, {to});
}

// Nothing unless they follow each other along one axis, in at most two buffers.
auto AxisSteps::joined(Pieces pieces) -> std::optional<StepArray> {
  if (pieces.empty()) return std::nullopt;
  StepArray array{pieces.front()};
  if (pieces.size() == 1) return array.has_layout() ? std::optional(array) : std::nullopt;
  const Index axis =
      std::ranges::mismatch(array.box.lower, pieces[1].box.lower).in1 - array.box.lower.begin();
  Index length = 0;
  std::set<int> buffers;
  for (const ArrayView& piece : pieces) {
    if (with_range(piece.box, axis, range_of(array.box, axis)) != array.box) return std::nullopt;
    length += piece.box.extent[axis];
    buffers.insert(piece.first.buffer);
  }
  if (buffers.size() > 2) return std::nullopt;
  // The last is a message, as most are.
  array.strides = pieces.back().strides;
  array.box = with_range(array.box, axis, {0, length});
  array.pieces = std::move(pieces);
  array.cut_axis = axis;
  return array;
}

// The axes along which the two sides are cut must come first and last. FFTs can go in any order,
// but for that which makes a real signal complex.
bool AxisSteps::add(Direction direction, const Dims& axes, const Pieces& from, const Pieces& to) {
  const std::optional<StepArray> source = joined(from);
  const std::optional<StepArray> target = joined(to);
  if (!source || !target) return false;
  const StepArray& signal = direction == Direction::forward ? *source : *target;
  const StepArray& spectrum = direction == Direction::forward ? *target : *source;
  std::vector<Group> groups = groups_of(axes, false, false);
  const auto ffts = std::ranges::find_if(groups, [&](const Group& group) {
    return group[0].kind == AxisKind::fft &&
           !(problem_.is_real() && group[0].axis == problem_.last_fft_axis());
  });
  std::ranges::stable_sort(ffts, groups.end(), {}, [&](const Group& group) {
    const auto cuts = [&](const StepArray& side) {
      return !side.pieces.empty() && side.cut_axis == group[0].axis;
    };
    return cuts(signal) ? 0 : cuts(spectrum) ? 2 : 1;
  });
  return add_chain_or_nothing(chain_of(direction, std::move(groups)), nullptr, *source, *target);
}

bool AxisSteps::add_round_trip(const Dims& axes, const Response& response, const Pieces& from,
                               const Pieces& to) {
  const std::optional<StepArray> source = joined(from);
  const std::optional<StepArray> target = joined(to);
  return source && target &&
         add_chain_or_nothing(round_trip_of(axes, response), &response, *source, *target);
}

bool AxisSteps::add_chain_or_nothing(const Chain& chain, const Response* response,
                                     const StepArray& from, const StepArray& to) {
  const auto takes = [](const Group& group, const StepArray& array) {
    return array.pieces.empty() || field_of(group, &AxisSpec::axis) == Dims{array.cut_axis};
  };
  if (chain.empty() || !takes(chain.front().first, from) || !takes(chain.back().first, to))
    return false;
  const std::tuple before(std::ssize(program_.steps), program_.reserved, program_.costs.flops);
  if (add_chain(chain, response, from, to)) return true;
  Index steps = 0;
  std::tie(steps, program_.reserved, program_.costs.flops) = before;
  program_.steps.erase(program_.steps.begin() + steps, program_.steps.end());
  return false;
}

auto AxisSteps::round_trip_of(const Dims& axes, const Response& response) const -> Chain {
  std::vector<Group> groups = groups_of(axes, true, false);
  // A complex factor would mix the parts that a cosine transform takes one by one.
  const bool at_once =
      groups.back()[0].kind == AxisKind::fft || !is_complex(response.terms[0].dtype);
  const Group middle = groups.back();
  if (at_once) groups.pop_back();
  Chain chain;
  chain.reserve(2 * groups.size() + 1);
  for (const Group& group : groups) chain.emplace_back(group, Action::forward);
  chain.emplace_back(middle, at_once ? Action::round_trip : Action::multiply);
  for (const Group& group : std::views::reverse(groups)) chain.emplace_back(group, Action::inverse);
  return chain;
}

// Between two steps the array lies in `to` if it has that one's shape, and else in a spare buffer.
bool AxisSteps::add_chain(const Chain& chain, const Response* response, const StepArray& from,
                          const StepArray& to) {
  if (to.box.empty()) return true;
  StepArray now = from;
  for (const auto& [group, action] : chain) {
    Box box = action == Action::forward ? spectrum_box(now.box, group) : now.box;
    DType dtype = computed_type(now.dtype);
    if (action == Action::forward && group[0].kind == AxisKind::fft) dtype = complex_type(dtype);
    if (action == Action::inverse || action == Action::round_trip) {
      for (const AxisSpec& spec : group)
        box = with_range(box, spec.axis, range_of(to.box, spec.axis));
      if (group.back().axis == problem_.last_fft_axis()) dtype = computed_type(to.dtype);
    }
    const auto fits = [&](const ArrayView& view) { return view.box == box && view.dtype == dtype; };
    const bool is_spare =
        now.first.buffer == buffer::kSpare || now.first.buffer == buffer::kSpare + 1;
    const int spare = buffer::kSpare + (now.first.buffer == buffer::kSpare ? 1 : 0);
    StepArray next =
        (fits(to) && to.pieces.empty()) || &group == &chain.back().first ? to
        : is_spare && fits(now)
            ? now
            : StepArray{program_.make_array(box, dtype, spare, all_axes(box.extent.size()))};
    if (!add_step(group, action, response, now, next)) return false;
    now = std::move(next);
  }
  return true;
}

RowPipeline::Step AxisSteps::transform_of(const Group& group, Direction direction,
                                          bool round_trip) const {
  if (group[0].kind != AxisKind::fft) {
    Trigonometric step = group[0].trigonometric(direction);
    const bool is_adjoint = problem_.adjoint && direction == Direction::inverse;
    if (step.is_symmetric())
      step.end_weight = problem_.orthogonal ? std::numbers::sqrt2 : is_adjoint ? 2 : 1;
    step.scale = norm_factor(round_trip ? Norm::ortho : problem_.norm,
                             is_adjoint ? Direction::forward : direction,
                             static_cast<double>(step.period()));
    return step;
  }
  const DType signal = group.back().halved ? problem_.dtype : complex_type(problem_.dtype);
  return Fft{direction,
             signal,
             field_of(group, &AxisSpec::length),
             scale_of(field_of(group, &AxisSpec::axis), direction),
             field_of(group, &AxisSpec::bins),
             group.back().halved ? problem_.end_weight(direction) : 1};
}

bool AxisSteps::add_step(const Group& group, Action action, const Response* response,
                         const StepArray& from, const StepArray& to) {
  const Dims axes = field_of(group, &AxisSpec::axis);
  const Dims lengths = field_of(group, &AxisSpec::length);
  const Direction direction = action == Action::inverse ? Direction::inverse : Direction::forward;
  const bool round_trip = action == Action::round_trip;
  if (action == Action::multiply) {
    Product product{to.box.extent, from, response->terms[0].part(to.box), to};
    for (const ArrayView& term : response->terms | std::views::drop(1))
      product.other_terms.push_back(term.part(to.box));
    product.combination = response->combination;
    program_.add(Operation(std::move(product)));
    return true;
  }
  const bool in_pieces = !from.pieces.empty() || !to.pieces.empty();
  if (is_plain(group) && !round_trip && !in_pieces &&
      !weighs_or_converts(axes, direction, from, to)) {
    program_.add_transform(from, to, axes, lengths, direction, scale_of(axes, direction));
    return true;
  }

  // The pipeline starts each array in a buffer of its own, so that other tiles can share it.
  PipelineStep step;
  const bool as_parts = group[0].kind != AxisKind::fft && is_complex(from.dtype);
  const auto bound = [&](ArrayView view, int buffer) {
    step.buffers[buffer] = std::exchange(view.first, {buffer});
    return lines_of(std::move(view), axes, as_parts);
  };
  LoadLines load{bound(from, buffer::kIn)};
  StoreLines store{bound(to, buffer::kOut)};
  load.pieces = bound_pieces(step, from.pieces, axes[0], as_parts, buffer::kIn, buffer::kReceived);
  store.pieces = bound_pieces(step, to.pieces, axes[0], as_parts, buffer::kOut, buffer::kSent);
  std::vector<RowPipeline::Step> steps = {transform_of(group, direction, round_trip)};
  if (round_trip) {
    Multiply multiply{{}, response->combination, response->aligned};
    for (const ArrayView& term : response->terms) {
      const int buffer = buffer::kOperand + static_cast<int>(multiply.terms.size());
      multiply.terms.push_back(bound(term.part(spectrum_box(from.box, group)), buffer));
    }
    steps.insert(steps.end(), {multiply, transform_of(group, Direction::inverse, true)});
    load.factors = response->load_factors;
    store.factors = response->store_factors;
  }
  const std::string name =
      concat(round_trip ? "filter by " : "", name_of(group[0].kind),
             axes.size() == 1 ? " along axis " : " along axes ", join(axes, ", "));
  RowPipeline pipeline =
      RowPipeline::of_lines(name, std::move(load), std::move(steps), std::move(store));
  auto known = std::ranges::find_if(pipelines_,
                                    [&](const auto& other) { return are_alike(*other, pipeline); });
  if (known == pipelines_.end()) {
    if (in_pieces && !context_.fuses(pipeline)) return false;
    known = pipelines_.insert(known, std::make_shared<const RowPipeline>(std::move(pipeline)));
  }
  step.pipeline = *known;
  const auto points = static_cast<double>(product_of(lengths));
  program_.costs.flops += (round_trip ? 2 : 1) *
                          (group[0].kind == AxisKind::fft && !group.back().halved ? 5 : 2.5) *
                          static_cast<double>(step.pipeline->signals) * points * std::log2(points);
  program_.add(std::move(step));
  return true;
}

}  // namespace dfft
