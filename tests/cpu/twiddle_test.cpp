// Twiddles of transforms far too long to run here.
#include <complex>
#include <numbers>

#include "cpu/cpu_device.hpp"
#include "cpu/isa.hpp"
#include "support/catch.hpp"

using namespace dfft;

TEMPLATE_TEST_CASE("Twiddles stay accurate at 2^30 points and beyond", "", float, double) {
  const Index side = GENERATE(Index{1} << 15, 46341, Index{1} << 20);
  const Box box{{side - 3, side - 1001}, {3, 1001}};
  constexpr auto kBytes = static_cast<Index>(2 * sizeof(TestType));
  const DType dtype = kBytes == 8 ? DType::complex64 : DType::complex128;
  for (const Isa isa : cpu::supported_isas()) {
    std::vector<std::complex<TestType>> ones(3 * 1001, 1);
    const std::array buffers = {reinterpret_cast<std::byte*>(ones.data())};
    cpu::make_device(isa, 1)
        ->plan(Twiddle{{Operand{dtype, {}, {1001 * kBytes, kBytes}}, box}, 1, 0, side * side})
        ->run(buffers);
    long double worst = 0;
    for (Index i = 0; i < std::ssize(ones); ++i) {
      const Index product = (box.lower[0] + i / 1001) * (box.lower[1] + i % 1001);
      const auto turns = static_cast<long double>(product);
      const auto exact =
          std::polar(1.0L, -2 * std::numbers::pi_v<long double> * turns / (side * side));
      worst = std::max(worst, std::abs(std::complex<long double>(ones[i]) - exact));
    }
    CHECK(worst <= 1.5 * std::numeric_limits<TestType>::epsilon());
  }
}
