// A change of sample rate, by libsoxr at its high quality, as in librosa.
#include <soxr.h>

#include <cmath>

#include "input/file_array.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kPieceSamples = 32 * kKiB;
constexpr double kMaxRatio = 1e4;  // libsoxr's buffers grow with it

void check_soxr(soxr_error_t error) {
  if (error != nullptr) fail("cannot resample: ", error);
}

// The parts of a complex signal are two channels.
UniqueHandle<soxr_t, soxr_delete> make_resampler(Dtype dtype, double from, double to) {
  const soxr_datatype_t type = real_type(dtype) == Dtype::float32 ? SOXR_FLOAT32_I : SOXR_FLOAT64_I;
  const soxr_io_spec_t types = soxr_io_spec(type, type);
  const soxr_quality_spec_t quality =
      soxr_quality_spec(SOXR_HQ, type == SOXR_FLOAT64_I ? SOXR_DOUBLE_PRECISION : 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  soxr_error_t error = nullptr;
  UniqueHandle<soxr_t, soxr_delete> resampler(
      soxr_create(from, to, is_complex(dtype) ? 2 : 1, &error, &types, &quality, &one_thread));
  check_soxr(error);
  return resampler;
}

// Zeros follow the signal until `length` samples are made.
void resample_row(SignalArray& signals, const Box& row, Index length, const FileArray& result) {
  const Dtype dtype = signals.format.dtype;
  const auto resampler =
      make_resampler(dtype, *signals.format.sample_rate, *result.format.sample_rate);
  std::vector<std::byte> in(kPieceSamples * bytes_of(dtype));
  std::vector<std::byte> out(in.size());
  Index read = 0;
  for (Index written = 0; written < length;) {
    signals.read_padded(row.then({read, read + kPieceSamples}), dtype, in.data());
    std::size_t used = 0;
    std::size_t made = 0;
    check_soxr(soxr_process(resampler.get(), in.data(), kPieceSamples, &used, out.data(),
                            kPieceSamples, &made));
    const Range samples = Range{written, written + static_cast<Index>(made)}.within({0, length});
    result.write(row.then(samples), out.data());
    read += static_cast<Index>(used);
    written = samples.end;
  }
}

}  // namespace

std::unique_ptr<SignalArray> resampled(SignalArray& signals, double sample_rate) {
  const double ratio = sample_rate / *signals.format.sample_rate;
  if (ratio > kMaxRatio || ratio < 1 / kMaxRatio) {
    fail("cannot resample from ", *signals.format.sample_rate, " Hz to ", sample_rate,
         " Hz: the limit is a factor of ", kMaxRatio);
  }
  SignalFormat format = signals.format;
  // As in librosa, the length is rounded up, and a sample that this adds is zero.
  const double exact = static_cast<double>(format.length()) * sample_rate / *format.sample_rate;
  format.shape.back() = static_cast<Index>(std::ceil(exact));
  format.rate_source = concat("--resample, from ", shortest(*format.sample_rate), " Hz");
  format.sample_rate = sample_rate;
  format.interleaved = false;
  auto result = std::make_unique<FileArray>(File::scratch(), 0, format.dtype, format.shape);
  result->format = format;
  result->file().resize(product(format.shape) * bytes_of(format.dtype));

  const Box rows = Box::whole(format.shape).without_last();
  for (Index row = 0; row < format.rows(); ++row)
    resample_row(signals, rows.element(row), std::llround(exact), *result);
  return result;
}

}  // namespace dfft::cli
