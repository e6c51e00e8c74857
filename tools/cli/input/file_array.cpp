#include "input/file_array.hpp"

#include "support/library.hpp"

namespace dfft::cli {
namespace {

constexpr Index kConversionBytes = 256 * kKiB;  // stays in the cache between reading and converting
constexpr Index kTileWidthBytes = 8 * kKiB;
constexpr Index kReadThroughBytes = 2 * kKiB;  // a shorter gap is read rather than skipped

Shape reversed(Shape shape) {
  std::ranges::reverse(shape);
  return shape;
}

// The row-major number of the row of `box` that is number `column` when the first axis is fastest.
Index row_of(const Box& box, Index column) {
  Index row = 0;
  for (Index axis = 0; axis + 1 < box.ndim(); ++axis) {
    row = row * box.extent[axis] + column % box.extent[axis];
    column /= box.extent[axis];
  }
  return row;
}

}  // namespace

FileArray::FileArray(File file, Index offset, const SampleEncoding& elements, const Shape& shape,
                     bool fortran_order)
    : file_(std::move(file)),
      offset_(offset),
      elements_(elements),
      value_bytes_(bytes_of(elements.dtype)) {
  format = {.dtype = elements.dtype, .shape = shape};
  format.interleaved = fortran_order && format.rows() > 1;
}

void FileArray::read(const Box& box, std::byte* out) {
  if (!format.interleaved) {
    return box.for_each_run(
        format.shape, [&](Range run, Index index) { read_run(run, out + index * value_bytes_); });
  }
  const Box rows = box.without_last();
  const Shape line = reversed(Box::whole(format.shape).without_last().extent);
  Box{reversed(rows.lower), reversed(rows.extent)}.for_each_run(line, [&](Range run, Index index) {
    run.in_pieces(kTileWidthBytes / elements_.stored_bytes, [&](Range columns) {
      read_columns(box, columns, index + columns.begin - run.begin, out);
    });
  });
}

void FileArray::write(const Box& box, const std::byte* values) const {
  box.for_each_run(format.shape, [&](Range run, Index index) {
    file_.write(offset_ + run.begin * value_bytes_, values + index * value_bytes_,
                run.size() * value_bytes_);
  });
}

void FileArray::read_stored(Index first, Index count, std::byte* out) const {
  file_.read(offset_ + first * elements_.stored_bytes, out, count * elements_.stored_bytes);
}

void FileArray::read_run(Range run, std::byte* out) {
  if (elements_.ready) return read_stored(run.begin, run.size(), out);
  std::byte* const tile = tile_.at_least(kConversionBytes);
  run.in_pieces(kConversionBytes / elements_.stored_bytes, [&](Range piece) {
    read_stored(piece.begin, piece.size(), tile);
    elements_.convert(tile, elements_.stored_bytes, out + (piece.begin - run.begin) * value_bytes_,
                      piece.size());
  });
}

// A file in Fortran order is a matrix with a line for each sample and a column for each signal.
// `first_column` is the number of the first of `columns` among those of the box.
void FileArray::read_columns(const Box& box, Range columns, Index first_column, std::byte* out) {
  const Index line = format.rows();
  const bool whole_lines = (line - columns.size()) * elements_.stored_bytes < kReadThroughBytes;
  const Index pitch = (whole_lines ? line : columns.size()) * elements_.stored_bytes;
  std::byte* const tile = tile_.at_least(kConversionBytes);

  const Range all = box.last();
  all.in_pieces(kConversionBytes / pitch, [&](Range samples) {
    const Index first = samples.begin * line + columns.begin;
    if (whole_lines) {
      read_stored(first, (samples.size() - 1) * line + columns.size(), tile);
    } else {
      for (Index i = 0; i < samples.size(); ++i) {
        read_stored(first + i * line, columns.size(), tile + i * pitch);
      }
    }
    for (Index column = 0; column < columns.size(); ++column) {
      const Index at = row_of(box, first_column + column) * all.size() + samples.begin - all.begin;
      elements_.convert(tile + column * elements_.stored_bytes, pitch, out + at * value_bytes_,
                        samples.size());
    }
  });
}

}  // namespace dfft::cli
