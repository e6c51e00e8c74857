// Entry points for requests.
#include <algorithm>
#include <vector>

#include "guard.hpp"

using namespace dfft;
using namespace dfft::capi;

namespace {

// Waits, and takes the outcome off the request, since the caller is about to hear it.
std::shared_ptr<const WorkResult> take_outcome(dfft_request_s& request) {
  request.wait();
  return std::move(request.outcome);
}

dfft_status finish(const char* call, dfft_request request) {
  const dfft_status status =
      guarded(call, context_of(request), [&] { take_outcome(unwrap(request))->get(); });
  destroy(request);
  return status;
}

// The requests that are not NULL.
std::vector<dfft_request> read_requests(const dfft_request* requests, int64_t count) {
  if (count < 0) fail(DFFT_ERROR_ARGUMENT, "count is ", count, "; it cannot be negative");
  std::vector<dfft_request> live;
  for (int64_t i = 0; i < count; ++i) {
    if (required(requests, "requests")[i] != nullptr) live.push_back(&unwrap(requests[i]));
  }
  std::vector<dfft_request> sorted = live;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) {
    fail(DFFT_ERROR_ARGUMENT, "requests holds one request twice; list each once");
  }
  return live;
}

}  // namespace

dfft_status dfft_wait(dfft_request request) { return finish(__func__, request); }

dfft_status dfft_test(dfft_request request, int32_t* done) {
  return guarded(__func__, context_of(request), [&] {
    comm::ProgressEngine& progress = unwrap(request).context->group().progress();
    *required(done, "done") = progress.test(*request->outcome) ? 1 : 0;
  });
}

dfft_status dfft_wait_all(dfft_request* requests, int64_t count) {
  std::vector<dfft_request> live;
  const dfft_status refusal = guarded(__func__, [&] { live = read_requests(requests, count); });
  if (refusal != DFFT_OK) return refusal;
  dfft_status status = DFFT_OK;
  for (dfft_request request : live) {
    if (status == DFFT_OK) {
      status = finish(__func__, request);
    } else {
      take_outcome(*request);
      destroy(request);
    }
  }
  std::fill_n(requests, count, nullptr);
  return status;
}

void dfft_request_detach(dfft_request request) { destroy(request); }

void dfft_request_destroy(dfft_request request) {
  if (is_valid(request)) request->wait();
  destroy(request);
}

dfft_status dfft_request_cancel(dfft_request request) {
  return guarded(__func__, context_of(request), [&] {
    if (unwrap(request).outcome->ready()) return;
    comm::Group& group = request->context->group();
    if (request->participants == Participants::peer) {
      group.in_step([&] { group.point_to_point().cancel(*request->outcome); });
    } else if (request->participants == Participants::group && group.size() > 1) {
      group.abort();
    }
    request->cancelled = request->participants != Participants::none;
    request->context->note_reported_failure();
  });
}
