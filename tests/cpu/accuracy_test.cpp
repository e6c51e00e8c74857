// The engine against the long double reference, on every instruction set of this CPU.
#include "support/catch.hpp"
#include "support/random_case.hpp"

namespace dfft::test {
namespace {

constexpr dfft_direction kDirections[] = {DFFT_FORWARD, DFFT_INVERSE};

class EveryIsa {
 public:
  explicit EveryIsa(int threads) {
    for (const std::string& isa : instruction_sets()) {
      contexts_[isa] = make_context({{"isa", isa}, {"threads", std::to_string(threads)}});
    }
  }

  void check(const TransformCase& job) const {
    INFO(job.describe());
    const Trial trial(job);
    for (const auto& [isa, context] : contexts_) {
      INFO(isa);
      CHECK(trial.run(context.get()).relative() <= job.tolerance());
    }
  }

 private:
  std::map<std::string, ContextHandle> contexts_;
};

TEST_CASE("every length from 1 to 512, as rows and as columns", "[lengths]") {
  const EveryIsa engines(1);
  for (std::int64_t n = 1; n <= 512; ++n) {
    for (const dfft_dtype dtype : kTransformTypes) {
      for (const dfft_direction direction : kDirections) {
        const std::uint64_t seed = n + dtype;
        engines.check({.dtype = dtype,
                       .shape = {n < 64 ? 19 : 2, n},
                       .axes = {1},
                       .direction = direction,
                       .seed = seed});
        if ((n + dtype + direction) % 4 != 0 && n > 64) continue;
        engines.check(
            {.dtype = dtype, .shape = {n, 19}, .axes = {0}, .direction = direction, .seed = seed});
      }
    }
  }
}

TEST_CASE("random shapes, axes, strides, norms and padding", "[layouts]") {
  const EveryIsa engines(3);
  CaseGenerator generator(2);
  for (int trial = 0; trial < 1500; ++trial) {
    TransformCase job = generator.transform(trial % 40 == 0  ? 1 << 18
                                            : trial % 4 == 0 ? 1 << 14
                                                             : 1 << 10);
    if (generator.one_in(2))
      job.settings["signal_strides"] = list_text(generator.strides(job.shape));
    if (generator.one_in(2)) {
      job.settings["spectrum_strides"] = list_text(generator.strides(job.spectrum_shape()));
    }
    engines.check(job);
  }
}

TEST_CASE("random long rows", "[long]") {
  const EveryIsa engines(2);
  CaseGenerator generator(3);
  for (int trial = 0; trial < 120; ++trial) {
    const std::int64_t longest = trial % 20 == 0 ? 1 << 22 : 1 << 16;
    std::int64_t n = 0;
    while (n <= longest / 128) n = generator.length(longest);
    engines.check({.dtype = kTransformTypes[generator.between(0, 3)],
                   .shape = {n},
                   .axes = {0},
                   .direction = kDirections[generator.between(0, 1)],
                   .in_place = generator.one_in(3),
                   .seed = static_cast<std::uint64_t>(trial)});
  }
}

TEST_CASE("primes that follow a smooth number, alone and doubled", "[long]") {
  const EveryIsa engines(2);
  for (const std::int64_t n : {1009, 2 * 1009, 7681, 65537, 2 * 65537, 147457}) {
    for (const dfft_dtype dtype : kTransformTypes) {
      const bool in_place = dtype == DFFT_FLOAT64 || dtype == DFFT_COMPLEX64;
      engines.check({.dtype = dtype,
                     .shape = {n},
                     .axes = {0},
                     .direction = kDirections[(n + dtype) % 2],
                     .in_place = in_place});
    }
  }
}

TEST_CASE("rows whose last columns share a strip, in full and partial groups", "[lengths]") {
  const EveryIsa engines(1);
  for (const std::int64_t n : {100, 120, 200, 360, 400, 500, 600, 1000, 1200, 2000}) {
    for (const dfft_dtype dtype : kTransformTypes) {
      for (const std::int64_t rows : {5, 6, 7}) {
        engines.check({.dtype = dtype,
                       .shape = {rows, n},
                       .axes = {1},
                       .direction = kDirections[rows % 2],
                       .in_place = rows == 7});
      }
    }
  }
}

TEST_CASE("real rows by their own four-step", "[long]") {
  const EveryIsa engines(2);
  for (const std::int64_t n : {525, 1125, 2187, 31 * 37, 11025, 59049, 405 * 525, 1050 * 1050}) {
    for (const dfft_direction direction : kDirections) {
      for (const dfft_dtype dtype : {DFFT_FLOAT32, DFFT_FLOAT64}) {
        engines.check({.dtype = dtype,
                       .shape = {n},
                       .axes = {0},
                       .direction = direction,
                       .in_place = n % 3 == 0 && dtype == DFFT_FLOAT32});
      }
    }
  }
}

TEST_CASE("the longest rows", "[longest]") {
  const EveryIsa engines(2);
  engines.check({DFFT_COMPLEX64, {1 << 22}, {0}});
  engines.check({DFFT_COMPLEX128, {1 << 22}, {0}, DFFT_INVERSE});
  engines.check({DFFT_FLOAT32, {1 << 22}, {0}, DFFT_INVERSE});
  engines.check({DFFT_FLOAT64, {3 * 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3 * 3}, {0}});
  engines.check({DFFT_COMPLEX128, {127 * 113 * 61}, {0}});
  engines.check({DFFT_COMPLEX64, {1000003}, {0}});
}

// Large enough for the paths that prefetch, stream their output, or go slab by slab.
TEST_CASE("arrays beyond the cache", "[large]") {
  const EveryIsa engines(2);
  engines.check({.dtype = DFFT_FLOAT32, .shape = {301, 8192}, .axes = {1}, .seed = 0});
  engines.check(
      {.dtype = DFFT_FLOAT64, .shape = {1101, 1001}, .axes = {1}, .direction = DFFT_INVERSE});
  engines.check({.dtype = DFFT_COMPLEX128, .shape = {45001, 12}, .axes = {1}, .seed = 2});
  engines.check({.dtype = DFFT_COMPLEX128,
                 .shape = {70, 8000},
                 .axes = {1},
                 .lengths = {8192},
                 .settings = {{"signal_strides", "-8003,1"}, {"spectrum_strides", "8195,1"}}});
  engines.check({DFFT_FLOAT32, {500, 1003}, {0}});
  engines.check({DFFT_COMPLEX64, {500, 1003}, {0}, DFFT_INVERSE});
  engines.check({DFFT_COMPLEX128, {523, 1003}, {0}, DFFT_INVERSE});
  engines.check({.dtype = DFFT_COMPLEX64, .shape = {5, 405 * 525}, .axes = {1}, .seed = 2});
  for (const dfft_direction direction : kDirections) {
    engines.check({DFFT_FLOAT32, {48, 60, 72}, {0, 1, 2}, direction});
    engines.check({.dtype = DFFT_FLOAT64,
                   .shape = {48, 60, 72},
                   .axes = {1, 2},
                   .direction = direction,
                   .in_place = true});
  }
}

TEST_CASE("an empty signal can be padded, and gives zeros", "[layouts]") {
  const EveryIsa engines(1);
  for (const dfft_dtype dtype : kTransformTypes) {
    for (const dfft_direction direction : kDirections) {
      engines.check({dtype, {3, 0}, {1}, direction, {4}});
      engines.check({dtype, {0, 300}, {0, 1}, direction, {1024, 300}});
    }
  }
}

}  // namespace
}  // namespace dfft::test
