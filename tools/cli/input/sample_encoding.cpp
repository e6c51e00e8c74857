// Turns the elements that a file stores into a type that transforms take.
#include "input/signal_array.hpp"

namespace dfft::cli {
namespace {

constexpr bool kBigEndian = std::endian::native == std::endian::big;

struct NumpyBool {
  std::uint8_t byte;
  explicit operator double() const { return byte != 0; }
};

struct NumpyHalf {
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

struct EncodingFinder {
  Index parts;  // 2 if it is complex
  bool swap;
  bool scaled = false;
  std::optional<double> unsigned_zero{};

  // `type` is NumPy's code for one part.
  std::optional<SampleEncoding> find(std::string_view type) const {
    if (type == "f2") return converting<NumpyHalf, float>();
    if (type == "f4") return converting<float, float>();
    if (type == "f8") return converting<double, double>();
    if (type == "b1") return converting<NumpyBool, double>();
    if (type == "i1") return integers<std::int8_t>();
    if (type == "i2") return integers<std::int16_t>();
    if (type == "i4") return integers<std::int32_t>();
    if (type == "i8") return integers<std::int64_t>();
    if (type == "u1") return integers<std::uint8_t>();
    if (type == "u2") return integers<std::uint16_t>();
    if (type == "u4") return integers<std::uint32_t>();
    if (type == "u8") return integers<std::uint64_t>();
    return std::nullopt;
  }

  // A float holds up to 16 bits exactly.
  template <class Stored>
  SampleEncoding integers() const {
    if (!scaled) return converting<Stored, double>();
    using Real = std::conditional_t<sizeof(Stored) <= 2, float, double>;
    constexpr Real kFullScale = std::uint64_t{1} << (8 * sizeof(Stored) - 1);
    const double zero = std::is_signed_v<Stored> ? 0 : unsigned_zero.value_or(kFullScale - 0.5);
    return converting<Stored, Real>(static_cast<Real>(zero), 1 / kFullScale);
  }

  template <class Stored, class Real>
  SampleEncoding converting(Real zero = 0, Real factor = 1) const {
    const Dtype dtype = parts == 2 ? complex_type(dtype_of<Real>) : dtype_of<Real>;
    if (std::is_same_v<Stored, Real> && !swap) return {dtype};
    const auto convert = [*this, zero, factor](std::byte* in, void* out, Index count) {
      for (Index i = 0; i < count * parts; ++i, in += sizeof(Stored)) {
        if (swap) std::reverse(in, in + sizeof(Stored));
        Stored stored;
        std::memcpy(&stored, in, sizeof stored);
        static_cast<Real*>(out)[i] = (static_cast<Real>(stored) - zero) * factor;
      }
    };
    return {dtype, parts * Index{sizeof(Stored)}, convert};
  }
};

}  // namespace

std::optional<SampleEncoding> npy_encoding(std::string_view type) {
  const bool swap = type.starts_with(kBigEndian ? '<' : '>');
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  if (type == "c8") return EncodingFinder{2, swap}.find("f4");
  if (type == "c16") return EncodingFinder{2, swap}.find("f8");
  return EncodingFinder{1, swap}.find(type);
}

std::optional<SampleEncoding> sigmf_encoding(std::string_view type,
                                             std::optional<double> unsigned_zero) {
  static const Regex grammar(R"(^([rc])(f32|f64|[iu](?:8|16|32))(_le|_be)?\z)");
  const Strings words = grammar.search(type);
  if (words.empty()) return std::nullopt;
  const bool swap = (words[3] == "_be") != kBigEndian;
  const EncodingFinder finder{words[1] == "c" ? 2 : 1, swap, true, unsigned_zero};
  return finder.find(concat(words[2][0], std::stoi(words[2].substr(1)) / 8));
}

}  // namespace dfft::cli
