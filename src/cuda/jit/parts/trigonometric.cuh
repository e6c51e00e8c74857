// Cosine and sine transforms of kN points as steps of generated kernels. Each is one FFT, with the
// line in a layout of its own on each side, and a product with the table `turns`, which holds the
// scale too. Below, r(m) is exp(-2 pi i m / 8n).
//
// A sine transform of type 2 is the cosine transform of x with alternating signs, reversed; one of
// type 3 or 4 is that of x reversed, with alternating signs.
#pragma once

#include "cuda/jit/parts/transforms.cuh"

namespace dfft::cuda {

// Which elements of the line belong to point j of the FFT.
enum class PointMapping {
  same,         // j
  shifted,      // j - 1
  unfolded,     // even elements upwards, and then odd ones downwards
  mirrored,     // j and n - j
  interleaved,  // 2j and n - 1 - 2j
};

// With two elements for a point, the second ones follow all the first.
template <class Points, int kN, PointMapping kMapping, bool kReversed>
struct MappedLayout {
  static constexpr int kLength = kN;
  static constexpr int kRun = 1;
  static constexpr int kSlots = (kMapping >= PointMapping::mirrored ? 2 : 1) * Points::kSlots;
  static constexpr bool kCoalesced =
      kMapping != PointMapping::unfolded && kMapping != PointMapping::interleaved;

  static DFFT_DEVICE int index(int thread, int i) {
    const int j = Points::index(thread, i % Points::kSlots);
    const bool second = i >= Points::kSlots;
    int k = j;
    if constexpr (kMapping == PointMapping::shifted) k = j - 1;
    if constexpr (kMapping == PointMapping::unfolded)
      k = is_early(thread, i) ? 2 * j : 2 * (kN - j) - 1;
    if constexpr (kMapping == PointMapping::mirrored) k = second ? kN - j : j;
    if constexpr (kMapping == PointMapping::interleaved) k = second ? kN - 1 - 2 * j : 2 * j;
    return kReversed ? kN - 1 - k : k;
  }

  static DFFT_DEVICE char* address(char* first, Index step, int thread, int i) {
    return first + index(thread, i) * step;
  }

  static DFFT_DEVICE bool has(int thread, int i, int /*begin*/ = 0, int /*end*/ = kN) {
    const int slot = i % Points::kSlots;
    if constexpr (kMapping == PointMapping::same) return Points::has(thread, slot, 0, kN);
    if constexpr (kMapping == PointMapping::shifted) return Points::has(thread, slot, 1, kN + 1);
    return Points::has(thread, slot, kMapping == PointMapping::mirrored && i != slot ? 1 : 0);
  }

  static DFFT_DEVICE bool is_early(int thread, int i) {
    return Points::has(thread, i, 0, (kN + 1) / 2);
  }
};

template <class Block, class In, class Out>
struct RealStep {
  using T = typename Block::Real;
  using Input = T;
  using InputLayout = In;
  using Output = T;
  using OutputLayout = Out;

  // The entry for slot i of Points, in the table that starts at `first`. The step that goes `back`
  // in a round trip has a table of its own.
  template <class Points>
  static DFFT_DEVICE Complex<T> turn(const KernelArguments& a, bool back, int i, int first = 0) {
    const int thread = Block::thread();
    if (!Points::has(thread, i)) return {};
    return static_cast<const Complex<T>*>(back ? a.inverse_turns
                                               : a.turns)[first + Points::index(thread, i)];
  }
};

// The real FFT of a whole period, of which all but x is zeros. The doubling makes up for them.
template <class Block, class Transform, int kN, bool kSine,
          PointMapping kMapping = kSine ? PointMapping::shifted : PointMapping::same,
          class In = MappedLayout<typename Transform::Signal, kN, kMapping, false>,
          class Out = MappedLayout<typename Transform::Spectrum, kN, kMapping, false>>
struct Type1 : RealStep<Block, In, Out> {
  using T = typename Block::Real;

  static DFFT_DEVICE void run(const KernelArguments& a, T (&x)[In::kSlots], T (&y)[Out::kSlots],
                              bool /*back*/ = false) {
    const auto end_weight = static_cast<T>(a.end_weight);
    const auto is_end = [](int k) { return !kSine && (k == 0 || k == kN - 1); };
    DFFT_UNROLL
    for (int i = 0; i < In::kSlots; ++i)
      x[i] *= is_end(In::index(Block::thread(), i)) ? end_weight / 2 : 1;
    Complex<T> bins[Out::kSlots];
    Transform::forward(a, x, bins);
    const auto scale = static_cast<T>(2 * a.scale);
    DFFT_UNROLL
    for (int i = 0; i < Out::kSlots; ++i) {
      const T weight = is_end(Out::index(Block::thread(), i)) ? scale / end_weight : scale;
      y[i] = weight * (kSine ? -bins[i].im : bins[i].re);
    }
  }
};

// y[k] - i y[n - k] = 2 r(2k) V[k], where V is the real FFT of x unfolded.
template <class Block, class Transform, int kN, bool kSine,
          class In = MappedLayout<typename Transform::Signal, kN, PointMapping::unfolded, false>,
          class Out = MappedLayout<typename Transform::Spectrum, kN, PointMapping::mirrored, kSine>>
struct Type2 : RealStep<Block, In, Out> {
  using T = typename Block::Real;
  using Bins = typename Transform::Spectrum;

  static DFFT_DEVICE void run(const KernelArguments& a, T (&x)[In::kSlots], T (&y)[Out::kSlots],
                              bool back = false) {
    DFFT_UNROLL
    for (int i = 0; i < In::kSlots; ++i)
      x[i] = kSine && !In::is_early(Block::thread(), i) ? -x[i] : x[i];
    Complex<T> bins[Bins::kSlots];
    Transform::forward(a, x, bins);
    DFFT_UNROLL
    for (int i = 0; i < Bins::kSlots; ++i) {
      const Complex<T> turned = bins[i] * Type2::template turn<Bins>(a, back, i);
      y[i] = turned.re;
      y[Bins::kSlots + i] = -turned.im;
    }
  }
};

// y unfolded is the real inverse FFT of (x[k] - i x[n - k]) r(-2k).
template <class Block, class Transform, int kN, bool kSine,
          class In = MappedLayout<typename Transform::Spectrum, kN, PointMapping::mirrored, kSine>,
          class Out = MappedLayout<typename Transform::Signal, kN, PointMapping::unfolded, false>>
struct Type3 : RealStep<Block, In, Out> {
  using T = typename Block::Real;
  using Bins = typename Transform::Spectrum;

  static DFFT_DEVICE void run(const KernelArguments& a, T (&x)[In::kSlots], T (&y)[Out::kSlots],
                              bool back = false) {
    Complex<T> bins[Bins::kSlots];
    DFFT_UNROLL
    for (int i = 0; i < Bins::kSlots; ++i)
      bins[i] = Complex<T>{x[i], -x[Bins::kSlots + i]} * Type3::template turn<Bins>(a, back, i);
    Transform::inverse(a, bins, y);
    DFFT_UNROLL
    for (int i = 0; i < Out::kSlots; ++i)
      y[i] = kSine && !Out::is_early(Block::thread(), i) ? -y[i] : y[i];
  }
};

// For an even n, y[2k] - i y[n - 1 - 2k] = 2 r(4k) Z[k], where Z is the FFT of
// (x[2j] + i x[n - 1 - 2j]) r(4j + 1). For an odd one, y[k] is the real part of 2 r(2k + 1) Z[k],
// with Z from x unfolded, times r(4j) and the sign of its direction.
template <class Block, class Transform, int kN, bool kSine, bool kEven = kN % 2 == 0,
          class In =
              MappedLayout<typename Transform::Signal, kN,
                           kEven ? PointMapping::interleaved : PointMapping::unfolded, kSine>,
          class Out = MappedLayout<typename Transform::Signal, kN,
                                   kEven ? PointMapping::interleaved : PointMapping::same, false>>
struct Type4 : RealStep<Block, In, Out> {
  using T = typename Block::Real;
  using Points = typename Transform::Signal;

  static DFFT_DEVICE void run(const KernelArguments& a, T (&x)[In::kSlots], T (&y)[Out::kSlots],
                              bool back = false) {
    constexpr int kSecond = In::kSlots - Points::kSlots;
    Complex<T> z[Points::kSlots];
    DFFT_UNROLL
    for (int i = 0; i < Points::kSlots; ++i) {
      const Complex<T> turn = Type4::template turn<Points>(a, back, i);
      z[i] = kEven ? Complex<T>{x[i], x[kSecond + i]} * turn : x[i] * turn;
    }
    Transform::forward(a, z, z);
    DFFT_UNROLL
    for (int i = 0; i < Points::kSlots; ++i) {
      const Complex<T> turned = z[i] * Type4::template turn<Points>(a, back, i, Points::kLength);
      y[kSecond + i] = kSine ? turned.im : -turned.im;
      y[i] = turned.re;
    }
  }
};

}  // namespace dfft::cuda
