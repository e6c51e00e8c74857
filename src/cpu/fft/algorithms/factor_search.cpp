#include "cpu/fft/algorithms/factor_search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "cpu/cache.hpp"
#include "cpu/fft/algorithms/table.hpp"

namespace dfft::cpu {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();

// Cycles for one element of a strip in cache, timed kernel by kernel with AVX2 on an Ice Lake Xeon,
// and adjusted to timings of all factorisations for 19 lengths on a Zen 3.
// A pass, by radix:
constexpr std::array<double, kMaxUnrolledRadix + 1> kPassCost = {
    0, 0, 4.0, 4.6, 4.5, 5.8, 5.6, 7.3, 5.5, 7.0, 6.6, 12.5, 6.0, 15.0, 10.0, 7.5, 6.6,
    0, 0, 0,   7.8, 0,   0,   0,   0,   0,   0,   0,   0,    0,   0,    0,    10.2};
constexpr double kTurnCost = 7;
constexpr double kTransposeCost = 6;  // into or out of lanes
constexpr double kMultiplyCost = 9;
constexpr double kCopyCost = 3;
// Of moving one number to its place in Rader's order.
constexpr double kNearPickCost = 1.5;
constexpr double kFarPickCost = 8;
// Of starting a kernel, whatever its size.
constexpr double kCallCost = 35;

// Every pass of a narrow four-step runs through the whole row, which should stay near the second
// cache. Longer rows are also worth sharing among threads.
constexpr Index kLargestNarrowBytes = kMiB;
// For the middle array of one that is not narrow, and its short runs of the caller's.
constexpr double kWideFactor = 1.3;

double crowding_cost(Index radix, Index stride_bytes) {
  return radix > 8 && stride_bytes % kCacheWayBytes == 0 ? 0.2 * static_cast<double>(radix) : 0;
}

// A pass that takes in the turn. Rows within the L1 cache have room for its outputs.
double closing_cost(Index radix, Index row_bytes) {
  return kPassCost[radix] + 3 + 0.05 * static_cast<double>(radix) +
         (row_bytes > 32 * kKiB ? crowding_cost(radix, row_bytes / radix) : 0);
}

// AVX-512 leaves fewer ports free, and SSE4 has no FMA.
template <class T>
double cycles(const KernelSet<T>& kernels, double cost) {
  return kernels.isa == Isa::avx512 || kernels.isa == Isa::sse4 ? 1.25 * cost : cost;
}

template <class T>
double pass_cost(const KernelSet<T>& kernels, Index radix) {
  return kernels.unrolls(radix) ? kPassCost[radix] : 6 + 0.6 * static_cast<double>(radix);
}

// The prime factors with repeats, or none if one is above kMaxPrimeRadix.
std::optional<std::vector<Index>> small_factors(Index length) {
  std::vector<Index> factors;
  for (Index prime = 2; prime <= kMaxPrimeRadix && length > 1; ++prime) {
    for (; length % prime == 0; length /= prime) factors.push_back(prime);
  }
  if (length > 1) return std::nullopt;
  return factors;
}

// Beyond this, the numbers that Rader's method picks come from memory.
constexpr Index kLongestRader = Index{1} << 21;

bool is_prime(Index number) {
  for (Index factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return false;
  }
  return true;
}

std::vector<Index> divisors_of(const std::vector<Index>& factors) {
  std::vector<Index> divisors = {1};
  std::size_t fresh = 0;  // a repeated prime multiplies only what its last copy added
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const std::size_t from = i > 0 && factors[i] == factors[i - 1] ? fresh : 0;
    fresh = divisors.size();
    for (std::size_t j = from; j < fresh; ++j) divisors.push_back(divisors[j] * factors[i]);
  }
  return divisors;
}

}  // namespace

template <class T>
auto FactorSearch<T>::factoring(const KernelSet<T>& kernels, Index length, Index span)
    -> Factoring {
  if (length == 1) return {0, 1};
  const Index stride_bytes = std::gcd(span * kernels.element() * kRealBytes<T>, kCacheWayBytes);
  const Index key = (length * 16 + std::countr_zero(static_cast<unsigned>(stride_bytes))) * 16 +
                    static_cast<Index>(kernels.isa);
  const auto known = factorings_.find(key);
  if (known != factorings_.end()) return known->second;
  Factoring best{kImpossible, 0};
  // Some pass takes the least prime factor. If no unrolled radix does, it is a pass of its own.
  for (int radix = 2; radix <= std::min<Index>(length, kMaxPrimeRadix); ++radix) {
    if (radix > kMaxUnrolledRadix && best.radix != 0) break;
    if ((!kernels.unrolls(radix) && best.radix != 0) || length % radix != 0) continue;
    const double cost = pass_cost(kernels, radix) + crowding_cost(radix, stride_bytes) +
                        factoring(kernels, length / radix, span * radix).cost;
    if (best.radix == 0 || cost < best.cost) best = {cost, radix};
  }
  return factorings_[key] = best;
}

template <class T>
double FactorSearch<T>::column_cost(const KernelSet<T>& kernels, Index length, Index strips) {
  // A panel that outgrows the L1 cache, and then L2, slows every pass.
  const auto bytes = static_cast<double>(strips * length * kernels.element() * kRealBytes<T>);
  const double crowding = 1 + 0.05 * std::max(0.0, std::log2(bytes / (16 * kKiB))) +
                          0.1 * std::max(0.0, std::log2(bytes / (256 * kKiB)));
  return cycles(kernels,
                static_cast<double>(strips * length) * factoring(kernels, length).cost * crowding);
}

template <class T>
std::optional<ColumnFactors<T>> FactorSearch<T>::column(const KernelSet<T>& kernels, Index length) {
  if (!small_factors(length)) return std::nullopt;
  ColumnFactors<T> factors{kernels, {}, column_cost(kernels, length)};
  Index span = 1;
  do {
    factors.radices.push_back(factoring(kernels, length / span, span).radix);
    span *= factors.radices.back();
  } while (span < length);
  // The first pass has no twiddles, which spares the largest radix most.
  std::ranges::sort(factors.radices, std::greater{});
  return factors;
}

template <class T>
double FactorSearch<T>::narrow_cost(const KernelSet<T>& kernels, Index height, Index width) {
  const Index lanes = kernels.lanes();
  if (height < lanes || width < lanes) return kImpossible;
  return column_cost(kernels, height, ceil_div(width, lanes)) + kCallCost +
         cycles(kernels, static_cast<double>(ceil_div(height, lanes) * width) *
                             closing_cost(width, 2 * height * width * kRealBytes<T>));
}

template <class T>
double FactorSearch<T>::wide_cost(const KernelSet<T>& kernels, Index height, Index width,
                                  bool real) {
  const Index rows = real ? height / 2 + 1 : height;
  const Index columns = (real ? 2 : 1) * kernels.lanes();  // of a strip
  // Two factors within kMaxPrimeRadix of each other always exist.
  const bool lopsided = std::max(height, width) > kMaxPrimeRadix * std::min(height, width);
  if (rows < kernels.lanes() || width < columns || lopsided) return kImpossible;
  if (real && width % 2 != 0 && height % 2 == 0) return kImpossible;
  const auto strips = static_cast<double>(ceil_div(width, columns));
  const auto blocks = static_cast<double>(ceil_div(rows, kernels.lanes()));
  const double copies = real ? blocks * static_cast<double>(width) * kCopyCost : 0;
  return kWideFactor *
             (strips * column_cost(kernels, height) +
              cycles(kernels, strips * blocks * static_cast<double>(columns) * kTurnCost + copies) +
              blocks * column_cost(kernels, width)) +
         3 * kCallCost;
}

template <class T>
std::optional<FourStepFactors<T>> FactorSearch<T>::four_step(Index length, bool real) {
  const auto factors = small_factors(length);
  if (!factors) return std::nullopt;
  const KernelSet<T>* best_kernels = nullptr;
  Index best_height = 0;
  bool best_is_narrow = false;
  double best_cost = kImpossible;
  const std::vector<Index> divisors = divisors_of(*factors);
  for (const KernelSet<T>& kernels : sets_) {
    const Index lanes = kernels.lanes();
    for (const Index height : divisors) {
      const Index width = length / height;
      const bool narrow = !real && kernels.unrolls(width) &&
                          kernels.for_radix(width).closing != nullptr &&
                          2 * length * kRealBytes<T> <= kLargestNarrowBytes;
      const double cost =
          narrow ? narrow_cost(kernels, height, width) : wide_cost(kernels, height, width, real);
      if (cost >= best_cost) continue;
      best_is_narrow = narrow;
      best_kernels = &kernels;
      best_height = height;
      best_cost = cost;
    }
    // Narrower vectors help only where wide ones are partly empty.
    if (best_kernels != nullptr && length >= 64 * lanes * lanes) break;
  }
  if (best_kernels == nullptr) return std::nullopt;
  const Index width = length / best_height;
  // AVX2 and AVX-512 round alike. The wider must not leave many more lanes idle in the last pass.
  const bool pairs = best_is_narrow && best_kernels->isa == Isa::avx2 &&
                     2 * width == sets_.front().lanes() && best_height >= 2 * width &&
                     3 * round_up(best_height, 2 * width) < 4 * round_up(best_height, width);
  return FourStepFactors<T>{*column(*best_kernels, best_height),
                            best_is_narrow
                                ? ColumnFactors<T>{*best_kernels, {static_cast<int>(width)}, 0}
                                : *column(*best_kernels, width),
                            best_is_narrow, best_cost, pairs ? &sets_.front() : nullptr};
}

template <class T>
std::optional<RowFactors<T>> FactorSearch<T>::row(Index length) {
  const Index lanes = sets_.front().lanes();
  if (length < 8) return std::nullopt;
  std::optional<RowFactors<T>> best;
  if (const auto direct = four_step(length)) {
    best = {*direct, RowMethod::direct, direct->cost};
    if (small_factors(length)->back() <= 13 && direct->first.kernels.lanes() == lanes) return best;
  }
  if (length < std::max<Index>(2 * lanes, 16)) return best;
  for (const Index odd : {1, 3, 5, 7, 9, 15, 25, 27, 45}) {
    Index padded = odd * lanes;
    while (padded < 2 * length - 1) padded *= 2;
    if (2 * padded > 3 * (2 * length - 1) && odd > 3) continue;  // one of the first two is nearer
    const auto convolution = four_step(padded);
    if (!convolution) continue;
    const double cost = 2 * convolution->cost +
                        static_cast<double>(ceil_div(2 * length + padded, lanes)) * kMultiplyCost;
    if (!best || cost < best->cost) best = {*convolution, RowMethod::bluestein, cost};
  }
  const auto cycle =
      length <= kLongestRader && is_prime(length) ? four_step(length - 1) : std::nullopt;
  if (cycle) {
    const bool near = 2 * length * kRealBytes<T> <= kLargestNarrowBytes;
    const double cost = 2 * cycle->cost +
                        static_cast<double>(ceil_div(length, lanes)) * kMultiplyCost +
                        static_cast<double>(2 * length) * (near ? kNearPickCost : kFarPickCost);
    if (!best || cost < best->cost) best = {*cycle, RowMethod::rader, cost};
  }
  return best;
}

// For an even row it trades the pass that untangles for one through the L2 cache and a longer
// column, which pays only once the row comes from memory.
template <class T>
std::optional<FourStepFactors<T>> FactorSearch<T>::real_four_step(Index length,
                                                                  double complex_cost) {
  if (length % 2 == 0 && length * kRealBytes<T> < kStreamedBytes) return std::nullopt;
  const auto factors = four_step(length, true);
  const double pass = static_cast<double>(ceil_div(length, sets_.front().lanes())) * kMultiplyCost;
  return factors && factors->cost < complex_cost + 2 * pass ? factors : std::nullopt;
}

template <class T>
std::optional<ColumnFactors<T>> FactorSearch<T>::rows_in_lanes(Index length, Index reals) {
  // A lone row costs as much as a full strip of them. It weighs this much against one in a batch.
  constexpr double kLoneRowWeight = 0.15;
  constexpr Index kLongest = 512;
  if (length > kLongest) return std::nullopt;
  // Rows are transposed a vector at a time.
  const auto fits = std::ranges::find_if(sets_, [&](auto& set) { return set.lanes() <= reals; });
  const KernelSet<T>& kernels = fits != sets_.end() ? *fits : sets_.back();
  auto factors = column(kernels, length);
  if (!factors) return std::nullopt;
  const auto points = static_cast<double>(length);
  const double strip = factors->cost + cycles(kernels, 2 * kTransposeCost * points) + 3 * kCallCost;
  const auto by_itself = row(length);
  if (by_itself && by_itself->cost * (1 + kLoneRowWeight) <
                       strip * (1 / static_cast<double>(kernels.lanes()) + kLoneRowWeight)) {
    return std::nullopt;
  }
  return factors;
}

template class FactorSearch<float>;
template class FactorSearch<double>;

}  // namespace dfft::cpu
