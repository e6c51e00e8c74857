// A line of height * width points is seen as a matrix, with x[u * width + v] and X[u + height * v]:
//   X = sum over v' of w_width^(v' v) * w_n^(u v') * (sum over u' of w_height^(u' u) * x).
// Ranks share the columns for the inner sum, and the rows for the outer.
#include "plan/distributed/split_axis_fft.hpp"

#include <algorithm>
#include <cmath>

#include "core/roots.hpp"
#include "core/text.hpp"
#include "plan/distributed/reshape.hpp"

namespace dfft {
namespace {

// The array with the phase's axis as u, and a new last axis as v.
class FourStepMatrix {
 public:
  FourStepMatrix(const FftPhase& phase, Index height, Index width, const PlanningContext& context)
      : phase_(phase), height_(height), width_(width), context_(context) {}

  Index u() const { return phase_.axes.front(); }
  Index v() const { return std::ssize(phase_.before); }
  Index height() const { return height_; }
  Index width() const { return width_; }
  const PlanningContext& context() const { return context_; }
  // The points of a line in the signal.
  Index used() const { return phase_.before[u()]; }

  AxisAsMatrix by_rows() const { return {u(), width_, true}; }
  AxisAsMatrix by_columns() const { return {u(), height_, false}; }

  // The first `rows` rows, with axis `inner` contiguous.
  TileFormat form(DType dtype, Index rows, Index inner) const {
    TileFormat form{dtype, phase_.before, all_axes(v())};
    form.shape[u()] = rows;
    form.shape.push_back(width_);
    form.order.erase(form.order.begin() + u());
    form.order.push_back(inner == u() ? v() : u());
    form.order.push_back(inner);
    return form;
  }

  Partition shared_along(Index axis, const TileFormat& form) const {
    return split(Box::whole(form.shape), {axis}, {context_.placement.size});
  }

  // Packed, and as yet without an address.
  ArrayView own_share(Index axis, const TileFormat& form) const {
    return ArrayView::packed(shared_along(axis, form)[context_.placement.rank], form.dtype, {},
                             form.order);
  }

  // Elements `range` of each line.
  std::vector<Box> boxes(Range range) const {
    return folded(with_range(Box::whole(phase_.before), u(), range), by_rows());
  }

  DistributedView reserve(Program& program, const Partition& boxes, const TileFormat& form,
                          int buffer) const {
    return DistributedView::of(boxes, {program.make_array(boxes[context_.placement.rank],
                                                          form.dtype, buffer, form.order)});
  }

  void add_twiddle(Program& program, const ArrayView& tile, Index along, bool conjugate) const {
    program.add(Twiddle{tile, along, u() + v() - along, height_ * width_, conjugate});
  }

  std::string name(std::string_view method, Index along) const {
    return concat("axis ", u(), " by ", method, " as ", height_, " x ", width_,
                  along == u() ? ", columns" : ", rows");
  }

 private:
  FftPhase phase_;
  Index height_;
  Index width_;
  const PlanningContext& context_;
};

// Two passes, with three exchanges between them. A real signal has real columns, so only rows up to
// height / 2 are computed, and the rest of the half spectrum is their mirror image.
class DistributedFourStep final : public SplitAxisFft {
 public:
  DistributedFourStep(FourStepMatrix matrix, DType dtype)
      : matrix_(std::move(matrix)), dtype_(dtype) {}

  void add_reshapes(Program& program, const Arguments& arguments) const override {
    const bool forward = arguments.direction == Direction::forward;
    const Index first = forward ? matrix_.u() : matrix_.v();
    const Index second = forward ? matrix_.v() : matrix_.u();
    const DistributedView signal =
        folded(forward ? arguments.source : arguments.target, matrix_.by_rows());
    const DistributedView spectrum =
        fold_spectrum(forward ? arguments.target : arguments.source, forward);
    const DistributedView& target = forward ? spectrum : signal;
    const TileFormat signal_form = matrix_.form(dtype_, matrix_.height(), matrix_.v());
    const TileFormat spectrum_form = matrix_.form(complex_type(dtype_), rows(), matrix_.u());
    // The first pass turns each tile, which brings it near its place in the target.
    const TileFormat middle_form = matrix_.form(complex_type(dtype_), rows(), first);
    const Partition first_regions = matrix_.shared_along(second, middle_form);
    const bool target_suffices =
        arguments.target_is_free && is_complex(dtype_) && (forward || matrix_.used() == length());
    const DistributedView middle =
        target_suffices
            ? target
            : matrix_.reserve(program, first_regions, middle_form, arguments.free_buffer);

    const auto transform = [&](const ArrayView& from, const ArrayView& to, Index axis,
                               double scale) {
      program.add_transform(from, to, {axis}, {signal_form.shape[axis]}, arguments.direction,
                            scale);
    };
    add_reshape(program,
                {.name = matrix_.name("four steps", first),
                 .source = forward ? signal : spectrum,
                 .target = middle,
                 .whole = {first},
                 .regions = first_regions,
                 .in = forward ? signal_form : spectrum_form,
                 .out = middle_form,
                 .work =
                     [&](const ArrayView& from, const ArrayView& to) {
                       transform(from, to, first, arguments.scale);
                       matrix_.add_twiddle(program, to, first, !forward);
                     },
                 .zeros = matrix_.boxes({forward ? matrix_.used() : length(), length()})},
                matrix_.context());
    add_reshape(program,
                {.name = matrix_.name("four steps", second),
                 .source = middle,
                 .target = target,
                 .whole = {second},
                 .regions = matrix_.shared_along(first, middle_form),
                 .in = middle_form,
                 .out = forward ? spectrum_form : signal_form,
                 .work = [&](const ArrayView& from,
                             const ArrayView& to) { transform(from, to, second, 1); }},
                matrix_.context());
  }

 private:
  Index length() const { return matrix_.height() * matrix_.width(); }
  Index rows() const { return is_complex(dtype_) ? matrix_.height() : matrix_.height() / 2 + 1; }

  // Rows 0 and height / 2 are their own mirror images, of which one is written.
  DistributedView fold_spectrum(const DistributedView& spectrum, bool written) const {
    if (is_complex(dtype_)) return folded(spectrum, matrix_.by_columns());
    const Index u = matrix_.u();
    const Box computed = Box::whole(matrix_.form(dtype_, rows(), u).shape);
    const Box paired = with_range(computed, u, {1, (matrix_.height() + 1) / 2});
    DistributedView both =
        folded(lower_half(spectrum, u, length()), matrix_.by_columns()).within(computed);
    both.add(folded(upper_half(spectrum, u, length()), matrix_.by_columns())
                 .within(written ? paired : computed));
    return both;
  }

  FourStepMatrix matrix_;
  DType dtype_;
};

// Writes c[j] = exp(-pi i j^2 / n), or its conjugate, for the j = index_of(u * width + v) of a box
// of the matrix; zero where j is n or more.
template <class T>
void fill_chirp(T* numbers, Range rows, Range columns, Index width, Index n, Index period) {
  __extension__ using Wide = unsigned __int128;
  const RootsOfUnity<T> roots(2 * n);
  for (Index u = rows.begin; u < rows.end; ++u) {
    for (Index v = columns.begin; v < columns.end; ++v, numbers += 2) {
      const Index index = u * width + v;
      const Index j = period > 0 ? std::min(index, period - index) : index;
      const auto root = roots(static_cast<Index>(static_cast<Wide>(j) * j % (2 * n)));
      numbers[0] = j < n ? root.re : 0;
      numbers[1] = j < n ? (period > 0 ? -root.im : root.im) : 0;
    }
  }
}

// X[k] = c[k] * sum over j of (x[j] c[j]) * conj(c[k - j]), as a cyclic convolution of height *
// width points. That needs no order in its spectrum, so it takes three passes and four exchanges.
// The chirp is even, so the inverse transform just conjugates both tables.
class DistributedBluestein final : public SplitAxisFft {
 public:
  DistributedBluestein(const FftPhase& phase, Index height, Index width, Index length, DType dtype,
                       const PlanningContext& context, Program& program)
      : matrix_(phase, height, width, context),
        length_(length),
        dtype_(dtype),
        rows_(ceil_div(length, width)) {
    FftPhase one_line = phase;
    std::ranges::fill(one_line.before, 1);
    const FourStepMatrix line(one_line, height, width, context);
    chirp_ = add_chirp(line, program);
    response_ = add_response(line, program);
  }

  void add_reshapes(Program& program, const Arguments& arguments) const override {
    const bool forward = arguments.direction == Direction::forward;
    const Index u = matrix_.u();
    const Index v = matrix_.v();
    const DistributedView source =
        folded(with_both_halves(arguments.source, forward), matrix_.by_rows());
    const DistributedView target =
        folded(forward && !is_complex(dtype_) ? lower_half(arguments.target, u, length_)
                                              : arguments.target,
               matrix_.by_rows());
    const TileFormat padded = padded_form(matrix_);
    const Partition columns = matrix_.shared_along(v, padded);
    const Partition rows = matrix_.shared_along(u, padded);
    const DistributedView middle = matrix_.reserve(program, rows, padded, arguments.free_buffer);

    const auto multiply = [&](const ArrayView& from, const ArrayView& table, const ArrayView& to,
                              double scale) {
      program.add(
          Product{from.box.extent, from, factors_for(from.box, table), to, !forward, scale});
    };
    const auto spare_for = [&](const ArrayView& tile) {
      return program.make_array(tile.box, padded.dtype, buffer::kSpare, padded.order);
    };
    const auto convolve_rows = [&](const ArrayView& tile, const ArrayView& /*the same*/) {
      add_row_transform(program, matrix_, tile, 1);
      multiply(tile, response_, tile, 1);
      program.add_transform(tile, tile, {v}, {matrix_.width()}, Direction::inverse, 1);
      matrix_.add_twiddle(program, tile, v, true);
    };
    add_reshape(
        program,
        {.name = matrix_.name("Bluestein", u),
         .source = source,
         .target = middle,
         .whole = {u},
         .regions = columns,
         .in = matrix_.form(source.dtype, rows_, v),
         .out = padded,
         .work =
             [&](const ArrayView& from, const ArrayView& to) {
               const ArrayView spare = spare_for(from);
               multiply(from, chirp_, spare, 1);
               program.add_transform(spare, to, {u}, {matrix_.height()}, Direction::forward, 1);
             },
         .zeros = matrix_.boxes({forward ? matrix_.used() : length_, rows_ * matrix_.width()})},
        matrix_.context());
    add_reshape(
        program,
        {matrix_.name("Bluestein", v), middle, middle, {v}, rows, padded, padded, convolve_rows},
        matrix_.context());
    add_reshape(program,
                {.name = matrix_.name("Bluestein", u),
                 .source = middle,
                 .target = target,
                 .whole = {u},
                 .regions = columns,
                 .in = padded,
                 .out = matrix_.form(target.dtype, rows_, v),
                 .work =
                     [&](const ArrayView& from, const ArrayView& to) {
                       const ArrayView spare = spare_for(to);
                       program.add_transform(from, spare, {u}, {matrix_.height()},
                                             Direction::inverse, 1);
                       multiply(spare, chirp_, to, arguments.scale);
                     }},
                matrix_.context());
  }

 private:
  TileFormat padded_form(const FourStepMatrix& matrix) const {
    return matrix.form(complex_type(dtype_), matrix.height(), matrix.v());
  }

  DistributedView with_both_halves(const DistributedView& source, bool forward) const {
    if (forward || is_complex(dtype_)) return source;
    DistributedView both = lower_half(source, matrix_.u(), length_);
    both.add(upper_half(source, matrix_.u(), length_));
    return both;
  }

  // A table serves every line of the array.
  Operand factors_for(const Box& tile, ArrayView table) const {
    for (Index axis = 0; axis < matrix_.v(); ++axis) {
      if (axis == matrix_.u()) continue;
      table.box = with_range(table.box, axis, range_of(tile, axis));
      table.strides[axis] = 0;
    }
    return table.within(tile);
  }

  static void add_row_transform(Program& program, const FourStepMatrix& matrix,
                                const ArrayView& tile, double scale) {
    matrix.add_twiddle(program, tile, matrix.v(), false);
    program.add_transform(tile, tile, {matrix.v()}, {matrix.width()}, Direction::forward, scale);
  }

  std::function<void(std::byte*)> chirp_filler(const Box& box, Index period) const {
    return
        [rows = range_of(box, matrix_.u()), columns = range_of(box, matrix_.v()),
         width = matrix_.width(), n = length_, period, dtype = real_type(dtype_)](std::byte* to) {
          if (dtype == DType::float32) {
            return fill_chirp(reinterpret_cast<float*>(to), rows, columns, width, n, period);
          }
          fill_chirp(reinterpret_cast<double*>(to), rows, columns, width, n, period);
        };
  }

  ArrayView add_chirp(const FourStepMatrix& line, Program& program) const {
    const TileFormat form = line.form(complex_type(dtype_), rows_, line.v());
    ArrayView chirp = line.own_share(line.v(), form);
    chirp.first = program.tables->add(chirp.bytes(), chirp_filler(chirp.box, 0));
    return chirp;
  }

  // The transform of conj(c), divided by the number of points, as the second pass meets it.
  ArrayView add_response(const FourStepMatrix& line, Program& owner) const {
    const TileFormat form = padded_form(line);
    const Index points = line.height() * line.width();
    const Partition columns = line.shared_along(line.v(), form);
    const Partition rows = line.shared_along(line.u(), form);
    ArrayView filled = line.own_share(line.v(), form);
    ArrayView response = line.own_share(line.u(), form);
    response.first = filled.first = owner.tables->add(std::max(filled.bytes(), response.bytes()),
                                                      chirp_filler(filled.box, points));
    Program& program = owner.add_setup();
    program.collective = true;
    const ArrayView aside =
        program.make_array(filled.box, form.dtype, buffer::kFirstArray, form.order);
    program.add(copy_of(filled, aside));
    const DistributedView source = DistributedView::of(columns, {aside});
    const DistributedView target = DistributedView::of(rows, {response});
    const auto down_columns = [&](const ArrayView& from, const ArrayView& to) {
      program.add_transform(from, to, {line.u()}, {line.height()}, Direction::forward, 1);
    };
    const auto along_rows = [&](const ArrayView& tile, const ArrayView& /*the same*/) {
      add_row_transform(program, line, tile, 1 / static_cast<double>(points));
    };
    add_reshape(program, {"", source, target, {line.u()}, columns, form, form, down_columns},
                line.context());
    add_reshape(program, {"", target, target, {line.v()}, rows, form, form, along_rows},
                line.context());
    return response;
  }

  FourStepMatrix matrix_;
  Index length_;
  DType dtype_;
  Index rows_;  // that hold the line itself
  ArrayView chirp_;
  ArrayView response_;
};

Index square_root(Index n) { return static_cast<Index>(std::sqrt(static_cast<double>(n))); }

Index next_smooth(Index n) {
  for (;; ++n) {
    Index rest = n;
    for (const Index prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return n;
  }
}

}  // namespace

std::unique_ptr<SplitAxisFft> make_split_axis_fft(const FftPhase& phase, Index length, DType dtype,
                                                  const PlanningContext& context,
                                                  Program& program) {
  Index height = square_root(length);
  while (length % height != 0) --height;
  Index width = length / height;
  // Bluestein's matrix is square, which gains nothing over one that nearly is. A lopsided one
  // serves if it has rows for every rank, or is small anyway.
  constexpr Index kShortRow = 4096;
  if (height >= 4 * context.placement.size ||
      (height > 1 && width <= std::max(kShortRow, 4 * height))) {
    // Real columns are cheaper at an even height.
    if (height % 2 != 0) std::swap(height, width);
    return std::make_unique<DistributedFourStep>(FourStepMatrix(phase, height, width, context),
                                                 dtype);
  }
  const Index points = 2 * length - 1;
  width = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(square_root(points))));
  height = next_smooth(ceil_div(points, width));
  return std::make_unique<DistributedBluestein>(phase, height, width, length, dtype, context,
                                                program);
}

}  // namespace dfft
