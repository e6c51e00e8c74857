// Entry points for spectral plans and streams.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checked.hpp"
#include "plan/spectral/conventions.hpp"
#include "plan/spectral/stream.hpp"
#include "plan/spectral/weights.hpp"
#include "planning.hpp"

using namespace dfft;
using namespace dfft::capi;
using spectral::PlanKind;
using spectral::SpectralRequest;

struct dfft_stream_s : Handle<HandleKind::stream> {
  dfft_stream_s(std::shared_ptr<Context> owner, std::unique_ptr<spectral::StreamBlocks> blocks,
                const FusionSettings& fusion)
      : context(std::move(owner)),
        stream(context->planner().resources(), std::move(blocks), fusion) {
    if (!stream.blocks().warning.empty())
      context->logger().log(LogLevel::warn, stream.blocks().warning);
  }
  ~dfft_stream_s() { wait_for_users(*context, this); }

  std::shared_ptr<Context> context;
  spectral::SignalStream stream;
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
  const FftProblem problem =
      FftProblem::from_arguments(dtype, 1, &one, 1, &kLastAxis, Options::none());
  if (!problem.half) return problem.dtype;
  fail(DFFT_ERROR_UNSUPPORTED, "dtype is ", name_of(*problem.half),
       ", which only plans take; use float32");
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

dfft_status make_stream(
    const char* name, PlanKind kind, dfft_context context, Index channels, dfft_options options,
    dfft_stream* stream,
    const FunctionRef<std::unique_ptr<spectral::StreamBlocks>(const FusionSettings&)>&
        make_blocks) {
  clear_output(stream);
  return guarded(name, context_of(context), [&] {
    required(stream, "stream");
    check_count(channels, "channels", 1, Index{1} << 24);
    const std::shared_ptr<Context>& owner = unwrap(context).context;
    const Options& given = options_or_defaults(options);
    spectral::check_options(kind, given);
    const DefaultFloatingPoint default_mode;
    FusionSettings fusion;
    if (given.has(Key::fuse)) fusion.fuse = given.choice<Fuse>(Key::fuse);
    *stream = new dfft_stream_s(owner, make_blocks(fusion), fusion);
  });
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
          return spectral::planning_call(request);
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
    const auto* first = static_cast<const std::byte*>(filter);
    if (first != nullptr) request.filter.assign(first, first + bytes);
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

dfft_status dfft_plan_filter(dfft_context context, dfft_dtype dtype, int32_t ndim,
                             const int64_t* shape, int32_t naxes, const int32_t* axes,
                             dfft_options options, dfft_plan* plan) {
  return plan_on_axes(__func__, PlanKind::filter, context, {dtype, ndim, shape, naxes, axes},
                      options, plan);
}

dfft_status dfft_plan_analytic(dfft_context context, dfft_dtype dtype, int32_t ndim,
                               const int64_t* shape, dfft_options options, dfft_plan* plan) {
  return plan_on_axes(__func__, PlanKind::analytic, context, {dtype, ndim, shape, 1, &kLastAxis},
                      options, plan);
}

dfft_status dfft_plan_czt(dfft_context context, dfft_dtype dtype, int32_t ndim,
                          const int64_t* shape, int64_t count, double first, double step,
                          dfft_options options, dfft_plan* plan) {
  const auto read_points = [&](SpectralRequest& request) {
    check_count(count, "count", 1, Index{1} << 32);
    if (!std::isfinite(first) || !std::isfinite(step))
      fail(DFFT_ERROR_ARGUMENT, "first and step are ", first, " and ", step,
           "; they must be finite");
    request.count = count;
    request.frequencies = {first, step};
  };
  return plan_on_axes(__func__, PlanKind::czt, context, {dtype, ndim, shape, 1, &kLastAxis},
                      options, plan, read_points);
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
    if (request != nullptr && request->kind == PlanKind::czt) {
      required(frequencies, "frequencies");
      for (Index k = 0; k < request->count; ++k)
        frequencies[k] = request->frequencies[0] + static_cast<double>(k) * request->frequencies[1];
      return;
    }
    const bool chosen = request != nullptr && request->kind == PlanKind::bins;
    std::ranges::copy(chosen ? request->frequencies : stft_of(plan).frequencies(),
                      required(frequencies, "frequencies"));
  });
}

dfft_status dfft_plan_mel_weights(dfft_plan plan, double* weights) {
  return guarded(__func__, context_of(plan), [&] {
    const spectral::StftSettings stft = stft_of(plan);
    if (!stft.mel) fail(DFFT_ERROR_ARGUMENT, "plan has no mel bands; set the option mels");
    std::fill_n(required(weights, "weights"), stft.results() * stft.bins(), 0);
    for (const Band& band : stft.mel->bands) {
      std::copy_n(stft.mel->weights.begin() + band.weights, band.count, weights + band.first);
      weights += stft.bins();
    }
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
  return make_stream(__func__, PlanKind::stream, context, channels, options, stream,
                     [&](const FusionSettings& /*fusion*/) {
                       return spectral::stft_blocks(signal_type(dtype), channels,
                                                    options_or_defaults(options));
                     });
}

dfft_status dfft_stream_create_filter(dfft_context context, dfft_dtype dtype, int64_t channels,
                                      int64_t taps, const void* filter, dfft_options options,
                                      dfft_stream* stream) {
  return make_stream(
      __func__, PlanKind::filter_stream, context, channels, options, stream,
      [&](const FusionSettings& fusion) {
        const DType type = signal_type(dtype);
        check_count(taps, "taps", 1, kMaxFrameLength / 4);
        const std::span bytes(static_cast<const std::byte*>(required(filter, "filter")),
                              taps * bytes_of(type));
        return spectral::filter_blocks(type, channels, bytes, options_or_defaults(options),
                                       context->context->device().longest_fused_row(type, fusion));
      });
}

dfft_status dfft_stream_input(dfft_stream stream, dfft_dtype* dtype, int64_t* shape) {
  return guarded(__func__, context_of(stream), [&] {
    const spectral::StreamBlocks& blocks = unwrap(stream).stream.blocks();
    if (dtype != nullptr) *dtype = static_cast<dfft_dtype>(blocks.input_type);
    if (shape != nullptr) std::ranges::copy(blocks.input_extent, shape);
  });
}

dfft_status dfft_stream_shape(dfft_stream stream, int64_t count, int32_t last, dfft_dtype* dtype,
                              int64_t* shape) {
  return guarded(__func__, context_of(stream), [&] {
    const spectral::SignalStream& state = unwrap(stream).stream;
    const Index outputs = state.next(count, to_flag(last)).outputs.size();
    const spectral::StreamBlocks& blocks = state.blocks();
    if (dtype != nullptr) *dtype = static_cast<dfft_dtype>(blocks.output_type);
    if (shape != nullptr)
      std::ranges::copy(Dims{outputs, blocks.output_extent[0], blocks.output_extent[1]}, shape);
  });
}

dfft_status dfft_stream_push(dfft_stream stream, const void* samples, int64_t count, int32_t last,
                             void* out, dfft_options options, dfft_request* request) {
  clear_output(request);
  return guarded(__func__, context_of(stream), [&] {
    spectral::SignalStream& state = unwrap(stream).stream;
    check_completion(options_or_defaults(options));
    const spectral::SignalStream::InputChunk push = state.next(count, to_flag(last));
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
