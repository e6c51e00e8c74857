// Entry points for contexts.
#include <algorithm>
#include <string>
#include <vector>

#include "comm/tuning/tuner.hpp"
#include "guard.hpp"

using namespace dfft;
using namespace dfft::capi;

dfft_status dfft_init(dfft_options options, dfft_context* context) {
  clear_output(context);
  return guarded(__func__, [&] {
    required(context, "context");
    auto handle = std::make_unique<dfft_context_s>();
    handle->context = Context::start(options_or_defaults(options));
    *context = handle.release();
  });
}

dfft_status dfft_init_allgather(int32_t rank, int32_t size, dfft_allgather_callback allgather,
                                void* user, dfft_options options, dfft_context* context) {
  clear_output(context);
  return guarded(__func__, [&] {
    std::unique_ptr<dfft_context_s> handle;
    auto started = Context::start({rank, size, allgather, user}, [&]() -> const Options& {
      required(context, "context");
      handle = std::make_unique<dfft_context_s>();
      return options_or_defaults(options);
    });
    handle->context = std::move(started);
    *context = handle.release();
  });
}

dfft_status dfft_init_threads(dfft_options options, int32_t count, dfft_context* contexts) {
  return guarded(__func__, [&] {
    required(contexts, "contexts");
    constexpr int kMaxRanks = 1024;
    if (count < 1 || count > kMaxRanks) {
      fail(DFFT_ERROR_ARGUMENT, "count is ", count, "; it must be from 1 to ", kMaxRanks);
    }
    std::fill_n(contexts, count, nullptr);
    std::vector<std::unique_ptr<dfft_context_s>> handles;
    for (auto& context : Context::start_threads(options_or_defaults(options), count)) {
      handles.emplace_back(std::make_unique<dfft_context_s>())->context = std::move(context);
    }
    for (int32_t rank = 0; rank < count; ++rank) contexts[rank] = handles[rank].release();
  });
}

dfft_status dfft_split(dfft_context context, int32_t color, int32_t key, dfft_options options,
                       dfft_context* subgroup) {
  clear_output(subgroup);
  return guarded(__func__, context_of(context), [&] {
    std::unique_ptr<dfft_context_s> handle;
    auto part = unwrap(context).context->split(color, key, [&]() -> const Options& {
      required(subgroup, "subgroup");
      handle = std::make_unique<dfft_context_s>();
      return options_or_defaults(options);
    });
    handle->context = std::move(part);
    if (handle->context) *subgroup = handle.release();
  });
}

dfft_status dfft_rank(dfft_context context, int32_t* rank) {
  return guarded(__func__, context_of(context),
                 [&] { *required(rank, "rank") = unwrap(context).context->rank(); });
}

dfft_status dfft_size(dfft_context context, int32_t* size) {
  return guarded(__func__, context_of(context),
                 [&] { *required(size, "size") = unwrap(context).context->size(); });
}

dfft_status dfft_query(dfft_context context, const char* key, int64_t* value) {
  return guarded(__func__, context_of(context), [&] {
    *required(value, "value") = unwrap(context).context->query(required(key, "key"));
  });
}

dfft_status dfft_query_text(dfft_context context, const char* key, const char** text) {
  return guarded(__func__, context_of(context), [&] {
    thread_local std::string answer;
    *required(text, "text") = nullptr;
    answer = unwrap(context).context->query_text(required(key, "key"));
    *text = answer.c_str();
  });
}

dfft_status dfft_tune(dfft_context context, int64_t max_bytes, const char* path) {
  return guarded(__func__, context_of(context), [&] {
    comm::Group& group = unwrap(context).context->group();
    group.run([&] {
      comm::tune(group, max_bytes,
                 path != nullptr ? std::optional<std::string>(path) : std::nullopt);
    });
  });
}

dfft_status dfft_predict(dfft_context context, const char* collective, int64_t count,
                         dfft_dtype dtype, dfft_options options, double* seconds,
                         const char** algorithm, int64_t* segment_bytes) {
  return guarded(__func__, context_of(context), [&] {
    Context& owner = *unwrap(context).context;
    const comm::Pattern pattern = comm::pattern_named(required(collective, "collective"));
    const comm::Prediction prediction = owner.group().selector().predict(
        comm::Collective::outline({pattern, nullptr, nullptr, count, dtype},
                                  options_or_defaults(options), owner.options(), 0, owner.size()));
    thread_local std::string name;
    name = choice_name(Key::algorithm, prediction.algorithm);
    if (seconds != nullptr) *seconds = prediction.seconds;
    if (algorithm != nullptr) *algorithm = name.c_str();
    if (segment_bytes != nullptr) *segment_bytes = prediction.segment_bytes;
  });
}

dfft_status dfft_abort(dfft_context context) {
  return guarded(__func__, context_of(context), [&] {
    unwrap(context).context->group().abort();
    context->context->note_reported_failure();
  });
}

dfft_status dfft_finalize(dfft_context context) {
  if (context == nullptr) return DFFT_OK;
  const dfft_status status =
      guarded(__func__, context_of(context), [&] { unwrap(context).context->close(); });
  destroy(context);
  return status;
}
