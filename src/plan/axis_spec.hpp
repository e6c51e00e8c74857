// What a transform does along one axis.
#pragma once

#include <string_view>

#include "device/pipeline.hpp"

namespace dfft {

enum class AxisKind { fft, dct1, dct2, dct3, dct4, dst1, dst2, dst3, dst4, r2hc, hc2r, dht };

std::string_view name_of(AxisKind kind);
// From the option kinds.
std::vector<AxisKind> read_kinds(std::string_view text);

struct AxisSpec {
  Index axis;
  AxisKind kind;
  Index length;
  Index bins;   // that the spectrum keeps
  bool halved;  // it has no negative frequencies, since the signal is real

  Index all_bins() const { return halved ? length / 2 + 1 : length; }
  bool is_pruned() const { return bins < all_bins(); }
  // It is not halved, and on one point these kinds change nothing, not even a bit.
  bool is_identity() const { return kind >= AxisKind::r2hc && length == 1; }
  // Of any kind but an FFT, without any normalisation.
  Trigonometric trigonometric(Direction direction) const;
  // In radians a sample, of what `bin` multiplies: exp(i k x), cos(k x) or sin(k x).
  double wavenumber(Index bin) const;
};

}  // namespace dfft
