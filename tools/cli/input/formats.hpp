// The readers of files, and what the flags then make of their signals.
#pragma once

#include "input/settings.hpp"

namespace dfft::cli {

// Tells the kind of file by its contents, or a radio's by its name, and checks that it is whole.
SignalArray open_signals(const File& file, const InputSettings& settings);

// Those of sound give nothing for a file of another kind.
SignalArray open_npy(const File& file);
std::optional<SignalArray> open_sound(const File& file);
std::optional<SignalArray> open_mpeg(const File& file);
SignalArray open_table(const File& file, const InputSettings& settings);
SignalArray open_sigmf(const File& data, const File& metadata, const InputSettings& settings);
// `bytes` are those of the file that hold samples, and `type` is as SigMF names it.
SignalArray open_iq(const File& file, Range bytes, const std::string& type, Index channels,
                    const InputSettings& settings);

inline void check_not_truncated(const File& file, Index promised, Index present, const char* unit) {
  if (present >= promised) return;
  fail(file.name, " is truncated: its header promises ", promised, ' ', unit, ", but it has ",
       present);
}

// The name that dfft uses for one of those that radio programs use, or nothing.
std::string iq_type(std::string_view name);

// Whether it has a byte-order mark, or is free of the bytes that only binary files have.
bool is_text(const File& file);

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string type;  // such as "<f4"
  bool fortran_order = false;
  Shape shape;
  Index data_offset = 0;
};

NpyHeader read_npy_header(const File& file);

// What precedes a row-major array of a real or complex type in this machine's byte order.
std::string npy_header_text(Dtype dtype, const Shape& shape);

// Applies --start, --duration and --full-scale.
void select_time(SignalArray& signals, const InputSettings& settings);
// Applies --channels, --iq and --mono.
void select_channels(SignalArray& signals, const InputSettings& settings);
// `signals` must have a sample rate.
void resample(SignalArray& signals, double sample_rate);

}  // namespace dfft::cli
