// The range of results, and the host's floating-point environment.
#include <malloc.h>

#include <cfenv>
#include <cmath>
#include <complex>
#include <limits>

#include "support/failure.hpp"

namespace dfft::test {
namespace {

template <class T>
constexpr dfft_dtype kComplexType = sizeof(T) == 4 ? DFFT_COMPLEX64 : DFFT_COMPLEX128;

// A transform of one point passes its input on.
template <class T>
std::vector<T> measures_of(dfft_context context, const std::vector<std::complex<T>>& values,
                           const Settings& settings) {
  const PlanHandle plan =
      make_plan(context, kComplexType<T>, {std::ssize(values), 1}, {1}, settings);
  std::vector<T> results(values.size());
  ok(dfft_exec(plan.get(), DFFT_FORWARD, values.data(), results.data(), nullptr, nullptr));
  return results;
}

TEMPLATE_TEST_CASE("a power may leave its type's range on the way to a result", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  std::vector<std::complex<TestType>> values;
  for (int exponent = Limits::min_exponent - 10; exponent < Limits::max_exponent; ++exponent) {
    values.emplace_back(std::polar(std::ldexp(1.3L, exponent), static_cast<long double>(exponent)));
  }
  const auto largest_error = [&](dfft_context context, const Settings& settings, auto exact) {
    const std::vector<TestType> found = measures_of(context, values, settings);
    long double largest = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const long double wanted = exact(std::norm(std::complex<long double>(values[i])));
      if (std::abs(wanted) > Limits::max()) continue;
      const long double error = std::abs(found[i] - wanted) / std::max(std::abs(wanted), 1.0L);
      if (!(error <= largest)) largest = std::isnan(error) ? HUGE_VALL : error;
    }
    return largest / Limits::epsilon();
  };
  for (const std::string& isa : instruction_sets()) {
    CAPTURE(isa);
    const ContextHandle context = make_context({{"isa", isa}});
    CHECK(largest_error(context.get(), {{"output", "db"}},
                        [](long double power) { return 10 * std::log10(power); }) < 4);
    CHECK(largest_error(
              context.get(), {{"output", "log_power"}, {"log_floor", "1e-10"}, {"log_offset", "2"}},
              [](long double power) { return std::log(std::max(power, 1e-10L) + 2); }) < 4);
    CHECK(largest_error(context.get(), {{"output", "power"}, {"output_scale", "1e-20"}},
                        [](long double power) { return power * 1e-20L; }) < 4);
  }
}

// Lanes beyond a short row hold whatever the heap did: here NaN, huge and negative numbers.
TEST_CASE(
    "finite input raises no invalid operation, and no exception that its result does not show") {
  const int garbage = GENERATE(0x00, 0x01, 0x80);
  mallopt(M_PERTURB, 0x100 | garbage);
  for (const std::string& isa : instruction_sets()) {
    const ContextHandle context = make_context({{"isa", isa}, {"threads", "1"}});
    for (const std::int64_t length : {1, 3, 7, 100, 131, 1009, 6000, 20011}) {
      for (const char* output : {"complex", "phase", "magnitude", "log", "db"}) {
        for (const std::int64_t axis : {0, 1}) {
          CAPTURE(garbage, isa, length, output, axis);
          const Ints shape = axis == 0 ? Ints{length, 3} : Ints{3, length};
          const PlanHandle plan =
              make_plan(context.get(), DFFT_FLOAT32, shape, {axis}, {{"output", output}});
          std::vector<float> silence(3 * length), result(6 * length);
          std::feclearexcept(FE_ALL_EXCEPT);
          ok(dfft_exec(plan.get(), DFFT_FORWARD, silence.data(), result.data(), nullptr, nullptr));
          const int raised = std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
          CHECK(raised == 0);
        }
      }
    }
  }
  mallopt(M_PERTURB, 0);
}

TEST_CASE("the host's traps and rounding mode change no plan, and stay as they were") {
  const int mode = GENERATE(FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO);
  const Settings settings = {{"window", "kaiser:8.6"}, {"output", "phase"}};
  const auto results_of = [](const PlanHandle& plan) {
    std::vector<double> rows(200), phases(102);  // the second row is silent
    for (int i = 0; i < 100; ++i) rows[i] = i % 7;
    ok(dfft_exec(plan.get(), DFFT_FORWARD, rows.data(), phases.data(), nullptr, nullptr));
    return phases;
  };
  const auto new_plan = [&] {
    return make_plan(make_context().get(), DFFT_FLOAT64, {2, 100}, {1}, settings);
  };
  const std::vector<double> usual = results_of(new_plan());

  std::fesetround(mode);
  feenableexcept(FE_INVALID);
  const int traps = fegetexcept();
  const PlanHandle plan = new_plan();
  dfft_stream stream = nullptr;
  const dfft_status status = dfft_stream_create(make_context().get(), DFFT_FLOAT32, 1,
                                                make_options(settings).get(), &stream);
  const bool keeps_mode = std::fegetround() == mode;
  std::fesetround(FE_TONEAREST);
  const std::vector<double> found = results_of(plan);
  const bool keeps_traps = fedisableexcept(FE_INVALID) == traps;
  dfft_stream_destroy(stream);

  CHECK(status == DFFT_OK);
  CHECK(keeps_mode);
  CHECK(keeps_traps);
  CHECK(found == usual);
  CHECK(found.back() == 0);
}

}  // namespace
}  // namespace dfft::test
