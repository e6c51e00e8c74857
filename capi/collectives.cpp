// Entry points for collectives, and for messages between two ranks.
#include "collective_call.hpp"
#include "comm/training/broadcaster.hpp"

using namespace dfft;
using namespace dfft::capi;
using comm::Pattern;

namespace {

comm::Collective read_call(const Context& context, const comm::CollectiveArguments& arguments,
                           const Options& options) {
  if (arguments.pattern == Pattern::broadcast) {
    options.refuse_unused({Key::threshold}, "a broadcast without a broadcaster");
  }
  return comm::Collective::from_arguments(arguments, options, context.options(), context.rank(),
                                          context.size());
}

dfft_status collective(const char* name, dfft_context context,
                       const comm::CollectiveArguments& arguments, dfft_options options,
                       dfft_request* request) {
  return collective_call(name, context, options, request,
                         [&](Context& owner, const Options& given) {
                           return [call = read_call(owner, arguments, given)](auto& group) {
                             comm::perform(group, call);
                           };
                         });
}

dfft_status transfer(const char* name, dfft_context context, comm::SendOrReceive way,
                     const void* buffer, int64_t count, dfft_dtype dtype, int32_t peer,
                     dfft_options options, dfft_request* request) {
  clear_output(request);
  return guarded(name, context_of(context), [&] {
    const std::shared_ptr<Context>& owner = unwrap(context).context;
    comm::Group& group = owner->group();
    comm::PointToPoint& point_to_point = group.point_to_point();
    group.counters().transfer_calls.add(1);
    comm::check_rank(peer, owner->size(), "peer");
    comm::Transfer asked{way, peer, static_cast<std::byte*>(const_cast<void*>(buffer)), count};
    try {
      const Options& given = options_or_defaults(options);
      asked.dtype = to_dtype(dtype);
      comm::check_buffer(buffer, comm::checked_bytes(count, asked.dtype, "count"), "buffer");
      if (owner->gpus() == nullptr) {
        check_completion(given);
      } else {
        asked = owner->gpus()->staged(asked, given);
      }
      owner->report_detached(true);
    } catch (...) {
      if (group.checks()) group.in_step([&] { point_to_point.refuse(way, peer); });
      throw;
    }
    group.in_step([&] {
      if (request == nullptr) return point_to_point.run(asked);
      start_request(request, owner, {name, Participants::peer},
                    [&] { return point_to_point.submit(asked); });
    });
  });
}

}  // namespace

dfft_status dfft_barrier(dfft_context context, dfft_options options, dfft_request* request) {
  return collective(__func__, context, {Pattern::barrier}, options, request);
}

dfft_status dfft_allreduce(dfft_context context, const void* send, void* recv, int64_t count,
                           dfft_dtype dtype, dfft_op op, dfft_options options,
                           dfft_request* request) {
  return collective(__func__, context, {Pattern::allreduce, send, recv, count, dtype, op}, options,
                    request);
}

dfft_status dfft_reduce(dfft_context context, const void* send, void* recv, int64_t count,
                        dfft_dtype dtype, dfft_op op, int32_t root, dfft_options options,
                        dfft_request* request) {
  return collective(__func__, context, {Pattern::reduce, send, recv, count, dtype, op, root},
                    options, request);
}

dfft_status dfft_reduce_scatter(dfft_context context, const void* send, void* recv, int64_t count,
                                dfft_dtype dtype, dfft_op op, dfft_options options,
                                dfft_request* request) {
  return collective(__func__, context, {Pattern::reduce_scatter, send, recv, count, dtype, op},
                    options, request);
}

dfft_status dfft_broadcast(dfft_context context, void* buffer, int64_t count, dfft_dtype dtype,
                           int32_t root, dfft_options options, dfft_request* request) {
  const comm::CollectiveArguments arguments{Pattern::broadcast, buffer, buffer, count, dtype,
                                            DFFT_SUM,           root};
  if (!is_valid(options) || !comm::BroadcastOptions::is_given(options->options)) {
    return collective(__func__, context, arguments, options, request);
  }
  return collective_call(
      __func__, context, options, request, [&](Context& owner, const Options& given) {
        const comm::Collective call = read_call(owner, arguments, given);
        return [call, per_call = comm::BroadcastOptions::read(given, call, owner.rank())](
                   auto& group) { comm::broadcast_once(group, call, per_call); };
      });
}

dfft_status dfft_allgather(dfft_context context, const void* send, void* recv, int64_t count,
                           dfft_dtype dtype, dfft_options options, dfft_request* request) {
  return collective(__func__, context, {Pattern::allgather, send, recv, count, dtype}, options,
                    request);
}

dfft_status dfft_allgatherv(dfft_context context, const void* send, void* recv,
                            const int64_t* counts, const int64_t* offsets, dfft_dtype dtype,
                            dfft_options options, dfft_request* request) {
  return collective(
      __func__, context,
      {Pattern::allgather, send, recv, 0, dtype, DFFT_SUM, 0, true, {counts, offsets}}, options,
      request);
}

dfft_status dfft_gather(dfft_context context, const void* send, void* recv, int64_t count,
                        dfft_dtype dtype, int32_t root, dfft_options options,
                        dfft_request* request) {
  return collective(__func__, context, {Pattern::gather, send, recv, count, dtype, DFFT_SUM, root},
                    options, request);
}

dfft_status dfft_gatherv(dfft_context context, const void* send, void* recv, const int64_t* counts,
                         const int64_t* offsets, dfft_dtype dtype, int32_t root,
                         dfft_options options, dfft_request* request) {
  return collective(
      __func__, context,
      {Pattern::gather, send, recv, 0, dtype, DFFT_SUM, root, true, {counts, offsets}}, options,
      request);
}

dfft_status dfft_scatter(dfft_context context, const void* send, void* recv, int64_t count,
                         dfft_dtype dtype, int32_t root, dfft_options options,
                         dfft_request* request) {
  return collective(__func__, context, {Pattern::scatter, send, recv, count, dtype, DFFT_SUM, root},
                    options, request);
}

dfft_status dfft_scatterv(dfft_context context, const void* send, void* recv, const int64_t* counts,
                          const int64_t* offsets, dfft_dtype dtype, int32_t root,
                          dfft_options options, dfft_request* request) {
  return collective(
      __func__, context,
      {Pattern::scatter, send, recv, 0, dtype, DFFT_SUM, root, true, {counts, offsets}}, options,
      request);
}

dfft_status dfft_alltoall(dfft_context context, const void* send, void* recv, int64_t count,
                          dfft_dtype dtype, dfft_options options, dfft_request* request) {
  return collective(__func__, context, {Pattern::alltoall, send, recv, count, dtype}, options,
                    request);
}

dfft_status dfft_alltoallv(dfft_context context, const void* send, const int64_t* send_counts,
                           const int64_t* send_offsets, void* recv, const int64_t* recv_counts,
                           const int64_t* recv_offsets, dfft_dtype dtype, dfft_options options,
                           dfft_request* request) {
  return collective(__func__, context,
                    {.pattern = Pattern::alltoall,
                     .send = send,
                     .recv = recv,
                     .dtype = dtype,
                     .per_rank = true,
                     .lists = {send_counts, send_offsets},
                     .recv_lists = {recv_counts, recv_offsets}},
                    options, request);
}

dfft_status dfft_send(dfft_context context, const void* buffer, int64_t count, dfft_dtype dtype,
                      int32_t peer, dfft_options options, dfft_request* request) {
  return transfer(__func__, context, comm::SendOrReceive::send, buffer, count, dtype, peer, options,
                  request);
}

dfft_status dfft_recv(dfft_context context, void* buffer, int64_t count, dfft_dtype dtype,
                      int32_t peer, dfft_options options, dfft_request* request) {
  return transfer(__func__, context, comm::SendOrReceive::receive, buffer, count, dtype, peer,
                  options, request);
}
