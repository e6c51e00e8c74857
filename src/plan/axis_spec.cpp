#include "plan/axis_spec.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/error.hpp"

namespace dfft {
namespace {

constexpr std::array<std::string_view, 12> kKindNames = {
    "fft", "dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4", "r2hc", "hc2r", "dht"};

}  // namespace

std::string_view name_of(AxisKind kind) { return kKindNames[static_cast<int>(kind)]; }

std::vector<AxisKind> read_kinds(std::string_view text) {
  std::vector<AxisKind> kinds;
  for (const std::string_view word : split(text, ',')) {
    const auto* known = std::ranges::find(kKindNames, trim(word));
    if (known == kKindNames.end()) {
      fail(DFFT_ERROR_ARGUMENT, "option kinds has '", escaped(trim(word)),
           "'; each of its words must be fft, dct1 to dct4, dst1 to dst4, r2hc, hc2r or dht");
    }
    kinds.push_back(static_cast<AxisKind>(known - kKindNames.begin()));
  }
  return kinds;
}

// The inverse of type 2 is type 3, and the other way round; types 1 and 4 are their own.
Trigonometric AxisSpec::trigonometric(Direction direction) const {
  using enum Trigonometric::Basis;
  if (kind == AxisKind::dht) return {hartley, 2, length, 1, 1};
  const bool symmetric = kind < AxisKind::r2hc;
  const int type = symmetric                ? (static_cast<int>(kind) - 1) % 4 + 1
                   : kind == AxisKind::r2hc ? 2
                                            : 3;
  const bool same = direction == Direction::forward || type == 1 || type == 4;
  return {!symmetric               ? halfcomplex
          : kind >= AxisKind::dst1 ? sine
                                   : cosine,
          same ? type : 5 - type, length, 1, 1};
}

double AxisSpec::wavenumber(Index bin) const {
  constexpr double kTurn = 2 * std::numbers::pi;
  if (kind == AxisKind::fft) {
    return kTurn * static_cast<double>(halved || 2 * bin < bins ? bin : bin - bins) /
           static_cast<double>(length);
  }
  if (kind >= AxisKind::r2hc) {
    const Index mirrored = kind == AxisKind::dht ? bin - length : length - bin;
    return kTurn * static_cast<double>(2 * bin <= length ? bin : mirrored) /
           static_cast<double>(length);
  }
  const Trigonometric transform = trigonometric(Direction::forward);
  const double first = transform.type > 2 ? 0.5 : transform.is_sine() ? 1 : 0;
  return kTurn * (static_cast<double>(bin) + first) / static_cast<double>(transform.period());
}

}  // namespace dfft
