// A change of sample rate, by libsoxr at its high quality, as in librosa.
#include <soxr.h>

#include "input/formats.hpp"

namespace dfft::cli {
namespace {

constexpr Index kPieceSamples = 32 * kKiB;
constexpr double kMaxRatio = 1e4;  // libsoxr's buffers grow with it

// Zeros follow the signal until `length` samples are made. The parts of a complex signal are two
// channels.
void resample_row(const SignalArray& signals, const Box& row, double sample_rate, Index length,
                  const SignalArray& result) {
  const bool single = is_single(signals.dtype);
  const soxr_datatype_t type = single ? SOXR_FLOAT32_I : SOXR_FLOAT64_I;
  const soxr_io_spec_t types = soxr_io_spec(type, type);
  const soxr_quality_spec_t quality =
      soxr_quality_spec(SOXR_HQ, single ? 0 : SOXR_DOUBLE_PRECISION);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  soxr_error_t error = nullptr;
  const UniqueHandle<soxr_t, soxr_delete> resampler(soxr_create(*signals.sample_rate, sample_rate,
                                                                reals_in(signals.dtype), &error,
                                                                &types, &quality, &one_thread));

  std::vector<std::byte> in(kPieceSamples * bytes_of(signals.dtype));
  std::vector<std::byte> out(in.size());
  for (Index read = 0, written = 0; written < length && error == nullptr;) {
    signals.read_padded(row.with_last({read, read + kPieceSamples}), signals.dtype, in.data());
    std::size_t used = 0;
    std::size_t made = 0;
    error = soxr_process(resampler.get(), in.data(), kPieceSamples, &used, out.data(),
                         kPieceSamples, &made);
    const Range samples = Range{written, written + static_cast<Index>(made)}.within({0, length});
    result.write(row.with_last(samples), out.data());
    read += static_cast<Index>(used);
    written = samples.end;
  }
  if (error != nullptr) fail("cannot resample: ", error);
}

}  // namespace

void resample(SignalArray& signals, double sample_rate) {
  const double own = *signals.sample_rate;
  if (sample_rate / own > kMaxRatio || sample_rate / own < 1 / kMaxRatio) {
    fail("cannot resample from ", own, " Hz to ", sample_rate, " Hz: the limit is a factor of ",
         kMaxRatio);
  }
  // As in librosa, the length is rounded up, and a sample that this adds is zero.
  const double exact = static_cast<double>(signals.length()) * sample_rate / own;
  Shape shape = signals.shape;
  shape.back() = std::llround(exact);
  const SignalArray result = scratch_array(signals.dtype, shape);
  for (Index row = 0; row < signals.rows(); ++row) {
    resample_row(signals, signals.row(row), sample_rate, shape.back(), result);
  }
  signals.read = [result](const Box& box, void* out) {
    result.read_padded(box, result.dtype, out);
  };
  signals.shape.back() = static_cast<Index>(std::ceil(exact));
  signals.sample_rate = sample_rate;
  signals.rate_source = concat("--resample, from ", to_text(own), " Hz");
}

}  // namespace dfft::cli
