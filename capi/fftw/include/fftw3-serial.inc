/* One precision of fftw3.h. Not for programs to include. The Fortran interfaces are made from it.
 * SPDX-License-Identifier: BSD-3-Clause */

/* C's own complex type, for a program that has included <complex.h> first. */
#if defined(_Complex_I) && defined(complex) && defined(I) && !defined(__cplusplus) && \
    !defined(FFTW_NO_Complex)
typedef DFFT_FFTW_REAL _Complex DFFT_FFTW(complex);
#else
typedef DFFT_FFTW_REAL DFFT_FFTW(complex)[2];
#endif
typedef struct DFFT_FFTW(plan_s)* DFFT_FFTW(plan);
typedef enum dfft_fftw_kind DFFT_FFTW(r2r_kind);
typedef struct dfft_fftw_iodim DFFT_FFTW(iodim);
typedef struct dfft_fftw_iodim64 DFFT_FFTW(iodim64);
typedef void (*DFFT_FFTW(write_char_func))(char c, void* data);
typedef int (*DFFT_FFTW(read_char_func))(void* data);

/* Complex to complex */
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_1d)(int n, DFFT_FFTW(complex)* in, DFFT_FFTW(complex)* out,
    int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_2d)(int n0, int n1, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_3d)(int n0, int n1, int n2, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft)(int rank, const int* n, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_many_dft)(int rank, const int* n, int howmany,
    DFFT_FFTW(complex)* in, const int* inembed, int istride, int idist, DFFT_FFTW(complex)* out,
    const int* onembed, int ostride, int odist, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_dft)(int rank, const DFFT_FFTW(iodim)* dims, int howmany_rank,
    const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW(complex)* in, DFFT_FFTW(complex)* out, int sign,
    unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_split_dft)(int rank, const DFFT_FFTW(iodim)* dims,
    int howmany_rank, const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW_REAL* ri, DFFT_FFTW_REAL* ii,
    DFFT_FFTW_REAL* ro, DFFT_FFTW_REAL* io, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_dft)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_split_dft)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW_REAL* ri,
    DFFT_FFTW_REAL* ii, DFFT_FFTW_REAL* ro, DFFT_FFTW_REAL* io, unsigned flags);
void DFFT_FFTW(execute_dft)(DFFT_FFTW(plan) p, DFFT_FFTW(complex)* in, DFFT_FFTW(complex)* out);
void DFFT_FFTW(execute_split_dft)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* ri, DFFT_FFTW_REAL* ii,
    DFFT_FFTW_REAL* ro, DFFT_FFTW_REAL* io);

/* Real to complex */
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_r2c_1d)(int n, DFFT_FFTW_REAL* in, DFFT_FFTW(complex)* out,
    unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_r2c_2d)(int n0, int n1, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_r2c_3d)(int n0, int n1, int n2, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_r2c)(int rank, const int* n, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_many_dft_r2c)(int rank, const int* n, int howmany,
    DFFT_FFTW_REAL* in, const int* inembed, int istride, int idist, DFFT_FFTW(complex)* out,
    const int* onembed, int ostride, int odist, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_dft_r2c)(int rank, const DFFT_FFTW(iodim)* dims,
    int howmany_rank, const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_split_dft_r2c)(int rank, const DFFT_FFTW(iodim)* dims,
    int howmany_rank, const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* ro,
    DFFT_FFTW_REAL* io, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_dft_r2c)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_split_dft_r2c)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW_REAL* in,
    DFFT_FFTW_REAL* ro, DFFT_FFTW_REAL* io, unsigned flags);
void DFFT_FFTW(execute_dft_r2c)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* in, DFFT_FFTW(complex)* out);
void DFFT_FFTW(execute_split_dft_r2c)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* ro,
    DFFT_FFTW_REAL* io);

/* Complex to real */
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_c2r_1d)(int n, DFFT_FFTW(complex)* in, DFFT_FFTW_REAL* out,
    unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_c2r_2d)(int n0, int n1, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_c2r_3d)(int n0, int n1, int n2, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_dft_c2r)(int rank, const int* n, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_many_dft_c2r)(int rank, const int* n, int howmany,
    DFFT_FFTW(complex)* in, const int* inembed, int istride, int idist, DFFT_FFTW_REAL* out,
    const int* onembed, int ostride, int odist, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_dft_c2r)(int rank, const DFFT_FFTW(iodim)* dims,
    int howmany_rank, const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_split_dft_c2r)(int rank, const DFFT_FFTW(iodim)* dims,
    int howmany_rank, const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW_REAL* ri, DFFT_FFTW_REAL* ii,
    DFFT_FFTW_REAL* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_dft_c2r)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_split_dft_c2r)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW_REAL* ri,
    DFFT_FFTW_REAL* ii, DFFT_FFTW_REAL* out, unsigned flags);
void DFFT_FFTW(execute_dft_c2r)(DFFT_FFTW(plan) p, DFFT_FFTW(complex)* in, DFFT_FFTW_REAL* out);
void DFFT_FFTW(execute_split_dft_c2r)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* ri, DFFT_FFTW_REAL* ii,
    DFFT_FFTW_REAL* out);

/* Real to real */
DFFT_FFTW(plan) DFFT_FFTW(plan_r2r_1d)(int n, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out,
    DFFT_FFTW(r2r_kind) kind, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_r2r_2d)(int n0, int n1, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out,
    DFFT_FFTW(r2r_kind) kind0, DFFT_FFTW(r2r_kind) kind1, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_r2r_3d)(int n0, int n1, int n2, DFFT_FFTW_REAL* in,
    DFFT_FFTW_REAL* out, DFFT_FFTW(r2r_kind) kind0, DFFT_FFTW(r2r_kind) kind1,
    DFFT_FFTW(r2r_kind) kind2, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_r2r)(int rank, const int* n, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out,
    const DFFT_FFTW(r2r_kind)* kind, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_many_r2r)(int rank, const int* n, int howmany, DFFT_FFTW_REAL* in,
    const int* inembed, int istride, int idist, DFFT_FFTW_REAL* out, const int* onembed,
    int ostride, int odist, const DFFT_FFTW(r2r_kind)* kind, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru_r2r)(int rank, const DFFT_FFTW(iodim)* dims, int howmany_rank,
    const DFFT_FFTW(iodim)* howmany_dims, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out,
    const DFFT_FFTW(r2r_kind)* kind, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(plan_guru64_r2r)(int rank, const DFFT_FFTW(iodim64)* dims,
    int howmany_rank, const DFFT_FFTW(iodim64)* howmany_dims, DFFT_FFTW_REAL* in,
    DFFT_FFTW_REAL* out, const DFFT_FFTW(r2r_kind)* kind, unsigned flags);
void DFFT_FFTW(execute_r2r)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out);

/* Any plan */
void DFFT_FFTW(execute)(DFFT_FFTW(plan) p);
void DFFT_FFTW(destroy_plan)(DFFT_FFTW(plan) p);
void DFFT_FFTW(flops)(DFFT_FFTW(plan) p, double* add, double* mul, double* fmas);
double DFFT_FFTW(cost)(DFFT_FFTW(plan) p);
double DFFT_FFTW(estimate_cost)(DFFT_FFTW(plan) p);
void DFFT_FFTW(print_plan)(DFFT_FFTW(plan) p);
void DFFT_FFTW(fprint_plan)(DFFT_FFTW(plan) p, FILE* output_file);
char* DFFT_FFTW(sprint_plan)(DFFT_FFTW(plan) p);

/* The planner */
void DFFT_FFTW(cleanup)(void);
void DFFT_FFTW(set_timelimit)(double t);
void DFFT_FFTW(forget_wisdom)(void);
void DFFT_FFTW(export_wisdom)(DFFT_FFTW(write_char_func) write_char, void* data);
void DFFT_FFTW(export_wisdom_to_file)(FILE* output_file);
int DFFT_FFTW(export_wisdom_to_filename)(const char* filename);
char* DFFT_FFTW(export_wisdom_to_string)(void);
int DFFT_FFTW(import_wisdom)(DFFT_FFTW(read_char_func) read_char, void* data);
int DFFT_FFTW(import_wisdom_from_file)(FILE* input_file);
int DFFT_FFTW(import_wisdom_from_filename)(const char* filename);
int DFFT_FFTW(import_wisdom_from_string)(const char* input_string);
int DFFT_FFTW(import_system_wisdom)(void);

/* In the libraries whose names end in _threads and _omp */
int DFFT_FFTW(init_threads)(void);
void DFFT_FFTW(cleanup_threads)(void);
void DFFT_FFTW(plan_with_nthreads)(int nthreads);
int DFFT_FFTW(planner_nthreads)(void);
void DFFT_FFTW(make_planner_thread_safe)(void);
void DFFT_FFTW(threads_set_callback)(
    void (*parallel_loop)(void* (*work)(char*), char* jobs, size_t bytes, int count, void* data),
    void* data);

/* Memory */
void* DFFT_FFTW(malloc)(size_t n);
DFFT_FFTW_REAL* DFFT_FFTW(alloc_real)(size_t n);
DFFT_FFTW(complex)* DFFT_FFTW(alloc_complex)(size_t n);
void DFFT_FFTW(free)(void* p);
int DFFT_FFTW(alignment_of)(DFFT_FFTW_REAL* p);

extern const char DFFT_FFTW(version)[];
extern const char DFFT_FFTW(cc)[];
extern const char DFFT_FFTW(codelet_optim)[];
