// Entry points for spectral plans and streams.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checked.hpp"
#include "plan/spectral/stream.hpp"
#include "planning.hpp"

using namespace dfft;
using namespace dfft::capi;
using spectral::PlanKind;
using spectral::SpectralRequest;

struct dfft_stream_s : Handle<HandleKind::stream> {
  dfft_stream_s(std::shared_ptr<Context> owner, DType dtype, Index channels, const Options& options)
      : context(std::move(owner)),
        stream(context->planner().resources(), dtype, channels, options) {
    const std::string warning = stream.stft().warning();
    if (!warning.empty()) context->logger().log(LogLevel::warn, warning);
  }
  ~dfft_stream_s() { wait_for_users(*context, this); }

  std::shared_ptr<Context> context;
  spectral::StftStream stream;
};

namespace {

constexpr int32_t kLastAxis = -1;
constexpr Index kMostFrequencies = 65536;

void check_count(Index value, std::string_view name, Index least, Index most) {
  if (value >= least && value <= most) return;
  fail(DFFT_ERROR_ARGUMENT, name, " is ", value, "; it must be from ", least, " to ", most);
}

DType signal_type(dfft_dtype dtype) {
  const int64_t one = 1;
  return FftProblem::from_arguments(dtype, 1, &one, 1, &kLastAxis, Options::none()).dtype;
}

spectral::StftSettings stft_of(dfft_plan plan) {
  const SpectralRequest* request = unwrap(plan).request.get();
  if (request == nullptr || (request->kind != PlanKind::stft && request->kind != PlanKind::welch)) {
    fail(DFFT_ERROR_ARGUMENT,
         "plan has no frames; pass one from dfft_plan_stft or dfft_plan_welch");
  }
  const DefaultFloatingPoint default_mode;
  return spectral::StftSettings::read(request->options, request->kind, request->problem.dtype,
                                      request->problem.shape.back());
}

bool to_flag(int32_t last) {
  check_count(last, "last", 0, 1);
  return last == 1;
}

}  // namespace

dfft_status capi::plan_on_axes(const char* name, PlanKind kind, dfft_context context,
                               const ArrayArguments& array, dfft_options options, dfft_plan* plan,
                               const FunctionRef<void(SpectralRequest&)>& complete) {
  std::shared_ptr<SpectralRequest> request;
  const dfft_status status =
      make_plan(name, context, plan, [&](Planner& planner, const auto& check_output) {
        return planner.plan(asks_for_local(options), [&] {
          check_output();
          const Options& given = options_or_defaults(options);
          spectral::check_options(kind, given);
          request = std::make_shared<SpectralRequest>(SpectralRequest{
              kind,
              FftProblem::from_arguments(array.dtype, array.ndim, array.shape, array.naxes,
                                         array.axes, given, kind == PlanKind::stft ? 1 : 0),
              given});
          if (complete) complete(*request);
          return spectral::planning_call(*request);
        });
      });
  if (status == DFFT_OK) (*plan)->request = std::move(request);
  return status;
}

dfft_status dfft_plan_stft(dfft_context context, dfft_dtype dtype, int32_t ndim,
                           const int64_t* shape, dfft_options options, dfft_plan* plan) {
  return plan_on_axes(
      __func__, PlanKind::stft, context, {dtype, ndim, shape, 1, &kLastAxis}, options, plan,
      [&](SpectralRequest& /*request*/) { check_count(ndim, "ndim", 1, DFFT_MAX_DIMS - 1); });
}

dfft_status dfft_plan_welch(dfft_context context, dfft_dtype dtype, int32_t ndim,
                            const int64_t* shape, dfft_options options, dfft_plan* plan) {
  return plan_on_axes(__func__, PlanKind::welch, context, {dtype, ndim, shape, 1, &kLastAxis},
                      options, plan);
}

dfft_status dfft_plan_bins(dfft_context context, dfft_dtype dtype, int32_t ndim,
                           const int64_t* shape, int64_t nfrequencies, const double* frequencies,
                           dfft_options options, dfft_plan* plan) {
  const auto read_frequencies = [&](SpectralRequest& request) {
    check_count(nfrequencies, "nfrequencies", 0, kMostFrequencies);
    if (nfrequencies > 0) required(frequencies, "frequencies");
    for (Index i = 0; i < nfrequencies; ++i) {
      if (!std::isfinite(frequencies[i])) {
        fail(DFFT_ERROR_ARGUMENT, "frequencies[", i, "] is ", frequencies[i],
             "; it must be finite");
      }
      request.frequencies.push_back(frequencies[i]);
    }
  };
  return plan_on_axes(__func__, PlanKind::bins, context, {dtype, ndim, shape, 1, &kLastAxis},
                      options, plan, read_frequencies);
}

dfft_status dfft_plan_convolve(dfft_context context, dfft_dtype dtype, int32_t ndim,
                               const int64_t* shape, int32_t naxes, const int32_t* axes,
                               const int64_t* filter_shape, const void* filter,
                               dfft_options options, dfft_plan* plan) {
  const auto read_filter = [&](SpectralRequest& request) {
    request.filter_shape.assign(required(filter_shape, "filter_shape"), filter_shape + naxes);
    Index bytes = bytes_of(request.problem.dtype);
    for (int32_t i = 0; i < naxes; ++i) {
      check_count(filter_shape[i], concat("filter_shape[", i, "]"), 1, Index{1} << 32);
      check_count(shape[request.problem.axes[i]], "the extent of a convolved axis", 1,
                  kMaxTransformLength);
      bytes = checked_multiply(bytes, filter_shape[i], "the filter's size in bytes");
    }
    request.filter = {static_cast<const std::byte*>(required(filter, "filter")),
                      static_cast<std::size_t>(bytes)};
  };
  return plan_on_axes(__func__, PlanKind::convolve, context, {dtype, ndim, shape, naxes, axes},
                      options, plan, read_filter);
}

dfft_status dfft_plan_dct(dfft_context context, dfft_dtype dtype, int32_t ndim,
                          const int64_t* shape, int32_t naxes, const int32_t* axes,
                          dfft_options options, dfft_plan* plan) {
  return plan_on_axes(__func__, PlanKind::dct, context, {dtype, ndim, shape, naxes, axes}, options,
                      plan);
}

dfft_status dfft_plan_dst(dfft_context context, dfft_dtype dtype, int32_t ndim,
                          const int64_t* shape, int32_t naxes, const int32_t* axes,
                          dfft_options options, dfft_plan* plan) {
  return plan_on_axes(__func__, PlanKind::dst, context, {dtype, ndim, shape, naxes, axes}, options,
                      plan);
}

dfft_status dfft_plan_frames(dfft_plan plan, int64_t samples, int64_t* frames) {
  return guarded(__func__, context_of(plan), [&] {
    check_count(samples, "samples", 0, Index{1} << 56);
    *required(frames, "frames") = stft_of(plan).framing.count(samples);
  });
}

dfft_status dfft_plan_frequencies(dfft_plan plan, double* frequencies) {
  return guarded(__func__, context_of(plan), [&] {
    const SpectralRequest* request = unwrap(plan).request.get();
    const bool chosen = request != nullptr && request->kind == PlanKind::bins;
    std::ranges::copy(chosen ? request->frequencies : stft_of(plan).frequencies(),
                      required(frequencies, "frequencies"));
  });
}

dfft_status dfft_frequencies(dfft_dtype dtype, int64_t length, double sample_rate,
                             double* frequencies) {
  return guarded(__func__, [&] {
    const bool real = !is_complex(signal_type(dtype));
    check_count(length, "length", 1, kMaxTransformLength);
    if (!std::isfinite(sample_rate) || sample_rate <= 0) {
      fail(DFFT_ERROR_ARGUMENT, "sample_rate is ", sample_rate, "; it must be positive");
    }
    required(frequencies, "frequencies");
    for (Index bin = 0; bin < (real ? length / 2 + 1 : length); ++bin) {
      frequencies[bin] = spectral::bin_frequency(bin, length, real, sample_rate);
    }
  });
}

dfft_status dfft_next_fast_length(int64_t length, int64_t* fast) {
  return guarded(__func__, [&] {
    check_count(length, "length", 1, kMaxTransformLength);
    *required(fast, "fast") = spectral::next_fast_length(length);
  });
}

dfft_status dfft_stream_create(dfft_context context, dfft_dtype dtype, int64_t channels,
                               dfft_options options, dfft_stream* stream) {
  clear_output(stream);
  return guarded(__func__, context_of(context), [&] {
    required(stream, "stream");
    check_count(channels, "channels", 1, Index{1} << 24);
    spectral::check_options(PlanKind::stream, options_or_defaults(options));
    const DefaultFloatingPoint default_mode;
    *stream = new dfft_stream_s(unwrap(context).context, signal_type(dtype), channels,
                                options_or_defaults(options));
  });
}

dfft_status dfft_stream_shape(dfft_stream stream, int64_t count, int32_t last, dfft_dtype* dtype,
                              int64_t* shape) {
  return guarded(__func__, context_of(stream), [&] {
    const spectral::StftStream& state = unwrap(stream).stream;
    const Dims extents = state.shape(state.next(count, to_flag(last)));
    if (dtype != nullptr) *dtype = static_cast<dfft_dtype>(state.result_type());
    if (shape != nullptr) std::ranges::copy(extents, shape);
  });
}

dfft_status dfft_stream_push(dfft_stream stream, const void* samples, int64_t count, int32_t last,
                             void* out, dfft_options options, dfft_request* request) {
  clear_output(request);
  return guarded(__func__, context_of(stream), [&] {
    spectral::StftStream& state = unwrap(stream).stream;
    check_completion(options_or_defaults(options));
    const spectral::StftStream::InputChunk push = state.next(count, to_flag(last));
    GpuSubmitter* const gpus = stream->context->gpus();
    const GpuSubmitter::Submission submission =
        gpus != nullptr ? gpus->read_submission(options_or_defaults(options), false)
                        : GpuSubmitter::Submission{};
    if (request == nullptr) wait_for_users(*stream->context, stream);
    stream->context->report_detached(false);
    state.accept(push, samples, out);
    const BackgroundTask task{"dfft_stream_push", Participants::none, stream};
    if (gpus != nullptr) {
      return run_on_gpu(task, stream->context, submission, request,
                        [&state, push, samples, out] { state.run_staged(push, samples, out); });
    }
    const auto work = [&state, push, samples, out] { state.run(push, samples, out); };
    if (request == nullptr) return work();
    start_request(request, stream->context, task,
                  [&] { return stream->context->worker().submit(work); });
  });
}

void dfft_stream_destroy(dfft_stream stream) { destroy(stream); }
