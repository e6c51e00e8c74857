// What the parts of bench-gpu share.
#pragma once

#include <cuda_runtime_api.h>
#include <cufft.h>

#include <map>
#include <stdexcept>

#include "measure.hpp"

namespace dfft::bench {

using Shape = std::vector<std::int64_t>;
using Context = std::shared_ptr<dfft_context_s>;
using Options = std::shared_ptr<dfft_options_s>;
using Plan = std::shared_ptr<dfft_plan_s>;
using Buffer = std::shared_ptr<char>;

constexpr std::int64_t kMiB = 1 << 20;

struct Settings {
  int gpus;
  int rounds;
  std::int64_t bytes;  // of the usual array
};

// Success is 0 in all three libraries.
template <class Result>
void vendor(Result result) {
  if (result != Result{})
    throw std::runtime_error("CUDA, cuFFT or NCCL failed with " + std::to_string(result));
}

inline Options make_options(const std::map<const char*, std::string>& values) {
  dfft_options options = nullptr;
  check(dfft_options_create(&options));
  Options owner(options, dfft_options_destroy);
  for (const auto& [key, text] : values) check(dfft_options_set(options, key, text.c_str()));
  return owner;
}

inline Context make_context(const std::string& devices) {
  dfft_context context = nullptr;
  check(dfft_init(make_options({{"devices", devices}}).get(), &context));
  return {context, dfft_finalize};
}

// Over the last `rank` axes. Unscaled, as cuFFT is.
inline Plan make_plan(dfft_context context, dfft_dtype dtype, const Shape& shape, int rank,
                      const char* distribution = "auto") {
  constexpr std::int32_t kAxes[] = {-3, -2, -1};
  dfft_plan plan = nullptr;
  check(dfft_plan_fft(
      context, dtype, static_cast<std::int32_t>(shape.size()), shape.data(), rank, kAxes + 3 - rank,
      make_options(
          {{"norm", "none"}, {"spectrum_layout", "transposed"}, {"distribution", distribution}})
          .get(),
      &plan));
  return {plan, dfft_plan_destroy};
}

// Zeros.
inline Buffer make_buffer(dfft_context context, dfft_memory memory, std::int64_t bytes) {
  dfft_buffer buffer = nullptr;
  check(dfft_buffer_create(context, memory, bytes, nullptr, &buffer));
  const std::shared_ptr<dfft_buffer_s> owner(buffer, dfft_buffer_destroy);
  void* first = nullptr;
  check(dfft_buffer_pointer(buffer, &first));
  check(dfft_copy(context, std::vector<char>(bytes).data(), first, bytes, nullptr, nullptr));
  return {owner, static_cast<char*>(first)};
}

inline std::int64_t bytes_of(const Plan& plan, dfft_side side) {
  std::int64_t bytes = 0;
  check(dfft_plan_bytes(plan.get(), side, &bytes));
  return bytes;
}

// A stream of the current GPU, and the options that leave work in it.
struct Stream {
  Stream() {
    vendor(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
    check(dfft_options_set_pointer(options.get(), "stream", handle));
  }
  ~Stream() { cudaStreamDestroy(handle); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Until the GPU has done all the calls.
  template <class Work>
  Contender timed(Work work) const {
    return [this, work](std::int64_t calls) {
      const double start = now();
      for (std::int64_t call = 0; call < calls; ++call) work();
      vendor(cudaStreamSynchronize(handle));
      return now() - start;
    };
  }

  cudaStream_t handle = nullptr;
  Options options = make_options({{"completion", "stream"}});
};

inline std::string text_of(const Shape& shape) {
  std::string text;
  for (const std::int64_t side : shape)
    text.append(text.empty() ? "" : "x").append(std::to_string(side));
  return text;
}

// Packed and unscaled. The first axis is the batch.
class Cufft {
 public:
  Cufft(dfft_context context, cufftType type, const Shape& shape, const Stream& stream)
      : type_(type) {
    std::vector<long long> lengths(shape.begin() + 1, shape.end());
    std::size_t work_bytes = 0;
    vendor(cufftCreate(&plan_));
    vendor(cufftSetAutoAllocation(plan_, 0));
    vendor(cufftMakePlanMany64(plan_, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1,
                               1, nullptr, 1, 1, type, shape[0], &work_bytes));
    work_ = make_buffer(context, DFFT_MEMORY_DEVICE, static_cast<std::int64_t>(work_bytes));
    vendor(cufftSetWorkArea(plan_, work_.get()));
    vendor(cufftSetStream(plan_, stream.handle));
  }
  ~Cufft() { cufftDestroy(plan_); }
  Cufft(const Cufft&) = delete;
  Cufft& operator=(const Cufft&) = delete;

  void run(void* in, void* out) const {
    using Single = cufftComplex*;
    using Double = cufftDoubleComplex*;
    vendor(
        type_ == CUFFT_R2C ? cufftExecR2C(plan_, static_cast<float*>(in), static_cast<Single>(out))
        : type_ == CUFFT_C2R
            ? cufftExecC2R(plan_, static_cast<Single>(in), static_cast<float*>(out))
        : type_ == CUFFT_C2C
            ? cufftExecC2C(plan_, static_cast<Single>(in), static_cast<Single>(out), CUFFT_FORWARD)
            : cufftExecZ2Z(plan_, static_cast<Double>(in), static_cast<Double>(out),
                           CUFFT_FORWARD));
  }

 private:
  cufftType type_;
  cufftHandle plan_ = 0;
  Buffer work_;
};

// Whole plans beside cuFFT, a device copy and fuse=0; then a call's and a planning's time.
void pipelines(const Settings& settings);
// Prints the seconds that planning each of those takes, with the environment's kernel cache.
void print_planning_times(const Settings& settings);

}  // namespace dfft::bench
