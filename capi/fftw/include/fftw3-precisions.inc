/* Includes the file DFFT_FFTW_DECLARATIONS once for each precision. Not for programs to include.
 * SPDX-License-Identifier: BSD-3-Clause */
#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

#define DFFT_FFTW(name) fftw_##name
#define DFFT_FFTW_REAL double
#include DFFT_FFTW_DECLARATIONS
#undef DFFT_FFTW
#undef DFFT_FFTW_REAL

#define DFFT_FFTW(name) fftwf_##name
#define DFFT_FFTW_REAL float
#include DFFT_FFTW_DECLARATIONS
#undef DFFT_FFTW
#undef DFFT_FFTW_REAL

#define DFFT_FFTW(name) fftwl_##name
#define DFFT_FFTW_REAL long double
#include DFFT_FFTW_DECLARATIONS
#undef DFFT_FFTW
#undef DFFT_FFTW_REAL

#undef DFFT_FFTW_DECLARATIONS
#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif
