#include "cpu/fft/line_planner.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "cpu/fft/algorithms/real.hpp"

namespace dfft::cpu {
namespace {

// Above this, a strip outgrows the cache and strided lines are better copied out as rows.
constexpr Index kLargestStripBytes = 2 * kMiB;

// Shorter ones spend their time in starting three kernels, and so go one to a lane.
constexpr Index kShortestCosineRow = 128;

template <class T>
Index length_of(const ColumnFactors<T>& factors) {
  Index length = 1;
  for (const int radix : factors.radices) length *= radix;
  return length;
}

}  // namespace

template <class T>
std::unique_ptr<LineMethod<T>> LinePlanner<T>::plan(const LineShape& shape, Index lines) {
  const KernelSet<T>* across = nullptr;
  if (!shape.in.contiguous() || !shape.out.contiguous()) {
    const auto filled =
        std::ranges::find_if(sets_, [&](auto& set) { return set.lanes() <= lines; });
    if (filled != sets_.end()) across = &*filled;
  }
  if (shape.cosine && shape.length < kShortestCosineRow && across == nullptr) {
    const auto filled =
        std::ranges::find_if(sets_, [&](auto& set) { return set.lanes() <= shape.length; });
    across = filled != sets_.end() ? &*filled : &sets_.back();
  }
  auto tables = find_or_make({shape.length, shape.is_real(), across});
  if (shape.cosine && tables->row) {
    tables = std::make_shared<const LengthTables<T>>(LengthTables<T>{
        make_cosine_row<T>(*shape.cosine, {tables, tables->row.get()}, widest()), {}, {}});
  }
  return tables->row ? make_row_lines(shape, lines, std::move(tables))
                     : make_lane_lines(shape, lines, std::move(tables));
}

template <class T>
std::shared_ptr<const LengthTables<T>> LinePlanner<T>::find_or_make(const Key& key) {
  {
    const std::lock_guard lock(mutex_);
    if (auto tables = tables_[key].lock()) return tables;
  }
  const auto& [length, real, across] = key;
  auto tables = std::make_shared<const LengthTables<T>>(make_tables(length, real, across));
  const std::lock_guard lock(mutex_);
  tables_[key] = tables;
  if (tables_.size() >= purge_at_) {
    std::erase_if(tables_, [](const auto& entry) { return entry.second.expired(); });
    purge_at_ = 2 * tables_.size();
  }
  return tables;
}

template <class T>
LengthTables<T> LinePlanner<T>::make_tables(Index length, bool real,
                                            const KernelSet<T>* across) const {
  const Index points = complex_points(length, real);
  FactorSearch<T> finder(sets_);
  const bool fits =
      across != nullptr && points * across->element() * kRealBytes<T> <= kLargestStripBytes;
  LengthTables<T> tables;
  if (!fits) tables.row = make_register_row(length, real, sets_);
  if (tables.row) return tables;

  const auto in_lanes = fits ? finder.column(*across, points)
                             : finder.rows_in_lanes(points, real ? length : 2 * length);
  if (in_lanes) {
    tables.column = std::make_unique<ColumnFft<T>>(*in_lanes);
    if (points != length) tables.untangling = untangling_factors<T>(length);
    return tables;
  }

  tables.row = make_row(finder, length, real);
  return tables;
}

template <class T>
std::unique_ptr<RowFft<T>> LinePlanner<T>::make_row(FactorSearch<T>& finder, Index length,
                                                    bool real) const {
  if (auto held = make_register_row(length, real, sets_)) return held;
  const Index points = complex_points(length, real);
  const RowFactors<T> factors = finder.row(points).value();
  if (real && points == length && factors.method == RowMethod::rader)
    return make_rader(length, true, make_row(finder, length - 1, true), widest());
  if (const auto own = real ? finder.real_four_step(length, factors.cost) : std::nullopt)
    return make_real_four_step(*own);
  const Index inner = length_of(factors.four_step.first) * length_of(factors.four_step.second);
  std::unique_ptr<RowFft<T>> row = make_register_row(inner, false, sets_);
  if (!row) row = make_four_step(factors.four_step);
  if (factors.method == RowMethod::rader) {
    row = make_rader(points, false, std::move(row), widest());
  } else if (factors.method == RowMethod::bluestein) {
    row = make_bluestein(points, std::move(row), inner, widest());
  }
  return real ? make_real_row(length, std::move(row), sets_) : std::move(row);
}

template class LinePlanner<float>;
template class LinePlanner<double>;

}  // namespace dfft::cpu
