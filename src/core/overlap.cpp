#include "core/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace dfft {
namespace {

// Sums of two byte ranges need more than 64 bits.
__extension__ using Wide = __int128;

Wide floor_div(Wide a, Wide b) { return a / b - (a % b < 0 ? 1 : 0); }

// Decides whether sum(step_i * x_i), with each x_i in its own range, can land in an interval.
class DiophantineEquation {
 public:
  // Adds the term step * x for x in [low, high].
  void add(Index step, Index low, Index high) {
    if (step == 0) return;
    const BoundedTerm term =
        step > 0 ? BoundedTerm{step, low, high} : BoundedTerm{-step, -Wide{high}, -Wide{low}};
    const auto same =
        std::find_if(terms_.begin(), terms_.begin() + count_,
                     [&](const BoundedTerm& other) { return other.step == term.step; });
    if (same == terms_.begin() + count_) terms_[count_++].step = term.step;
    same->low += term.low;
    same->high += term.high;
  }

  bool may_reach(Wide low, Wide high) {
    std::sort(terms_.begin(), terms_.begin() + count_,
              [](const BoundedTerm& a, const BoundedTerm& b) { return a.step > b.step; });
    for (int i = count_; i-- > 0;) {
      const BoundedTerm& term = terms_[i];
      rest_[i] = {std::gcd(rest_[i + 1].step, term.step), rest_[i + 1].low + term.step * term.low,
                  rest_[i + 1].high + term.step * term.high};
    }
    return search(0, low, high);
  }

 private:
  struct BoundedTerm {
    Index step = 0;
    Wide low = 0;
    Wide high = 0;
  };

  // Largest step first: the smaller ones leave it few values to try.
  bool search(int i, Wide low, Wide high) {
    if (i == count_) return low <= 0 && 0 <= high;
    if (--budget_ < 0) return true;
    if (floor_div(high, rest_[i].step) * rest_[i].step < low) return false;
    const BoundedTerm& term = terms_[i];
    const Wide first = std::max(term.low, -floor_div(rest_[i + 1].high - low, term.step));
    const Wide last = std::min(term.high, floor_div(high - rest_[i + 1].low, term.step));
    for (Wide x = first; x <= last; ++x) {
      if (search(i + 1, low - x * term.step, high - x * term.step)) return true;
    }
    return false;
  }

  static constexpr int kMaxTerms = 2 * DFFT_MAX_DIMS;
  std::array<BoundedTerm, kMaxTerms> terms_{};
  // For the terms from i on: the common divisor of their steps, and the range of their sum.
  std::array<BoundedTerm, kMaxTerms + 1> rest_{};
  int count_ = 0;
  int budget_ = 1 << 16;
};

// The usual case: each axis steps over everything that the axes of smaller stride reach.
bool is_nested(const Layout& layout) {
  const Dims& extent = layout.box.extent;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] == 1) continue;
    Index reach = 0;
    for (std::size_t inner = 0; inner < extent.size(); ++inner) {
      if (inner == axis || extent[inner] == 1) continue;
      const Index step = std::abs(layout.strides[inner]);
      if (step <= std::abs(layout.strides[axis])) reach += step * (extent[inner] - 1);
    }
    if (reach >= std::abs(layout.strides[axis])) return false;
  }
  return true;
}

}  // namespace

bool may_alias(const Layout& layout) {
  if (layout.box.empty() || is_nested(layout)) return false;
  // Two elements alias if their index difference d has sum(strides * d) = 0. Its first non-zero
  // entry can be taken positive.
  const Dims& extent = layout.box.extent;
  for (std::size_t first = 0; first < extent.size(); ++first) {
    if (extent[first] == 1) continue;
    DiophantineEquation equation;
    equation.add(layout.strides[first], 1, extent[first] - 1);
    for (std::size_t axis = first + 1; axis < extent.size(); ++axis) {
      if (extent[axis] > 1) equation.add(layout.strides[axis], 1 - extent[axis], extent[axis] - 1);
    }
    if (equation.may_reach(0, 0)) return true;
  }
  return false;
}

bool may_overlap(const Layout& a, const Layout& b, Index distance) {
  if (a.box.empty() || b.box.empty()) return false;
  DiophantineEquation offset_difference;
  for (const auto& [layout, sign] : {std::pair{&a, 1}, std::pair{&b, -1}}) {
    for (std::size_t axis = 0; axis < layout->strides.size(); ++axis) {
      const Index last = layout->box.extent[axis] - 1;
      if (last == 0) continue;
      offset_difference.add(sign * layout->strides[axis] * bytes_of(layout->dtype), 0, last);
    }
  }
  return offset_difference.may_reach(Wide{distance} - bytes_of(a.dtype) + 1,
                                     Wide{distance} + bytes_of(b.dtype) - 1);
}

}  // namespace dfft
