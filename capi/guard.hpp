// The boundary: every entry point runs its body through guarded(), so no exception crosses it.
#pragma once

#include <memory>

#include "handles.hpp"

namespace dfft::capi {

const char* last_error() noexcept;

// Leaves the exception being handled for dfft_last_error and the log, and returns its status.
dfft_status report_failure(const char* call, const Context* context) noexcept;

// `context`, if known, gives the message its rank.
template <class Body>
dfft_status guarded(const char* call, const Context* context, const Body& body) noexcept {
  try {
    body();
    return DFFT_OK;
  } catch (...) {
    return report_failure(call, context);
  }
}

template <class Body>
dfft_status guarded(const char* call, const Body& body) noexcept {
  return guarded(call, nullptr, body);
}

template <class Object>
const Context* context_of(const Object* handle) noexcept {
  return is_valid(handle) ? handle->context.get() : nullptr;
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(DFFT_ERROR_ARGUMENT, name, " is NULL; pass a valid pointer");
  return pointer;
}

// A handle that a call writes is NULL until the call succeeds.
template <class Object>
void clear_output(Object** handle) noexcept {
  if (handle != nullptr) *handle = nullptr;
}

// Fails for a `completion` other than host.
void check_completion(const Options& options);

// What a call does in the background.
struct BackgroundTask {
  const char* call;
  Participants participants = Participants::none;
  const void* source = nullptr;  // the handle whose state it uses, if any
};

// Writes a request for the work that start() sets going. The handle is allocated first, so that
// work is never left running without one.
template <class Start>
void start_request(dfft_request* request, const std::shared_ptr<Context>& context,
                   BackgroundTask task, const Start& start) {
  auto handle = std::make_unique<dfft_request_s>(
      context, BackgroundWork::Entry{task.call, task.source, static_cast<const void*>(request)});
  handle->participants = task.participants;
  handle->outcome = start();
  context->background().started(handle->entry_ref, handle->outcome);
  *request = handle.release();
}

// The last check of a collective call. One that blocks would wait for earlier work in any case, and
// so hears of all of it.
inline void report_detached_collectively(Context& context, bool blocking) {
  if (blocking && context.background().has_detached()) context.group().drain();
  context.report_detached(true);
}

// Work for a context's GPU, with a request if the caller asks for one.
void run_on_gpu(BackgroundTask task, const std::shared_ptr<Context>& context,
                GpuSubmitter::Submission submission, dfft_request* request,
                std::function<void()> work);

}  // namespace dfft::capi
