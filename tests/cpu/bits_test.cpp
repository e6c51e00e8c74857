// A row's bits depend on nothing but its own values, its length and the instruction set.
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "support/catch.hpp"
#include "support/transform_case.hpp"

namespace dfft::test {
namespace {

template <class Real>
struct Rows {
  dfft_dtype dtype;
  std::int64_t length;
  dfft_direction direction;

  std::int64_t reals(bool input) const {
    if (!is_real(dtype)) return 2 * length;
    return input == (direction == DFFT_FORWARD) ? length : 2 * (length / 2 + 1);
  }

  std::vector<Real> random_input(std::int64_t rows) const {
    std::minstd_rand random(length);
    std::vector<Real> values(rows * reals(true));
    for (Real& value : values) value = std::uniform_real_distribution<Real>(-1, 1)(random);
    return values;
  }

  // Input and output are moved `shift` reals off the allocator's alignment.
  std::vector<Real> transform(dfft_context context, const Real* input, std::int64_t rows,
                              int shift = 0) const {
    std::vector<Real> in(shift);
    in.insert(in.end(), input, input + rows * reals(true));
    std::vector<Real> out(shift + rows * reals(false));
    ok(dfft_exec(make_plan(context, dtype, {rows, length}, {1}).get(), direction, &in[shift],
                 &out[shift], nullptr, nullptr));
    return {out.begin() + shift, out.end()};
  }
};

template <class Real>
bool same_bits(const std::vector<Real>& part, const Real* whole) {
  return std::memcmp(part.data(), whole, part.size() * sizeof(Real)) == 0;
}

template <class Real>
constexpr std::array<dfft_dtype, 2> kTypes = sizeof(Real) == 4
                                                 ? std::array{DFFT_FLOAT32, DFFT_COMPLEX64}
                                                 : std::array{DFFT_FLOAT64, DFFT_COMPLEX128};

TEMPLATE_TEST_CASE("a row's bits do not change with batch, threads or alignment", "[bits]", float,
                   double) {
  for (const std::string& isa : instruction_sets()) {
    const ContextHandle alone = make_context({{"isa", isa}, {"threads", "1"}});
    const ContextHandle shared = make_context({{"isa", isa}, {"threads", "3"}});
    for (const std::int64_t length :
         {1,   2,   3,   6,    8,    16,   31,   32,    64,    100,   127,
          200, 256, 400, 1000, 1001, 1009, 8192, 44100, 59049, 65537, 300000}) {
      for (const dfft_dtype dtype : kTypes<TestType>) {
        for (const dfft_direction direction : {DFFT_FORWARD, DFFT_INVERSE}) {
          CAPTURE(isa, length, dtype, direction);
          const Rows<TestType> job{dtype, length, direction};
          // Two batches are large enough to be streamed.
          const std::int64_t rows = length == 8192     ? 261
                                    : length == 300000 ? 4
                                                       : 2 + 150000 / (length + 20);
          const auto input = job.random_input(rows);
          const auto whole = job.transform(shared.get(), input.data(), rows, 1);
          for (const std::int64_t row : {std::int64_t{0}, rows / 2, rows - 1}) {
            const auto one =
                job.transform(row == 0 ? shared.get() : alone.get(), &input[row * job.reals(true)],
                              1, static_cast<int>(row % 16));
            CHECK(same_bits(one, &whole[row * job.reals(false)]));
          }
          CHECK(same_bits(job.transform(alone.get(), input.data(), rows - 1), whole.data()));
        }
      }
    }
  }
}

TEMPLATE_TEST_CASE("NaN and infinity stay within their own row", "[bits]", float, double) {
  const std::string isa = GENERATE(from_range(instruction_sets()));
  const dfft_direction direction = GENERATE(as<dfft_direction>{}, DFFT_FORWARD, DFFT_INVERSE);
  const ContextHandle context = make_context({{"isa", isa}});
  for (const std::int64_t length : {5, 8, 16, 32, 45, 64, 100, 400, 1000, 1001, 1009, 1125}) {
    for (const dfft_dtype dtype : kTypes<TestType>) {
      CAPTURE(isa, direction, length, dtype);
      const Rows<TestType> job{dtype, length, direction};
      auto input = job.random_input(5);
      const auto clean = job.transform(context.get(), input.data(), 5);
      input[job.reals(true)] = std::numeric_limits<TestType>::quiet_NaN();
      input[3 * job.reals(true)] = std::numeric_limits<TestType>::infinity();
      const auto spoilt = job.transform(context.get(), input.data(), 5);
      for (std::int64_t row = 0; row < 5; ++row) {
        const auto first = spoilt.begin() + row * job.reals(false);
        const std::vector<TestType> values(first, first + job.reals(false));
        CHECK(same_bits(values, &clean[row * job.reals(false)]) == (row % 2 == 0));
      }
    }
  }
}

TEST_CASE("a real inverse ignores the imaginary parts of DC and Nyquist", "[bits]") {
  for (const std::string& isa : instruction_sets()) {
    const ContextHandle context = make_context({{"isa", isa}});
    for (const std::int64_t length : {16, 45, 400, 1009, 1125, 1 << 20}) {
      CAPTURE(isa, length);
      const Rows<double> job{DFFT_FLOAT64, length, DFFT_INVERSE};
      auto input = job.random_input(1);
      const auto clean = job.transform(context.get(), input.data(), 1);
      input[1] = std::numeric_limits<double>::quiet_NaN();
      if (length % 2 == 0) input.back() = input[1];
      CHECK(same_bits(job.transform(context.get(), input.data(), 1), clean.data()));
    }
  }
}

TEST_CASE("threads compute in the caller's rounding mode, and leave it as it was", "[bits]") {
  const Rows<float> job{DFFT_COMPLEX64, 4096, DFFT_FORWARD};
  const auto input = job.random_input(512);
  const ContextHandle alone = make_context({{"threads", "1"}});
  const ContextHandle shared = make_context({{"threads", "3"}});
  const auto nearest = job.transform(shared.get(), input.data(), 512);
  job.transform(alone.get(), input.data(), 512);  // both plans are now cached

  std::fesetround(FE_UPWARD);
  const auto upward = job.transform(alone.get(), input.data(), 512);
  const auto upward_shared = job.transform(shared.get(), input.data(), 512);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode == FE_UPWARD);
  CHECK_FALSE(same_bits(upward, nearest.data()));
  CHECK(same_bits(upward, upward_shared.data()));
}

}  // namespace
}  // namespace dfft::test
