// An array of samples, whatever holds it, that is read and written a box at a time. Its last axis
// is time.
#pragma once

#include <cmath>
#include <functional>

#include "support/file.hpp"

namespace dfft::cli {

constexpr double kMaxSampleRate = 1e18;

inline bool is_sample_rate(double rate) {
  return rate >= 1 / kMaxSampleRate && rate <= kMaxSampleRate;
}

// Within what the rounding of a table's times explains.
inline bool is_same_rate(double one, double other) { return std::abs(one - other) <= 1e-4 * other; }

enum class FileKind { array, sound, table, radio };

// The column of frequencies in a spectrum that was saved as a table.
struct FrequencyColumn {
  double step = 0;
  bool in_hertz = false;
  bool two_sided = false;
};

// A view of an array is a copy of this value with another `read`.
struct SignalArray {
  Dtype dtype{};  // one of the four types that transforms take
  Shape shape{};  // at least one axis
  // The elements of the box are packed in row-major order. Only a file_array() can be written.
  std::function<void(const Box&, void*)> read{};
  std::function<void(const Box&, const void*)> write{};
  Shape file_order{};  // the axes from the fastest, if the file is not row-major

  // What is known of an input.
  std::string name{};  // of its file
  FileKind kind = FileKind::array;
  std::string description{};  // of the file's format
  std::optional<double> sample_rate{};
  std::string rate_source{};
  double center_frequency = 0;  // in Hz; what a radio has moved to 0
  double start = 0;             // of the first sample: in seconds, or without a rate in samples
  bool integers = false;        // counts of an unknown full scale
  std::optional<FrequencyColumn> grid{};
  Strings row_names{};  // where the file has any
  Strings notes{};      // what every command tells the user
  Strings skipped{};    // what else is not read as samples

  Index ndim() const { return std::ssize(shape); }
  Index length() const { return shape.back(); }
  Index rows() const { return product(shape, 0, ndim() - 1); }
  Index bytes() const { return product(shape) * bytes_of(dtype); }
  Box row(Index number) const { return Box::whole(shape).with_last({0, 1}).element(number); }

  // As `read`, but the box may reach beyond the array, on either side, where all is zero. If
  // `wanted` is complex, real elements are widened to it.
  void read_padded(const Box& box, Dtype wanted, void* out) const;

  [[noreturn]] void refuse_no_samples() const {
    fail(name, " has no samples to transform: its shape is ", tuple_text(shape));
  }
};

// How a file stores the elements of an array.
struct SampleEncoding {
  Dtype dtype;  // as they are read
  Index bytes = bytes_of(dtype);
  // Converts `count` of them, and may change `in`. Null if they are stored as `dtype`.
  std::function<void(std::byte* in, void* out, Index count)> convert{};
};

// `type` is a header's descr, such as "<f4". The precision is that in which NumPy 2 transforms it.
// Nothing if it is not a number that dfft can take.
std::optional<SampleEncoding> npy_encoding(std::string_view type);

// `type` is as SigMF names it, such as ci16_le or ru8. Integers are scaled to ±1.
std::optional<SampleEncoding> sigmf_encoding(std::string_view type,
                                             std::optional<double> unsigned_zero);

// Row-major, from byte `offset` on.
SignalArray file_array(const File& file, Index offset, const SampleEncoding& encoding,
                       const Shape& shape);

inline SignalArray scratch_array(Dtype dtype, const Shape& shape) {
  return file_array(File::scratch(), 0, {dtype}, shape);
}

// A view whose axis i is axis order[i] of `source`. If an index of the source's first axis has
// fewer than kShortFrameBytes, it reads whole ones, which saves a system call for each.
SignalArray transposed(const SignalArray& source, const Shape& order);
constexpr Index kShortFrameBytes = 2 * kKiB;

// The `bytes` of a file that has a sample of each channel in turn: (channels, samples), or
// (samples) for one channel.
SignalArray interleaved_array(const File& file, Range bytes, const SampleEncoding& encoding,
                              Index channels);

// Fails if an array of `shape` may have more bytes than an Index counts.
void check_size(const std::string& name, const Shape& shape);

}  // namespace dfft::cli
