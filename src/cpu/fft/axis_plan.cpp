#include "cpu/fft/axis_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace dfft::cpu {
namespace {

struct Axis {
  Index index;
  Index length;
  bool scales = false;
};

Index product(const Dims& extent) {
  return std::accumulate(extent.begin(), extent.end(), Index{1}, std::multiplies{});
}

// The stride of an axis of one element is arbitrary, and may be too large to double.
View view_of(BufferRole place, const Layout& layout) {
  View view{place, is_complex(layout.dtype), layout.box.extent, layout.strides};
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    const bool matters = view.extent[axis] > 1 && !layout.box.empty();
    view.strides[axis] = (matters ? view.strides[axis] : 1) * (view.complex ? 2 : 1);
  }
  return view;
}

class AxisPlanner {
 public:
  AxisPlanner(const TransformSpec& spec, Direction direction)
      : spec_(spec),
        forward_(direction == Direction::forward),
        signal_(view_of(forward_ ? BufferRole::in : BufferRole::out, spec.signal)),
        spectrum_(view_of(forward_ ? BufferRole::out : BufferRole::in, spec.spectrum)),
        whole_signal_(signal_) {
    for (std::size_t i = 0; i < spec.axes.size(); ++i) {
      axes_.push_back({spec.axes[i], spec.lengths[i]});
      Index& used = signal_.extent[spec.axes[i]];
      used = std::min(used, spec.lengths[i]);
    }
    // The halved axis comes first, and then the nearest: those can share a slab that is in cache.
    std::ranges::reverse(axes_);
    std::stable_sort(axes_.begin() + (signal_.complex ? 0 : 1), axes_.end(),
                     [&](Axis a, Axis b) { return nearness(a.index) < nearness(b.index); });
    axes_.front().scales = true;  // rows scale at no cost
  }

  AxisPlan build() && {
    plan_.in_place = spec_.in_place;
    plan_.cold = spec_.cold;
    forward_ ? add_forward() : add_inverse();
    std::erase_if(plan_.steps, [](const AxisStep& step) { return product(step.to.extent) == 0; });
    return std::move(plan_);
  }

 private:
  Index nearness(Index axis) const { return std::abs(spectrum_.strides[axis]); }

  // Whether, in one buffer, each line along the first axis can overwrite just its own input.
  bool lines_coincide() const {
    for (Index axis = 0; axis < std::ssize(signal_.extent); ++axis) {
      if (!signal_.complex && axis == axes_.front().index) {
        if (signal_.strides[axis] != 1 || spectrum_.strides[axis] != 2) return false;
      } else if (signal_.extent[axis] > 1 && signal_.strides[axis] != spectrum_.strides[axis]) {
        return false;
      }
    }
    return true;
  }

  View temporary_like(const View& view) {
    View temporary{BufferRole::temporary, view.complex, view.extent, packed_strides(view.extent)};
    const Index width = view.complex ? 2 : 1;
    for (Index& stride : temporary.strides) stride *= width;
    plan_.temporary_reals = product(view.extent) * width;
    return temporary;
  }

  View copied_aside(const View& view) {
    plan_.steps.push_back({view, temporary_like(view)});
    return plan_.steps.back().to;
  }

  // Transforms `from` into the place and strides of `target`, with its extent along this axis.
  View add_sweep(const View& from, const View& target, Axis axis, Index extent) {
    View to = target;
    to.extent = from.extent;
    to.extent[axis.index] = extent;
    const double scale = forward_ ? spec_.forward_scale : spec_.inverse_scale;
    plan_.steps.push_back({from, to, axis.index, axis.length, axis.scales ? scale : 1});
    return to;
  }

  void add_forward() {
    View data = spec_.in_place && !lines_coincide() ? copied_aside(signal_) : signal_;
    for (const Axis axis : axes_)
      data = add_sweep(data, spectrum_, axis, spectrum_.extent[axis.index]);
  }

  void add_inverse() {
    // Intermediate results have the spectrum's size, so the output cannot always hold them.
    const bool output_suffices = signal_.complex && signal_.extent == spectrum_.extent;
    View data = spec_.in_place && !lines_coincide() ? copied_aside(spectrum_) : spectrum_;
    View work = signal_;
    if (!output_suffices && axes_.size() > 1) {
      std::ranges::reverse(axes_);
      work = spec_.in_place ? data : temporary_like(spectrum_);
    }
    for (const Axis& axis : axes_) {
      data = add_sweep(data, &axis == &axes_.back() ? signal_ : work, axis,
                       signal_.extent[axis.index]);
    }
    add_zero_margins();
  }

  // Where the signal is longer than the transform.
  void add_zero_margins() {
    View rest = whole_signal_;
    for (const Axis axis : axes_) {
      const Index used = signal_.extent[axis.index];
      View margin = rest;
      margin.extent[axis.index] -= used;
      margin.offset = used * margin.strides[axis.index];
      plan_.steps.push_back(
          {View{BufferRole::zero, margin.complex, margin.extent, Dims(margin.extent.size(), 0)},
           margin});
      rest.extent[axis.index] = used;
    }
  }

  const TransformSpec& spec_;
  bool forward_;
  View signal_;  // the part within the transform's lengths
  View spectrum_;
  View whole_signal_;
  std::vector<Axis> axes_;
  AxisPlan plan_;
};

}  // namespace

AxisPlan plan_axes(const TransformSpec& spec, Direction direction) {
  if (spec.spectrum.box.empty() || spec.only.value_or(direction) != direction) return {};
  return AxisPlanner(spec, direction).build();
}

}  // namespace dfft::cpu
