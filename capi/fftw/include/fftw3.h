/* dfft's declarations of the interface of FFTW 3.3. FFTW's manual describes the functions.
 *
 * dfft provides double (fftw_) and single (fftwf_) precision. Long double (fftwl_) is declared for
 * programs that take it from FFTW itself.
 *
 * SPDX-License-Identifier: BSD-3-Clause
 */
#ifndef FFTW3_H
#define FFTW3_H

#include <stddef.h>
#include <stdio.h>

/* The sign of the exponent */
#define FFTW_FORWARD (-1)
#define FFTW_BACKWARD 1

/* Planners' flags. None changes what dfft does: it times nothing, and keeps every input. */
#define FFTW_MEASURE 0x0u
#define FFTW_DESTROY_INPUT 0x1u
#define FFTW_UNALIGNED 0x2u
#define FFTW_CONSERVE_MEMORY 0x4u
#define FFTW_EXHAUSTIVE 0x8u
#define FFTW_PRESERVE_INPUT 0x10u
#define FFTW_PATIENT 0x20u
#define FFTW_ESTIMATE 0x40u
#define FFTW_ESTIMATE_PATIENT 0x80u
#define FFTW_BELIEVE_PCOST 0x100u
#define FFTW_NO_DFT_R2HC 0x200u
#define FFTW_NO_NONTHREADED 0x400u
#define FFTW_NO_BUFFERING 0x800u
#define FFTW_NO_INDIRECT_OP 0x1000u
#define FFTW_ALLOW_LARGE_GENERIC 0x2000u
#define FFTW_NO_RANK_SPLITS 0x4000u
#define FFTW_NO_VRANK_SPLITS 0x8000u
#define FFTW_NO_VRECURSE 0x10000u
#define FFTW_NO_SIMD 0x20000u
#define FFTW_NO_SLOW 0x40000u
#define FFTW_NO_FIXED_RADIX_LARGE_N 0x80000u
#define FFTW_ALLOW_PRUNING 0x100000u
#define FFTW_WISDOM_ONLY 0x200000u

#define FFTW_NO_TIMELIMIT (-1.0)

enum dfft_fftw_kind {
  FFTW_R2HC = 0,
  FFTW_HC2R = 1,
  FFTW_DHT = 2,
  FFTW_REDFT00 = 3,
  FFTW_REDFT01 = 4,
  FFTW_REDFT10 = 5,
  FFTW_REDFT11 = 6,
  FFTW_RODFT00 = 7,
  FFTW_RODFT01 = 8,
  FFTW_RODFT10 = 9,
  FFTW_RODFT11 = 10
};

/* An axis of a guru plan: its extent, and its strides in the input and the output. */
struct dfft_fftw_iodim {
  int n, is, os;
};
struct dfft_fftw_iodim64 {
  ptrdiff_t n, is, os;
};

#define DFFT_FFTW_DECLARATIONS "fftw3-serial.inc"
#include "fftw3-precisions.inc"

#endif /* FFTW3_H */
