// The steps of generated kernels that multiply a spectrum, keep some of its modes, or change the
// type of a row.
#pragma once

#include "cuda/jit/parts/transforms.cuh"
#include "device/response.hpp"

namespace dfft::cuda {

// The kModes lowest frequencies of a whole spectrum, numbered in the order of fftfreq.
template <class All, int kModes>
struct KeptModes {
  static constexpr int kLength = kModes;
  static constexpr int kRun = 1;
  static constexpr int kSlots = All::kSlots;
  static constexpr bool kCoalesced = true;
  static constexpr int kLow = (kModes + 1) / 2;
  static constexpr int kDropped = All::kLength - kModes;

  static DFFT_DEVICE int index(int thread, int i) {
    return All::index(thread, i) - (All::has(thread, i, 0, kLow) ? 0 : kDropped);
  }
  static DFFT_DEVICE char* address(char* first, Index step, int thread, int i) {
    return first + index(thread, i) * step;
  }
  static DFFT_DEVICE bool has(int thread, int i, int /*begin*/ = 0, int /*end*/ = kModes) {
    return All::has(thread, i, 0, kLow) || All::has(thread, i, kLow + kDropped);
  }
};

template <class Transform, int kModes>
struct Pruned : Transform {
  using Spectrum = KeptModes<typename Transform::Spectrum, kModes>;
};

// Of this thread's row; any, if that does not exist.
template <class Block>
DFFT_DEVICE Index own_signal(const KernelArguments& a) {
  const Row row(a, Index{blockIdx.x} * Block::kRows + Block::slot());
  return row.exists ? row.signal : 0;
}

// Forward, a Multiply by one packed and aligned term, and inverse. If all signals share the term,
// its address takes no registers.
template <class Block, class Transform, bool kShared>
struct Filter : Identity<typename Transform::Sample, typename Transform::Signal> {
  using Base = Identity<typename Transform::Sample, typename Transform::Signal>;

  static DFFT_DEVICE void run(const KernelArguments& a, typename Base::Slots& x,
                              typename Base::Slots& y) {
    const StridedArray& term = a.terms[0];
    const char* response =
        kShared ? term.buffer + term.origin : origin_of(term, own_signal<Block>(a));
    Transform::filter(reinterpret_cast<const typename Transform::Bin*>(response), x);
    Base::run(a, x, y);
  }
};

// The same for any terms, between any two steps. Elements beyond the response's become zero.
template <class Block, class There, class Back, int kTerms, bool kComplexTerms, bool kReorders>
struct RoundTrip {
  using T = typename Block::Real;
  using Input = typename There::Input;
  using InputLayout = typename There::InputLayout;
  using Output = typename Back::Output;
  using OutputLayout = typename Back::OutputLayout;
  using Bin = typename There::Output;
  using Spectrum = typename There::OutputLayout;

  static DFFT_DEVICE void run(const KernelArguments& a, Input (&x)[InputLayout::kSlots],
                              Output (&y)[OutputLayout::kSlots]) {
    Bin bins[Spectrum::kSlots];
    There::run(a, x, bins);
    multiply(a, bins);
    if constexpr (kReorders) {
      using Tile = SharedTile<Block, Bin, Spectrum::kLength, true>;
      Bin reordered[Back::InputLayout::kSlots];
      __syncthreads();
      Tile::template put<Spectrum>(bins, Block::slot(), Block::thread());
      __syncthreads();
      Tile::template get<typename Back::InputLayout>(reordered, Block::slot(), Block::thread());
      __syncthreads();
      Back::run(a, reordered, y, true);
    } else {
      Back::run(a, bins, y);
    }
  }

 private:
  static DFFT_DEVICE void multiply(const KernelArguments& a, Bin (&bins)[Spectrum::kSlots]) {
    const Index signal = own_signal<Block>(a);
    const char* rows[kTerms];
    DFFT_UNROLL
    for (int k = 0; k < kTerms; ++k) rows[k] = origin_of(a.terms[k], signal);
    DFFT_UNROLL
    for (int i = 0; i < Spectrum::kSlots; ++i) {
      const int bin = Spectrum::index(Block::thread(), i);
      if (!Spectrum::has(Block::thread(), i) || bin >= a.response_count) {
        bins[i] = {};
        continue;
      }
      const ComplexFactor<T> factor = combine_terms<T>(
          a.combination, kTerms, kComplexTerms,
          [&](int k) { return reinterpret_cast<const T*>(rows[k] + bin * a.terms[k].step); });
      if constexpr (kComplexTerms) {
        bins[i] = bins[i] * Bin{factor.re, factor.im};
      } else {
        bins[i] = factor.re * bins[i];
      }
    }
  }
};

// A BinGradient between two steps.
template <class Block, class There, class Back, Quantity kMeasure>
struct GradientTrip : Identity<typename There::Input, typename There::InputLayout> {
  using Base = Identity<typename There::Input, typename There::InputLayout>;
  using T = typename Block::Real;
  using Spectrum = typename There::OutputLayout;
  static constexpr bool kTakesRow = true;

  static DFFT_DEVICE void run(const KernelArguments& a, const Row& row, typename Base::Slots& x,
                              typename Base::Slots& y) {
    Complex<T> bins[Spectrum::kSlots];
    There::run(a, x, bins);
    const StridedArray& gradient = a.terms[0];
    const char* results = origin_of(gradient, row.signal) + row.frame * gradient.pitch;
    const auto gradient_at = [&](Index i) {
      return *reinterpret_cast<const T*>(results + i * gradient.step);
    };
    DFFT_UNROLL
    for (int i = 0; i < Spectrum::kSlots; ++i) {
      if (!row.is_live() || !Spectrum::has(Block::thread(), i)) continue;
      if constexpr (kMeasure == Quantity::magnitude) make_unit(bins[i].re, bins[i].im);
      bins[i] = gradient_of_bin(Spectrum::index(Block::thread(), i), a.bands,
                                static_cast<const T*>(a.gradient_weights), gradient_at) *
                bins[i];
    }
    Back::run(a, bins, y);
  }
};

// A step on complex numbers, for rows that may be real: those get an imaginary part of zero, or
// lose theirs. With kWeighs, each side is multiplied by its table of complex factors.
template <class Block, class Step, class In, class Out, bool kWeighs>
struct ComplexStepAdapter {
  using Point = Complex<typename Block::Real>;
  using Input = In;
  using InputLayout = typename Step::InputLayout;
  using Output = Out;
  using OutputLayout = typename Step::OutputLayout;

  static DFFT_DEVICE void run(const KernelArguments& a, In (&x)[InputLayout::kSlots],
                              Out (&y)[OutputLayout::kSlots]) {
    Point before[InputLayout::kSlots];
    Point after[OutputLayout::kSlots];
    DFFT_UNROLL
    for (int i = 0; i < InputLayout::kSlots; ++i) {
      if constexpr (kIsComplex<In>) {
        before[i] = x[i];
      } else {
        before[i] = {x[i], 0};
      }
    }
    if constexpr (kWeighs) weigh<InputLayout>(before, a.load_factors, a.loaded.count);
    Step::run(a, before, after);
    if constexpr (kWeighs) weigh<OutputLayout>(after, a.store_factors, a.stored.count);
    DFFT_UNROLL
    for (int i = 0; i < OutputLayout::kSlots; ++i) {
      if constexpr (kIsComplex<Out>) {
        y[i] = after[i];
      } else {
        y[i] = after[i].re;
      }
    }
  }

 private:
  template <class Layout>
  static DFFT_DEVICE void weigh(Point (&z)[Layout::kSlots], const void* factors, Index count) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      const int index = Layout::index(Block::thread(), i);
      if (index < count) z[i] = z[i] * static_cast<const Point*>(factors)[index];
    }
  }
};

}  // namespace dfft::cuda
