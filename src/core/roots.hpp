// Roots of unity, accurate to the last bit of T, without a sine and a cosine for each.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>
#include <vector>

#include "core/index.hpp"

namespace dfft {

// Each root is the product of two from tables of about sqrt(n) entries, in a wider precision.
template <class T>
class RootsOfUnity {
 public:
  struct Value {
    T re;
    T im;
  };

  explicit RootsOfUnity(Index n)
      : n_(n), shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) / 2) {
    const auto at = [n](Index rest) {
      const Wide angle = std::numbers::pi_v<Wide> / 2 * static_cast<Wide>(rest) / n;
      return WideValue{std::cos(angle), std::sin(angle)};
    };
    for (Index rest = 0; rest < Index{1} << shift_; ++rest) fine_.push_back(at(rest));
    for (Index rest = 0; rest < n; rest += Index{1} << shift_) coarse_.push_back(at(rest));
  }

  // exp(-2 pi i k / n) for k in [0, n). Whole quarter turns are taken out first, and so are exact.
  Value operator()(Index k) const {
    Index rest = 4 * k;
    const bool half_turn = rest >= 2 * n_;
    rest -= half_turn ? 2 * n_ : 0;
    const bool quarter_turn = rest >= n_;
    rest -= quarter_turn ? n_ : 0;
    const WideValue& a = coarse_[rest >> shift_];
    const WideValue& b = fine_[rest & ((Index{1} << shift_) - 1)];
    const auto cos = static_cast<T>(a.cos * b.cos - a.sin * b.sin);
    const auto sin = static_cast<T>(a.sin * b.cos + a.cos * b.sin);
    // A table, since the quadrants of scattered roots defeat a branch.
    const T parts[] = {cos, -sin, -cos, sin, cos};
    const int quarters = (half_turn ? 2 : 0) + (quarter_turn ? 1 : 0);
    return {parts[quarters], parts[quarters + 1]};
  }

 private:
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;
  struct WideValue {
    Wide cos;
    Wide sin;
  };

  Index n_;
  int shift_;
  std::vector<WideValue> coarse_;
  std::vector<WideValue> fine_;
};

}  // namespace dfft
