// A job's result: an array that the ranks write a box at a time, and that ends up as .npy, CSV or a
// picture.
#pragma once

#include <functional>

#include "input/file_array.hpp"
#include "input/input_file.hpp"
#include "output/output_file.hpp"

namespace dfft::cli {

struct ResultAxis {
  Index number = 0;  // among the result's axes
  std::string name;
  std::string unit;
  std::function<double(Index)> at;

  std::string label() const { return unit.empty() ? name : name + " (" + unit + ')'; }
};

// In seconds if the sample rate is known, else in samples: `first`, and then every `step`-th.
ResultAxis time_axis(Index number, std::optional<double> sample_rate, double first = 0,
                     double step = 1);
// `at` gives a bin's distance from `center`.
ResultAxis frequency_axis(Index number, bool in_hertz, double center,
                          std::function<double(Index)> at);

// How a value is drawn: as factor * value + offset, or as factor * log10 |value|.
struct PlotScale {
  std::string label;
  bool decibels = true;
  bool logarithm = false;
  double factor = 1;
  double offset = 0;
};

// For a value of the library's option `output`, or "value" for a signal.
PlotScale scale_of(const std::string& kind);

struct ResultFormat {
  Dtype dtype;
  Shape shape;
  std::string kind;  // of its values
  PlotScale scale;
  ResultAxis along;  // each line of CSV has one index of it, and a plot runs along it
  std::optional<ResultAxis> across{};  // a spectrogram's frequencies; it has these two axes last
  bool separate_points = false;        // not to be joined by a line
};

// A finished result, seen as signals that each have one axis or two.
class ResultView {
 public:
  ResultView(const ResultFormat& result, FileArray& array, std::vector<std::string> names);

  const ResultFormat& format;
  Index signals() const { return signals_; }
  Index length() const { return format.shape[format.along.number]; }
  Index width() const { return format.across ? format.shape[format.across->number] : 1; }
  Index parts() const { return is_complex(format.dtype) ? 2 : 1; }
  // Empty for the only signal, if it has no name.
  std::string name(Index signal) const;

  // Calls visit(index along, values) in order. The values are packed as (signal, across, part).
  void for_each_line(Range signals, const std::function<void(Index, const double*)>& visit) const;

 private:
  std::vector<std::string> names_;
  Index signals_;
  Index inner_;
  mutable FileArray array_;  // as (outer, along, inner)
};

class ResultWriter {
 public:
  // Collective.
  ResultWriter(const InputFile& job, ResultFormat format);

  // A rank may read back what it wrote itself.
  FileArray& array() { return *array_; }

  // Collective. Puts the files in place.
  void finish();

 private:
  void gather();

  const InputFile& job_;
  ResultFormat format_;
  std::optional<OutputFile> npy_;
  std::optional<OutputFile> csv_;   // on rank 0
  std::optional<OutputFile> plot_;  // on rank 0
  std::optional<FileArray> array_;
};

}  // namespace dfft::cli
