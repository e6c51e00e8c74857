// What NVRTC declares by itself. The simulated one includes this ahead of each source.
#pragma once

#include "intrinsics.hpp"

#define __CUDACC_RTC__

#define SIMULATOR_MATH(name, parameters, arguments)                             \
  inline float name parameters(float) { return __builtin_##name##f arguments; } \
  inline double name parameters(double) { return __builtin_##name arguments; }
#define SIMULATOR_ONE(T) (T x)
#define SIMULATOR_TWO(T) (T x, T y)
#define SIMULATOR_THREE(T) (T x, T y, T z)
#define SIMULATOR_SCALED(T) (T x, int exponent)
#define SIMULATOR_SPLIT(T) (T x, int* exponent)
SIMULATOR_MATH(log, SIMULATOR_ONE, (x))
SIMULATOR_MATH(rint, SIMULATOR_ONE, (x))
SIMULATOR_MATH(sqrt, SIMULATOR_ONE, (x))
SIMULATOR_MATH(atan2, SIMULATOR_TWO, (x, y))
SIMULATOR_MATH(fmax, SIMULATOR_TWO, (x, y))
SIMULATOR_MATH(fmin, SIMULATOR_TWO, (x, y))
SIMULATOR_MATH(fma, SIMULATOR_THREE, (x, y, z))
SIMULATOR_MATH(ldexp, SIMULATOR_SCALED, (x, exponent))
SIMULATOR_MATH(frexp, SIMULATOR_SPLIT, (x, exponent))

inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<unsigned __int128>(a) * b >> 64);
}

// Only one thread runs at a time.
template <class T>
void atomicMax(T* address, T value) {
  if (value > *address) *address = value;
}
template <class T>
void atomicMin(T* address, T value) {
  if (value < *address) *address = value;
}

namespace simulator {

template <auto kKernel, class Arguments>
constexpr Entry entry_of(void (* /*kernel*/)(Arguments), unsigned most_threads) {
  return {[](const void* arguments) { kKernel(*static_cast<const Arguments*>(arguments)); },
          sizeof(Arguments), most_threads};
}

}  // namespace simulator
