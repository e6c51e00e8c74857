// Allreduce, reduce and reduce-scatter.
#include <cmath>
#include <complex>
#include <cstring>
#include <random>

#include "transport/suite.hpp"

namespace dfft::test {
namespace {

using Number = std::complex<double>;
using Bytes = Data<unsigned char>;

constexpr const char* kAllreduceAlgorithms[] = {
    "auto",      "direct",           "ring",        "tree", "double_binary_tree", "torus",
    "butterfly", "halving_doubling", "hierarchical"};

template <class T>
void put(Bytes& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

// Of a normal number, or zero, that the format holds exactly.
std::uint16_t half_bits(double value, int fraction_bits, int bias) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (value == 0) return sign;
  const int exponent = std::ilogb(value);
  const auto fraction =
      static_cast<int>(std::ldexp(std::ldexp(std::abs(value), -exponent) - 1, fraction_bits));
  return sign | (exponent + bias) << fraction_bits | fraction;
}

void put(Bytes& bytes, dfft_dtype dtype, Number value) {
  const auto whole = static_cast<std::int64_t>(value.real());
  if (dtype == DFFT_FLOAT32) put(bytes, static_cast<float>(value.real()));
  if (dtype == DFFT_FLOAT64) put(bytes, value.real());
  if (dtype == DFFT_COMPLEX64) put(bytes, std::complex<float>(value));
  if (dtype == DFFT_COMPLEX128) put(bytes, value);
  if (dtype == DFFT_FLOAT16) put(bytes, half_bits(value.real(), 10, 15));
  if (dtype == DFFT_BFLOAT16) put(bytes, half_bits(value.real(), 7, 127));
  if (dtype == DFFT_INT8 || dtype == DFFT_UINT8) put(bytes, static_cast<std::uint8_t>(whole));
  if (dtype == DFFT_INT32 || dtype == DFFT_UINT32) put(bytes, static_cast<std::uint32_t>(whole));
  if (dtype == DFFT_INT64 || dtype == DFFT_UINT64) put(bytes, whole);
}

// Small enough for every partial result to be exact in every type. Sums are multiples of the size.
Number operand(dfft_dtype dtype, dfft_op op, int rank, int size, int index) {
  const bool complex = dtype == DFFT_COMPLEX64 || dtype == DFFT_COMPLEX128;
  const bool is_unsigned = dtype == DFFT_UINT8 || dtype == DFFT_UINT32 || dtype == DFFT_UINT64;
  if (op == DFFT_PROD) {
    const double factor = (index >> rank % 4) % 2 == 0 ? 1 : -2;
    return complex && rank == index % size ? Number(3, factor) : factor;
  }
  const int base = is_unsigned ? 9 + index % 5 : index % 11 - 5;
  return {base + 2.0 * ((rank + index) % size) - (size - 1), complex ? index % 3 + 1.0 : 0};
}

Number combine(dfft_op op, Number a, Number b) {
  if (op == DFFT_MIN || op == DFFT_MAX) return (a.real() < b.real()) == (op == DFFT_MIN) ? a : b;
  return op == DFFT_PROD ? a * b : a + b;
}

void check_type(const Rank& rank, dfft_dtype dtype, dfft_op op, const char* algorithm) {
  constexpr int kCount = 77;
  const double scale = dtype < DFFT_INT8 && op != DFFT_SUM ? 0.25 : 1;
  Bytes input;
  Bytes expected;
  for (int i = 0; i < kCount; ++i) {
    put(input, dtype, operand(dtype, op, rank.me, rank.size, i));
    Number result = operand(dtype, op, 0, rank.size, i);
    for (int r = 1; r < rank.size; ++r)
      result = combine(op, result, operand(dtype, op, r, rank.size, i));
    put(expected, dtype, result / (op == DFFT_MEAN ? rank.size : 1.0) * scale);
  }
  Bytes output(input.size());
  const auto options = make_options({{"algorithm", algorithm}, {"scale", std::to_string(scale)}});
  ok(dfft_allreduce(rank.context, input.data(), output.data(), kCount, dtype, op, options.get(),
                    nullptr));
  expect(output == expected, "dtype " + text(dtype) + ", op " + text(op) + ", " + algorithm);
}

void every_type_and_operation(const Rank& rank) {
  int turn = 0;
  for (dfft_dtype dtype = DFFT_FLOAT32; dtype <= DFFT_UINT64; ++dtype) {
    for (dfft_op op = DFFT_SUM; op <= DFFT_MEAN; ++op) {
      const bool complex = dtype == DFFT_COMPLEX64 || dtype == DFFT_COMPLEX128;
      if (complex ? op == DFFT_MIN || op == DFFT_MAX : dtype >= DFFT_INT8 && op == DFFT_MEAN) {
        expect_failure(
            dfft_allreduce(rank.context, nullptr, nullptr, 0, dtype, op, nullptr, nullptr),
            DFFT_ERROR_ARGUMENT, {"op is"});
        continue;
      }
      check_type(rank, dtype, op, "auto");
      check_type(rank, dtype, op, kAllreduceAlgorithms[1 + turn++ % 8]);
    }
  }
}

Words summed(const Rank& rank, int to, std::int64_t count) {
  Words sums(count);
  for (int from = 0; from < rank.size; ++from) {
    for (std::int64_t i = 0; i < count; ++i) sums[i] += word(from, to, i);
  }
  return sums;
}

// Odd ranks work in place.
void check_allreduce(const Rank& rank, std::int64_t count, const Settings& settings) {
  Words input = words(rank.me, 0, count);
  Words separate(count, -1);
  Words& output = rank.me % 2 == 1 ? input : separate;
  ok(dfft_allreduce(rank.context, input.data(), output.data(), count, DFFT_INT32, DFFT_SUM,
                    make_options(settings).get(), nullptr));
  expect(output == summed(rank, 0, count), settings.at("algorithm") + " on " + text(count));
  expect(&output == &input || input == words(rank.me, 0, count), "the input was overwritten");
}

void every_allreduce_algorithm(const Rank& rank) {
  for (const char* algorithm : kAllreduceAlgorithms) {
    for (const std::int64_t count : {0, 1, 13, 150'001}) {
      check_allreduce(rank, count, {{"algorithm", algorithm}});
    }
    check_allreduce(rank, 2'501, {{"algorithm", algorithm}, {"segment_bytes", "2001"}});
  }
  const std::string grid = rank.size == 8 ? "2,2,2" : text(rank.size) + ",1";
  check_allreduce(rank, 1'000, {{"algorithm", "torus"}, {"torus_grid", grid}});
}

Data<float> noise(int rank, int count) {
  std::mt19937 random(rank);
  Data<float> values(count);
  for (float& value : values) {
    const auto fraction = static_cast<float>(random() % 2'000'001) - 1e6F;
    value = std::ldexp(fraction, static_cast<int>(random() % 20));
  }
  return values;
}

Data<float> sum_of_noise(const Rank& rank, int count, const Settings& settings) {
  Data<float> values = noise(rank.me, count);
  ok(dfft_allreduce(rank.context, values.data(), values.data(), count, DFFT_FLOAT32, DFFT_SUM,
                    make_options(settings).get(), nullptr));
  return values;
}

void identical_bits(const Rank& rank) {
  for (const char* algorithm : kAllreduceAlgorithms) {
    const Data<float> own = sum_of_noise(rank, 3'000, {{"algorithm", algorithm}});
    Data<float> first = own;
    ok(dfft_broadcast(rank.context, first.data(), 3'000, DFFT_FLOAT32, 0, nullptr, nullptr));
    expect(own == first, algorithm);
  }
}

void reproducible_sums(const Rank& rank) {
  for (const int count : {9, 5'000}) {
    Data<float> in_order = noise(0, count);
    for (int r = 1; r < rank.size; ++r) {
      const Data<float> next = noise(r, count);
      for (int i = 0; i < count; ++i) in_order[i] += next[i];
    }
    for (const char* segment : {"4096", "16777216"}) {
      const Settings settings = {{"reproducible", "1"}, {"segment_bytes", segment}};
      expect(sum_of_noise(rank, count, settings) == in_order, "allreduce in rank order");
      Data<float> values = noise(rank.me, count);
      ok(dfft_reduce(rank.context, values.data(), values.data(), count, DFFT_FLOAT32, DFFT_SUM,
                     rank.last, make_options(settings).get(), nullptr));
      expect(values == (rank.me == rank.last ? in_order : noise(rank.me, count)),
             "reduce in order");
    }
  }
  const auto options = make_options({{"reproducible", "1"}, {"algorithm", "ring"}});
  expect_failure(dfft_allreduce(rank.context, nullptr, nullptr, 0, DFFT_FLOAT32, DFFT_SUM,
                                options.get(), nullptr),
                 DFFT_ERROR_ARGUMENT, {"ring", "reproducible"});
}

// The sum of the largest float16 values overflows float16, though their mean does not.
void halves_accumulate_in_float32(const Rank& rank) {
  const Data<std::uint16_t> largest(10'002, 0x7bff);
  const std::int64_t count = std::ssize(largest);
  for (const char* algorithm : {"auto", "ring", "torus", "tree", "double_binary_tree", "butterfly",
                                "halving_doubling", "hierarchical", "direct"}) {
    const auto options = make_options({{"algorithm", algorithm}});
    // Neither does the least subnormal vanish, as it would if it were divided first.
    for (const Data<std::uint16_t>& own : {largest, Data<std::uint16_t>(count, 1)}) {
      Data<std::uint16_t> mean(count);
      ok(dfft_allreduce(rank.context, own.data(), mean.data(), count, DFFT_FLOAT16, DFFT_MEAN,
                        options.get(), nullptr));
      expect(mean == own, std::string("the mean of float16 with ") + algorithm);
    }
  }
  const auto tree = make_options({{"algorithm", "tree"}});
  Data<std::uint16_t> mean(rank.me == rank.last ? count : 0);
  ok(dfft_reduce(rank.context, largest.data(), mean.data(), count, DFFT_FLOAT16, DFFT_MEAN,
                 rank.last, tree.get(), nullptr));
  expect(rank.me != rank.last || mean == largest, "the mean of float16 on the root");
  mean = largest;
  void* const halves[] = {mean.data(), &mean[count / 2]};
  const Ints counts(2, count / 2);
  const dfft_dtype dtypes[] = {DFFT_FLOAT16, DFFT_FLOAT16};
  ok(dfft_allreduce_many(rank.context, halves, counts.data(), dtypes, 2, DFFT_MEAN, tree.get(),
                         nullptr));
  expect(mean == largest, "the mean of a list of float16");
}

void reduce(const Rank& rank) {
  for (const char* algorithm : {"auto", "direct"}) {
    for (const std::int64_t count : {0, 5, 70'001}) {
      const int root = static_cast<int>(count % rank.size);
      Words output(rank.me == root ? count : 0);
      ok(dfft_reduce(rank.context, words(rank.me, 0, count).data(), output.data(), count,
                     DFFT_INT32, DFFT_SUM, root, make_options({{"algorithm", algorithm}}).get(),
                     nullptr));
      expect(rank.me != root || output == summed(rank, 0, count), "reduce of " + text(count));
    }
  }
}

// Ranks take turns to write to a buffer of their own, the input's start, and their part of it.
void reduce_scatter(const Rank& rank) {
  int turn = rank.me;
  for (const std::int64_t count : {0, 5, 1'000, 70'001}) {
    Words input;
    for (int to = 0; to < rank.size; ++to) {
      const Words part = words(rank.me, to, count);
      input.insert(input.end(), part.begin(), part.end());
    }
    Words separate(count);
    std::int32_t* const places[] = {separate.data(), input.data(), input.data() + rank.me * count};
    std::int32_t* output = places[turn++ % 3];
    ok(dfft_reduce_scatter(rank.context, input.data(), output, count, DFFT_INT32, DFFT_SUM, nullptr,
                           nullptr));
    expect(Words(output, output + count) == summed(rank, rank.me, count), "count " + text(count));
  }
}

}  // namespace

std::vector<Case> reduction_cases() {
  return {{"types", every_type_and_operation},
          {"allreduce", every_allreduce_algorithm},
          {"bits", identical_bits},
          {"reproducible", reproducible_sums},
          {"halves", halves_accumulate_in_float32},
          {"reduce", reduce},
          {"reduce_scatter", reduce_scatter}};
}

}  // namespace dfft::test
