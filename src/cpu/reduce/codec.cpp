// Compiled once for each instruction set.
#include <cstring>
#include <limits>
#include <type_traits>

#include "cpu/reduce/formats.hpp"
#include "cpu/reduce/reduce.hpp"

namespace dfft::cpu {
namespace {

using namespace DFFT_ISA::formats;

constexpr Index kNumbers = CompressionFormat::kBlockNumbers;
constexpr Index kLanes = kVectorBytes / sizeof(float);

// Whole numbers up to 126 in size; ±127 are the infinities, and -128 is NaN.
struct Int8 {
  using Ints = VectorOf<std::int32_t>::Type;
  using Packed = VectorOf<std::int8_t, kLanes>::Type;

  static constexpr float kLargest = 126;

  static HWY_INLINE Floats unpack(Packed codes) {
    const Ints whole = __builtin_convertvector(codes, Ints);
    const Words bits = as_words(__builtin_convertvector(whole, Floats));
    const Words infinite = (bits & 0x80000000) | 0x7f800000;
    const Words number = ((whole == 127) | (whole == -127)) ? infinite : bits;
    return as_floats(whole == -128 ? Words{} + 0x7fc00000 : number);
  }

  static HWY_INLINE Packed pack(Floats values) {
    const Words size = as_words(values) & 0x7fffffff;
    const Floats finite = size >= 0x7f800000 ? Floats{} + 127 : as_floats(size);
    const Ints nearest = __builtin_convertvector(finite + 0.5F, Ints);
    const Ints code = values < 0 ? -nearest : nearest;
    return __builtin_convertvector(size > 0x7f800000 ? Ints{} - 128 : code, Packed);
  }
};

template <class Real, class Format>
struct CompressedBlock {
  using Limits = std::numeric_limits<Real>;
  using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  using Packed = typename Format::Packed;

  static constexpr Index kCodeBytes = sizeof(Packed) / kLanes;
  static constexpr Index kBytes = sizeof(Real) + kNumbers * kCodeBytes;
  static constexpr Real kLeast = Limits::min();
  static constexpr Real kMost = Limits::max();
  // The mask of the exponent too.
  static constexpr Bits kInfinity = __builtin_bit_cast(Bits, Limits::infinity());
  static constexpr Bits kMagnitude = std::numeric_limits<Bits>::max();

  // A half's largest code is in [2^14, 2^15], the highest such range in which fp16 cannot overflow.
  HWY_INLINE Real choose_scale() const {
    Bits largest = 0;
    for (const Real number : numbers) {
      const Bits size = __builtin_bit_cast(Bits, number) & kMagnitude;
      const Bits finite = size & -static_cast<Bits>(size < kInfinity);
      largest = HWY_MAX(largest, finite);
    }
    const Real scale = std::is_same_v<Format, Int8>
                           ? __builtin_bit_cast(Real, largest) / Int8::kLargest
                           : __builtin_bit_cast(Real, largest & kInfinity) / 0x1p14F;
    return HWY_MAX(scale, kLeast);
  }

  void write(std::byte* out) const {
    const Real scale = choose_scale();
    const Real inverse = 1 / scale;
    std::memcpy(out, &scale, sizeof scale);
    Floats scaled[kNumbers / kLanes];
    float* lanes = reinterpret_cast<float*>(scaled);
    for (Index i = 0; i < kNumbers; ++i) lanes[i] = static_cast<float>(numbers[i] * inverse);
    for (Index i = 0; i < kNumbers / kLanes; ++i) {
      const Packed codes = Format::pack(scaled[i]);
      std::memcpy(out + sizeof scale + i * sizeof codes, &codes, sizeof codes);
    }
  }

  void read(const std::byte* in) {
    Real scale = 0;
    std::memcpy(&scale, in, sizeof scale);
    Floats scaled[kNumbers / kLanes];
    for (Index i = 0; i < kNumbers / kLanes; ++i) {
      Packed codes;
      std::memcpy(&codes, in + sizeof scale + i * sizeof codes, sizeof codes);
      scaled[i] = Format::unpack(codes);
    }
    const float* lanes = reinterpret_cast<const float*>(scaled);
    for (Index i = 0; i < kNumbers; ++i) numbers[i] = lanes[i] * scale;
    // A number just short of the largest may have been rounded up past it.
    for (Index i = 0; scale > kMost / 0x1p15F && i < kNumbers; ++i) {
      if (__builtin_isinf(numbers[i]) && !__builtin_isinf(lanes[i])) {
        numbers[i] = lanes[i] < 0 ? -kMost : kMost;
      }
    }
  }

  static void encode(const std::byte* from, Index count, std::byte* to) {
    CompressedBlock block;
    for (; count > 0; count -= kNumbers, from += sizeof block.numbers, to += kBytes) {
      if (count < kNumbers) block = {};
      std::memcpy(block.numbers, from, HWY_MIN(count, kNumbers) * sizeof(Real));
      block.write(to);
    }
  }

  static void decode(const std::byte* from, Index count, std::byte* to) {
    CompressedBlock block;
    for (; count > 0; count -= kNumbers, from += kBytes, to += sizeof block.numbers) {
      block.read(from);
      std::memcpy(to, block.numbers, HWY_MIN(count, kNumbers) * sizeof(Real));
    }
  }

  static void reduce(const Reduction& reduction, std::span<const std::byte* const> operands,
                     std::byte* out, Index count) {
    const auto divisor = static_cast<Real>(reduction.divisor);
    const auto factor = static_cast<Real>(reduction.factor);
    CompressedBlock sum;
    CompressedBlock term;
    for (Index at = 0; at < count * kBytes; at += kBytes) {
      sum.read(operands[0] + at);
      for (const std::byte* operand : operands.subspan(1)) {
        term.read(operand + at);
        for (Index i = 0; i < kNumbers; ++i) sum.numbers[i] += term.numbers[i];
      }
      for (Real& number : sum.numbers) number = number / divisor * factor;
      sum.write(out + at);
    }
  }

  alignas(kVectorBytes) Real numbers[kNumbers];
};

struct CodecFunctions {
  void (*encode)(const std::byte*, Index, std::byte*);
  void (*decode)(const std::byte*, Index, std::byte*);
  void (*reduce)(const Reduction&, std::span<const std::byte* const>, std::byte*, Index);
};

template <class Format>
CodecFunctions functions_for(DType real) {
  using Single = CompressedBlock<float, Format>;
  using Double = CompressedBlock<double, Format>;
  if (real == DType::float32) return {Single::encode, Single::decode, Single::reduce};
  return {Double::encode, Double::decode, Double::reduce};
}

CodecFunctions functions_for(CompressionFormat packing) {
  if (packing.compression == Compression::int8) return functions_for<Int8>(packing.real);
  return packing.compression == Compression::fp16 ? functions_for<Float16>(packing.real)
                                                  : functions_for<BFloat16>(packing.real);
}

template <class From, class To>
void convert(const std::byte* from, Index count, std::byte* to) {
  constexpr Index kFromBytes = sizeof(typename From::Packed) / kLanes;
  constexpr Index kToBytes = sizeof(typename To::Packed) / kLanes;
  const auto convert_vector = [=](Index at, Index lanes) __attribute__((always_inline)) {
    typename From::Packed source{};
    std::memcpy(&source, from + at * kFromBytes, lanes * kFromBytes);
    const typename To::Packed result = To::pack(From::unpack(source));
    std::memcpy(to + at * kToBytes, &result, lanes * kToBytes);
  };
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) convert_vector(at, kLanes);
  if (at < count) convert_vector(at, count - at);
}

class CpuCodec final : public Codec {
 public:
  void encode(CompressionFormat packing, const std::byte* numbers, Index count,
              std::byte* blocks) const override {
    functions_for(packing).encode(numbers, count, blocks);
  }
  void decode(CompressionFormat packing, const std::byte* blocks, Index count,
              std::byte* numbers) const override {
    functions_for(packing).decode(blocks, count, numbers);
  }
  void reduce(Compression compression, const Reduction& reduction,
              std::span<const std::byte* const> operands, std::byte* out,
              Index count) const override {
    functions_for({compression, reduction.dtype}).reduce(reduction, operands, out, count);
  }
  void widen(const std::byte* halves, Index count, std::byte* floats) const override {
    convert<Float16, NativeFormat<float>>(halves, count, floats);
  }
  void narrow(const std::byte* floats, Index count, std::byte* halves) const override {
    convert<NativeFormat<float>, Float16>(floats, count, halves);
  }
};

}  // namespace

template <>
const Codec& codec_for<Isa::DFFT_ISA>() {
  static constexpr CpuCodec kCodec;
  return kCodec;
}

}  // namespace dfft::cpu
