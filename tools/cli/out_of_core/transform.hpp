// The Fourier transform of a stored array along any of its axes, within a job's memory.
#pragma once

#include "input/file_array.hpp"
#include "input/input_file.hpp"

namespace dfft::cli {

struct FftRequest {
  Dtype dtype;  // of the signal; a real one has a half spectrum along the last of `axes`
  Direction direction;
  Shape axes;     // from 0
  Shape lengths;  // for each of them
  CommandLine arguments;

  bool inverse() const { return direction == Direction::inverse; }
  bool has_window() const {
    return arguments.option("window", "rectangular") != "rectangular" ||
           arguments.library_options.contains("window_values");
  }
  Dtype in_dtype() const { return inverse() ? complex_type(dtype) : dtype; }
  Dtype out_dtype() const;
  // The part of an input of `shape` that is used, with any padding that an inverse needs.
  Shape in_shape(Shape shape) const;
  Shape out_shape(Shape shape) const;
  // For an input of `shape`.
  Plan plan(const Context& context, const Shape& shape, const std::string& distribution) const;
};

// Collective. The first `ranks` ranks share the work.
void run_transform(const InputFile& job, const FftRequest& transform, SignalArray& in,
                   FileArray& out, Index ranks);

// Turns the values of a spectrum into the kind that `arguments` ask for, such as dB.
void convert_spectrum(const Context& context, const CommandLine& arguments, Dtype dtype,
                      Index count, const void* values, void* results);

// About the bytes that a transform of `length` takes besides its input and output.
double working_bytes(Dtype dtype, Index length);

// The same for a last axis whose lines do not fit in memory; it needs `bytes` to run within it.
void run_four_step(const InputFile& job, const FftRequest& transform, SignalArray& in,
                   FileArray& out, Index ranks, double bytes);

}  // namespace dfft::cli
