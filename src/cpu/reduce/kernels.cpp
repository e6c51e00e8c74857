// Compiled once for each instruction set.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cpu/reduce/formats.hpp"
#include "cpu/reduce/reduce.hpp"

namespace dfft::cpu {
namespace {

using namespace DFFT_ISA::formats;
namespace hn = hwy::HWY_NAMESPACE;

using Operands = std::span<const std::byte* const>;

template <class T>
struct Complex {
  using Real = T;
  using Parts = typename VectorOf<T>::Type;
  static constexpr int kLanes = kVectorBytes / sizeof(T);

  struct Packed {
    T parts[kLanes][2];
  };

  struct SplitComplex {
    Parts re;
    Parts im;

    HWY_INLINE SplitComplex operator*(const SplitComplex& other) const {
      return {re * other.re - im * other.im, re * other.im + im * other.re};
    }
    HWY_INLINE SplitComplex operator*(T factor) const { return {re * factor, im * factor}; }
    HWY_INLINE SplitComplex operator/(T divisor) const { return {re / divisor, im / divisor}; }
  };

  static HWY_INLINE SplitComplex unpack(const Packed& numbers) {
    SplitComplex split{};
    for (int lane = 0; lane < kLanes; ++lane) {
      split.re[lane] = numbers.parts[lane][0];
      split.im[lane] = numbers.parts[lane][1];
    }
    return split;
  }

  static HWY_INLINE Packed pack(const SplitComplex& split) {
    Packed numbers;
    for (int lane = 0; lane < kLanes; ++lane) {
      numbers.parts[lane][0] = split.re[lane];
      numbers.parts[lane][1] = split.im[lane];
    }
    return numbers;
  }
};

template <Op kOp, class Values>
HWY_INLINE Values combine(const Values& a, const Values& b) {
  if constexpr (kOp == Op::sum) {
    return a + b;
  } else if constexpr (kOp == Op::prod) {
    return a * b;
  } else {
    const auto b_is_nan = b != b;  // NOLINT(misc-redundant-expression)
    return ((kOp == Op::min ? b < a : b > a) | b_is_nan) ? b : a;
  }
}

// Reduces the bytes `range` of the operands into `out`. The tail is a padded vector, so an
// element's bits do not depend on where it lies.
template <class Format, Op kOp>
void reduce_range(const Reduction& reduction, Operands operands, Range range, std::byte* out) {
  using Packed = typename Format::Packed;
  using Real = typename Format::Real;
  const bool scales = reduction.scales();
  const double divisor = reduction.divisor;
  const double factor = reduction.factor;
  const auto reduce_vector = [=](Index at, std::size_t bytes) __attribute__((always_inline)) {
    const auto load = [=](const std::byte* operand) __attribute__((always_inline)) {
      Packed packed{};
      std::memcpy(&packed, operand + at, bytes);
      return Format::unpack(packed);
    };
    auto result = load(operands[0]);
    for (const std::byte* operand : operands.subspan(1)) {
      result = combine<kOp>(result, load(operand));
    }
    if constexpr (std::is_floating_point_v<Real>) {
      if (scales) result = result / static_cast<Real>(divisor) * static_cast<Real>(factor);
    }
    const Packed packed = Format::pack(result);
    std::memcpy(out + (at - range.begin), &packed, bytes);
  };
  constexpr Index kStep = sizeof(Packed);
  Index at = range.begin;
  for (; at + kStep <= range.end; at += kStep) reduce_vector(at, kStep);
  if (at < range.end) reduce_vector(at, range.end - at);
}

using ReduceFunction = void (*)(const Reduction&, Operands, Range, std::byte*);

// Signed sums and products are those of `Wrapping`, the unsigned type.
template <class Format, class Wrapping = Format>
ReduceFunction kernel_for(Op op) {
  if (op == Op::min) return reduce_range<Format, Op::min>;
  if (op == Op::max) return reduce_range<Format, Op::max>;
  return op == Op::prod ? reduce_range<Wrapping, Op::prod> : reduce_range<Wrapping, Op::sum>;
}

template <class T>
ReduceFunction complex_kernel_for(Op op) {
  return op == Op::prod ? reduce_range<Complex<T>, Op::prod>
                        : reduce_range<NativeFormat<T>, Op::sum>;
}

struct KernelChoice {
  ReduceFunction kernel;
  Index element_bytes;
};

KernelChoice choose(DType dtype, Op op) {
  switch (dtype) {
    case DType::float32:
      return {kernel_for<NativeFormat<float>>(op), 4};
    case DType::float64:
      return {kernel_for<NativeFormat<double>>(op), 8};
    case DType::complex64:
      return {complex_kernel_for<float>(op), 8};
    case DType::complex128:
      return {complex_kernel_for<double>(op), 16};
    case DType::float16:
      return {kernel_for<Float16>(op), 2};
    case DType::bfloat16:
      return {kernel_for<BFloat16>(op), 2};
    case DType::int8:
      return {kernel_for<NativeFormat<std::int8_t>, NativeFormat<std::uint8_t>>(op), 1};
    case DType::uint8:
      return {kernel_for<NativeFormat<std::uint8_t>>(op), 1};
    case DType::int32:
      return {kernel_for<NativeFormat<std::int32_t>, NativeFormat<std::uint32_t>>(op), 4};
    case DType::uint32:
      return {kernel_for<NativeFormat<std::uint32_t>>(op), 4};
    case DType::int64:
      return {kernel_for<NativeFormat<std::int64_t>, NativeFormat<std::uint64_t>>(op), 8};
    case DType::uint64:
      break;
  }
  return {kernel_for<NativeFormat<std::uint64_t>>(op), 8};
}

// The whole cache lines within `bytes` bytes at `address`, relative to it.
Range whole_lines(const std::byte* address, Index bytes) {
  const auto gap = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(address) % kCacheLineBytes);
  const Index begin = HWY_MIN(gap, bytes);
  return {begin, bytes - (bytes - begin) % kCacheLineBytes};
}

HWY_INLINE void stream_lines(const std::byte* from, std::byte* to, Index bytes) {
  const hn::ScalableTag<std::uint64_t> tag;
  for (Index at = 0; at < bytes; at += hn::Lanes(tag) * sizeof(std::uint64_t)) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const std::uint64_t*>(from + at)), tag,
               reinterpret_cast<std::uint64_t*>(to + at));
  }
}

void reduce(const Reduction& reduction, Operands operands, std::byte* out, Index count,
            StoreMode store) {
  const auto [kernel, element_bytes] = choose(reduction.dtype, reduction.op);
  const Index bytes = count * element_bytes;
  if (store == StoreMode::cached || reinterpret_cast<std::uintptr_t>(out) % element_bytes != 0) {
    return kernel(reduction, operands, {0, bytes}, out);
  }
  constexpr Index kPieceBytes = 512;
  alignas(kCacheLineBytes) std::byte piece[kPieceBytes];
  const Range lines = whole_lines(out, bytes);
  kernel(reduction, operands, {0, lines.begin}, out);
  for (Index at = lines.begin; at < lines.end; at += kPieceBytes) {
    const Index end = HWY_MIN(at + kPieceBytes, lines.end);
    kernel(reduction, operands, {at, end}, piece);
    stream_lines(piece, out + at, end - at);
  }
  kernel(reduction, operands, {lines.end, bytes}, out + lines.end);
  hwy::FlushStream();
}

void copy(const std::byte* from, std::byte* to, Index bytes, StoreMode store) {
  if (store == StoreMode::cached) {
    std::memcpy(to, from, bytes);
    return;
  }
  const Range lines = whole_lines(to, bytes);
  std::memcpy(to, from, lines.begin);
  stream_lines(from + lines.begin, to + lines.begin, lines.end - lines.begin);
  std::memcpy(to + lines.end, from + lines.end, bytes - lines.end);
  hwy::FlushStream();
}

}  // namespace

template <>
const ReduceKernels& reduce_kernels_for<Isa::DFFT_ISA>() {
  static constexpr ReduceKernels kKernels = {reduce, copy};
  return kKernels;
}

}  // namespace dfft::cpu
