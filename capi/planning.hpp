// What the entry points that make plans share.
#pragma once

#include "core/os/floating_point.hpp"
#include "guard.hpp"
#include "plan/spectral/request.hpp"

namespace dfft::capi {

inline bool asks_for_local(dfft_options options) {
  return is_valid(options) &&
         options->options.choice<Distribution>(Key::distribution) == Distribution::local;
}

// `make` calls check_output() among its checks, where a failure reaches the other ranks.
template <class Make>
dfft_status make_plan(const char* name, dfft_context context, dfft_plan* plan, const Make& make) {
  clear_output(plan);
  return guarded(name, context_of(context), [&] {
    const std::shared_ptr<Context>& owner = unwrap(context).context;
    const DefaultFloatingPoint default_mode;
    std::unique_ptr<dfft_plan_s> handle;
    auto planned = make(owner->planner(), [&] {
      required(plan, "plan");
      handle = std::make_unique<dfft_plan_s>();
    });
    handle->context = owner;
    handle->plan = std::move(planned);
    handle->runs_at_once = !handle->plan->is_collective() && handle->plan->response() == nullptr &&
                           owner->gpus() == nullptr && owner->group().timers() == nullptr;
    *plan = handle.release();
  });
}

struct ArrayArguments {
  dfft_dtype dtype;
  int32_t ndim;
  const int64_t* shape;
  int32_t naxes;
  const int32_t* axes;
};

// A spectral plan. `complete` reads the arguments that only some kinds have.
dfft_status plan_on_axes(const char* name, spectral::PlanKind kind, dfft_context context,
                         const ArrayArguments& array, dfft_options options, dfft_plan* plan,
                         const FunctionRef<void(spectral::SpectralRequest&)>& complete = {});

}  // namespace dfft::capi
