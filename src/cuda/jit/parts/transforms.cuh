// The steps of generated kernels that are Fourier transforms.
//
// A step has the types Input and Output, a layout for each, and run(arguments, input, output). A
// transform has a Sample and the layouts of its signal and spectrum, and leaves its input changed.
#pragma once

#include "cuda/jit/parts/block.cuh"

namespace dfft::cuda {

// On a BlockFft or a BluesteinFft.
template <class Block, class Fft, int kLength>
struct ComplexTransform {
  using Bin = Complex<typename Block::Real>;
  using Sample = Bin;
  using Signal = InOrder<kLength, Fft::kThreads>;
  using Spectrum = Signal;
  using Slots = Bin[Signal::kSlots];

  static DFFT_DEVICE void forward(const KernelArguments& a, Slots& samples, Slots& bins) {
    auto& shared = Block::template shared_of<Fft>();
    if constexpr (requires { typename Fft::Tables; }) {
      Fft::forward(samples, shared, *static_cast<const typename Fft::Tables*>(a.chirp));
    } else {
      Fft::forward(samples, shared);
    }
    DFFT_UNROLL
    for (int i = 0; i < Signal::kSlots; ++i) bins[i] = samples[i];
  }

  static DFFT_DEVICE void inverse(const KernelArguments& a, Slots& bins, Slots& samples) {
    device::detail::swap_parts(bins);
    forward(a, bins, samples);
    device::detail::swap_parts(samples);
  }

  static DFFT_DEVICE void filter(const Bin* response, Slots& samples) {
    Fft::filter(samples, response, Block::template shared_of<Fft>());
  }
};

// On a RealBlockFft.
template <class Block, class Fft, int kLength>
struct RealTransform {
  using Sample = typename Block::Real;
  using Bin = Complex<Sample>;
  using Signal = InOrder<kLength, Fft::kThreads, Fft::kRun>;
  using Spectrum = InOrder<kLength / 2 + 1, Fft::kThreads>;
  using Samples = Sample[Signal::kSlots];
  using Bins = Bin[Spectrum::kSlots];

  static DFFT_DEVICE void forward(const KernelArguments& /*a*/, Samples& samples, Bins& bins) {
    Fft::forward(samples, bins, Block::template shared_of<Fft>());
  }
  static DFFT_DEVICE void inverse(const KernelArguments& /*a*/, Bins& bins, Samples& samples) {
    Fft::inverse(bins, samples, Block::template shared_of<Fft>());
  }
  static DFFT_DEVICE void filter(const Bin* response, Samples& samples) {
    Fft::filter(samples, response, Block::template shared_of<Fft>());
  }
};

// Real samples on a complex transform of the whole length.
template <class Block, class Fft, int kLength>
struct WidenedTransform {
  using Whole = ComplexTransform<Block, Fft, kLength>;
  using Sample = typename Block::Real;
  using Bin = Complex<Sample>;
  using Signal = typename Whole::Signal;
  using Spectrum = InOrder<kLength / 2 + 1, Fft::kThreads>;
  using Samples = Sample[Signal::kSlots];
  using Bins = Bin[Spectrum::kSlots];

  static DFFT_DEVICE void forward(const KernelArguments& a, Samples& samples, Bins& bins) {
    Bin z[Signal::kSlots];
    DFFT_UNROLL
    for (int i = 0; i < Signal::kSlots; ++i) z[i] = {samples[i], 0};
    Whole::forward(a, z, z);
    DFFT_UNROLL
    for (int i = 0; i < Spectrum::kSlots; ++i) bins[i] = {z[i].re, is_real(i) ? 0 : z[i].im};
  }

  // A bin and its mirror image add up to twice the real part of what the bin alone gives.
  static DFFT_DEVICE void inverse(const KernelArguments& a, Bins& bins, Samples& samples) {
    Bin z[Signal::kSlots] = {};
    DFFT_UNROLL
    for (int i = 0; i < Spectrum::kSlots; ++i)
      z[i] = choose(is_real(i), Bin{bins[i].re, 0}, bins[i] + bins[i]);
    Whole::inverse(a, z, z);
    DFFT_UNROLL
    for (int i = 0; i < Signal::kSlots; ++i) samples[i] = z[i].re;
  }

 private:
  static DFFT_DEVICE bool is_real(int i) {
    const int bin = Spectrum::index(Block::thread(), i);
    return (i == 0 && bin == 0) || (i == Spectrum::kSlots - 1 && 2 * bin == kLength);
  }
};

// A transform of real samples, with the end_weight of its Fft.
template <class Block, class Transform, int kLength>
struct WeightedEnds : Transform {
  using Samples = typename Transform::Samples;
  using Bins = typename Transform::Bins;

  static DFFT_DEVICE void forward(const KernelArguments& a, Samples& samples, Bins& bins) {
    Transform::forward(a, samples, bins);
    weigh(bins, 1 / static_cast<T>(a.end_weight));
  }
  static DFFT_DEVICE void inverse(const KernelArguments& a, Bins& bins, Samples& samples) {
    weigh(bins, static_cast<T>(a.end_weight));
    Transform::inverse(a, bins, samples);
  }

 private:
  using T = typename Block::Real;
  using Layout = typename Transform::Spectrum;

  static DFFT_DEVICE void weigh(Bins& bins, T weight) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      const int bin = Layout::index(Block::thread(), i);
      if ((i == 0 && bin == 0) || (i == Layout::kSlots - 1 && 2 * bin == kLength))
        bins[i] = weight * bins[i];
    }
  }
};

template <class T, class Value, int kCount>
DFFT_DEVICE void scale_all(Value (&x)[kCount], double scale) {
  const auto factor = static_cast<T>(scale);
  DFFT_UNROLL
  for (int i = 0; i < kCount; ++i) x[i] = factor * x[i];
}

template <class Block, class Transform, bool kScales>
struct Forward {
  using Input = typename Transform::Sample;
  using InputLayout = typename Transform::Signal;
  using Output = typename Transform::Bin;
  using OutputLayout = typename Transform::Spectrum;

  static DFFT_DEVICE void run(const KernelArguments& a, Input (&x)[InputLayout::kSlots],
                              Output (&y)[OutputLayout::kSlots]) {
    Transform::forward(a, x, y);
    if constexpr (kScales) scale_all<typename Block::Real>(y, a.scale);
  }
};

template <class Block, class Transform, bool kScales>
struct Inverse {
  using Input = typename Transform::Bin;
  using InputLayout = typename Transform::Spectrum;
  using Output = typename Transform::Sample;
  using OutputLayout = typename Transform::Signal;

  static DFFT_DEVICE void run(const KernelArguments& a, Input (&x)[InputLayout::kSlots],
                              Output (&y)[OutputLayout::kSlots]) {
    Transform::inverse(a, x, y);
    if constexpr (kScales) scale_all<typename Block::Real>(y, a.scale);
  }
};

// A complex transform in the direction of the arguments, where a second kernel would take long to
// compile. The inverse is the conjugate of the forward transform of the conjugate.
template <class Block, class Transform>
struct EitherDirection : Forward<Block, Transform, false> {
  using T = typename Block::Real;

  static DFFT_DEVICE void run(const KernelArguments& a, typename Transform::Slots& x,
                              typename Transform::Slots& y) {
    const T sign = a.inverse ? -1 : 1;
    const auto scale = static_cast<T>(a.scale);
    DFFT_UNROLL
    for (Complex<T>& point : x) point.im *= sign;
    Transform::forward(a, x, y);
    DFFT_UNROLL
    for (Complex<T>& bin : y) bin = {bin.re * scale, bin.im * (sign * scale)};
  }
};

// For a pipeline without steps.
template <class Value, class Layout>
struct Identity {
  using Input = Value;
  using InputLayout = Layout;
  using Output = Value;
  using OutputLayout = Layout;
  using Slots = Value[Layout::kSlots];

  static DFFT_DEVICE void run(const KernelArguments& /*a*/, Slots& x, Slots& y) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) y[i] = x[i];
  }
};

}  // namespace dfft::cuda
