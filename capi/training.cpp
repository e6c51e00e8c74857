// Entry points for lists of buffers, reducers and broadcasters.
#include "collective_call.hpp"
#include "comm/training/broadcaster.hpp"
#include "comm/training/reducer.hpp"

using namespace dfft;
using namespace dfft::capi;
using comm::Pattern;

struct dfft_reducer_s : Handle<HandleKind::reducer> {
  ~dfft_reducer_s() {
    if (!entry_ref) return;
    reducer->wait();
    context->background().detach(*entry_ref);
  }

  std::shared_ptr<Context> context;
  Options options;
  std::shared_ptr<comm::Reducer> reducer;
  std::optional<BackgroundWork::EntryRef> entry_ref;  // for a round that never gets its finish
};

struct dfft_broadcaster_s : Handle<HandleKind::broadcaster> {
  ~dfft_broadcaster_s() {
    if (broadcaster) wait_for_users(*context, this);
  }

  std::shared_ptr<Context> context;
  Options options;
  std::optional<comm::Broadcaster> broadcaster;
};

namespace {

struct BufferListArguments {
  void* const* buffers;
  const int64_t* counts;
  const dfft_dtype* dtypes;
  int64_t length;
};

std::vector<comm::ListEntry> read_list(const BufferListArguments& list,
                                       const comm::ListSettings& settings) {
  if (list.length < 0)
    fail(DFFT_ERROR_ARGUMENT, "length is ", list.length, "; it cannot be negative");
  if (list.length == 0) return {};
  required(list.buffers, "buffers");
  required(list.counts, "counts");
  required(list.dtypes, "dtypes");
  std::vector<comm::ListEntry> buffers;
  comm::OverlapChecker overlaps;
  for (int64_t i = 0; i < list.length; ++i) {
    try {
      buffers.push_back(settings.checked_entry(list.buffers[i], list.counts[i], list.dtypes[i]));
      if (settings.model().reduces()) overlaps.insert(buffers.back());
    } catch (const Error& error) {
      fail(error.status(), "entry ", i, " of the list: ", error.what());
    }
  }
  return buffers;
}

comm::ListSettings read_list_settings(Context& context, const comm::CollectiveArguments& arguments,
                                      const Options& options) {
  return {arguments, options, context.options(), context.rank(), context.size()};
}

// The options of a reducer's or a broadcaster's creation may be given again, but not changed.
void require_unchanged(const Options& given, const Options& at_creation) {
  using enum Key;
  for (const Key key : {algorithm, torus_grid, segment_bytes, reproducible, scale, compression,
                        coalesce, bucket_bytes, roots, paths, threshold}) {
    if (!given.changes(key, at_creation)) continue;
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name,
         " is not what it was at the creation, and cannot change; set it there");
  }
}

dfft_status many(const char* name, dfft_context context, const BufferListArguments& list,
                 const comm::CollectiveArguments& arguments, dfft_options options,
                 dfft_request* request) {
  return collective_call(
      name, context, options, request, [&](Context& owner, const Options& given) {
        const comm::ListSettings settings = read_list_settings(owner, arguments, given);
        return [name, settings, buffers = read_list(list, settings)](auto& group) {
          comm::perform_list(group, name, settings, buffers);
        };
      });
}

}  // namespace

dfft_status dfft_allreduce_many(dfft_context context, void* const* buffers, const int64_t* counts,
                                const dfft_dtype* dtypes, int64_t length, dfft_op op,
                                dfft_options options, dfft_request* request) {
  return many(__func__, context, {buffers, counts, dtypes, length},
              {.pattern = Pattern::allreduce, .op = op}, options, request);
}

dfft_status dfft_broadcast_many(dfft_context context, void* const* buffers, const int64_t* counts,
                                const dfft_dtype* dtypes, int64_t length, int32_t root,
                                dfft_options options, dfft_request* request) {
  return many(__func__, context, {buffers, counts, dtypes, length},
              {.pattern = Pattern::broadcast, .root = root}, options, request);
}

dfft_status dfft_reducer_create(dfft_context context, dfft_op op, dfft_options options,
                                dfft_reducer* reducer) {
  clear_output(reducer);
  return guarded(__func__, context_of(context), [&] {
    required(reducer, "reducer");
    auto handle = std::make_unique<dfft_reducer_s>();
    handle->context = unwrap(context).context;
    handle->options = options_or_defaults(options);
    Context& owner = *handle->context;
    handle->reducer = std::make_shared<comm::Reducer>(
        owner.group(), owner.gpus() != nullptr ? &owner.gpus()->group() : nullptr,
        read_list_settings(owner, {.pattern = Pattern::allreduce, .op = op}, handle->options));
    std::function<void()> check = [own = handle->reducer] { own->require_finished(); };
    handle->entry_ref = owner.background().add(
        {.subject = "a reducer was left without its finish", .check = std::move(check)});
    *reducer = handle.release();
  });
}

dfft_status dfft_reducer_add(dfft_reducer reducer, void* buffer, int64_t count, dfft_dtype dtype,
                             dfft_options options) {
  return guarded(__func__, context_of(reducer), [&] {
    comm::Reducer& own = *unwrap(reducer).reducer;
    own.add([&] {
      const Options& given = options_or_defaults(options);
      require_unchanged(given, reducer->options);
      if (const GpuSubmitter* gpus = reducer->context->gpus())
        own.wait_event(GpuSubmitter::record_event(gpus->read_submission(given, true)));
      return own.settings().checked_entry(buffer, count, dtype);
    });
  });
}

dfft_status dfft_reducer_finish(dfft_reducer reducer, dfft_options options, dfft_request* request) {
  clear_output(request);
  return guarded(__func__, context_of(reducer), [&] {
    comm::Reducer& own = *unwrap(reducer).reducer;
    try {
      check_completion(options_or_defaults(options));
      require_unchanged(options_or_defaults(options), reducer->options);
      report_detached_collectively(*reducer->context, request == nullptr);
    } catch (...) {
      own.refuse();
    }
    reducer->context->group().in_step([&] {
      if (request == nullptr) return own.finish();
      start_request(request, reducer->context, {"dfft_reducer_finish", Participants::group},
                    [&] { return own.submit_finish(); });
    });
  });
}

void dfft_reducer_destroy(dfft_reducer reducer) { destroy(reducer); }

dfft_status dfft_broadcaster_create(dfft_context context, void* buffer, int64_t count,
                                    dfft_dtype dtype, int32_t root, dfft_options options,
                                    dfft_broadcaster* broadcaster) {
  clear_output(broadcaster);
  return guarded(__func__, context_of(context), [&] {
    required(broadcaster, "broadcaster");
    auto handle = std::make_unique<dfft_broadcaster_s>();
    const Context& owner = *(handle->context = unwrap(context).context);
    const Options& given = handle->options = options_or_defaults(options);
    handle->broadcaster.emplace(
        comm::Collective::from_arguments(
            {Pattern::broadcast, buffer, buffer, count, dtype, DFFT_SUM, root}, given,
            owner.options(), owner.rank(), owner.size()),
        given);
    *broadcaster = handle.release();
  });
}

dfft_status dfft_broadcaster_update(dfft_broadcaster broadcaster, dfft_options options,
                                    dfft_request* request) {
  return collective_call(
      __func__, broadcaster, options, request, [&](Context& owner, const Options& given) {
        require_unchanged(given, broadcaster->options);
        comm::Broadcaster& own = *broadcaster->broadcaster;
        return [&own, per_call = comm::BroadcastOptions::read(given, own.call(), owner.rank())](
                   auto& group) { comm::update(group, own, per_call); };
      });
}

dfft_status dfft_broadcaster_version(dfft_broadcaster broadcaster, int64_t* version) {
  return guarded(__func__, context_of(broadcaster), [&] {
    *required(version, "version") = unwrap(broadcaster).broadcaster->version();
  });
}

dfft_status dfft_broadcaster_reset(dfft_broadcaster broadcaster) {
  return guarded(__func__, context_of(broadcaster), [&] {
    wait_for_users(*unwrap(broadcaster).context, broadcaster);
    broadcaster->broadcaster->reset();
  });
}

void dfft_broadcaster_destroy(dfft_broadcaster broadcaster) { destroy(broadcaster); }
