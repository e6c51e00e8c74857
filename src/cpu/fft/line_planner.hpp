// Chooses the method for a shape of line, and shares tables among the plans that are alive.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "core/os/fork.hpp"
#include "cpu/fft/line_method.hpp"

namespace dfft::cpu {

template <class T>
class LinePlanner {
 public:
  explicit LinePlanner(Isa isa) : sets_(kernel_sets<T>(isa)) {}

  const KernelSet<T>& widest() const { return sets_.front(); }

  // For runs of up to `lines` lines. For contiguous lines the arithmetic depends on the length
  // alone.
  std::unique_ptr<LineMethod<T>> plan(const LineShape& shape, Index lines);

 private:
  // Length, whether it is real, and the kernels for strided lines in lanes, if those are wanted.
  using Key = std::tuple<Index, bool, const KernelSet<T>*>;

  std::shared_ptr<const LengthTables<T>> find_or_make(const Key& key);
  LengthTables<T> make_tables(Index length, bool real, const KernelSet<T>* across) const;
  std::unique_ptr<RowFft<T>> make_row(FactorSearch<T>& finder, Index length, bool real) const;

  KernelSets<T> sets_;
  ForkSafeMutex mutex_;
  std::map<Key, std::weak_ptr<const LengthTables<T>>> tables_;
  std::size_t purge_at_ = 0;
};

}  // namespace dfft::cpu
