// Plans of every kind, with their arrays on a GPU.
#pragma once

#include <random>

#include "gpu/support.hpp"
#include "support/transform_case.hpp"

namespace dfft::test {

enum class Call { fft, stft, welch, bins, convolve, dct, dst };

// As many numbers as some bytes hold.
template <class Real>
std::vector<Real> noise_of(std::int64_t bytes, unsigned seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<Real> uniform(-1, 1);
  std::vector<Real> values(bytes / sizeof(Real));
  for (Real& value : values) value = uniform(random);
  return values;
}

// It works along axis 1.
struct Pipeline {
  Call call;
  dfft_dtype dtype;
  Ints shape;
  Settings settings = {};
  dfft_direction direction = DFFT_FORWARD;
  int launches = 1;        // forward, when it is fused
  std::int64_t count = 0;  // of taps or frequencies

  PlanHandle plan(dfft_context context, Settings own = {}) const {
    own.merge(Settings(settings));
    const OptionsHandle options = make_options(own);
    dfft_options given = options.get();
    const auto ndim = static_cast<std::int32_t>(shape.size());
    constexpr std::int32_t kAxis = 1;
    const std::vector<float> singles = noise_of<float>(8 * count, 2);
    const std::vector<double> doubles = noise_of<double>(16 * count, 2);
    const void* taps = is_single(dtype) ? static_cast<const void*>(singles.data()) : doubles.data();
    dfft_plan made = nullptr;
    if (call == Call::bins) {
      ok(dfft_options_set(given, "sample_rate", "2"));
      ok(dfft_plan_bins(context, dtype, ndim, shape.data(), count, doubles.data(), given, &made));
    } else if (call == Call::convolve) {
      ok(dfft_plan_convolve(context, dtype, ndim, shape.data(), 1, &kAxis, &count, taps, given,
                            &made));
    } else if (call == Call::stft || call == Call::welch) {
      ok((call == Call::stft ? dfft_plan_stft : dfft_plan_welch)(context, dtype, ndim, shape.data(),
                                                                 given, &made));
    } else {
      const auto make = call == Call::fft   ? dfft_plan_fft
                        : call == Call::dct ? dfft_plan_dct
                                            : dfft_plan_dst;
      ok(make(context, dtype, ndim, shape.data(), 1, &kAxis, given, &made));
    }
    return {made, dfft_plan_destroy};
  }
};

// Those of the benchmarks, with fewer rows.
inline std::map<std::string, Pipeline> main_pipelines() {
  constexpr dfft_dtype kReal = DFFT_FLOAT32;
  constexpr dfft_dtype kComplex = DFFT_COMPLEX64;
  const Settings frames = {{"length", "512"}, {"hop", "128"}};
  return {{"prime", {Call::fft, kComplex, {9, 127}}},
          {"real rows of 400", {Call::fft, kReal, {25, 400}}},
          {"scaled inverse", {Call::fft, kComplex, {2, 8192}, {}, DFFT_INVERSE}},
          {"real inverse", {Call::fft, kReal, {9, 1024}, {}, DFFT_INVERSE}},
          {"log-magnitude", {Call::fft, kReal, {3, 8192}, {{"output", "log"}}}},
          {"DCT", {Call::dct, kReal, {12, 4096}}},
          {"filter", {Call::convolve, kReal, {1, 38000}, {}, DFFT_FORWARD, 1, 257}},
          {"circular",
           {Call::convolve, kReal, {12, 4096}, {{"mode", "circular"}}, DFFT_FORWARD, 1, 4096}},
          {"Whisper", {Call::stft, kReal, {2, 16640}, {{"preset", "whisper"}}, DFFT_FORWARD, 2}},
          {"STFT", {Call::stft, kReal, {1, 128 * 63}, frames}},
          {"inverse STFT", {Call::stft, kReal, {1, 128 * 127}, frames, DFFT_INVERSE}},
          {"Welch",
           {Call::welch, kReal, {1, 2048 * 129}, {{"window_length", "4096"}}, DFFT_FORWARD, 2}},
          {"bins", {Call::bins, kReal, {6, 8192}, {}, DFFT_FORWARD, 1, 4}},
          {"middle axis", {Call::fft, kReal, {2, 1024, 16}}}};
}

// A plan's input, of noise, and its output, each `shift` reals into its allocation.
template <class Real = float>
class DeviceArrays {
 public:
  DeviceArrays(dfft_context context, const PlanHandle& plan, dfft_direction direction,
               int shift = 0)
      : context_(context),
        plan_(plan),
        direction_(direction),
        in_bytes_(
            side_of(plan.get(), direction == DFFT_FORWARD ? DFFT_SIGNAL : DFFT_SPECTRUM).bytes),
        out_bytes_(
            side_of(plan.get(), direction == DFFT_FORWARD ? DFFT_SPECTRUM : DFFT_SIGNAL).bytes),
        shift_(shift * std::int64_t{sizeof(Real)}),
        in_(make_buffer(context, DFFT_MEMORY_DEVICE, shift_ + in_bytes_)),
        out_(make_buffer(context, DFFT_MEMORY_DEVICE, shift_ + out_bytes_)) {
    fill(1);
  }

  void fill(unsigned seed) const {
    ok(dfft_copy(context_, noise_of<Real>(in_bytes_, seed).data(), in(), in_bytes_, nullptr,
                 nullptr));
  }
  dfft_status execute(dfft_options options = nullptr, dfft_request* request = nullptr) const {
    return dfft_exec(plan_.get(), direction_, in(), out_.get() + shift_, options, request);
  }
  std::vector<Real> output() const {
    std::vector<Real> values(out_bytes_ / sizeof(Real));
    ok(dfft_copy(context_, out_.get() + shift_, values.data(), out_bytes_, nullptr, nullptr));
    return values;
  }
  std::vector<Real> result() const {
    ok(execute());
    return output();
  }

  std::byte* in() const { return in_.get() + shift_; }
  std::int64_t bytes() const { return in_bytes_ + out_bytes_; }

 private:
  dfft_context context_;
  PlanHandle plan_;
  dfft_direction direction_;
  std::int64_t in_bytes_;
  std::int64_t out_bytes_;
  std::int64_t shift_;
  BufferHandle in_;
  BufferHandle out_;
};

// That of the CPU, whose results tests/plan/spectral holds to SciPy's.
template <class Real = float>
std::vector<Real> expected_of(const Pipeline& pipeline, unsigned seed = 1) {
  const ContextHandle cpu = make_context();
  const DeviceArrays<Real> arrays(cpu.get(), pipeline.plan(cpu.get()), pipeline.direction);
  arrays.fill(seed);
  return arrays.result();
}

// Whether the relative L2 error is within that of two transforms there and back.
template <class Real>
bool agree(const std::vector<Real>& found, const std::vector<Real>& expected) {
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(found.at(i) - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(error / norm) <= 8 * std::numeric_limits<Real>::epsilon();
}

}  // namespace dfft::test
