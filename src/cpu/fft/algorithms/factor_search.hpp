// Choosing how to transform a length, by a cost model and never by timing: the choice fixes a row's
// bits, so it may depend on nothing but length, precision and instruction set.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "cpu/fft/kernel_set.hpp"

namespace dfft::cpu {

// Costs are in cycles, roughly.

// A transform of the columns of a strip.
template <class T>
struct ColumnFactors {
  KernelSet<T> kernels;
  std::vector<int> radices;  // first pass first
  double cost;               // of one strip
};

// A row seen as a matrix: transform its columns, twiddle and transpose, and transform again.
template <class T>
struct FourStepFactors {
  ColumnFactors<T> first;
  ColumnFactors<T> second;
  bool narrow;  // `second` is one butterfly, which also does the turn
  double cost;
  // If set, these do the same arithmetic on two rows at once, in vectors of twice the width.
  const KernelSet<T>* for_pairs;
};

enum class RowMethod { direct, bluestein, rader };

template <class T>
struct RowFactors {
  FourStepFactors<T> four_step;  // of the row, or of its convolution
  RowMethod method;
  double cost;
};

// Remembers what it has worked out, for the duration of one planning.
template <class T>
class FactorSearch {
 public:
  explicit FactorSearch(const KernelSets<T>& sets) : sets_(sets) {}

  // None if the length has a prime factor above kMaxPrimeRadix.
  std::optional<ColumnFactors<T>> column(const KernelSet<T>& kernels, Index length);
  // None if the row is too short to fill vectors by itself.
  std::optional<RowFactors<T>> row(Index length);
  // None where a real row is better transformed through a complex one, which costs so much.
  std::optional<FourStepFactors<T>> real_four_step(Index length, double complex_cost);
  // For short rows, one to a lane. None where row() is the better way.
  std::optional<ColumnFactors<T>> rows_in_lanes(Index length, Index reals);

 private:
  struct Factoring {
    double cost;  // of one element, through all passes
    int radix;    // one of the passes
  };

  // Of the passes that are left after those that have joined `span` points.
  Factoring factoring(const KernelSet<T>& kernels, Index length, Index span = 1);
  double column_cost(const KernelSet<T>& kernels, Index length, Index strips = 1);
  double narrow_cost(const KernelSet<T>& kernels, Index height, Index width);
  double wide_cost(const KernelSet<T>& kernels, Index height, Index width, bool real);
  std::optional<FourStepFactors<T>> four_step(Index length, bool real = false);

  const KernelSets<T>& sets_;
  std::unordered_map<Index, Factoring> factorings_;  // by length, stride and instruction set
};

}  // namespace dfft::cpu
