// The course of every collective entry point.
#pragma once

#include "comm/gpu/gpu_lists.hpp"
#include "guard.hpp"

namespace dfft::capi {

// read(context, options) checks this rank's arguments, and gives the work as a function of the
// Group, or of the GpuGroup. If they are bad, the other ranks learn of it in place of the call.
template <class Object, class Read>
dfft_status collective_call(const char* name, Object* handle, dfft_options options,
                            dfft_request* request, const Read& read) {
  clear_output(request);
  return guarded(name, context_of(handle), [&] {
    const std::shared_ptr<Context>& owner = unwrap(handle).context;
    comm::Group& group = owner->group();
    group.counters().collective_calls.add_in_turn(1);
    GpuSubmitter* const gpus = owner->gpus();
    GpuSubmitter::Submission submission{};
    auto work = [&] {
      try {
        const Options& given = options_or_defaults(options);
        if (gpus == nullptr) check_completion(given);
        if (gpus != nullptr) submission = gpus->read_submission(given, true);
        auto asked = read(*owner, given);
        report_detached_collectively(*owner, request == nullptr);
        return asked;
      } catch (...) {
        group.decline(request == nullptr);
        throw;
      }
    }();
    const BackgroundTask task{name, Participants::group, handle};
    group.in_step([&] {
      if (gpus != nullptr) {
        return run_on_gpu(task, owner, submission, request,
                          [gpus, own = std::move(work)] { own(gpus->group()); });
      }
      if (request == nullptr) return group.run([&] { work(group); });
      start_request(request, owner, task,
                    [&] { return group.submit([&group, own = std::move(work)] { own(group); }); });
    });
  });
}

}  // namespace dfft::capi
