// Entry points for plans.
#include <algorithm>
#include <string>

#include "plan/fft.hpp"
#include "planning.hpp"
#include "runtime/gpu_execution.hpp"

using namespace dfft;
using namespace dfft::capi;

namespace {

Side to_side(dfft_side side) {
  if (side != DFFT_SIGNAL && side != DFFT_SPECTRUM) {
    fail(DFFT_ERROR_ARGUMENT, "side is ", side,
         "; pass DFFT_SIGNAL, DFFT_SPECTRUM or DFFT_RESPONSE");
  }
  return static_cast<Side>(side);
}

Direction to_direction(dfft_direction direction) {
  if (direction != DFFT_FORWARD && direction != DFFT_INVERSE) {
    fail(DFFT_ERROR_ARGUMENT, "direction is ", direction, "; pass DFFT_FORWARD or DFFT_INVERSE");
  }
  return static_cast<Direction>(direction);
}

void write_if_wanted(const Dims& values, int64_t* output) {
  if (output != nullptr) std::ranges::copy(values, output);
}

void read_operand(ExecCall& execution, const Options& options) {
  const Plan& plan = execution.plan;
  const void* response = options.pointer(Key::response);
  plan.check_response(execution.direction, response, execution.out);
  if (response != nullptr && plan.response()->touched.size() > 0) {
    execution.operand = {response};
    execution.operand_bytes = plan.response_bytes();
  }
  if (!options.has(Key::signal_lengths)) return;
  const Dims& lengths = options.integers(Key::signal_lengths);
  execution.sizes = std::make_shared<const std::vector<SignalSize>>(plan.signal_sizes(lengths));
  execution.operand = {execution.sizes->data(), comm::Digest::of(join(lengths, ",")).call};
  execution.operand_bytes = std::ssize(std::as_bytes(std::span(*execution.sizes)));
}

// That of the response too.
const PlanArray& array_of(const Plan& plan, dfft_side side) {
  if (side != DFFT_RESPONSE) return plan.array(to_side(side));
  if (plan.response() != nullptr) return *plan.response();
  fail(DFFT_ERROR_ARGUMENT, "side is DFFT_RESPONSE, but this plan takes no response at execution");
}

ExecCall read_execution(const Plan& plan, dfft_direction direction, const void* in, void* out,
                        dfft_options options, const GpuSubmitter* gpus,
                        GpuSubmitter::Submission& submission) {
  ExecCall execution{plan, to_direction(direction), in, out, nullptr};
  if (options != nullptr) {
    execution.workspace = unwrap(options).options.pointer(Key::workspace);
    if (gpus == nullptr) check_completion(options->options);
  }
  plan.check_buffers(execution.direction, in, out, execution.workspace);
  read_operand(execution, options_or_defaults(options));
  if (gpus != nullptr) submission = submission_of(execution, *gpus, options_or_defaults(options));
  return execution;
}

[[gnu::noinline]] dfft_status execute(dfft_plan plan, dfft_direction direction, const void* in,
                                      void* out, dfft_options options, dfft_request* request) {
  clear_output(request);
  return guarded("dfft_exec", context_of(plan), [&] {
    const Plan& planned = *unwrap(plan).plan;
    comm::Group& group = plan->context->group();
    const bool blocking = request == nullptr;
    GpuSubmitter* const gpus = plan->context->gpus();
    GpuSubmitter::Submission submission{};
    std::optional<Gpu::Scope> current;
    ExecCall execution = [&] {
      try {
        if (gpus != nullptr) gpus->enter(current);
        ExecCall asked = read_execution(planned, direction, in, out, options, gpus, submission);
        planned.is_collective() ? report_detached_collectively(*plan->context, blocking)
                                : plan->context->report_detached(false);
        return asked;
      } catch (...) {
        if (planned.is_collective()) group.decline(blocking);
        throw;
      }
    }();
    execution.timers = group.timers();
    group.counters().transform_calls.add(1);
    // The handle waits for the work when it is destroyed, so `planned` outlives that.
    const BackgroundTask task{
        "dfft_exec", planned.is_collective() ? Participants::group : Participants::none, plan};
    const auto start = [&] {
      if (gpus != nullptr) {
        const auto work = [gpus, execution] { run_on(*gpus, execution); };
        // Only a request needs a copy of it, which allocates.
        return run_on_gpu(task, plan->context, submission, request,
                          blocking ? std::function<void()>(std::cref(work)) : work);
      }
      if (blocking) return planned.is_collective() ? group.run(execution) : execution();
      start_request(request, plan->context, task, [&] {
        return planned.is_collective() ? group.submit(execution)
                                       : plan->context->worker().submit(execution);
      });
    };
    planned.is_collective() ? group.in_step(start) : start();
  });
}

}  // namespace

dfft_status dfft_plan_fft(dfft_context context, dfft_dtype dtype, int32_t ndim,
                          const int64_t* shape, int32_t naxes, const int32_t* axes,
                          dfft_options options, dfft_plan* plan) {
  if (is_valid(options) && spectral::has_stages(options->options)) {
    return plan_on_axes(__func__, spectral::PlanKind::fft, context,
                        {dtype, ndim, shape, naxes, axes}, options, plan);
  }
  return make_plan(__func__, context, plan, [&](Planner& planner, const auto& check_output) {
    return planner.plan(asks_for_local(options), [&] {
      check_output();
      spectral::check_options(spectral::PlanKind::fft, options_or_defaults(options));
      return PlanningCall{
          FftProblem::from_arguments(dtype, ndim, shape, naxes, axes, options_or_defaults(options)),
          plan_fft};
    });
  });
}

dfft_status dfft_plan_redistribute(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                   const int64_t* shape, dfft_options options, dfft_plan* plan) {
  return make_plan(__func__, context, plan, [&](Planner& planner, const auto& check_output) {
    return planner.plan_redistribution([&] {
      check_output();
      return RedistributionProblem::from_arguments(dtype, ndim, shape,
                                                   options_or_defaults(options));
    });
  });
}

dfft_status dfft_plan_halo(dfft_context context, dfft_dtype dtype, int32_t ndim,
                           const int64_t* shape, const int64_t* widths, dfft_options options,
                           dfft_plan* plan) {
  return make_plan(__func__, context, plan, [&](Planner& planner, const auto& check_output) {
    return planner.plan_redistribution([&] {
      check_output();
      const Options& given = options_or_defaults(options);
      if (given.has(Key::in_place) && !given.flag(Key::in_place)) {
        fail(DFFT_ERROR_ARGUMENT,
             "option in_place is 0, but halos are filled in place; leave it out");
      }
      return RedistributionProblem::from_arguments(dtype, ndim, shape, given).with_halo(widths);
    });
  });
}

dfft_status dfft_plan_shape(dfft_plan plan, dfft_side side, dfft_dtype* dtype, int32_t* ndim,
                            int64_t* shape) {
  return guarded(__func__, context_of(plan), [&] {
    const PlanArray& array = array_of(*unwrap(plan).plan, side);
    if (dtype != nullptr) *dtype = static_cast<dfft_dtype>(array.layout.dtype);
    if (ndim != nullptr) *ndim = static_cast<int32_t>(array.shape.size());
    write_if_wanted(array.shape, shape);
  });
}

dfft_status dfft_plan_layout(dfft_plan plan, dfft_side side, int32_t* ndim, int64_t* lower,
                             int64_t* extent, int64_t* strides) {
  return guarded(__func__, context_of(plan), [&] {
    const Layout& layout = array_of(*unwrap(plan).plan, side).layout;
    if (ndim != nullptr) *ndim = static_cast<int32_t>(layout.strides.size());
    write_if_wanted(layout.box.lower, lower);
    write_if_wanted(layout.box.extent, extent);
    write_if_wanted(layout.strides, strides);
  });
}

dfft_status dfft_plan_bytes(dfft_plan plan, dfft_side side, int64_t* bytes) {
  return guarded(__func__, context_of(plan), [&] {
    const Plan& planned = *unwrap(plan).plan;
    array_of(planned, side);
    *required(bytes, "bytes") =
        side == DFFT_RESPONSE ? planned.response_bytes() : planned.buffer_bytes(to_side(side));
  });
}

dfft_status dfft_plan_workspace_bytes(dfft_plan plan, int64_t* bytes) {
  return guarded(__func__, context_of(plan),
                 [&] { *required(bytes, "bytes") = unwrap(plan).plan->workspace_bytes(); });
}

dfft_status dfft_plan_wavenumbers(dfft_plan plan, int32_t axis, double spacing,
                                  double* wavenumbers) {
  return guarded(__func__, context_of(plan), [&] {
    if (!std::isfinite(spacing) || spacing <= 0)
      fail(DFFT_ERROR_ARGUMENT, "spacing is ", spacing, "; it must be positive");
    const DefaultFloatingPoint default_mode;
    unwrap(plan).plan->write_wavenumbers(axis, spacing, wavenumbers);
  });
}

dfft_status dfft_plan_query(dfft_plan plan, const char* key, double* value) {
  return guarded(__func__, context_of(plan), [&] {
    *required(value, "value") = unwrap(plan).plan->query(required(key, "key"));
  });
}

dfft_status dfft_plan_describe(dfft_plan plan, const char** text) {
  return guarded(__func__, context_of(plan), [&] {
    thread_local std::string description;
    *required(text, "text") = nullptr;
    description = unwrap(plan).plan->describe();
    *text = description.c_str();
  });
}

// A short transform takes less time than the general way to it, so the commonest call goes round.
dfft_status dfft_exec(dfft_plan plan, dfft_direction direction, const void* in, void* out,
                      dfft_options options, dfft_request* request) {
  const auto way = static_cast<Direction>(direction);
  if (options != nullptr || request != nullptr || !is_valid(plan) || !plan->runs_at_once ||
      plan->context->background().has_detached() ||
      (direction != DFFT_FORWARD && direction != DFFT_INVERSE) ||
      !plan->plan->quickly_accepts(way, in, out)) {
    return execute(plan, direction, in, out, options, request);
  }
  return guarded(__func__, plan->context.get(), [&] {
    plan->context->group().counters().transform_calls.add(1);
    plan->plan->run(way, in, out, nullptr);
  });
}

void dfft_plan_destroy(dfft_plan plan) { destroy(plan); }
