// The plain values and the arithmetic of pipelines, which a GPU's kernels share with the host.
#pragma once

#include <cmath>

#include "core/index.hpp"
#include "core/options/option_values.hpp"

#ifdef __CUDACC__
#define DFFT_ANYWHERE __host__ __device__
#else
#define DFFT_ANYWHERE
#endif

namespace dfft {

// Frames outside [0, frames) are dead: they are loaded and stored as zeros, and add nothing.
struct SignalSize {
  Index samples = 0;
  Index frames = 0;
};

// Frame f has `count` samples from start + f * hop on, at element `lead` of its row of the tile.
// With a hop of 0, frames are whole signals that lie a pitch apart.
struct FrameLayout {
  Index start = 0;
  Index hop = 0;
  Index count = 0;
  Index lead = 0;
};

// A `value` is passed on, and `root` is the square root of a sum of powers. The rest take complex
// ones.
enum class Quantity { value, root, magnitude, power, phase };

// A measure x becomes scale * x + shift, or scale * ln(max(x, floor) + offset) + shift.
struct Epilogue {
  Quantity quantity = Quantity::value;
  bool logarithm = false;
  double floor = 0;
  double offset = 0;
  double scale = 1;
  double shift = 0;

  DFFT_ANYWHERE bool takes_root() const {
    return quantity == Quantity::root || quantity == Quantity::magnitude;
  }
};

// The sum of `count` measures from element `first` on, times the weights from `weights` on.
struct Band {
  Index first;
  Index count;
  Index weights;
};

// One real number of the result, as a combination of two of the source.
template <class T>
struct GatherTerm {
  std::int32_t index[2];
  T weight[2];
};

constexpr Index kProjectionBlock = 256;

struct KahanSum {
  DFFT_ANYWHERE void add(double term) {
    term -= carry;
    const double after = value + term;
    carry = std::isfinite(after) ? after - value - term : 0;
    value = after;
  }

  double value = 0;
  double carry = 0;
};

// value * 2^exponent, which T itself may be unable to hold.
template <class T>
struct ScaledReal {
  T value;
  int exponent = 0;
};

// Squares need twice the exponents that T has. So a sum of them has three parts, as in Blue's norm:
// the terms from kLeast to kMost, the lesser ones with their roots scaled up, and the greater ones
// with their roots scaled down. Each leaves room to add, and to divide by, 2^28 terms or more.
constexpr int kPowerParts = 3;
template <class T>
struct PowerSum {
  static constexpr bool kSingle = sizeof(T) == sizeof(float);
  static constexpr auto kLeast = static_cast<T>(kSingle ? 0x1p-70 : 0x1p-560);
  static constexpr auto kMost = static_cast<T>(kSingle ? 0x1p96 : 0x1p768);
  static constexpr int kShift = kSingle ? 90 : 720;
  static constexpr auto kUp = static_cast<T>(kSingle ? 0x1p90 : 0x1p720);
  static constexpr T kDown = 1 / kUp;
  enum Part { kMedium, kSmall, kLarge };

  // Of a term as T holds it. A NaN is medium.
  static DFFT_ANYWHERE Part part_of(T term) {
    return term < kLeast ? kSmall : term > kMost ? kLarge : kMedium;
  }
  static DFFT_ANYWHERE T scale_of(Part part) {
    return part == kSmall ? kUp : part == kLarge ? kDown : 1;
  }
  static DFFT_ANYWHERE T unscale_of(Part part) {
    return part == kSmall ? kDown : part == kLarge ? kUp : 1;
  }
  // That of the roots which were so scaled.
  static DFFT_ANYWHERE int exponent_of(Part part) {
    return part == kSmall ? -kShift : part == kLarge ? kShift : 0;
  }

  // The exponent is even.
  DFFT_ANYWHERE ScaledReal<T> total() const {
    if (parts[kLarge] != 0) return {parts[kLarge] + parts[kMedium] * kDown * kDown, 2 * kShift};
    if (parts[kMedium] != 0) return {parts[kMedium] + parts[kSmall] * kDown * kDown};
    return {parts[kSmall], -2 * kShift};
  }

  T parts[kPowerParts];
};

// Of any complex number. The exponent is even.
template <class T>
DFFT_ANYWHERE ScaledReal<T> scaled_power(T re, T im) {
  const auto part = PowerSum<T>::part_of(re * re + im * im);
  re *= PowerSum<T>::scale_of(part);
  im *= PowerSum<T>::scale_of(part);
  return {re * re + im * im, 2 * PowerSum<T>::exponent_of(part)};
}

template <class T>
DFFT_ANYWHERE ScaledReal<T> root_of(ScaledReal<T> power) {
  return {std::sqrt(power.value), power.exponent / 2};
}

// The sum of `count` weights times a magnitude or power, where power_at(k) is a scaled_power().
template <class T, class PowerAt>
DFFT_ANYWHERE ScaledReal<T> band_sum(const T* weights, Index count, Quantity quantity,
                                     const PowerAt& power_at) {
  ScaledReal<T> sum{0, -2 * PowerSum<T>::kShift};
  for (Index k = 0; k < count; ++k) {
    const ScaledReal<T> term = quantity == Quantity::power ? power_at(k) : root_of(power_at(k));
    const int exponent = term.exponent > sum.exponent ? term.exponent : sum.exponent;
    sum = {std::ldexp(sum.value, sum.exponent - exponent) +
               std::ldexp(weights[k] * term.value, term.exponent - exponent),
           exponent};
  }
  return sum;
}

// A measure as Epilogue says. The result is right even if T cannot hold the measure. The default
// floor, T's least normal number, raises no power but that of silence.
template <class T>
DFFT_ANYWHERE T finished(ScaledReal<T> x, const Epilogue& epilogue) {
  const auto scale = static_cast<T>(epilogue.scale);
  const auto shift = static_cast<T>(epilogue.shift);
  if (!epilogue.logarithm) {
    int exponent = 0;
    const T fraction = std::frexp(scale, &exponent);
    return std::ldexp(x.value * fraction, x.exponent + exponent) + shift;
  }
  constexpr double kLeastNormal = PowerSum<T>::kSingle ? 0x1p-126 : 0x1p-1022;
  ScaledReal<T> floor{};
  if (x.value == 0 || epilogue.floor != kLeastNormal || epilogue.takes_root())
    floor.value = static_cast<T>(std::frexp(epilogue.floor, &floor.exponent));
  if (std::ldexp(x.value, x.exponent - floor.exponent) < floor.value) x = floor;
  const T rounded = std::ldexp(x.value, x.exponent);
  const T argument = rounded + static_cast<T>(epilogue.offset);
  if (argument != rounded || PowerSum<T>::part_of(rounded) == PowerSum<T>::kMedium) x = {argument};
  constexpr auto kLn2 = static_cast<T>(0.6931471805599453);
  return (std::log(x.value) + static_cast<T>(x.exponent) * kLn2) * scale + shift;
}

// The same of a power or a sum of them, or of its root if the measure is a root or a magnitude.
template <class T>
DFFT_ANYWHERE T finished_power(ScaledReal<T> power, const Epilogue& epilogue) {
  return finished(epilogue.takes_root() ? root_of(power) : power, epilogue);
}

// The same of the magnitude, power or phase of a complex number.
template <class T>
DFFT_ANYWHERE T finished_bin(T re, T im, const Epilogue& epilogue) {
  if (epilogue.quantity == Quantity::phase) return finished<T>({std::atan2(im, re)}, epilogue);
  return finished_power(scaled_power(re, im), epilogue);
}

// What a BinGradient multiplies a bin by, where gradient_at(i) is that of result i.
template <class T, class GradientAt>
DFFT_ANYWHERE T gradient_of_bin(Index bin, const Band* bands, const T* weights,
                                const GradientAt& gradient_at) {
  if (bands == nullptr) return gradient_at(bin);
  const Band band = bands[bin];
  T sum = 0;
  for (Index i = 0; i < band.count; ++i)
    sum += weights[band.weights + i] * gradient_at(band.first + i);
  return sum;
}

// Divides any complex number but 0 by its magnitude.
template <class T>
DFFT_ANYWHERE void make_unit(T& re, T& im) {
  const T scale = PowerSum<T>::scale_of(PowerSum<T>::part_of(re * re + im * im));
  re *= scale;
  im *= scale;
  const T magnitude = std::sqrt(re * re + im * im);
  if (magnitude == 0) return;
  re /= magnitude;
  im /= magnitude;
}

// How a signal goes on beyond its samples: with zeros until it has `pad_to`, then with `padding`
// for `margin` samples at both ends, and then with zeros.
struct SignalExtension {
  Padding padding = Padding::zeros;
  Index margin = 0;
  Index pad_to = 0;

  // The sample that stands at a position; -1 for a zero.
  DFFT_ANYWHERE Index sample_at(Index position, Index samples) const {
    const Index index = folded(position, samples < pad_to ? pad_to : samples);
    return index < samples ? index : -1;
  }

 private:
  DFFT_ANYWHERE Index folded(Index position, Index length) const {
    if (position >= 0 && position < length) return position;
    if (padding == Padding::zeros || position < -margin || position >= length + margin) return -1;
    if (padding == Padding::edge || length == 1) return position < 0 ? 0 : length - 1;
    const Index period = padding == Padding::wrap ? length : 2 * (length - 1);
    const Index phase = (position % period + period) % period;
    return phase < length ? phase : period - phase;
  }
};

// cycles * sample less its whole turns, without the rounding of that product.
DFFT_ANYWHERE inline double turns_at(double cycles, Index sample) {
  const auto count = static_cast<double>(sample);
  return std::fma(cycles, count, -std::rint(cycles * count));
}

}  // namespace dfft
