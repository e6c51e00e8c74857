#include "input/sample_encoding.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "support/failure.hpp"
#include "support/library.hpp"

namespace dfft::cli {
namespace {

struct Bool {
  std::uint8_t byte;
  explicit operator double() const { return byte != 0; }
};

struct Half {
  std::uint16_t bits;

  // Moved into a float's fields, a half is 2^-112 of its value, subnormals included. Only the
  // highest exponent, that of infinity and NaN, has to be widened.
  explicit operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
    const std::uint32_t not_finite = (bits & 0x7c00U) == 0x7c00U ? 0x7f800000U : 0;
    return std::bit_cast<float>(sign | magnitude | not_finite) * 0x1p112F;
  }
};

template <class Stored, bool kSwap>
Stored load(const std::byte* in) {
  std::array<std::byte, sizeof(Stored)> bytes;
  std::memcpy(bytes.data(), in, bytes.size());
  if (kSwap) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

// An element has one part, or two if it is complex.
template <class Stored, class Real, int kParts, bool kSwap>
void convert(const std::byte* in, Index stride, std::byte* out, Index count) {
  auto* values = reinterpret_cast<Real*>(out);
  for (Index i = 0; i < count; ++i) {
    for (int part = 0; part < kParts; ++part) {
      *values++ = static_cast<Real>(load<Stored, kSwap>(in + i * stride + part * sizeof(Stored)));
    }
  }
}

template <class Stored, class Real, int kParts = 1>
SampleEncoding elements(bool swap) {
  constexpr bool kSingle = std::is_same_v<Real, float>;
  constexpr Dtype kReal = kSingle ? Dtype::float32 : Dtype::float64;
  constexpr Dtype kComplex = kSingle ? Dtype::complex64 : Dtype::complex128;
  return {
      .stored_bytes = kParts * sizeof(Stored),
      .dtype = kParts == 1 ? kReal : kComplex,
      .ready = std::is_same_v<Stored, Real> && !swap,
      .convert = swap ? convert<Stored, Real, kParts, true> : convert<Stored, Real, kParts, false>};
}

constexpr bool kBigEndian = std::endian::native == std::endian::big;

// A float holds up to 16 bits exactly.
template <class Stored>
SampleEncoding scaled(bool complex, bool swap, std::optional<double> given_zero) {
  using Real = std::conditional_t<sizeof(Stored) <= 2, float, double>;
  constexpr Real kFullScale = std::uint64_t{1} << (8 * sizeof(Stored) - 1);
  const auto zero =
      static_cast<Real>(std::is_signed_v<Stored> ? 0 : given_zero.value_or(kFullScale - 0.5));
  SampleEncoding values = complex ? elements<Stored, Real, 2>(swap) : elements<Stored, Real>(swap);
  values.convert = [zero, complex, plain = values.convert](const std::byte* in, Index stride,
                                                           std::byte* out, Index count) {
    plain(in, stride, out, count);
    auto* parts = reinterpret_cast<Real*>(out);
    for (Index i = 0; i < (complex ? 2 : 1) * count; ++i) parts[i] = (parts[i] - zero) / kFullScale;
  };
  return values;
}

}  // namespace

std::optional<SampleEncoding> npy_encoding(std::string_view type) {
  const bool swap = type.starts_with(kBigEndian ? '<' : '>');
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);

  if (type == "f2") return elements<Half, float>(swap);
  if (type == "f4") return elements<float, float>(swap);
  if (type == "f8") return elements<double, double>(swap);
  if (type == "c8") return elements<float, float, 2>(swap);
  if (type == "c16") return elements<double, double, 2>(swap);
  if (type == "b1") return elements<Bool, double>(swap);
  if (type == "i1") return elements<std::int8_t, double>(swap);
  if (type == "i2") return elements<std::int16_t, double>(swap);
  if (type == "i4") return elements<std::int32_t, double>(swap);
  if (type == "i8") return elements<std::int64_t, double>(swap);
  if (type == "u1") return elements<std::uint8_t, double>(swap);
  if (type == "u2") return elements<std::uint16_t, double>(swap);
  if (type == "u4") return elements<std::uint32_t, double>(swap);
  if (type == "u8") return elements<std::uint64_t, double>(swap);
  return std::nullopt;
}

SampleEncoding native_encoding(Dtype dtype) {
  return npy_encoding(concat(is_complex(dtype) ? 'c' : 'f', bytes_of(dtype))).value();
}

std::optional<SampleEncoding> sigmf_encoding(std::string_view type,
                                             std::optional<double> unsigned_zero) {
  const bool complex = type.starts_with('c');
  const bool swap = type.ends_with("_be") != kBigEndian;
  if (!complex && !type.starts_with('r')) return std::nullopt;
  if (type.ends_with("_le") || type.ends_with("_be")) type.remove_suffix(3);
  type.remove_prefix(1);

  if (type == "f32")
    return complex ? elements<float, float, 2>(swap) : elements<float, float>(swap);
  if (type == "f64")
    return complex ? elements<double, double, 2>(swap) : elements<double, double>(swap);
  if (type == "i8") return scaled<std::int8_t>(complex, swap, unsigned_zero);
  if (type == "i16") return scaled<std::int16_t>(complex, swap, unsigned_zero);
  if (type == "i32") return scaled<std::int32_t>(complex, swap, unsigned_zero);
  if (type == "u8") return scaled<std::uint8_t>(complex, swap, unsigned_zero);
  if (type == "u16") return scaled<std::uint16_t>(complex, swap, unsigned_zero);
  if (type == "u32") return scaled<std::uint32_t>(complex, swap, unsigned_zero);
  return std::nullopt;
}

}  // namespace dfft::cli
