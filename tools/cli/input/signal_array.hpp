// An input, whatever its file: an array whose last axis is time, read a box at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/settings.hpp"
#include "support/file.hpp"

namespace dfft::cli {

constexpr double kMaxSampleRate = 1e18;  // and the least is its inverse

// Within what the rounding of a table's times explains.
bool is_same_rate(double one, double other);

enum class FileKind { array, sound, table, radio };

// The column of frequencies in a spectrum that was saved as a table.
struct FrequencyGrid {
  double step = 0;
  bool in_hertz = false;
  bool two_sided = false;
};

struct SignalFormat {
  Dtype dtype{};  // as read() delivers it: one of the four types that transforms take
  Shape shape{};  // at least one axis
  FileKind kind = FileKind::array;
  std::string description{};  // of the file's format
  std::optional<double> sample_rate{};
  std::string rate_source{};
  double center_frequency = 0;  // in Hz; what a radio has moved to 0
  double start = 0;             // of the first sample: in seconds, or without a rate in samples
  bool interleaved = false;     // in the file, the first axis counts fastest
  bool integers = false;        // counts of an unknown full scale
  std::optional<FrequencyGrid> grid{};
  std::vector<std::string> names{};    // of the rows, where the file has any
  std::vector<std::string> notes{};    // what every command tells the user
  std::vector<std::string> skipped{};  // what else is not read as samples

  Index length() const { return shape.back(); }
  Index rows() const { return product(shape, 0, std::ssize(shape) - 1); }
};

class SignalArray {
 public:
  virtual ~SignalArray() = default;

  // Writes the elements of `box` to `out`, packed in row-major order.
  virtual void read(const Box& box, std::byte* out) = 0;

  // As read(), but the box may reach beyond the array, on either side, where all is zero. If
  // `dtype` is complex, real elements are widened to it.
  void read_padded(const Box& box, Dtype dtype, std::byte* out);

  SignalFormat format;
};

// Tells the kind of file by its contents, or a radio's by its name, and checks that it is whole.
std::unique_ptr<SignalArray> open_signals(File file, const InputSettings& settings);

// Fails if an array of `shape` may have more bytes than an Index counts.
void check_size(const std::string& name, const Shape& shape);

[[noreturn]] void refuse_no_samples(const std::string& name, const Shape& shape);

// The readers. Those of sound return null for a file of another kind.
std::unique_ptr<SignalArray> open_sound(const File& file);
std::unique_ptr<SignalArray> open_mpeg(const File& file);
std::unique_ptr<SignalArray> open_table(const File& file, const InputSettings& settings);
std::unique_ptr<SignalArray> open_iq(File file, const std::string& type,
                                     const InputSettings& settings);
std::unique_ptr<SignalArray> open_sigmf(File data, const File& metadata,
                                        const InputSettings& settings);

// The name that dfft uses for one of those that radio programs use, or nothing.
std::string iq_type(std::string_view name);

// Of a sound or a recording: (samples) for one channel, and else (channels, samples).
inline Shape shape_of_channels(Index channels, Index samples) {
  return channels == 1 ? Shape{samples} : Shape{channels, samples};
}

// What --start, --duration and --full-scale make of `signals`, which come from the file `name`.
std::unique_ptr<SignalArray> excerpt(std::unique_ptr<SignalArray> signals, const std::string& name,
                                     const InputSettings& settings);
// The same for --channels, --iq and --mono.
std::unique_ptr<SignalArray> mixed(std::unique_ptr<SignalArray> signals, const std::string& name,
                                   const InputSettings& settings);

// The rows of `signals`, which must have a sample rate, at another one.
std::unique_ptr<SignalArray> resampled(SignalArray& signals, double sample_rate);

}  // namespace dfft::cli
