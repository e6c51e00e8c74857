// An array that lies in a file element by element, as in .npy or raw IQ.
#pragma once

#include "input/sample_encoding.hpp"
#include "input/signal_array.hpp"

namespace dfft::cli {

class FileArray final : public SignalArray {
 public:
  FileArray(File file, Index offset, const SampleEncoding& elements, const Shape& shape,
            bool fortran_order);
  // In this machine's own representation, and in row-major order.
  FileArray(File file, Index offset, Dtype dtype, const Shape& shape)
      : FileArray(std::move(file), offset, native_encoding(dtype), shape, false) {}

  void read(const Box& box, std::byte* out) override;
  // Only for an array that the second constructor made.
  void write(const Box& box, const std::byte* values) const;

  const File& file() const { return file_; }
  Index offset() const { return offset_; }

 private:
  void read_stored(Index first, Index count, std::byte* out) const;
  void read_run(Range run, std::byte* out);
  void read_columns(const Box& box, Range columns, Index first_column, std::byte* out);

  File file_;
  Index offset_;
  SampleEncoding elements_;
  Index value_bytes_;
  AlignedBuffer tile_;
};

}  // namespace dfft::cli
