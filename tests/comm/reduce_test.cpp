// The reduction kernels, on every instruction set, against scalar arithmetic.
#include "cpu/reduce/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <random>

#include "core/options/option_table.hpp"
#include "cpu/isa.hpp"
#include "support/catch.hpp"

namespace dfft::cpu {
namespace {

template <class T>
std::vector<T> reduced(Isa isa, const Reduction& reduction,
                       const std::vector<std::vector<T>>& arrays) {
  std::vector<const std::byte*> operands;
  operands.reserve(arrays.size());
  for (const auto& array : arrays)
    operands.push_back(reinterpret_cast<const std::byte*>(array.data()));
  std::vector<T> out(arrays[0].size());
  reduce_kernels(isa).reduce(reduction, operands, reinterpret_cast<std::byte*>(out.data()),
                             std::ssize(out), StoreMode::cached);
  return out;
}

// A half type as a table of its values from zero up. Infinity has the place of the next power of
// two.
class HalfType {
 public:
  HalfType(int fraction_bits, int bias) : infinity_((2 * bias + 1) << fraction_bits) {
    for (int bits = 0; bits <= infinity_; ++bits) {
      const int exponent = bits >> fraction_bits;
      const int fraction = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
      values_.push_back(std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits));
    }
  }

  float decode(std::uint16_t bits) const {
    const int size = bits & 0x7fff;
    const double value = size < infinity_ ? values_[size] : size == infinity_ ? INFINITY : NAN;
    return static_cast<float>(bits > 0x7fff ? -value : value);
  }

  // Whether `bits` is the nearest value, and the even one of two.
  bool rounds_to(float value, std::uint16_t bits) const {
    if (std::isnan(value)) return std::isnan(decode(bits));
    const double size = std::min<double>(std::abs(value), values_.back());
    auto nearest = std::ranges::lower_bound(values_, size) - values_.begin();
    if (values_[nearest] != size) {
      const double middle = (values_[nearest - 1] + values_[nearest]) / 2;
      if (size < middle || (size == middle && nearest % 2 == 1)) --nearest;
    }
    return bits == (nearest | (std::signbit(value) ? 0x8000 : 0));
  }

 private:
  int infinity_;
  std::vector<double> values_;
};

TEST_CASE("every half value is widened exactly, and results are rounded once") {
  const DType dtype = GENERATE(DType::float16, DType::bfloat16);
  const HalfType half = dtype == DType::float16 ? HalfType(10, 15) : HalfType(7, 127);
  std::mt19937 random(1);
  std::vector<std::vector<std::uint16_t>> arrays(3, std::vector<std::uint16_t>(65536));
  for (int i = 0; i < 65536; ++i) {
    arrays[0][i] = i;
    arrays[1][i] = i + random() % 4096;
    arrays[2][i] = i % 2 == 0 ? random() : 0;
  }
  for (const Isa isa : supported_isas()) {
    const auto sums = reduced(isa, {dtype, Op::sum, 1, 0.75}, arrays);
    const auto products = reduced(isa, {dtype, Op::prod}, std::vector{arrays[0], arrays[1]});
    int wrong = 0;
    for (int i = 0; i < 65536; ++i) {
      const float a = half.decode(arrays[0][i]);
      const float b = half.decode(arrays[1][i]);
      wrong += !half.rounds_to((a + b + half.decode(arrays[2][i])) * 0.75F, sums[i]);
      wrong += !half.rounds_to(a * b, products[i]);
    }
    CHECK(wrong == 0);
  }
}

template <class T>
void check_against_scalars(DType dtype) {
  std::mt19937_64 random(2);
  std::vector<std::vector<T>> arrays(2, std::vector<T>(131));
  std::vector<std::vector<T>> expected(4);
  for (int i = 0; i < 131; ++i) {
    const T a = arrays[0][i] = static_cast<T>(static_cast<std::int64_t>(random()));
    const T b = arrays[1][i] = static_cast<T>(static_cast<std::int64_t>(random()));
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    expected[0].push_back(static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b)));
    expected[1].push_back(static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b)));
    expected[2].push_back(std::min(a, b));
    expected[3].push_back(std::max(a, b));
  }
  bool right = true;
  for (const Isa isa : supported_isas()) {
    for (int op = 0; op < 4; ++op)
      right &= reduced(isa, {dtype, static_cast<Op>(op + 1)}, arrays) == expected[op];
  }
  CHECK(right);
}

TEST_CASE("real types match scalar arithmetic, and integers wrap around") {
  check_against_scalars<float>(DType::float32);
  check_against_scalars<double>(DType::float64);
  check_against_scalars<std::int8_t>(DType::int8);
  check_against_scalars<std::uint8_t>(DType::uint8);
  check_against_scalars<std::int32_t>(DType::int32);
  check_against_scalars<std::uint32_t>(DType::uint32);
  check_against_scalars<std::int64_t>(DType::int64);
  check_against_scalars<std::uint64_t>(DType::uint64);
}

TEST_CASE("complex products are not fused, so every instruction set has the same bits") {
  std::mt19937 random(3);
  std::normal_distribution<float> normal;
  std::vector<std::vector<std::complex<float>>> arrays(2);
  std::vector<std::complex<float>> expected;
  for (int i = 0; i < 67; ++i) {
    for (auto& array : arrays) array.emplace_back(normal(random), normal(random));
    expected.push_back(arrays[0][i] * arrays[1][i]);
  }
  for (const Isa isa : supported_isas()) {
    CHECK(reduced(isa, {DType::complex64, Op::prod}, arrays) == expected);
  }
}

TEST_CASE("min and max pass on a NaN from either side") {
  for (const Isa isa : supported_isas()) {
    for (const Op op : {Op::min, Op::max}) {
      const auto out = reduced<float>(isa, {DType::float32, op}, {{NAN, 1}, {1, NAN}, {2, 0}});
      CHECK((std::isnan(out[0]) && std::isnan(out[1])));
    }
  }
}

TEST_CASE("streaming stores write the same bytes, at any alignment") {
  std::vector<std::byte> input(2000);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<std::byte>(i * 7 + 1);
  const std::vector<const std::byte*> operands = {&input[1]};
  for (const Isa isa : supported_isas()) {
    for (int offset = 0; offset < 70; ++offset) {
      for (const int bytes : {0, 8, 64, 1604}) {
        std::vector<std::byte> expected(2000), copied(2000), summed(2000);
        std::memcpy(&expected[offset], operands[0], bytes);
        reduce_kernels(isa).copy(operands[0], &copied[offset], bytes, StoreMode::streaming);
        reduce_kernels(isa).reduce({DType::int32}, operands, &summed[offset], bytes / 4,
                                   StoreMode::streaming);
        REQUIRE((copied == expected && summed == expected));
      }
    }
  }
}

// Blocks of every magnitude, with neighbours up to 2^30 times smaller and the extremes among them.
template <class Real>
void check_compression(DType real) {
  using Limits = std::numeric_limits<Real>;
  constexpr Index kBlock = CompressionFormat::kBlockNumbers;
  std::mt19937 random(7);
  std::vector<Real> numbers(60 * kBlock + 3);
  for (Index i = 0; i < std::ssize(numbers); ++i) {
    const Index top = Limits::max_exponent - i / kBlock * (2 * Limits::max_exponent + 20) / 60;
    numbers[i] = std::ldexp(std::uniform_real_distribution<Real>(-1, 1)(random),
                            static_cast<int>(top - random() % 30));
  }
  std::ranges::copy(std::array{Limits::max(), -Limits::max(), Limits::infinity(),
                               -Limits::infinity(), Limits::quiet_NaN()},
                    numbers.begin());
  struct Bound {
    Compression compression;
    double of_number;
    double of_largest;
  };
  for (const Bound bound : {Bound{Compression::fp16, 4.9e-4, 0x1p-39},
                            {Compression::bf16, 4e-3, 0x1p-140},
                            {Compression::int8, 0, 4e-3}}) {
    const CompressionFormat packing{bound.compression, real};
    std::vector<std::byte> first;
    for (const Isa isa : supported_isas()) {
      std::vector<std::byte> blocks(61 * packing.block_bytes());
      std::vector<Real> back(numbers.size());
      codec(isa).encode(packing, reinterpret_cast<const std::byte*>(numbers.data()),
                        std::ssize(numbers), blocks.data());
      codec(isa).decode(packing, blocks.data(), std::ssize(back),
                        reinterpret_cast<std::byte*>(back.data()));
      if (first.empty()) first = blocks;
      Index wrong = 0;
      for (Index begin = 0; begin < std::ssize(numbers); begin += kBlock) {
        const Index end = std::min(begin + kBlock, std::ssize(numbers));
        double largest = 0;
        for (Index i = begin; i < end; ++i) {
          if (std::isfinite(numbers[i])) largest = std::max<double>(largest, std::abs(numbers[i]));
        }
        for (Index i = begin; i < end; ++i) {
          const double x = numbers[i];
          const double limit =
              bound.of_number * std::abs(x) + bound.of_largest * largest + Limits::min();
          const bool right = std::isfinite(x)
                                 ? std::abs(back[i] - x) <= limit
                                 : back[i] == x || (std::isnan(x) && std::isnan(back[i]));
          wrong += right ? 0 : 1;
        }
      }
      INFO(choice_name(Key::compression, bound.compression) << " " << choice_name(Key::isa, isa));
      CHECK(wrong == 0);
      CHECK((blocks == first));
    }
  }
}

TEST_CASE("compression keeps its bound at every magnitude, and its bits on every instruction set") {
  check_compression<float>(DType::float32);
  check_compression<double>(DType::float64);
}

}  // namespace
}  // namespace dfft::cpu
