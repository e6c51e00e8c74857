// Lines as rows. A side that is strided, padded or truncated goes through scratch.
#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "cpu/fft/line_method.hpp"

namespace dfft::cpu {
namespace {

// Lines are the inner loop: strided neighbours share cache lines.
template <Index kWidth, class T>
void copy_elements(const T* from, const LineSide source, T* to, const LineSide target,
                   Range elements, Index lines) {
  const auto copy = [&](Index i, Index line) {
    std::memcpy(to + i * target.stride + line * target.pitch,
                from + i * source.stride + line * source.pitch, kWidth * sizeof(T));
  };
  if (lines == 1) {
    for (Index i = elements.begin; i < elements.end; ++i) copy(i, 0);
    return;
  }
  for (Index i = elements.begin; i < elements.end; ++i) {
    for (Index line = 0; line < lines; ++line) copy(i, line);
  }
}

template <class T>
void copy_lines(const T* from, const LineSide& source, T* to, const LineSide& target, Index lines,
                const ThreadTeam& team) {
  const Index count = std::min(source.count, target.count);
  if (count == 0) return;
  team.for_each(count, [&](Range elements, int /*worker*/) {
    if (source.contiguous() && target.contiguous()) {
      const Index first = elements.begin * source.width();
      for (Index line = 0; line < lines; ++line) {
        std::copy_n(from + line * source.pitch + first, elements.size() * source.width(),
                    to + line * target.pitch + first);
      }
    } else if (source.is_split() || target.is_split()) {
      copy_elements<1>(from, source, to, target, elements, lines);
      copy_elements<1>(from + source.imaginary, source, to + target.imaginary, target, elements,
                       lines);
    } else if (source.complex) {
      copy_elements<2>(from, source, to, target, elements, lines);
    } else {
      copy_elements<1>(from, source, to, target, elements, lines);
    }
  });
}

template <class T>
class LinesAsRows final : public LineMethod<T> {
 public:
  LinesAsRows(const LineShape& shape, Index lines, std::shared_ptr<const LengthTables<T>> tables)
      : shape_(shape),
        tables_(std::move(tables)),
        row_(*tables_->row),
        stages_in_(is_staged(shape.in)),
        stages_out_(is_staged(shape.out)),
        stage_pitch_(whole_lines<T>(shape.is_real() ? shape.length + 2 : 2 * shape.length)) {
    if (!shape.in.contiguous() || !shape.out.contiguous()) {
      constexpr Index kTileBytes = 512 * kKiB;
      constexpr Index kMostLines = 8;
      tile_ = std::clamp<Index>(kTileBytes / (stage_pitch_ * kRealBytes<T>), 1,
                                std::min(lines, kMostLines));
    } else {
      const Index rows = stages_in_ || stages_out_ ? rows_at_once<T>(stage_pitch_) : 1;
      tile_ = std::min(lines, round_up(rows, row_.granule()));
    }
  }

  void run(const T* in, T* out, Index lines, const RunContext<T>& run) const override {
    if (!stages_in_ && !stages_out_) {
      if (lines == 1) return row_.run(in, out, run);
      return row_.run_rows({in, shape_.in.pitch}, {out, shape_.out.pitch}, lines, run);
    }
    for (Index line = 0; line < lines; line += tile_) {
      run_tile(in + line * shape_.in.pitch, out + line * shape_.out.pitch,
               std::min(tile_, lines - line), run.with_reused_output());
    }
  }

  const RowFft<T>* plain_row() const override {
    return stages_in_ || stages_out_ ? nullptr : &row_;
  }
  Index granule() const override { return tile_; }
  bool splits_lines() const override { return row_.is_shared(); }
  Index scratch_reals(int workers) const override {
    return stage_reals() + row_.scratch_reals(workers);
  }
  Index work() const override { return tile_ * row_.work(); }
  Index table_bytes() const override { return row_.table_bytes(); }
  std::string describe() const override {
    return concat(stage_reals() > 0 ? "staged rows, " : "rows, ", row_.describe());
  }

 private:
  bool is_staged(const LineSide& side) const {
    return !side.contiguous() || side.count < shape_.full_count(side);
  }
  Index stage_reals() const { return stages_in_ || stages_out_ ? tile_ * stage_pitch_ : 0; }
  LineSide staged(const LineSide& side) const {
    return {shape_.full_count(side), side.width(), stage_pitch_, side.complex};
  }

  void run_tile(const T* in, T* out, Index lines, RunContext<T> run) const {
    T* stage = run.scratch;
    run.scratch += stage_reals();
    if (stages_in_) copy_lines(in, shape_.in, stage, staged(shape_.in), lines, run.team);
    for (Index line = 0; stages_in_ && line < lines; ++line) {
      T* row = stage + line * stage_pitch_;
      std::fill(row + shape_.in.reals(), row + staged(shape_.in).reals(), T{0});
    }
    row_.run_rows(stages_in_ ? ContiguousRows<const T>{stage, stage_pitch_}
                             : ContiguousRows<const T>{in, shape_.in.pitch},
                  stages_out_ ? ContiguousRows<T>{stage, stage_pitch_}
                              : ContiguousRows<T>{out, shape_.out.pitch},
                  lines, run);
    if (stages_out_) copy_lines<T>(stage, staged(shape_.out), out, shape_.out, lines, run.team);
  }

  LineShape shape_;
  std::shared_ptr<const LengthTables<T>> tables_;
  const RowFft<T>& row_;
  bool stages_in_;
  bool stages_out_;
  Index stage_pitch_;
  Index tile_ = 1;
};

}  // namespace

template <class T>
std::unique_ptr<LineMethod<T>> make_row_lines(const LineShape& shape, Index lines,
                                              std::shared_ptr<const LengthTables<T>> tables) {
  return std::make_unique<LinesAsRows<T>>(shape, lines, std::move(tables));
}

template std::unique_ptr<LineMethod<float>> make_row_lines(
    const LineShape&, Index, std::shared_ptr<const LengthTables<float>>);
template std::unique_ptr<LineMethod<double>> make_row_lines(
    const LineShape&, Index, std::shared_ptr<const LengthTables<double>>);

}  // namespace dfft::cpu
