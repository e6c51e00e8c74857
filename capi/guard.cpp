#include "guard.hpp"

#include <array>
#include <cstdio>

namespace dfft::capi {
namespace {

// Of fixed size, so that running out of memory can be reported.
thread_local std::array<char, 2048> message{};

// A message cut short must still be UTF-8: drop the last character's bytes if it may be partial.
void end_at_character() {
  std::size_t end = message.size() - 1;
  while (end > 0 && (message[end - 1] & 0xc0) == 0x80) --end;
  if (end > 0 && (message[end - 1] & 0x80) != 0) --end;
  message[end] = '\0';
}

}  // namespace

const char* last_error() noexcept { return message.data(); }

dfft_status report_failure(const char* call, const Context* context) noexcept {
  const Failure failure = current_failure();
  const int length =
      context != nullptr && context->size() > 1
          ? std::snprintf(message.data(), message.size(), "%s on rank %d: %s", call,
                          context->rank(), failure.message)
          : std::snprintf(message.data(), message.size(), "%s: %s", call, failure.message);
  if (length >= std::ssize(message)) end_at_character();
  if (context == nullptr) return failure.status;
  context->logger().log(LogLevel::error, call, ": ", failure.message);
  context->note_reported_failure();
  return failure.status;
}

void check_completion(const Options& options) {
  if (options.has(Key::completion) &&
      options.choice<Completion>(Key::completion) == Completion::stream) {
    fail(DFFT_ERROR_UNSUPPORTED,
         "option completion is stream, which is not for reducers, nor for contexts on the CPU; use "
         "host");
  }
}

void run_on_gpu(BackgroundTask task, const std::shared_ptr<Context>& context,
                GpuSubmitter::Submission submission, dfft_request* request,
                std::function<void()> work) {
  submission.name = task.call;
  if (request == nullptr) return context->gpus()->run(submission, work);
  start_request(request, context, task,
                [&] { return context->gpus()->submit(submission, std::move(work)); });
}

}  // namespace dfft::capi
