// The tables of Bluestein's algorithm, which the host works out. Part of dfft/device.cuh, but any
// C++ compiler takes it by itself.
#pragma once

#include "complex.cuh"
#include "plan.cuh"

namespace dfft::device::detail {

// Of a convolution that holds 2 * length - 2 points. A little more is faster if it has large
// radices.
DFFT_CONSTEXPR int chirp_length(int length) {
  int power = 2;
  while (2 * power < 2 * length - 2) power *= 2;
  if (power >= 1024 && power / 8 * 9 >= 2 * length - 2) return power / 8 * 9;
  if (power >= 256 && power / 2 * 3 >= 2 * length - 2) return power / 2 * 3;
  return 2 * power;
}

#ifndef __CUDACC_RTC__
struct WideComplex {
  long double re;
  long double im;
};

// The DFT of n points that lie `stride` apart, by decimation in time. `roots` has those of the
// outermost length, n * stride.
inline void wide_dft(const WideComplex* from, WideComplex* to, int n, int stride,
                     const Complex<double>* roots) {
  if (n == 1) {
    *to = *from;
    return;
  }
  const int radix = least_factor(n);
  const int rest = n / radix;
  for (int r = 0; r < radix; ++r)
    wide_dft(from + r * stride, to + r * rest, rest, stride * radix, roots);
  for (int k = 0; k < rest; ++k) {
    WideComplex sums[7] = {};
    for (int q = 0; q < radix; ++q) {
      for (int r = 0; r < radix; ++r) {
        const Complex<double> w = roots[r * (k + q * rest) % n * stride];
        const WideComplex x = to[k + r * rest];
        sums[q] = {sums[q].re + (x.re * w.re - x.im * w.im),
                   sums[q].im + (x.re * w.im + x.im * w.re)};
      }
    }
    for (int q = 0; q < radix; ++q) to[k + q * rest] = sums[q];
  }
}

// First the chirp c[j] = exp(-pi i j^2 / length), and then the DFT of conj c[|j|] on `padded`
// points, divided by their number.
template <class T>
void fill_chirp_tables(int length, int padded, Complex<T>* tables) {
  struct Work {
    explicit Work(int n) : roots(new Complex<double>[n]), points(new WideComplex[2 * n]()) {}
    ~Work() {
      delete[] roots;
      delete[] points;
    }
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;

    Complex<double>* roots;
    WideComplex* points;
  } work(padded);
  for (int k = 0; k < padded; ++k) work.roots[k] = root<double>(k, padded);
  for (int j = 0; j < length; ++j) {
    const Complex<double> chirp = root<double>(j * j % (2 * length), 2 * length);
    tables[j] = {static_cast<T>(chirp.re), static_cast<T>(chirp.im)};
    work.points[j] = work.points[(padded - j) % padded] = {chirp.re, -chirp.im};
  }
  WideComplex* response = work.points + padded;
  wide_dft(work.points, response, padded, 1, work.roots);
  for (int k = 0; k < padded; ++k)
    tables[length + k] = {static_cast<T>(response[k].re / padded),
                          static_cast<T>(response[k].im / padded)};
}
#endif

}  // namespace dfft::device::detail
