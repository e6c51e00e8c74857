#include "comm/training/sparse_delta.hpp"

#include <bit>
#include <cmath>
#include <complex>
#include <cstring>

namespace dfft::comm {
namespace {

// Calls visit(index) for each element whose bytes differ, until that gives false. A NULL `before`
// stands for zeros.
template <class Visit>
bool for_each_difference(const std::byte* before, const std::byte* now, Index count,
                         Index element_bytes, const Visit& visit) {
  static constexpr std::byte kZeros[kCacheLineBytes] = {};
  const Index bytes = count * element_bytes;
  for (Index line = 0; line < bytes; line += kCacheLineBytes) {
    const std::byte* old = before != nullptr ? before + line : kZeros;
    const Index length = std::min(kCacheLineBytes, bytes - line);
    if (std::memcmp(old, now + line, length) == 0) continue;
    for (Index at = 0; at < length; ++at) {
      if (old[at] == now[line + at]) continue;
      if (!visit((line + at) / element_bytes)) return false;
      at |= element_bytes - 1;
    }
  }
  return true;
}

std::optional<SparseDelta> find_changes(const std::byte* before, const std::byte* now, Index count,
                                        Index compared_bytes, DType dtype) {
  const Index value_bytes = bytes_of(dtype);
  SparseDelta changes;
  Index next = 0;
  const bool sparse = for_each_difference(before, now, count, compared_bytes, [&](Index index) {
    Index gap = index - next;
    for (; gap >= 0x80; gap >>= 7) changes.gaps.push_back(static_cast<std::byte>(gap | 0x80));
    changes.gaps.push_back(static_cast<std::byte>(gap));
    next = index + 1;
    return std::ssize(changes.gaps) + ++changes.count * value_bytes < count * value_bytes / 2;
  });
  return sparse ? std::optional(std::move(changes)) : std::nullopt;
}

// Calls visit(offset in the buffer, offset among the values), both in bytes.
template <class Visit>
void for_each_change(std::span<const std::byte> gaps, Index element_bytes, const Visit& visit) {
  Index index = 0;
  Index packed = 0;
  int shift = 0;
  for (const std::byte part : gaps) {
    index += (static_cast<Index>(part) & 0x7f) << shift;
    shift += 7;
    if (part >= std::byte{0x80}) continue;
    visit(index++ * element_bytes, packed++ * element_bytes);
    shift = 0;
  }
}

template <class T>
T load(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

double from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  const double special = fraction == 0 ? HUGE_VAL : std::nan("");
  const double size = exponent == 0x1f ? special
                      : exponent == 0  ? std::ldexp(fraction, -24)
                                       : std::ldexp(fraction + 0x400, exponent - 25);
  return bits >= 0x8000 ? -size : size;
}

// Long double holds every 64-bit integer.
std::complex<long double> value_of(const std::byte* element, DType dtype) {
  switch (dtype) {
    case DType::float32:
      return load<float>(element);
    case DType::float64:
      return load<double>(element);
    case DType::complex64:
      return load<std::complex<float>>(element);
    case DType::complex128:
      return load<std::complex<double>>(element);
    case DType::float16:
      return from_float16(load<std::uint16_t>(element));
    case DType::bfloat16:
      return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(element)} << 16);
    case DType::int8:
      return load<std::int8_t>(element);
    case DType::uint8:
      return load<std::uint8_t>(element);
    case DType::int32:
      return load<std::int32_t>(element);
    case DType::uint32:
      return load<std::uint32_t>(element);
    case DType::int64:
      return load<std::int64_t>(element);
    case DType::uint64:
      break;
  }
  return load<std::uint64_t>(element);
}

}  // namespace

std::optional<SparseDelta> changes_between(const std::byte* before, const std::byte* now,
                                           Index count, DType dtype) {
  return find_changes(before, now, count, bytes_of(dtype), dtype);
}

std::optional<SparseDelta> changes_in_mask(const std::byte* mask, Index count, DType dtype) {
  return find_changes(nullptr, mask, count, 1, dtype);
}

void gather_changes(std::span<const std::byte> gaps, const std::byte* buffer, std::byte* values,
                    DType dtype) {
  const Index bytes = bytes_of(dtype);
  for_each_change(gaps, bytes, [&](Index at, Index packed) {
    std::memcpy(values + packed, buffer + at, bytes);
  });
}

void scatter_changes(std::span<const std::byte> gaps, const std::byte* values, std::byte* buffer,
                     DType dtype) {
  const Index bytes = bytes_of(dtype);
  for_each_change(gaps, bytes, [&](Index at, Index packed) {
    std::memcpy(buffer + at, values + packed, bytes);
  });
}

bool moved_beyond(double threshold, const std::byte* before, const std::byte* now, Index count,
                  DType dtype) {
  const Index bytes = bytes_of(dtype);
  const long double limit = threshold;
  return !for_each_difference(before, now, count, bytes, [&](Index index) {
    const auto move =
        value_of(now + index * bytes, dtype) - value_of(before + index * bytes, dtype);
    return move.real() * move.real() + move.imag() * move.imag() <= limit * limit;
  });
}

}  // namespace dfft::comm
