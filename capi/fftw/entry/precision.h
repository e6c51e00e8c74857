/* The entry points are compiled once for each precision. FFTW's headers declare them. */
#ifndef DFFT_FFTW_PRECISION_H
#define DFFT_FFTW_PRECISION_H

#include <fftw3.h>

#include "../core/core.h"

#if DFFT_FFTW_SINGLE
#define API(name) fftwf_##name
#define PRECISION kSingle
#define LEGACY_NAME(name) sfftw_##name
typedef float Real;
#else
#define API(name) fftw_##name
#define PRECISION kDouble
#define LEGACY_NAME(name) dfftw_##name
typedef double Real;
#endif

typedef API(complex) Complex;
typedef API(plan) Plan;
typedef API(r2r_kind) Kind;

/* Opens a subroutine of the legacy Fortran interface. Compilers append one underscore or two. */
#define QUOTED(text) #text
#define NAME_OF(symbol) QUOTED(symbol)
#define SUBROUTINE(name, ...)                                \
  DFFT_API void LEGACY_NAME(name##__)(__VA_ARGS__)           \
      __attribute__((alias(NAME_OF(LEGACY_NAME(name##_))))); \
  DFFT_API void LEGACY_NAME(name##_)(__VA_ARGS__)

static inline Call call_of(Family family, void* in, void* out) {
  return (Call){.precision = PRECISION, .family = family, .arrays = {in, NULL, out, NULL}};
}

static inline Call dft(Complex* in, Complex* out, int sign) {
  Call call = call_of(kComplexToComplex, in, out);
  call.sign = sign;
  return call;
}

static inline Call r2c(Real* in, Complex* out) { return call_of(kRealToComplex, in, out); }

static inline Call c2r(Complex* in, Real* out) { return call_of(kComplexToReal, in, out); }

static inline Call r2r(Real* in, Real* out, const Kind* kinds) {
  Call call = call_of(kRealToReal, in, out);
  call.kinds = kinds;
  return call;
}

static inline Call split(Family family, Real* ri, Real* ii, Real* ro, Real* io) {
  return (Call){PRECISION, family, FFTW_FORWARD, .split = true, .arrays = {ri, ii, ro, io}};
}

/* The basic interface. */
static inline Plan plan_packed(Call call, int rank, const int* n) {
  const Embedding packed = {NULL, 1, 1};
  return dfft_fftw_plan_many(call, rank, n, 1, packed, packed);
}

#endif /* DFFT_FFTW_PRECISION_H */
