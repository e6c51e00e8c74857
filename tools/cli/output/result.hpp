// A command's result: an array that the ranks write a box at a time, and that ends up as .npy, CSV
// or a picture.
#pragma once

#include "input/input_file.hpp"
#include "output/drawing.hpp"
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
// `at` gives a bin's distance from the center frequency, which only the input's last axis has.
ResultAxis frequency_axis(const InputFile& input, Index axis, std::function<double(Index)> at);
// Those of a plan along the last axis.
ResultAxis frequency_axis(const InputFile& input, const Plan& plan);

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

struct ResultDescriptor {
  Dtype dtype;
  Shape shape;
  std::string kind;  // of its values
  ResultAxis along;  // each line of CSV has one index of it, and a plot runs along it
  std::optional<ResultAxis> across{};  // a spectrogram's frequencies; it has these two axes last
  PlotScale scale = scale_of(kind);
  bool separate_points = false;  // not to be joined by a line
};

// A finished result, seen as signals that each have one axis or two.
struct ResultView : ResultDescriptor {
  File file;
  Index offset;
  Strings names;  // of the input's rows

  Index length() const { return shape[along.number]; }
  Index width() const { return across ? shape[across->number] : 1; }
  Index signals() const;
  Index parts() const { return reals_in(dtype); }
  // Empty for the only signal, if it has no name.
  std::string name(Index signal) const;

  // Calls visit(index along, values) in order. The values are packed as (signal, across, part).
  void for_each_line(Range signals, const std::function<void(Index, const double*)>& visit) const;
};

// Curves or spectrograms of the first signals, with labelled axes. Where values outnumber the
// points of the picture, no peak is lost. The result must not be empty.
Drawing plot(const ResultView& view, const std::string& title);

// Collective. `compute` writes the array, and a rank may read back what it wrote itself. The files
// are then put in place.
void write_result(const InputFile& input, const ResultDescriptor& descriptor,
                  const std::function<void(const SignalArray&)>& compute);

}  // namespace dfft::cli
