// The arithmetic of the stages, on lines of adjacent reals. Strides count reals. An element's bits
// do not depend on its place in a vector.
#pragma once

#include "core/dtype.hpp"
#include "device/stage_values.hpp"

namespace dfft::cpu {

// Lines of `count` adjacent elements, which may be read up to kTileSlack bytes past their end.
template <class T>
struct TileLines {
  const T* data;
  Index pitch;
  Index lines;
  Index count;
};

template <class T>
struct TargetLines {
  T* data;
  Index pitch;
  Index step;
};

// With bands, target line b is band b of the source's lines.
template <class T>
struct MelBandTables {
  const Band* bands = nullptr;
  const T* weights = nullptr;
};

template <class T>
struct KahanSums {
  T* sums;
  T* carries;
  Index part_pitch;  // between the parts of a PowerSum
};

// The even and the odd reals of a line have one each: the parts of a complex number, or twice a
// real.
template <class T>
struct EvenAndOdd {
  T even = 0;
  T odd = 0;
};

// Factor i is the sum over the terms t of weights[t] * data[t * pitch + i * step].
template <class T>
struct WeightedTerms {
  const T* data;
  Index pitch;
  Index step;
  const T* weights;
  Index count;
};

template <class T>
struct LineKernels {
  EvenAndOdd<double> (*sum)(const T* from, Index reals);
  // to = (from - mean) * window * factor; the window may be null, and `to` may be `from`.
  void (*weigh)(const T* from, EvenAndOdd<T> mean, const T* window, T factor, T* to, Index reals);
  void (*apply_epilogue)(const TileLines<T>& from, const Epilogue& epilogue,
                         const MelBandTables<T>& bands, const TargetLines<T>& to);
  // As SumStage, for the lines of one signal.
  void (*accumulate)(const TileLines<T>& from, const T* weights, T factor, const KahanSums<T>& to);
  // sums += from * window, and squares += window * window unless that is null
  void (*overlap)(const T* from, const T* window, T* sums, T* squares, Index reals);
  // sums = squares > least ? sums / squares : 0
  void (*normalise)(T* sums, const T* squares, T least, Index reals);
  // The sum over blocks of turns[block] * (the block's product with the phasors), as real and
  // imaginary part.
  EvenAndOdd<T> (*project)(const T* from, Index blocks, const T* phasors,
                           const EvenAndOdd<T>* turns);
  // Passes over NaN.
  T (*peak)(const T* from, Index reals, T so_far);
  void (*raise)(T* data, Index reals, T floor);
  // As GatherStage, from the first `reach` reals of each line.
  void (*gather)(const GatherTerm<T>* terms, Index count, Index reach, const TargetLines<T>& from,
                 const TargetLines<T>& to, Index lines);
  // As BinGradient, for `count` adjacent bins.
  void (*scale_bins)(T* bins, Index count, const WeightedTerms<T>& factors, Quantity quantity);
  // Between adjacent reals and half-precision numbers that lie `step` bytes apart. For float only.
  void (*widen)(DType half, const std::byte* from, Index step, T* to, Index count);
  void (*narrow)(DType half, const T* from, std::byte* to, Index step, Index count);
};

// Specialised by each copy of lines.cpp.
template <Isa kIsa>
struct LineKernelsOf {
  static const LineKernels<float>& get(float);
  static const LineKernels<double>& get(double);
};

}  // namespace dfft::cpu
