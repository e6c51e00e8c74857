// The plain values and the arithmetic of stage.hpp, which a GPU's kernels share with the host.
#pragma once

#include <cmath>

#include "core/index.hpp"
#include "core/option_keys.hpp"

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
struct Frames {
  Index start = 0;
  Index hop = 0;
  Index count = 0;
  Index lead = 0;
};

// A `value` is passed on, and `root` is the square root of a real one. The rest take complex ones.
enum class Measure { value, root, magnitude, power, phase };

// A measure x becomes scale * x + shift, or scale * ln(max(x, floor) + offset) + shift.
struct Finish {
  Measure measure = Measure::value;
  bool logarithm = false;
  double floor = 0;
  double offset = 0;
  double scale = 1;
  double shift = 0;
};

// The sum of `count` measures from element `first` on, times the weights from `weights` on.
struct Band {
  Index first;
  Index count;
  Index weights;
};

// One real number of the result, as a combination of two of the source.
template <class T>
struct Term {
  std::int32_t index[2];
  T weight[2];
};

constexpr Index kProjectionBlock = 256;

// How a signal goes on beyond its samples: with zeros until it has `pad_to`, then with `padding`
// for `margin` samples at both ends, and then with zeros.
struct Extension {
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
