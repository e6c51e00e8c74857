#include "cpu/fft/algorithms/column_fft.hpp"

#include "core/roots.hpp"
#include "core/text.hpp"

namespace dfft::cpu {
namespace {

// Butterfly j of the first pass starts at source element j. The digits of j, lowest first, say
// which input of the last pass, the last but one, and so on its outputs become.
std::vector<std::uint32_t> first_pass_slots(const std::vector<int>& radices, Index length) {
  std::vector<std::uint32_t> slots = {0};
  slots.reserve(length / radices.front());
  Index span = length;
  for (std::size_t pass = radices.size(); pass-- > 1;) {
    span /= radices[pass];
    const std::size_t lower_digits = slots.size();
    for (Index digit = 1; digit < radices[pass]; ++digit) {
      for (std::size_t j = 0; j < lower_digits; ++j) {
        slots.push_back(static_cast<std::uint32_t>(slots[j] + digit * span));
      }
    }
  }
  return slots;
}

template <class T>
AlignedTable<T> pass_twiddles(const RootsOfUnity<T>& roots, Index length, Index radix, Index span) {
  AlignedTable<T> table(2 * (radix - 1) * span);
  T* next = table.data();
  const Index step = length / (radix * span);
  for (Index k = 0; k < span; ++k) {
    for (Index t = 1; t < radix; ++t) {
      const auto root = roots(k * t * step);
      *next++ = root.re;
      *next++ = root.im;
    }
  }
  return table;
}

template <class T>
AlignedTable<T> prime_matrix(const RootsOfUnity<T>& roots, Index length, Index prime) {
  const Index half = prime / 2;
  AlignedTable<T> table(2 * round_up(half, kPrimeBlock) * half);
  T* next = table.data();
  for (Index block = 0; block < half; block += kPrimeBlock) {
    for (Index j = 1; j <= half; ++j) {
      for (Index k = block + 1; k <= block + kPrimeBlock; ++k) {
        const auto root = roots(j * k % prime * (length / prime));
        *next++ = root.re;
        *next++ = -root.im;
      }
    }
  }
  return table;
}

}  // namespace

template <class T>
ColumnFft<T>::ColumnFft(const ColumnFactors<T>& factors) : kernels_(factors.kernels) {
  for (const int radix : factors.radices) length_ *= radix;
  slots_ = first_pass_slots(factors.radices, length_);
  const RootsOfUnity<T> roots(length_);
  Index span = 1;
  for (const int radix : factors.radices) {
    PlannedPass& step = steps_.emplace_back();
    step.kernels = &kernels_.for_radix(radix);
    if (span > 1) step.twiddles = pass_twiddles(roots, length_, radix, span);
    if (!kernels_.unrolls(radix)) step.prime_matrix = prime_matrix(roots, length_, radix);
    step.pass = {radix,
                 span,
                 length_ / radix,
                 slots_.data(),
                 step.twiddles.data(),
                 step.prime_matrix.data()};
    span *= radix;
  }
}

template <class T>
Index ColumnFft<T>::table_bytes() const {
  auto bytes = static_cast<Index>(slots_.size() * sizeof(slots_[0]));
  for (const PlannedPass& step : steps_) bytes += step.twiddles.bytes() + step.prime_matrix.bytes();
  return bytes;
}

template <class T>
std::string ColumnFft<T>::describe() const {
  std::vector<int> radices;
  radices.reserve(steps_.size());
  for (const PlannedPass& step : steps_) radices.push_back(step.pass.radix);
  return concat(length_, " (radix ", join(radices, ", "), ")");
}

template class ColumnFft<float>;
template class ColumnFft<double>;

Index strips_per_panel(Index strip_bytes, bool distant) {
  if (!distant) return std::max<Index>(1, 16 * kKiB / strip_bytes);
  const Index fewest = std::clamp<Index>(512 * kKiB / strip_bytes, 1, 8);
  return std::clamp<Index>(256 * kKiB / strip_bytes, fewest, kMostStreamedStrips - 1);
}

}  // namespace dfft::cpu
