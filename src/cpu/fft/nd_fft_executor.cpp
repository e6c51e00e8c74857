#include "cpu/fft/nd_fft_executor.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "core/text.hpp"
#include "cpu/cache.hpp"

namespace dfft::cpu {
namespace {

// Smaller slabs would spend their time starting axis transforms.
constexpr Index kSmallestSlabBytes = 8 * kKiB;

Index reals_along(const ArrayView& view, Index axis) {
  return view.strides[axis] / bytes_of(real_type(view.dtype));
}

Index outermost_axis(const ArrayView& view) {
  const auto reach = [&](Index axis) {
    return view.box.extent[axis] > 1 ? std::abs(view.strides[axis]) : 0;
  };
  Index outermost = 0;
  for (Index axis = 1; axis < std::ssize(view.box.extent); ++axis) {
    if (reach(axis) > reach(outermost)) outermost = axis;
  }
  return outermost;
}

// How many of the leading steps can run slab by slab along `axis`.
std::size_t slab_steps(std::span<const AxisStep> steps, Index axis, Index bytes, int workers,
                       bool in_place) {
  const Index slabs = steps.front().to.box.extent[axis];
  if (is_near(bytes) || bytes / slabs < kSmallestSlabBytes || slabs < 2 * workers) return 0;
  // A slab of the output may lie where another slab's input is still to be read.
  const bool leaves_input = in_place && steps.front().from.first.buffer == kIn &&
                            steps.front().to.first.buffer == kTemporary;
  const auto stays_in_slab = [&](const AxisStep& step) {
    return step.transforms() && step.axis != axis &&
           !(leaves_input && step.to.first.buffer == kOut);
  };
  return std::ranges::find_if_not(steps, stays_in_slab) - steps.begin();
}

AxisTransformSpec transform_spec(const AxisStep& step, bool inverse, CacheStrategy strategy) {
  const auto side_of = [&](const PartsView& view) {
    return LineSide{view.box.extent[step.axis], reals_along(view, step.axis), 0,
                    is_complex(view.dtype), view.imaginary_offset};
  };
  AxisTransformSpec spec{
      {step.length, side_of(step.from), side_of(step.to)}, {}, inverse, step.scale, strategy};
  for (Index axis = 0; axis < std::ssize(step.to.box.extent); ++axis) {
    if (axis == step.axis) continue;
    spec.loops.push_back(
        {step.to.box.extent[axis], reals_along(step.from, axis), reals_along(step.to, axis)});
  }
  return spec;
}

template <class T>
void copy_view(const T* from, T* to, const AxisStep& step, std::size_t axis = 0) {
  const Index from_stride = step.from.strides[axis] / kRealBytes<T>;
  const Index to_stride = step.to.strides[axis] / kRealBytes<T>;
  const bool innermost = axis + 1 == step.to.box.extent.size();
  const bool complex = is_complex(step.to.dtype);
  for (Index i = 0, count = step.to.box.extent[axis]; i < count; ++i) {
    if (innermost) {
      to[i * to_stride] = from[i * from_stride];
      if (complex)
        to[i * to_stride + step.to.imaginary_offset] =
            from[i * from_stride + step.from.imaginary_offset];
    } else {
      copy_view(from + i * from_stride, to + i * to_stride, step, axis + 1);
    }
  }
}

}  // namespace

template <class T>
NdFftExecutor<T>::NdFftExecutor(const NdFftPlan& plan, bool inverse, LinePlanner<T>& planner,
                                ThreadTeam team)
    : temporary_reals_(whole_lines<T>(plan.temporary_bytes / kRealBytes<T>)) {
  for (std::span<const AxisStep> rest = plan.steps; !rest.empty();) {
    const AxisStep& first = rest.front();
    const Index bytes = volume(first.to.box) * bytes_of(first.to.dtype);
    const Index axis = outermost_axis(first.to);
    const std::size_t count =
        std::max<std::size_t>(1, slab_steps(rest, axis, bytes, team.workers, plan.in_place));

    SlabGroup& group = groups_.emplace_back();
    if (count > 1) {
      group.slabs = first.to.box.extent[axis];
      group.team = {team.pool, useful_workers(static_cast<double>(bytes) / sizeof(float),
                                              bytes / group.slabs, team.workers)};
    }
    for (const AxisStep& axis_step : rest.first(count)) {
      CompiledStep& step = group.steps.emplace_back(CompiledStep{axis_step, std::nullopt});
      if (count > 1) {
        step.from_slab_stride = step.plan.from.strides[axis];
        step.to_slab_stride = step.plan.to.strides[axis];
        step.plan.from.box.extent[axis] = step.plan.to.box.extent[axis] = 1;
      }
      if (!axis_step.transforms()) continue;
      const bool final = &axis_step == &plan.steps.back() && !plan.in_place &&
                         axis_step.from.first.buffer != axis_step.to.first.buffer;
      const bool near =
          (is_near(bytes) ||
           is_left_to_hardware(axis_step.length * bytes_of(axis_step.to.dtype), bytes)) &&
          !plan.cold;
      const CacheStrategy strategy =
          near ? CacheStrategy::cached
          : final && std::max(bytes, plan.whole_output_bytes) >= kStreamedBytes
              ? CacheStrategy::streamed
              : CacheStrategy::prefetched;
      AxisTransformSpec spec = transform_spec(step.plan, inverse, strategy);
      // A slab shares the cache with what is being fetched for the next.
      spec.line.distant = !near && (&axis_step == &first || !is_near(2 * bytes / group.slabs));
      step.transform.emplace(std::move(spec), planner, count > 1 ? ThreadTeam{} : team);
      group.scratch_reals = std::max(group.scratch_reals, step.transform->scratch_reals());
    }
    work_reals_ = std::max(work_reals_, group.team.workers * group.scratch_reals);
    rest = rest.subspan(count);
  }
  if (plan.steps.size() != 1 || plan.steps.front().from.box.empty()) return;
  const std::optional<AxisTransform<T>>& transform = groups_.front().steps.front().transform;
  if (transform) only_transform_ = &*transform;
}

template <class T>
inline void NdFftExecutor<T>::run_step(const CompiledStep& step, const Places& places, Index slab,
                                       T* scratch) {
  const auto start_of = [&](const ArrayView& view, Index slab_stride) {
    return places[view.first.buffer] + (view.first.offset + slab * slab_stride) / kRealBytes<T>;
  };
  const T* from = start_of(step.plan.from, step.from_slab_stride);
  T* to = start_of(step.plan.to, step.to_slab_stride);
  if (step.transform) {
    step.transform->run(from, to, scratch);
  } else {
    copy_view(from, to, step.plan);
  }
}

template <class T>
void NdFftExecutor<T>::run_groups(const T* in, T* out, T* scratch) const {
  // The input is written only where the plan knows that it is the output's buffer. An empty
  // input may be null.
  std::array<T, 2> zero{};
  const Places places = {in != nullptr ? const_cast<T*>(in) : out, out, scratch, zero.data()};
  for (const SlabGroup& group : groups_) {
    group.team.for_each(group.slabs, [&](Range slabs, int worker) {
      T* own = scratch + temporary_reals_ + worker * group.scratch_reals;
      for (Index slab = slabs.begin; slab < slabs.end; ++slab) {
        for (const CompiledStep& step : group.steps) run_step(step, places, slab, own);
      }
    });
  }
}

template <class T>
Index NdFftExecutor<T>::table_bytes() const {
  Index bytes = 0;
  for (const SlabGroup& group : groups_) {
    for (const CompiledStep& step : group.steps) {
      bytes +=
          static_cast<Index>(sizeof step) + (step.transform ? step.transform->table_bytes() : 0);
    }
  }
  return bytes;
}

template <class T>
std::string NdFftExecutor<T>::describe(const std::string& prefix) const {
  std::string text;
  for (const SlabGroup& group : groups_) {
    const std::string where =
        group.slabs == 1 ? ""
                         : concat(" in each of ", group.slabs, " slabs on ", group.team.workers,
                                  group.team.workers == 1 ? " thread" : " threads");
    for (const auto& [plan, transform, from_stride, to_stride] : group.steps) {
      const char* copy = plan.from.first.buffer == kZero ? "zeros " : "copy ";
      text += transform
                  ? concat(prefix, "axis ", plan.axis, where, ": ", transform->describe(), "\n")
                  : concat(prefix, copy, plan.to.box.extent, "\n");
    }
  }
  return text;
}

template class NdFftExecutor<float>;
template class NdFftExecutor<double>;

}  // namespace dfft::cpu
