// Lines in lanes. Adjacent complex lines are strips already, and the passes read and write them
// where they lie. Any others are gathered into a strip and scattered back.
#include <algorithm>

#include "core/options/option_table.hpp"
#include "core/text.hpp"
#include "cpu/cache.hpp"
#include "cpu/fft/line_method.hpp"
#include "cpu/fft/line_stream.hpp"
#include "device/tiled/trigonometric_terms.hpp"

namespace dfft::cpu {
namespace {

template <class T>
class LinesInLanes final : public LineMethod<T> {
 public:
  LinesInLanes(const LineShape& shape, Index lines, std::shared_ptr<const LengthTables<T>> tables)
      : shape_(shape),
        tables_(std::move(tables)),
        column_(*tables_->column),
        data_(*column_.kernels().data),
        lanes_(data_.lanes),
        adjacent_(is_adjacent(shape.in) && is_adjacent(shape.out) && lines >= lanes_),
        // An even real length has one more spectrum entry than pairs.
        strip_reals_(whole_lines<T>(column_.strip_reals() + 2 * lanes_)),
        strips_per_panel_(strips_in_a_panel()),
        gathered_strips_(adjacent_ ? 1 : strips_to_gather(lines)),
        scratch_reals_(
            std::max<Index>(2 * gathered_strips_, adjacent_ ? panels(lines).most_in_a_panel() : 0) *
            strip_reals_) {
    if (!shape.cosine) return;
    const Index reals = shape.length + (shape.cosine->type == 3 ? 2 : 0);
    terms_ = terms_of<T>(*shape.cosine, shape.in.count, reals, shape.out.count);
  }

  void run(const T* in, T* out, Index lines, const RunContext<T>& run) const override {
    if (adjacent_ && lines >= lanes_) {
      const Panels cut = panels(lines);
      cut.for_each({0, cut.full_strips()}, [&](Range strips, Range next) {
        const typename ColumnFft<T>::StripSource source = {
            cut.in_matrix(in, shape_.in.stride, strips), true};
        const Strips<T> target = cut.in_matrix(out, shape_.out.stride, strips);
        MemoryStreams ahead;
        if (shape_.distant) {
          const Index work = strips.size() * column_.length();
          const T* matrix = next.size() > 0 ? in : run.next_input;
          if (next.size() == 0) next = {0, strips.size()};
          if (matrix != nullptr) {
            ahead.input = prefetch_of(cut.in_matrix(matrix, shape_.in.stride, next), next.size(),
                                      column_.length(), work * column_.passes());
          }
          if (run.streams) {
            return column_.stream(source, run.scratch, target, strips.size(), run.inverse,
                                  run.scale, &ahead);
          }
          if (in != out) ahead.output = prefetch_of(target, strips.size(), column_.length(), work);
        }
        column_.run(source, run.scratch, target, strips.size(), run.inverse, run.scale,
                    shape_.distant ? &ahead : nullptr);
      });
      return;
    }
    for (Index line = 0; line < lines; line += gathered_strips_ * lanes_) {
      run_gathered(in + line * shape_.in.pitch, out + line * shape_.out.pitch,
                   std::min(gathered_strips_ * lanes_, lines - line), run);
    }
  }

  Index granule() const override { return lanes_; }
  bool splits_lines() const override { return false; }
  Index scratch_reals(int /*workers*/) const override { return scratch_reals_; }
  Index work() const override {
    return column_.length() * (column_.passes() + (adjacent_ ? 0 : 2));
  }
  Index table_bytes() const override {
    return column_.table_bytes() + tables_->untangling.bytes() +
           static_cast<Index>((terms_[0].size() + terms_[1].size()) * sizeof(GatherTerm<T>));
  }
  std::string describe() const override {
    return concat(adjacent_ ? "adjacent" : "gathered", " lines in lanes, ", column_.describe(),
                  " on ", choice_name(Key::isa, column_.kernels().isa));
  }

 private:
  bool is_adjacent(const LineSide& side) const {
    return side.complex && !side.is_split() && side.pitch == 2 && side.count == shape_.length &&
           !shape_.is_real();
  }
  bool as_pairs() const { return shape_.is_real() && shape_.length % 2 == 0; }

  // Rows that all start in one set of the L1 cache use too few of its sets, if their runs are
  // a strip or two.
  Index strips_in_a_panel() const {
    const Index bytes = column_.strip_reals() * kRealBytes<T>;
    const auto aliases = [](const LineSide& side) {
      return side.stride * kRealBytes<T> % kCacheWayBytes == 0;
    };
    const bool doubled =
        !shape_.distant && bytes > 4 * kKiB && (aliases(shape_.in) || aliases(shape_.out));
    return strips_per_panel(doubled ? bytes / 2 : bytes, shape_.distant);
  }
  Panels panels(Index lines) const { return {2 * lines, lanes_, strips_per_panel_}; }

  // Of a split side, the lines of the part at `data`.
  template <class Real>
  static StridedLines<Real> lines_of(Real* data, const LineSide& side, Index count) {
    if (side.complex && !side.is_split())
      return {data, count, side.pitch, side.reals(), side.stride, 1};
    return {data, count, side.pitch, side.count, 2 * side.stride, side.stride};
  }

  // The reals of an odd real line are real parts; all others give both parts.
  bool has_both_parts(const LineSide& side) const { return side.complex || as_pairs(); }
  Index step_of(const LineSide& side) const {
    return has_both_parts(side) && !side.is_split() ? lanes_ : 2 * lanes_;
  }

  // Short strips share each call of a kernel. Strided lines in memory want runs of cache lines.
  Index strips_to_gather(Index lines) const {
    const bool strided = !shape_.in.contiguous() || !shape_.out.contiguous();
    const Index strips = strided && shape_.distant
                             ? strips_per_panel(2 * strip_reals_ * kRealBytes<T>, true)
                             : rows_at_once<T>(strip_reals_);
    return std::min(strips, ceil_div(lines, lanes_));
  }

  // See real.hpp.
  void prepare_real_inverse(T* source, Index strips) const {
    if (as_pairs()) {
      return data_.untangle_strips({source, strip_reals_}, tables_->untangling.data(),
                                   {source, strip_reals_}, strips, column_.length(), true);
    }
    for (T* strip = source; strips > 0; --strips, strip += strip_reals_) {
      for (Index lane = 0; lane < lanes_; ++lane) {
        strip[lane] /= 2;
        strip[lanes_ + lane] = 0;
      }
    }
  }

  // Each step goes from one of the two buffers to the other.
  void run_cosine(const T* in, T* out, Index lines, ContiguousRows<T> source, T* panel,
                  const RunContext<T>& run) const {
    const Index strips = ceil_div(lines, lanes_);
    ContiguousRows<T> other{panel, strip_reals_};
    data_.gather(lines_of(in, shape_.in, lines), {other.data, lanes_, other.pitch}, run.traffic);
    data_.cosine.combine({other.data, other.pitch}, terms_[0].data(), std::ssize(terms_[0]), source,
                         strips);
    if (run.inverse) prepare_real_inverse(source.data, strips);
    column_.run({{source.data, 2 * lanes_, source.pitch, (strips - 1) * source.pitch}, false},
                panel, strips, run.inverse, run.traffic);
    ContiguousRows<const T> result = {panel, column_.strip_reals()};
    if (!run.inverse) {
      data_.untangle_strips(result, tables_->untangling.data(), source, strips, column_.length(),
                            false);
      result = {source.data, source.pitch};
    }
    const ContiguousRows<T> last = run.inverse ? source : other;
    data_.cosine.combine(result, terms_[1].data(), std::ssize(terms_[1]), last, strips);
    data_.scatter({last.data, lanes_, last.pitch}, lines_of(out, shape_.out, lines),
                  run.inverse ? 2 : 1, run.traffic);
  }

  void run_gathered(const T* in, T* out, Index lines, const RunContext<T>& run) const {
    const Index strips = lines <= lanes_ ? 1 : ceil_div(lines, lanes_);
    T* source = run.scratch;
    T* panel = source + gathered_strips_ * strip_reals_;
    if (shape_.cosine) return run_cosine(in, out, lines, {source, strip_reals_}, panel, run);
    const Index in_step = step_of(shape_.in);
    const Index filled = has_both_parts(shape_.in) ? shape_.in.reals() * lanes_ : 0;
    const Index needed = column_.strip_reals() + (as_pairs() && shape_.in.complex ? 2 * lanes_ : 0);
    for (Index strip = 0; filled < needed && strip < strips; ++strip) {
      std::fill_n(source + strip * strip_reals_ + filled, needed - filled, T{0});
    }
    data_.gather(lines_of(in, shape_.in, lines), {source, in_step, strip_reals_}, run.traffic);
    if (shape_.in.is_split()) {
      data_.gather(lines_of(in + shape_.in.imaginary, shape_.in, lines),
                   {source + lanes_, in_step, strip_reals_}, run.traffic);
    }
    if (!shape_.out.complex) prepare_real_inverse(source, strips);
    column_.run({{source, 2 * lanes_, strip_reals_, (strips - 1) * strip_reals_}, false}, panel,
                strips, run.inverse, run.traffic);
    ContiguousRows<const T> result = {panel, column_.strip_reals()};
    if (!shape_.in.complex && as_pairs()) {
      data_.untangle_strips(result, tables_->untangling.data(), {source, strip_reals_}, strips,
                            column_.length(), false);
      result = {source, strip_reals_};
    }
    data_.scatter({result.data, step_of(shape_.out), result.pitch},
                  lines_of(out, shape_.out, lines), shape_.out.complex ? run.scale : 2 * run.scale,
                  run.traffic);
    if (shape_.out.is_split()) {
      data_.scatter({result.data + lanes_, step_of(shape_.out), result.pitch},
                    lines_of(out + shape_.out.imaginary, shape_.out, lines), run.scale,
                    run.traffic);
    }
  }

  LineShape shape_;
  std::shared_ptr<const LengthTables<T>> tables_;
  const ColumnFft<T>& column_;
  const DataKernels<T>& data_;
  Index lanes_;
  bool adjacent_;
  Index strip_reals_;
  Index strips_per_panel_;
  Index gathered_strips_;  // at once
  Index scratch_reals_;
  TermTables<T> terms_;  // of a cosine transform, before and after
};

}  // namespace

template <class T>
std::unique_ptr<LineMethod<T>> make_lane_lines(const LineShape& shape, Index lines,
                                               std::shared_ptr<const LengthTables<T>> tables) {
  return std::make_unique<LinesInLanes<T>>(shape, lines, std::move(tables));
}

template std::unique_ptr<LineMethod<float>> make_lane_lines(
    const LineShape&, Index, std::shared_ptr<const LengthTables<float>>);
template std::unique_ptr<LineMethod<double>> make_lane_lines(
    const LineShape&, Index, std::shared_ptr<const LengthTables<double>>);

}  // namespace dfft::cpu
