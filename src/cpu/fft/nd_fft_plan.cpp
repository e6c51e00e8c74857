#include "cpu/fft/nd_fft_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace dfft::cpu {
namespace {

struct TransformedAxis {
  Index index;
  Index length;
  bool scales = false;
};

// The stride of an axis of one element is arbitrary, and must not decide on a method.
PartsView view_of(NdFftBuffer buffer, const Layout& layout, bool split) {
  PartsView view{ArrayView::of(layout, {buffer})};
  if (split) {
    view = {view.along(all_axes(layout.strides.size() - 1)), layout.strides.back()};
    view.dtype = complex_type(layout.dtype);
  }
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    if (view.box.extent[axis] == 1 || view.box.empty()) view.strides[axis] = bytes_of(view.dtype);
  }
  return view;
}

class NdFftPlanner {
 public:
  NdFftPlanner(const TransformSpec& spec, Direction direction)
      : spec_(spec),
        forward_(direction == Direction::forward),
        signal_(view_of(forward_ ? kIn : kOut, spec.signal, spec.split_signal)),
        spectrum_(view_of(forward_ ? kOut : kIn, spec.spectrum, spec.split_spectrum)),
        whole_signal_(signal_),
        halved_(is_complex(signal_.dtype) ? -1 : spec.axes.back()) {
    for (std::size_t i = 0; i < spec.axes.size(); ++i) {
      axes_.push_back({spec.axes[i], spec.lengths[i]});
      Index& used = signal_.box.extent[spec.axes[i]];
      used = std::min(used, spec.lengths[i]);
    }
    avoids_input_ = spec.in_place && !lines_coincide();
    // The halved axis comes first, and then the nearest: those can share a slab that is in cache.
    std::ranges::reverse(axes_);
    std::stable_sort(axes_.begin() + (is_complex(signal_.dtype) ? 0 : 1), axes_.end(),
                     [&](TransformedAxis a, TransformedAxis b) {
                       return nearness(a.index) < nearness(b.index);
                     });
    axes_.front().scales = true;  // rows scale at no cost
  }

  NdFftPlan build() && {
    plan_.in_place = spec_.in_place;
    plan_.cold = spec_.cold;
    plan_.whole_output_bytes = spec_.whole_output_bytes;
    forward_ ? add_forward() : add_inverse();
    std::erase_if(plan_.steps, [](const AxisStep& step) { return step.to.box.empty(); });
    return std::move(plan_);
  }

 private:
  // The array whose order in memory the intermediate results have.
  const PartsView& model() const { return forward_ && avoids_input_ ? signal_ : spectrum_; }
  Index nearness(Index axis) const { return std::abs(model().strides[axis]); }

  // Whether, in one buffer, each line along the first axis can overwrite just its own input.
  bool lines_coincide() const {
    if (signal_.imaginary_offset != spectrum_.imaginary_offset) return false;
    for (Index axis = 0; axis < std::ssize(signal_.box.extent); ++axis) {
      if (axis == halved_) {
        if (signal_.strides[axis] != bytes_of(signal_.dtype) ||
            spectrum_.strides[axis] != bytes_of(spectrum_.dtype))
          return false;
      } else if (signal_.box.extent[axis] > 1 && signal_.strides[axis] != spectrum_.strides[axis]) {
        return false;
      }
    }
    return true;
  }

  PartsView temporary_like(const PartsView& view) {
    Dims order = all_axes(view.strides.size());
    std::ranges::stable_sort(order, std::greater{}, [&](Index axis) { return nearness(axis); });
    const PartsView temporary{ArrayView::packed(view.box, view.dtype, {kTemporary}, order)};
    plan_.temporary_bytes = temporary.bytes();
    return temporary;
  }

  PartsView copied_aside(const PartsView& view) {
    plan_.steps.push_back({view, temporary_like(view)});
    return plan_.steps.back().to;
  }

  // Transforms `from` into the place and strides of `target`, with its extent along this axis.
  PartsView add_transform(const PartsView& from, const PartsView& target, TransformedAxis axis,
                          Index extent) {
    PartsView to = target;
    to.box.extent = from.box.extent;
    to.box.extent[axis.index] = extent;
    const double scale = forward_ ? spec_.forward_scale : spec_.inverse_scale;
    plan_.steps.push_back({from, to, axis.index, axis.length, axis.scales ? scale : 1});
    return to;
  }

  // Several axes leave the input with the first, and need no copy.
  PartsView source(const PartsView& input) {
    return avoids_input_ && axes_.size() == 1 ? copied_aside(input) : input;
  }

  void add_forward() {
    PartsView data = source(signal_);
    const PartsView work =
        avoids_input_ && axes_.size() > 1 ? temporary_like(spectrum_) : spectrum_;
    for (const TransformedAxis& axis : axes_) {
      data = add_transform(data, &axis == &axes_.back() ? spectrum_ : work, axis,
                           spectrum_.box.extent[axis.index]);
    }
  }

  void add_inverse() {
    // Intermediate results have the spectrum's size, so the output cannot always hold them.
    const bool output_suffices =
        is_complex(signal_.dtype) && signal_.box.extent == spectrum_.box.extent;
    PartsView data = source(spectrum_);
    PartsView work = signal_;
    if (!output_suffices) std::ranges::reverse(axes_);
    if ((!output_suffices || avoids_input_) && axes_.size() > 1)
      work = spec_.in_place && !avoids_input_ ? data : temporary_like(spectrum_);
    for (const TransformedAxis& axis : axes_) {
      data = add_transform(data, &axis == &axes_.back() ? signal_ : work, axis,
                           signal_.box.extent[axis.index]);
    }
    add_zero_margins();
  }

  // Where the signal is longer than the transform.
  void add_zero_margins() {
    PartsView rest = whole_signal_;
    for (const TransformedAxis axis : axes_) {
      const Index used = signal_.box.extent[axis.index];
      PartsView margin = rest;
      margin.box.extent[axis.index] -= used;
      margin.first.offset = used * margin.strides[axis.index];
      const Operand zero{margin.dtype, {kZero}, Dims(margin.strides.size(), 0)};
      plan_.steps.push_back({PartsView{ArrayView{zero, margin.box}}, margin});
      rest.box.extent[axis.index] = used;
    }
  }

  const TransformSpec& spec_;
  bool forward_;
  PartsView signal_;  // the part within the transform's lengths
  PartsView spectrum_;
  PartsView whole_signal_;
  Index halved_;               // -1 for a complex signal
  bool avoids_input_ = false;  // in place, the first axis cannot write to the array
  std::vector<TransformedAxis> axes_;
  NdFftPlan plan_;
};

}  // namespace

NdFftPlan plan_axes(const TransformSpec& spec, Direction direction) {
  if (spec.spectrum.box.empty() || spec.only.value_or(direction) != direction) return {};
  return NdFftPlanner(spec, direction).build();
}

}  // namespace dfft::cpu
