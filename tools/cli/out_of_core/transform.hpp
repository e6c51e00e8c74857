// The Fourier transform of an array along any of its axes, within an input's memory.
#pragma once

#include "out_of_core/tiles.hpp"

namespace dfft::cli {

struct FftRequest {
  Dtype dtype;  // of the signal; a real one has a half spectrum along the last of `axes`
  Direction direction;
  Shape axes;     // from 0
  Shape lengths;  // for each of them
  NamedValues options;

  bool inverse() const { return direction == Direction::inverse; }
  bool has_window() const {
    return options.text("window", "rectangular") != "rectangular" || options.has("window_values");
  }
  Dtype out_dtype() const {
    if (inverse()) return dtype;
    return options.text("output", "complex") == "complex" ? complex_type(dtype) : real_type(dtype);
  }
  // The part of an input of `shape` that is used, with any padding that an inverse needs.
  Shape in_shape(Shape shape) const;
  Shape out_shape(Shape shape) const;
  // For an input of `shape`.
  Plan plan(const Context& context, const Shape& shape, const char* distribution) const;
};

// Both are collective. The second is for one axis whose lines do not fit in memory.
void run_transform(const Context& context, const InputFile& input, const FftRequest& fft,
                   const SignalArray& in, const SignalArray& out);
void run_four_step(const Context& context, const InputFile& input, const FftRequest& fft,
                   const SignalArray& in, const SignalArray& out);

// Turns the values of a spectrum into the kind that `options` ask for, such as dB.
Span convert_spectrum(const Context& context, const NamedValues& options, ConstSpan values,
                      AlignedBuffer& results);

// About the bytes that a transform of `length` takes besides its input and output.
double working_bytes(Dtype dtype, Index length);

// Fails if there are no samples, or if the frames that `options` ask for do not fit in memory.
void check_frames_fit(const InputFile& input, const NamedValues& options);

}  // namespace dfft::cli
