#include "plan/axis_spec.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/error.hpp"

namespace dfft {
namespace {

constexpr std::array<std::string_view, 9> kKindNames = {"fft",  "dct1", "dct2", "dct3", "dct4",
                                                        "dst1", "dst2", "dst3", "dst4"};

}  // namespace

std::string_view name_of(AxisKind kind) { return kKindNames[static_cast<int>(kind)]; }

std::vector<AxisKind> read_kinds(std::string_view text) {
  std::vector<AxisKind> kinds;
  for (const std::string_view word : split(text, ',')) {
    const auto* known = std::ranges::find(kKindNames, trim(word));
    if (known == kKindNames.end()) {
      fail(DFFT_ERROR_ARGUMENT, "option kinds has '", escaped(trim(word)),
           "'; each of its words must be fft, dct1 to dct4, or dst1 to dst4");
    }
    kinds.push_back(static_cast<AxisKind>(known - kKindNames.begin()));
  }
  return kinds;
}

// The inverse of type 2 is type 3, and the other way round; types 1 and 4 are their own.
Trigonometric AxisSpec::trigonometric(Direction direction) const {
  const int type = (static_cast<int>(kind) - 1) % 4 + 1;
  const bool same = direction == Direction::forward || type == 1 || type == 4;
  return {kind >= AxisKind::dst1, same ? type : 5 - type, length, false, 1};
}

double AxisSpec::wavenumber(Index bin) const {
  constexpr double kTurn = 2 * std::numbers::pi;
  if (kind == AxisKind::fft) {
    return kTurn * static_cast<double>(halved || 2 * bin < bins ? bin : bin - bins) /
           static_cast<double>(length);
  }
  const Trigonometric transform = trigonometric(Direction::forward);
  const double first = transform.type > 2 ? 0.5 : transform.sine ? 1 : 0;
  return kTurn * (static_cast<double>(bin) + first) / static_cast<double>(transform.period());
}

}  // namespace dfft
