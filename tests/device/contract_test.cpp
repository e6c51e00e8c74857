// What every Device must do, against plain loops. DFFT_TEST_MODULE is the path of a CUDA module
// whose last GPU is to be tested; without it, the CPU is.
#include <dlfcn.h>

#include <cstring>
#include <numbers>

#include "core/module.hpp"
#include "cpu/cpu_device.hpp"
#include "cpu/isa.hpp"
#include "device/gpu.hpp"
#include "support/catch.hpp"
#include "support/random_case.hpp"
#include "support/skip.hpp"

namespace dfft::test {
namespace {

using Bytes = std::vector<std::byte>;

std::unique_ptr<Device> open_device() {
  const char* path = std::getenv("DFFT_TEST_MODULE");
  if (path == nullptr) return cpu::make_device(cpu::resolve_isa(Isa::automatic), 2);
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library != nullptr);
  const Module& module =
      *reinterpret_cast<decltype(&dfft_module_entry)>(dlsym(library, kModuleEntryName))();
  try {
    return module.open_gpu(module.gpu_count() - 1, {});
  } catch (const Error& error) {
    if (error.status() == DFFT_ERROR_UNAVAILABLE) skip_all(error.what());
    throw;
  }
}

// Buffers on the host, and a way to run work on copies of them on the Device.
struct Bench {
  // Room for an array with random strides, at a random multiple of `alignment`.
  Operand place(int buffer, DType dtype, const Dims& extent, Index alignment) {
    const Layout layout{dtype, Box::whole(extent),
                        random.one_in(3) ? packed_strides(extent) : random.strides(extent)};
    const Range touched = layout.byte_range();
    Operand operand = ArrayView::of(layout, {buffer});
    operand.first.offset = round_up(std::ssize(host[buffer]) - touched.begin, 16) +
                           (random.one_in(2) ? alignment * random.between(0, 3) : 0);
    for (Index i = std::ssize(host[buffer]); i < operand.first.offset + touched.end; ++i) {
      host[buffer].push_back(static_cast<std::byte>(random.between(0, 255)));
    }
    return operand;
  }

  Dims extent() {
    Dims sides(random.between(1, 4));
    Index elements = 6000;
    for (Index& side : sides)
      elements /= side = random.length(std::min<Index>(elements, sides.size() == 1 ? 6000 : 90));
    return sides;
  }

  // The buffers after work(Buffers), for which they start `shift` bytes into allocations.
  std::array<Bytes, 3> after(Index shift, const std::function<void(Buffers)>& work) const {
    std::array<std::shared_ptr<std::byte>, 3> memory;
    std::array<std::byte*, 3> buffers{};
    std::array<Bytes, 3> results = host;
    for (std::size_t i = 0; i < host.size(); ++i) {
      memory[i] = device->allocate(shift + std::ssize(host[i]) + 1);
      buffers[i] = memory[i].get() + shift;
      device->copy(host[i].data(), buffers[i], std::ssize(host[i]), StoreMode::cached);
    }
    work(buffers);
    for (std::size_t i = 0; i < host.size(); ++i)
      device->copy(buffers[i], results[i].data(), std::ssize(host[i]), StoreMode::cached);
    return results;
  }

  std::array<Bytes, 3> after(Index shift, const Operation& operation) const {
    return after(shift, [&](Buffers buffers) { device->plan(operation)->run(buffers); });
  }

  std::unique_ptr<Device> device = open_device();
  CaseGenerator random{1};
  std::array<Bytes, 3> host = {};
};

// visit(index), for each of an extent.
template <class Visit>
void for_each_index(const Dims& extent, const Visit& visit) {
  Dims index(extent.size());
  for (Index number = 0; number < count_of(extent); ++number) {
    visit(index);
    for (std::size_t axis = extent.size(); axis-- > 0;) {
      if (++index[axis] < extent[axis]) break;
      index[axis] = 0;
    }
  }
}

std::byte* element(std::array<Bytes, 3>& buffers, const Operand& operand, const Dims& index) {
  Index offset = operand.first.offset;
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    offset += index[axis] * operand.strides[axis];
  return &buffers[operand.first.buffer].at(offset);
}

bool is_single(DType dtype) { return real_type(dtype) == DType::float32; }

Exact get(DType dtype, const std::byte* at) {
  std::complex<float> narrow;
  std::complex<double> wide;
  std::memcpy(is_single(dtype) ? static_cast<void*>(&narrow) : &wide, at, bytes_of(dtype));
  return is_single(dtype) ? Exact(narrow) : Exact(wide);
}

void put(DType dtype, std::byte* at, Exact value) {
  const std::complex<float> narrow(value);
  const std::complex<double> wide(value);
  std::memcpy(at, is_single(dtype) ? static_cast<const void*>(&narrow) : &wide, bytes_of(dtype));
}

void fill(Bench& bench, const Operand& operand, const Dims& extent) {
  const auto part = [&] {
    return static_cast<long double>(bench.random.between(-999, 999)) / 1000;
  };
  for_each_index(extent, [&](const Dims& index) {
    put(operand.dtype, element(bench.host, operand, index), {part(), part()});
  });
}

// Each element of `to` is within a few roundings of expected(index), and nothing else has changed.
template <class Expected>
void check_elements(Bench& bench, std::array<Bytes, 3> results, const Operand& to,
                    const Dims& extent, const Expected& expected) {
  long double worst = 0;
  for_each_index(extent, [&](const Dims& index) {
    const long double error =
        std::abs(get(to.dtype, element(results, to, index)) - expected(index));
    if (!(error <= worst)) worst = std::isnan(error) ? 1 : error;
    std::memcpy(element(results, to, index), element(bench.host, to, index), bytes_of(to.dtype));
  });
  CHECK(worst < (is_single(to.dtype) ? 5e-7 : 1e-15));
  CHECK((results == bench.host));
}

TEST_CASE("copies of any type, strides and alignment, several at once") {
  Bench bench;
  for (int trial = 0; trial < 150; ++trial) {
    const auto dtype = static_cast<DType>(trial % 2 == 0 ? bench.random.between(1, 4)
                                                         : bench.random.between(1, 12));
    const Index real = bytes_of(real_type(dtype));
    bench.host = {};
    Copies copies(bench.random.between(1, 4));
    for (Copy& copy : copies) {
      copy.extent = bench.extent();
      copy.to = bench.place(2, dtype, copy.extent, real);
      if (bench.random.one_in(6)) continue;
      copy.from =
          bench.place(static_cast<int>(bench.random.between(0, 1)), dtype, copy.extent, real);
      if (is_complex(dtype))
        copy.imaginary = static_cast<ImaginaryPart>(bench.random.between(0, 2));
    }
    const auto results = bench.after(real * (trial % 3), copies);
    for (const Copy& copy : copies) {
      for_each_index(copy.extent, [&](const Dims& index) {
        std::byte* to = element(bench.host, copy.to, index);
        std::memset(to, 0, bytes_of(dtype));
        if (copy.from)
          std::memcpy(to, element(bench.host, *copy.from, index),
                      copy.imaginary == ImaginaryPart::zeroed ? real : bytes_of(dtype));
        if (copy.imaginary == ImaginaryPart::negated) to[2 * real - 1] ^= std::byte{0x80};
      });
    }
    INFO("trial " << trial);
    CHECK((results == bench.host));
  }
}

TEST_CASE("products") {
  Bench bench;
  for (int trial = 0; trial < 48; ++trial) {
    const DType complex = trial % 2 == 0 ? DType::complex64 : DType::complex128;
    const DType real = real_type(complex);
    const int form = trial / 2 % 4;
    bench.host = {};
    Product product{bench.extent(), {}, {}, {}, trial % 3 == 0, trial % 5 == 0 ? 1 : 0.75};
    product.from = bench.place(0, form == 0 ? real : complex, product.extent, bytes_of(real));
    product.factors = bench.place(1, complex, product.extent, bytes_of(real));
    product.to = form == 3
                     ? product.from
                     : bench.place(2, form == 1 ? real : complex, product.extent, bytes_of(real));
    fill(bench, product.from, product.extent);
    fill(bench, product.factors, product.extent);
    if (trial % 7 == 0) product.factors.strides[0] = 0;
    INFO("trial " << trial);
    check_elements(
        bench, bench.after(0, product), product.to, product.extent, [&](const Dims& index) {
          const Exact factor = get(complex, element(bench.host, product.factors, index));
          const Exact value = get(product.from.dtype, element(bench.host, product.from, index)) *
                              (product.conjugate ? std::conj(factor) : factor) *
                              Exact(product.scale);
          return form == 1 ? value.real() : value;
        });
  }
}

TEST_CASE("twiddles, anywhere in a long transform") {
  Bench bench;
  for (int trial = 0; trial < 24; ++trial) {
    const DType dtype = trial % 2 == 0 ? DType::complex64 : DType::complex128;
    const Dims extent = {bench.random.length(40), bench.random.between(1, 3),
                         bench.random.length(90)};
    const Index far = trial % 3 == 0 ? 0 : 100'000;
    const Dims lower = {bench.random.between(0, far), 5, bench.random.between(0, far)};
    const Index length =
        (lower[0] + extent[0]) * (lower[2] + extent[2]) + bench.random.between(0, far * far);
    const Index line_axis = trial % 4 == 0 ? 0 : 2;
    bench.host = {};
    const Twiddle twiddle{
        {bench.place(0, dtype, extent, bytes_of(real_type(dtype))), Box{lower, extent}},
        line_axis,
        2 - line_axis,
        length,
        trial % 5 < 2};
    fill(bench, twiddle.data, extent);
    INFO("trial " << trial);
    check_elements(bench, bench.after(0, twiddle), twiddle.data, extent, [&](const Dims& index) {
      const long double turns =
          static_cast<long double>((lower[0] + index[0]) * (lower[2] + index[2])) / length;
      return get(dtype, element(bench.host, twiddle.data, index)) *
             std::polar(1.0L,
                        (twiddle.conjugate ? 2 : -2) * std::numbers::pi_v<long double> * turns);
    });
  }
}

// The operands lie end to end, from an odd address, and the result replaces the last.
template <class T>
std::vector<T> reduced(Bench& bench, const Reduction& reduction,
                       const std::vector<std::vector<T>>& operands, Index shift) {
  const auto bytes = static_cast<Index>(operands[0].size() * sizeof(T));
  bench.host = {Bytes(bytes * operands.size())};
  for (std::size_t k = 0; k < operands.size(); ++k)
    std::memcpy(&bench.host[0][k * bytes], operands[k].data(), bytes);
  const Index last = std::ssize(bench.host[0]) - bytes;
  const Bytes all = bench.after(shift, [&](Buffers buffers) {
    std::vector<const std::byte*> places;
    for (Index offset = 0; offset <= last; offset += bytes) places.push_back(buffers[0] + offset);
    bench.device->reduce(reduction, places, buffers[0] + last, bytes / bytes_of(reduction.dtype),
                         StoreMode::cached);
  })[0];
  CHECK(std::equal(all.begin(), all.begin() + last, bench.host[0].begin()));
  std::vector<T> result(operands[0].size());
  std::memcpy(result.data(), &all[last], bytes);
  return result;
}

template <class T>
void check_reductions(Bench& bench, DType dtype) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  for (const Op op : {Op::sum, Op::prod, Op::min, Op::max}) {
    for (const int count : {1, 3, 35}) {
      std::vector<std::vector<T>> operands(count,
                                           std::vector<T>(bench.random.between(1, 5000 / count)));
      for (std::vector<T>& operand : operands) {
        for (T& value : operand)
          value = static_cast<T>(bench.random.between(-1000, 1000)) /
                  T{std::is_integral_v<T> ? 1 : 700};
      }
      std::vector<T> expected = operands[0];
      for (int k = 1; k < count; ++k) {
        for (std::size_t i = 0; i < expected.size(); ++i) {
          const T next = operands[k][i];
          // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here
          const auto so_far = static_cast<Wrapping>(expected[i]);
          expected[i] = op == Op::min ? std::min(expected[i], next)
                        : op == Op::max
                            ? std::max(expected[i], next)
                            : static_cast<T>(op == Op::sum ? so_far + next : so_far * next);
        }
      }
      INFO(name_of(dtype) << ", op " << static_cast<int>(op) << ", " << count << " operands");
      CHECK((reduced(bench, {dtype, op}, operands, bench.random.between(0, 4)) == expected));
    }
  }
}

TEST_CASE("reductions go from left to right, at any alignment, and integers wrap") {
  Bench bench;
  check_reductions<float>(bench, DType::float32);
  check_reductions<double>(bench, DType::float64);
  check_reductions<std::int8_t>(bench, DType::int8);
  check_reductions<std::uint8_t>(bench, DType::uint8);
  check_reductions<std::int32_t>(bench, DType::int32);
  check_reductions<std::uint32_t>(bench, DType::uint32);
  check_reductions<std::int64_t>(bench, DType::int64);
  check_reductions<std::uint64_t>(bench, DType::uint64);
}

TEST_CASE("reductions scale, pass NaN on, multiply complex numbers and round halves once") {
  Bench bench;
  using Floats = std::vector<float>;
  using Halves = std::vector<std::uint16_t>;
  CHECK(reduced<float>(bench, {DType::float32, Op::mean, 2, 3}, {{1, 2}, {5, 8}}, 0) ==
        Floats{9, 15});
  CHECK(reduced<float>(bench, {DType::complex64, Op::prod}, {{1, 2}, {3, 4}}, 0) == Floats{-5, 10});
  for (const Op op : {Op::min, Op::max}) {
    for (const float value :
         reduced<float>(bench, {DType::float32, op}, {{NAN, 1, 1}, {2, NAN, 2}, {3, 3, NAN}}, 0))
      CHECK(std::isnan(value));
  }
  // 2048 + 40 ones, and 256 + 40 ones: adding a single one changes neither.
  for (const auto& [dtype, start, one, sum] : {std::tuple(DType::float16, 0x6800, 0x3c00, 0x6814),
                                               {DType::bfloat16, 0x4380, 0x3f80, 0x4394}}) {
    std::vector<Halves> operands(41, Halves(9, one));
    operands[0] = Halves(9, start);
    CHECK(reduced(bench, {dtype, Op::sum}, operands, 2) == Halves(9, sum));
  }
  // 257 and 259 are ties, which go to the even neighbours 256 and 260.
  CHECK(reduced<std::uint16_t>(bench, {DType::bfloat16, Op::sum},
                               {{0x4380, 0x4381}, {0x3f80, 0x3f80}}, 0) == Halves{0x4380, 0x4382});
}

TEST_CASE(
    "a transform in one direction keeps its input, and stays within the workspace that it is "
    "given") {
  Bench bench;
  const Dims shape = {3, 10, 12};
  const Dims half = {3, 10, 7};
  const TransformSpec spec{.signal = {DType::float64, Box::whole(shape), packed_strides(shape)},
                           .spectrum = {DType::complex128, Box::whole(half), packed_strides(half)},
                           .axes = {1, 2},
                           .lengths = {10, 12},
                           .inverse_scale = 1.0 / 120,
                           .only = Direction::inverse};
  const std::unique_ptr<Transform> transform = bench.device->plan(spec);
  const ExactArray spectrum = random_array(half, true, false, 1);
  const ExactArray signal =
      reference_transform(spectrum, spec.axes, spec.lengths, true, DFFT_INVERSE, shape);
  bench.host = {Bytes(packed_bytes(spec.spectrum)), Bytes(packed_bytes(spec.signal)),
                Bytes(transform->workspace_bytes() + 600, std::byte{7})};
  for (std::size_t i = 0; i < spectrum.values.size(); ++i)
    put(DType::complex128, &bench.host[0][16 * i], spectrum.values[i]);
  auto results = bench.after(0, [&](Buffers buffers) {
    transform->run(Direction::inverse, buffers[0], buffers[1], buffers[2] + 1);
  });
  std::fill_n(results[2].begin() + 1, transform->workspace_bytes(), std::byte{7});
  check_elements(bench, results, ArrayView::of(spec.signal, {1}), shape, [&](const Dims& index) {
    return signal.values[(index[0] * 10 + index[1]) * 12 + index[2]] / 120.0L;
  });
}

TEST_CASE("memory that cannot be had is an error, after which the Device goes on") {
  Bench bench;
  dfft_status status = DFFT_OK;
  try {
    bench.device->allocate(Index{1} << 60);
  } catch (const Error& error) {
    status = error.status();
  }
  CHECK(status == DFFT_ERROR_MEMORY);
  CHECK(reinterpret_cast<std::uintptr_t>(bench.device->borrow(100).get()) % kCacheLineBytes == 0);
}

}  // namespace
}  // namespace dfft::test
