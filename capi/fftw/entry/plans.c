/* FFTW's planners and executors. No flag matters to dfft. */
#include "precision.h"

static GuruAxes guru_axes(int rank, const API(iodim) * dims) {
  if (rank <= 0) return (GuruAxes){.rank = rank};
  return (GuruAxes){rank, &dims->n, &dims->is, &dims->os, sizeof *dims / sizeof dims->n};
}

/* The parameters that the planners of each interface start with, and the call that they make. */
#define GURU int rank, const API(iodim) * dims, int batch_rank, const API(iodim) * batch
#define PLAN_GURU(call) \
  dfft_fftw_plan_guru(call, guru_axes(rank, dims), guru_axes(batch_rank, batch))
#define GURU64 int rank, const API(iodim64) * dims, int batch_rank, const API(iodim64) * batch
#define PLAN_GURU64(call) dfft_fftw_plan_guru64(call, rank, dims, batch_rank, batch, NULL)
#define MANY(In, Out)                                                                              \
  int rank, const int *n, int howmany, In in, const int *inembed, int istride, int idist, Out out, \
      const int *onembed, int ostride, int odist
#define PLAN_MANY(call)                                                             \
  dfft_fftw_plan_many(call, rank, n, howmany, (Embedding){inembed, istride, idist}, \
                      (Embedding){onembed, ostride, odist})

void API(execute)(Plan p) { dfft_fftw_execute(p, NULL); }

/* ---- Complex to complex ---- */

Plan API(plan_dft_1d)(int n0, Complex* in, Complex* out, int sign, unsigned flags) {
  return plan_packed(dft(in, out, sign), 1, &n0);
}
Plan API(plan_dft_2d)(int n0, int n1, Complex* in, Complex* out, int sign, unsigned flags) {
  return plan_packed(dft(in, out, sign), 2, (int[]){n0, n1});
}
Plan API(plan_dft_3d)(int n0, int n1, int n2, Complex* in, Complex* out, int sign, unsigned flags) {
  return plan_packed(dft(in, out, sign), 3, (int[]){n0, n1, n2});
}
Plan API(plan_dft)(int rank, const int* n, Complex* in, Complex* out, int sign, unsigned flags) {
  return plan_packed(dft(in, out, sign), rank, n);
}
Plan API(plan_many_dft)(MANY(Complex*, Complex*), int sign, unsigned flags) {
  return PLAN_MANY(dft(in, out, sign));
}
Plan API(plan_guru_dft)(GURU, Complex* in, Complex* out, int sign, unsigned flags) {
  return PLAN_GURU(dft(in, out, sign));
}
Plan API(plan_guru_split_dft)(GURU, Real* ri, Real* ii, Real* ro, Real* io, unsigned flags) {
  return PLAN_GURU(split(kComplexToComplex, ri, ii, ro, io));
}
Plan API(plan_guru64_dft)(GURU64, Complex* in, Complex* out, int sign, unsigned flags) {
  return PLAN_GURU64(dft(in, out, sign));
}
Plan API(plan_guru64_split_dft)(GURU64, Real* ri, Real* ii, Real* ro, Real* io, unsigned flags) {
  return PLAN_GURU64(split(kComplexToComplex, ri, ii, ro, io));
}
void API(execute_dft)(Plan p, Complex* in, Complex* out) {
  dfft_fftw_execute(p, &(Arrays){in, NULL, out, NULL});
}
void API(execute_split_dft)(Plan p, Real* ri, Real* ii, Real* ro, Real* io) {
  dfft_fftw_execute(p, &(Arrays){ri, ii, ro, io});
}

/* ---- Real to complex ---- */

Plan API(plan_dft_r2c_1d)(int n0, Real* in, Complex* out, unsigned flags) {
  return plan_packed(r2c(in, out), 1, &n0);
}
Plan API(plan_dft_r2c_2d)(int n0, int n1, Real* in, Complex* out, unsigned flags) {
  return plan_packed(r2c(in, out), 2, (int[]){n0, n1});
}
Plan API(plan_dft_r2c_3d)(int n0, int n1, int n2, Real* in, Complex* out, unsigned flags) {
  return plan_packed(r2c(in, out), 3, (int[]){n0, n1, n2});
}
Plan API(plan_dft_r2c)(int rank, const int* n, Real* in, Complex* out, unsigned flags) {
  return plan_packed(r2c(in, out), rank, n);
}
Plan API(plan_many_dft_r2c)(MANY(Real*, Complex*), unsigned flags) {
  return PLAN_MANY(r2c(in, out));
}
Plan API(plan_guru_dft_r2c)(GURU, Real* in, Complex* out, unsigned flags) {
  return PLAN_GURU(r2c(in, out));
}
Plan API(plan_guru_split_dft_r2c)(GURU, Real* in, Real* ro, Real* io, unsigned flags) {
  return PLAN_GURU(split(kRealToComplex, in, NULL, ro, io));
}
Plan API(plan_guru64_dft_r2c)(GURU64, Real* in, Complex* out, unsigned flags) {
  return PLAN_GURU64(r2c(in, out));
}
Plan API(plan_guru64_split_dft_r2c)(GURU64, Real* in, Real* ro, Real* io, unsigned flags) {
  return PLAN_GURU64(split(kRealToComplex, in, NULL, ro, io));
}
void API(execute_dft_r2c)(Plan p, Real* in, Complex* out) {
  dfft_fftw_execute(p, &(Arrays){in, NULL, out, NULL});
}
void API(execute_split_dft_r2c)(Plan p, Real* in, Real* ro, Real* io) {
  dfft_fftw_execute(p, &(Arrays){in, NULL, ro, io});
}

/* ---- Complex to real ---- */

Plan API(plan_dft_c2r_1d)(int n0, Complex* in, Real* out, unsigned flags) {
  return plan_packed(c2r(in, out), 1, &n0);
}
Plan API(plan_dft_c2r_2d)(int n0, int n1, Complex* in, Real* out, unsigned flags) {
  return plan_packed(c2r(in, out), 2, (int[]){n0, n1});
}
Plan API(plan_dft_c2r_3d)(int n0, int n1, int n2, Complex* in, Real* out, unsigned flags) {
  return plan_packed(c2r(in, out), 3, (int[]){n0, n1, n2});
}
Plan API(plan_dft_c2r)(int rank, const int* n, Complex* in, Real* out, unsigned flags) {
  return plan_packed(c2r(in, out), rank, n);
}
Plan API(plan_many_dft_c2r)(MANY(Complex*, Real*), unsigned flags) {
  return PLAN_MANY(c2r(in, out));
}
Plan API(plan_guru_dft_c2r)(GURU, Complex* in, Real* out, unsigned flags) {
  return PLAN_GURU(c2r(in, out));
}
Plan API(plan_guru_split_dft_c2r)(GURU, Real* ri, Real* ii, Real* out, unsigned flags) {
  return PLAN_GURU(split(kComplexToReal, ri, ii, out, NULL));
}
Plan API(plan_guru64_dft_c2r)(GURU64, Complex* in, Real* out, unsigned flags) {
  return PLAN_GURU64(c2r(in, out));
}
Plan API(plan_guru64_split_dft_c2r)(GURU64, Real* ri, Real* ii, Real* out, unsigned flags) {
  return PLAN_GURU64(split(kComplexToReal, ri, ii, out, NULL));
}
void API(execute_dft_c2r)(Plan p, Complex* in, Real* out) {
  dfft_fftw_execute(p, &(Arrays){in, NULL, out, NULL});
}
void API(execute_split_dft_c2r)(Plan p, Real* ri, Real* ii, Real* out) {
  dfft_fftw_execute(p, &(Arrays){ri, ii, out, NULL});
}

/* ---- Real to real ---- */

Plan API(plan_r2r_1d)(int n0, Real* in, Real* out, Kind kind0, unsigned flags) {
  return plan_packed(r2r(in, out, &kind0), 1, &n0);
}
Plan API(plan_r2r_2d)(int n0, int n1, Real* in, Real* out, Kind kind0, Kind kind1, unsigned flags) {
  return plan_packed(r2r(in, out, (Kind[]){kind0, kind1}), 2, (int[]){n0, n1});
}
Plan API(plan_r2r_3d)(int n0, int n1, int n2, Real* in, Real* out, Kind kind0, Kind kind1,
                      Kind kind2, unsigned flags) {
  return plan_packed(r2r(in, out, (Kind[]){kind0, kind1, kind2}), 3, (int[]){n0, n1, n2});
}
Plan API(plan_r2r)(int rank, const int* n, Real* in, Real* out, const Kind* kind, unsigned flags) {
  return plan_packed(r2r(in, out, kind), rank, n);
}
Plan API(plan_many_r2r)(MANY(Real*, Real*), const Kind* kind, unsigned flags) {
  return PLAN_MANY(r2r(in, out, kind));
}
Plan API(plan_guru_r2r)(GURU, Real* in, Real* out, const Kind* kind, unsigned flags) {
  return PLAN_GURU(r2r(in, out, kind));
}
Plan API(plan_guru64_r2r)(GURU64, Real* in, Real* out, const Kind* kind, unsigned flags) {
  return PLAN_GURU64(r2r(in, out, kind));
}
void API(execute_r2r)(Plan p, Real* in, Real* out) {
  dfft_fftw_execute(p, &(Arrays){in, NULL, out, NULL});
}
