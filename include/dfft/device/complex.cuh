// Complex numbers, and roots of unity that the compiler works out. Part of dfft/device.cuh.
#pragma once

// An array stays in registers only if every loop over it is unrolled and every call inlined.
#ifdef __CUDACC__
#define DFFT_UNROLL _Pragma("unroll")
#define DFFT_DEVICE __device__ __forceinline__
#define DFFT_CONSTEXPR __host__ __device__ constexpr
#define DFFT_SHARED __shared__
#else
#define DFFT_UNROLL
#define DFFT_DEVICE inline
#define DFFT_CONSTEXPR constexpr
#define DFFT_SHARED
#endif

namespace dfft::device {

// Laid out and aligned as float2 or double2.
template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;
};

template <class T>
DFFT_CONSTEXPR Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class T>
DFFT_CONSTEXPR Complex<T> operator-(Complex<T> a, Complex<T> b) {
  return {a.re - b.re, a.im - b.im};
}

template <class T>
DFFT_CONSTEXPR Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class T>
DFFT_CONSTEXPR Complex<T> operator*(T factor, Complex<T> a) {
  return {factor * a.re, factor * a.im};
}

template <class T>
DFFT_CONSTEXPR Complex<T> conj(Complex<T> a) {
  return {a.re, -a.im};
}

namespace detail {

template <class T>
DFFT_CONSTEXPR Complex<T> times_minus_i(Complex<T> a) {
  return {a.im, -a.re};
}

// By value: `?:` on two elements of an array chooses an address, which takes it out of registers.
template <class T>
DFFT_CONSTEXPR Complex<T> choose(bool first, Complex<T> a, Complex<T> b) {
  return {first ? a.re : b.re, first ? a.im : b.im};
}

// exp(-2 pi i k / n) for k in [0, n), by Taylor's series around the nearest quarter turn.
template <class T>
DFFT_CONSTEXPR Complex<T> root(int k, int n) {
  const int quarters = (8 * k + n) / (2 * n);
  const double x = 1.5707963267948966192 * (4 * k - quarters * n) / n;
  const double y = x * x;
  const double sin_tail = 1 - y / 110 * (1 - y / 156 * (1 - y / 210 * (1 - y / 272)));
  const double cos_tail = 1 - y / 90 * (1 - y / 132 * (1 - y / 182 * (1 - y / 240)));
  const auto s =
      static_cast<T>(x - x * y / 6 * (1 - y / 20 * (1 - y / 42 * (1 - y / 72 * sin_tail))));
  const auto c = static_cast<T>(1 - y / 2 * (1 - y / 12 * (1 - y / 30 * (1 - y / 56 * cos_tail))));
  if (quarters == 1) return {-s, -c};
  if (quarters == 2) return {-c, s};
  if (quarters == 3) return {s, c};
  return {c, -s};
}

// It has no constructor, which CUDA 12.0 would refuse in a static variable.
template <class T, int kRows, int kColumns>
struct Table {
  Complex<T> at[kRows][kColumns];
};

// at[r][k] = exp(-2 pi i (r + 1) k / kOf), or with 2^r for r + 1 if kDoubles.
template <class T, int kOf, int kRows = 1, int kColumns = kOf, bool kDoubles = false>
DFFT_CONSTEXPR Table<T, kRows, kColumns> roots() {
  Table<T, kRows, kColumns> table = {};
  for (int r = 0; r < kRows; ++r) {
    for (int k = 0; k < kColumns; ++k)
      table.at[r][k] = root<T>((kDoubles ? 1 << r : r + 1) * k, kOf);
  }
  return table;
}

// A load that stays behind the last barrier. One of constant data would be moved ahead, and its
// value kept for the next call, until the twiddles spill from the registers.
template <class T>
DFFT_DEVICE Complex<T> load_late(const Complex<T>& value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == sizeof(float)) {
    const float2 pair = __ldca(reinterpret_cast<const float2*>(&value));
    return {pair.x, pair.y};
  } else {
    const double2 pair = __ldca(reinterpret_cast<const double2*>(&value));
    return {pair.x, pair.y};
  }
#else
  return value;
#endif
}

// The table lies in global memory, where neighbouring threads read neighbouring columns at once.
// Constant memory would serve them one by one. A lone thread's columns are constants.
template <class T, int kOf, int kRows, int kColumns, bool kAlone = false, bool kDoubles = false>
DFFT_DEVICE Complex<T> twiddle(int row, unsigned column) {
  static constexpr auto kTable = roots<T, kOf, kRows, kColumns, kDoubles>();
  return kAlone ? kTable.at[row][column] : load_late(kTable.at[row][column]);
}

}  // namespace detail
}  // namespace dfft::device
