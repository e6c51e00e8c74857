// Element-wise reductions. A thread takes one pack of 16 bytes from every operand.
#include <cstring>
#include <type_traits>

#include "cuda/kernels/formats.cuh"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/tiling.cuh"

namespace dfft::cuda {
namespace {

struct alignas(kPackBytes) PackedVector {
  std::uint32_t word[4];
};

// `bytes` are left in the array.
__device__ PackedVector load(const std::byte* from, Index bytes) {
  if (bytes >= kPackBytes && is_aligned<PackedVector>(from))
    return *reinterpret_cast<const PackedVector*>(from);
  PackedVector pack = {};
  if (bytes >= kPackBytes && is_aligned<std::uint32_t>(from)) {
    for (int w = 0; w < 4; ++w) pack.word[w] = reinterpret_cast<const std::uint32_t*>(from)[w];
    return pack;
  }
  for (int b = 0; b < kPackBytes; ++b) {
    if (b < bytes) pack.word[b / 4] |= static_cast<std::uint32_t>(from[b]) << b % 4 * 8;
  }
  return pack;
}

__device__ void store(std::byte* to, Index bytes, const PackedVector& pack) {
  if (bytes >= kPackBytes && is_aligned<PackedVector>(to)) {
    *reinterpret_cast<PackedVector*>(to) = pack;
  } else if (bytes >= kPackBytes && is_aligned<std::uint32_t>(to)) {
    for (int w = 0; w < 4; ++w) reinterpret_cast<std::uint32_t*>(to)[w] = pack.word[w];
  } else {
    for (int b = 0; b < kPackBytes; ++b) {
      if (b < bytes) to[b] = static_cast<std::byte>(pack.word[b / 4] >> b % 4 * 8);
    }
  }
}

template <class T>
__device__ T combine(Op op, T a, T b) {
  if (op == Op::min) return b < a || b != b ? b : a;
  if (op == Op::max) return a < b || b != b ? b : a;
  if constexpr (std::is_integral_v<T>) {
    using Wrapping = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    const auto left = static_cast<Wrapping>(a);
    return static_cast<T>(op == Op::prod ? left * b : left + b);
  } else {
    return op == Op::prod ? a * b : a + b;
  }
}

template <class Format>
struct UnpackedVector {
  using Stored = typename Format::Stored;
  using Wide = typename Format::Wide;
  static constexpr int kCount = kPackBytes / sizeof(Stored);

  __device__ static UnpackedVector of(const PackedVector& pack) {
    Stored stored[kCount];
    memcpy(stored, &pack, sizeof pack);
    UnpackedVector numbers;
    for (int i = 0; i < kCount; ++i) numbers.value[i] = Format::widen(stored[i]);
    return numbers;
  }

  __device__ void take_in(const UnpackedVector& next, Op op, bool multiplies_complex) {
    if constexpr (std::is_floating_point_v<Stored>) {
      if (multiplies_complex) {
        for (int i = 0; i < kCount; i += 2) {
          const Complex<Wide> product = Complex<Wide>{value[i], value[i + 1]} *
                                        Complex<Wide>{next.value[i], next.value[i + 1]};
          value[i] = product.re;
          value[i + 1] = product.im;
        }
        return;
      }
    }
    for (int i = 0; i < kCount; ++i) value[i] = combine(op, value[i], next.value[i]);
  }

  __device__ PackedVector finished(const Reduction& reduction) const {
    Stored stored[kCount];
    for (int i = 0; i < kCount; ++i) {
      Wide result = value[i];
      if constexpr (std::is_floating_point_v<Wide>) {
        if (reduction.divisor != 1) result /= static_cast<Wide>(reduction.divisor);
        if (reduction.factor != 1) result *= static_cast<Wide>(reduction.factor);
      }
      stored[i] = Format::narrow(result);
    }
    PackedVector pack;
    memcpy(&pack, stored, sizeof pack);
    return pack;
  }

  Wide value[kCount];
};

template <class Format>
__global__ void reduce(const __grid_constant__ ReduceArguments arguments) {
  using Values = UnpackedVector<Format>;
  const Reduction& reduction = arguments.reduction;
  const bool multiplies_complex =
      reduction.op == Op::prod &&
      (reduction.dtype == DType::complex64 || reduction.dtype == DType::complex128);
  const Index step = Index{gridDim.x} * kBlockThreads * kPackBytes;
  Index at = (Index{blockIdx.x} * kBlockThreads + threadIdx.x) * kPackBytes;
  for (; at < arguments.bytes; at += step) {
    const Index left = arguments.bytes - at;
    Values result{};
    if (arguments.resumes) result = *reinterpret_cast<const Values*>(arguments.carry + 2 * at);
    for (int k = 0; k < arguments.operand_count; ++k) {
      const Values next = Values::of(load(arguments.operands[k] + at, left));
      if (k == 0 && !arguments.resumes) {
        result = next;
      } else {
        result.take_in(next, reduction.op, multiplies_complex);
      }
    }
    if (arguments.out == nullptr) {
      *reinterpret_cast<Values*>(arguments.carry + 2 * at) = result;
    } else {
      store(arguments.out + at, left, result.finished(reduction));
    }
  }
}

auto kernel_for(DType dtype) {
  switch (real_type(dtype)) {
    case DType::float32:
      return reduce<NativeFormat<float>>;
    case DType::float64:
      return reduce<NativeFormat<double>>;
    case DType::float16:
      return reduce<Float16>;
    case DType::bfloat16:
      return reduce<BFloat16>;
    case DType::int8:
      return reduce<NativeFormat<std::int8_t>>;
    case DType::uint8:
      return reduce<NativeFormat<std::uint8_t>>;
    case DType::int32:
      return reduce<NativeFormat<std::int32_t>>;
    case DType::uint32:
      return reduce<NativeFormat<std::uint32_t>>;
    case DType::int64:
      return reduce<NativeFormat<std::int64_t>>;
    default:
      return reduce<NativeFormat<std::uint64_t>>;
  }
}

}  // namespace

cudaError_t load_reductions() {
  return load_kernels(reduce<NativeFormat<float>>, reduce<NativeFormat<double>>, reduce<Float16>,
                      reduce<BFloat16>, reduce<NativeFormat<std::int8_t>>,
                      reduce<NativeFormat<std::uint8_t>>, reduce<NativeFormat<std::int32_t>>,
                      reduce<NativeFormat<std::uint32_t>>, reduce<NativeFormat<std::int64_t>>,
                      reduce<NativeFormat<std::uint64_t>>);
}

cudaError_t launch(const ReduceArguments& arguments, cudaStream_t stream) {
  return launch_tiles(kernel_for(arguments.reduction.dtype),
                      ceil_div(arguments.bytes, kBlockThreads * kPackBytes), arguments, stream);
}

}  // namespace dfft::cuda
