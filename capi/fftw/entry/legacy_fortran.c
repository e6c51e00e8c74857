/* The legacy Fortran interface: arguments are addresses, results come first, and arrays are
 * column-major. */
#include "precision.h"

static Call fortran(Call call) {
  call.column_major = true;
  return call;
}

/* The parameters that the planners of each interface start with, and the call that they make. */
#define LEGACY_GURU                                                                           \
  Plan *p, int *rank, int *n, int *is, int *os, int *batch_rank, int *batch_n, int *batch_is, \
      int *batch_os
#define PLAN_LEGACY_GURU(call)                                        \
  dfft_fftw_plan_guru(fortran(call), (GuruAxes){*rank, n, is, os, 1}, \
                      (GuruAxes){*batch_rank, batch_n, batch_is, batch_os, 1})
#define LEGACY_MANY(In, Out)                                                               \
  Plan *p, int *rank, int *n, int *howmany, In in, int *inembed, int *istride, int *idist, \
      Out out, int *onembed, int *ostride, int *odist
#define PLAN_LEGACY_MANY(call)                                                                   \
  dfft_fftw_plan_many(fortran(call), *rank, n, *howmany, (Embedding){inembed, *istride, *idist}, \
                      (Embedding){onembed, *ostride, *odist})

/* ---- Complex to complex ---- */

SUBROUTINE(plan_dft_1d, Plan* p, int* n0, Complex* in, Complex* out, int* sign, int* flags) {
  *p = plan_packed(fortran(dft(in, out, *sign)), 1, n0);
}
SUBROUTINE(plan_dft_2d, Plan* p, int* n0, int* n1, Complex* in, Complex* out, int* sign,
           int* flags) {
  *p = plan_packed(fortran(dft(in, out, *sign)), 2, (int[]){*n0, *n1});
}
SUBROUTINE(plan_dft_3d, Plan* p, int* n0, int* n1, int* n2, Complex* in, Complex* out, int* sign,
           int* flags) {
  *p = plan_packed(fortran(dft(in, out, *sign)), 3, (int[]){*n0, *n1, *n2});
}
SUBROUTINE(plan_dft, Plan* p, int* rank, int* n, Complex* in, Complex* out, int* sign, int* flags) {
  *p = plan_packed(fortran(dft(in, out, *sign)), *rank, n);
}
SUBROUTINE(plan_many_dft, LEGACY_MANY(Complex*, Complex*), int* sign, int* flags) {
  *p = PLAN_LEGACY_MANY(dft(in, out, *sign));
}
SUBROUTINE(plan_guru_dft, LEGACY_GURU, Complex* in, Complex* out, int* sign, int* flags) {
  *p = PLAN_LEGACY_GURU(dft(in, out, *sign));
}
SUBROUTINE(plan_guru_split_dft, LEGACY_GURU, Real* ri, Real* ii, Real* ro, Real* io, int* flags) {
  *p = PLAN_LEGACY_GURU(split(kComplexToComplex, ri, ii, ro, io));
}
SUBROUTINE(execute_dft, Plan* p, Complex* in, Complex* out) { API(execute_dft)(*p, in, out); }
SUBROUTINE(execute_split_dft, Plan* p, Real* ri, Real* ii, Real* ro, Real* io) {
  API(execute_split_dft)(*p, ri, ii, ro, io);
}

/* ---- Real to complex ---- */

SUBROUTINE(plan_dft_r2c_1d, Plan* p, int* n0, Real* in, Complex* out, int* flags) {
  *p = plan_packed(fortran(r2c(in, out)), 1, n0);
}
SUBROUTINE(plan_dft_r2c_2d, Plan* p, int* n0, int* n1, Real* in, Complex* out, int* flags) {
  *p = plan_packed(fortran(r2c(in, out)), 2, (int[]){*n0, *n1});
}
SUBROUTINE(plan_dft_r2c_3d, Plan* p, int* n0, int* n1, int* n2, Real* in, Complex* out,
           int* flags) {
  *p = plan_packed(fortran(r2c(in, out)), 3, (int[]){*n0, *n1, *n2});
}
SUBROUTINE(plan_dft_r2c, Plan* p, int* rank, int* n, Real* in, Complex* out, int* flags) {
  *p = plan_packed(fortran(r2c(in, out)), *rank, n);
}
SUBROUTINE(plan_many_dft_r2c, LEGACY_MANY(Real*, Complex*), int* flags) {
  *p = PLAN_LEGACY_MANY(r2c(in, out));
}
SUBROUTINE(plan_guru_dft_r2c, LEGACY_GURU, Real* in, Complex* out, int* flags) {
  *p = PLAN_LEGACY_GURU(r2c(in, out));
}
SUBROUTINE(plan_guru_split_dft_r2c, LEGACY_GURU, Real* in, Real* ro, Real* io, int* flags) {
  *p = PLAN_LEGACY_GURU(split(kRealToComplex, in, NULL, ro, io));
}
SUBROUTINE(execute_dft_r2c, Plan* p, Real* in, Complex* out) { API(execute_dft_r2c)(*p, in, out); }
SUBROUTINE(execute_split_dft_r2c, Plan* p, Real* in, Real* ro, Real* io) {
  API(execute_split_dft_r2c)(*p, in, ro, io);
}

/* ---- Complex to real ---- */

SUBROUTINE(plan_dft_c2r_1d, Plan* p, int* n0, Complex* in, Real* out, int* flags) {
  *p = plan_packed(fortran(c2r(in, out)), 1, n0);
}
SUBROUTINE(plan_dft_c2r_2d, Plan* p, int* n0, int* n1, Complex* in, Real* out, int* flags) {
  *p = plan_packed(fortran(c2r(in, out)), 2, (int[]){*n0, *n1});
}
SUBROUTINE(plan_dft_c2r_3d, Plan* p, int* n0, int* n1, int* n2, Complex* in, Real* out,
           int* flags) {
  *p = plan_packed(fortran(c2r(in, out)), 3, (int[]){*n0, *n1, *n2});
}
SUBROUTINE(plan_dft_c2r, Plan* p, int* rank, int* n, Complex* in, Real* out, int* flags) {
  *p = plan_packed(fortran(c2r(in, out)), *rank, n);
}
SUBROUTINE(plan_many_dft_c2r, LEGACY_MANY(Complex*, Real*), int* flags) {
  *p = PLAN_LEGACY_MANY(c2r(in, out));
}
SUBROUTINE(plan_guru_dft_c2r, LEGACY_GURU, Complex* in, Real* out, int* flags) {
  *p = PLAN_LEGACY_GURU(c2r(in, out));
}
SUBROUTINE(plan_guru_split_dft_c2r, LEGACY_GURU, Real* ri, Real* ii, Real* out, int* flags) {
  *p = PLAN_LEGACY_GURU(split(kComplexToReal, ri, ii, out, NULL));
}
SUBROUTINE(execute_dft_c2r, Plan* p, Complex* in, Real* out) { API(execute_dft_c2r)(*p, in, out); }
SUBROUTINE(execute_split_dft_c2r, Plan* p, Real* ri, Real* ii, Real* out) {
  API(execute_split_dft_c2r)(*p, ri, ii, out);
}

/* ---- Real to real ---- */

SUBROUTINE(plan_r2r_1d, Plan* p, int* n0, Real* in, Real* out, Kind* kind0, int* flags) {
  *p = plan_packed(fortran(r2r(in, out, kind0)), 1, n0);
}
SUBROUTINE(plan_r2r_2d, Plan* p, int* n0, int* n1, Real* in, Real* out, Kind* kind0, Kind* kind1,
           int* flags) {
  *p = plan_packed(fortran(r2r(in, out, (Kind[]){*kind0, *kind1})), 2, (int[]){*n0, *n1});
}
SUBROUTINE(plan_r2r_3d, Plan* p, int* n0, int* n1, int* n2, Real* in, Real* out, Kind* kind0,
           Kind* kind1, Kind* kind2, int* flags) {
  *p = plan_packed(fortran(r2r(in, out, (Kind[]){*kind0, *kind1, *kind2})), 3,
                   (int[]){*n0, *n1, *n2});
}
SUBROUTINE(plan_r2r, Plan* p, int* rank, int* n, Real* in, Real* out, Kind* kind, int* flags) {
  *p = plan_packed(fortran(r2r(in, out, kind)), *rank, n);
}
SUBROUTINE(plan_many_r2r, LEGACY_MANY(Real*, Real*), Kind* kind, int* flags) {
  *p = PLAN_LEGACY_MANY(r2r(in, out, kind));
}
SUBROUTINE(plan_guru_r2r, LEGACY_GURU, Real* in, Real* out, Kind* kind, int* flags) {
  *p = PLAN_LEGACY_GURU(r2r(in, out, kind));
}
SUBROUTINE(execute_r2r, Plan* p, Real* in, Real* out) { API(execute_r2r)(*p, in, out); }

/* ---- Any plan, and the planner ---- */

SUBROUTINE(execute, Plan* p) { API(execute)(*p); }
SUBROUTINE(destroy_plan, Plan* p) { API(destroy_plan)(*p); }
SUBROUTINE(flops, Plan* p, double* add, double* mul, double* fmas) {
  API(flops)(*p, add, mul, fmas);
}
SUBROUTINE(cost, double* cost, Plan* p) { *cost = API(cost)(*p); }
SUBROUTINE(estimate_cost, double* cost, Plan* p) { *cost = API(estimate_cost)(*p); }
SUBROUTINE(print_plan, Plan* p) {
  API(print_plan)(*p);
  fflush(stdout);
}
SUBROUTINE(cleanup, void) { API(cleanup)(); }
SUBROUTINE(set_timelimit, double* seconds) { API(set_timelimit)(*seconds); }

/* ---- Wisdom ---- */

typedef struct {
  void (*write)(char* c, void* data);
  void (*read)(int* c, void* data);
  void* data;
} Callbacks;

static void write_through(char c, void* state) {
  const Callbacks* callbacks = state;
  callbacks->write(&c, callbacks->data);
}

static int read_through(void* state) {
  const Callbacks* callbacks = state;
  int c = EOF;
  callbacks->read(&c, callbacks->data);
  return c;
}

SUBROUTINE(export_wisdom, void (*write)(char*, void*), void* data) {
  API(export_wisdom)(write_through, &(Callbacks){write, NULL, data});
}
SUBROUTINE(import_wisdom, int* success, void (*read)(int*, void*), void* data) {
  *success = API(import_wisdom)(read_through, &(Callbacks){NULL, read, data});
}
SUBROUTINE(import_system_wisdom, int* success) { *success = API(import_system_wisdom)(); }
SUBROUTINE(forget_wisdom, void) { API(forget_wisdom)(); }
