// How numbers are stored in a GPU's memory, and what they are computed in. NVRTC has no header for
// half precision, and the simulator compiles this for the host.
#pragma once

namespace dfft::cuda {

template <class T>
struct NativeFormat {
  using Stored = T;
  using Wide = T;
  __device__ static Wide widen(Stored value) { return value; }
  __device__ static Stored narrow(Wide value) { return value; }
};

// Both round to nearest, ties to even.
struct Float16 {
  using Stored = unsigned short;
  using Wide = float;
#ifdef __CUDACC__
  __device__ static Wide widen(Stored bits) {
    Wide value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
  __device__ static Stored narrow(Wide value) {
    Stored bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
#else
  static Wide widen(Stored bits) { return __builtin_bit_cast(_Float16, bits); }
  static Stored narrow(Wide value) {
    return __builtin_bit_cast(Stored, static_cast<_Float16>(value));
  }
#endif
};

struct BFloat16 {
  using Stored = unsigned short;
  using Wide = float;
  __device__ static Wide widen(Stored bits) {
    return __builtin_bit_cast(Wide, unsigned{bits} << 16);
  }
  __device__ static Stored narrow(Wide value) {
    const auto word = __builtin_bit_cast(unsigned, value);
    return (value != value ? word | 0x400000 : word + 0x7fff + (word >> 16 & 1)) >> 16;
  }
};

}  // namespace dfft::cuda
