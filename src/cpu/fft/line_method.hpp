// Transforming equally spaced lines of an array, whatever their stride and padding.
#pragma once

#include <memory>
#include <string>

#include "cpu/fft/algorithms/column_fft.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"

namespace dfft::cpu {

// One side of a line.
struct LineSide {
  Index count;   // elements in memory: a short input is zero-padded, a short output truncated
  Index stride;  // reals between elements
  Index pitch;   // reals between lines
  bool complex;
  Index imaginary = 1;  // reals from a number's real part to its imaginary part

  Index width() const { return complex ? 2 : 1; }
  Index reals() const { return count * width(); }
  bool is_split() const { return imaginary != 1; }
  bool contiguous() const { return !is_split() && (stride == width() || count <= 1); }
};

struct LineShape {
  Index length;
  LineSide in;
  LineSide out;
  bool distant = false;  // the lines come from beyond a core's own cache
  // Between two real sides, one of type 2 or 3 and an even length. Type 3 runs as the inverse.
  std::optional<Trigonometric> cosine = {};

  bool is_real() const { return !in.complex || !out.complex; }
  // The elements of a side that is neither padded nor truncated.
  Index full_count(const LineSide& side) const {
    return is_real() && side.complex ? length / 2 + 1 : length;
  }
};

template <class T>
class LineMethod {
 public:
  virtual ~LineMethod() = default;

  // A line's output may start where its own input does, but overlaps no other line's.
  virtual void run(const T* in, T* out, Index lines, const RunContext<T>& run) const = 0;

  // What run() amounts to for one line, if that is a plain row.
  virtual const RowFft<T>* plain_row() const { return nullptr; }
  // The number of lines that it handles best at once.
  virtual Index granule() const = 0;
  // Whether a team can share one line.
  virtual bool splits_lines() const = 0;
  virtual Index scratch_reals(int workers) const = 0;
  // As RowFft::work, for a granule.
  virtual Index work() const = 0;
  virtual Index table_bytes() const = 0;
  virtual std::string describe() const = 0;
};

// What transforms of one length share: exactly one of `row` and `column`.
template <class T>
struct LengthTables {
  std::unique_ptr<RowFft<T>> row;
  std::unique_ptr<ColumnFft<T>> column;
  AlignedTable<T> untangling;  // with `column`, for an even real length
};

// One line at a time, through tables->row. `lines` is the most that a run gets.
template <class T>
std::unique_ptr<LineMethod<T>> make_row_lines(const LineShape& shape, Index lines,
                                              std::shared_ptr<const LengthTables<T>> tables);

// One line in each lane, through tables->column.
template <class T>
std::unique_ptr<LineMethod<T>> make_lane_lines(const LineShape& shape, Index lines,
                                               std::shared_ptr<const LengthTables<T>> tables);

}  // namespace dfft::cpu
