/* One precision of fftw3-mpi.h. Not for programs to include. The Fortran interfaces are made from
 * it. SPDX-License-Identifier: BSD-3-Clause */

void DFFT_FFTW(mpi_init)(void);
void DFFT_FFTW(mpi_cleanup)(void);
void DFFT_FFTW(mpi_gather_wisdom)(MPI_Comm comm);
void DFFT_FFTW(mpi_broadcast_wisdom)(MPI_Comm comm);

/* This rank's share, and the elements that its arrays must have room for */
ptrdiff_t DFFT_FFTW(mpi_local_size_1d)(ptrdiff_t n0, MPI_Comm comm, int sign, unsigned flags,
    ptrdiff_t* local_ni, ptrdiff_t* local_i_start, ptrdiff_t* local_no, ptrdiff_t* local_o_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_many_1d)(ptrdiff_t n0, ptrdiff_t howmany, MPI_Comm comm,
    int sign, unsigned flags, ptrdiff_t* local_ni, ptrdiff_t* local_i_start, ptrdiff_t* local_no,
    ptrdiff_t* local_o_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_2d)(ptrdiff_t n0, ptrdiff_t n1, MPI_Comm comm,
    ptrdiff_t* local_n0, ptrdiff_t* local_0_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2, MPI_Comm comm,
    ptrdiff_t* local_n0, ptrdiff_t* local_0_start);
ptrdiff_t DFFT_FFTW(mpi_local_size)(int rnk, const ptrdiff_t* n, MPI_Comm comm, ptrdiff_t* local_n0,
    ptrdiff_t* local_0_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_many)(int rnk, const ptrdiff_t* n, ptrdiff_t howmany,
    ptrdiff_t block0, MPI_Comm comm, ptrdiff_t* local_n0, ptrdiff_t* local_0_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_2d_transposed)(ptrdiff_t n0, ptrdiff_t n1, MPI_Comm comm,
    ptrdiff_t* local_n0, ptrdiff_t* local_0_start, ptrdiff_t* local_n1, ptrdiff_t* local_1_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_3d_transposed)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2,
    MPI_Comm comm, ptrdiff_t* local_n0, ptrdiff_t* local_0_start, ptrdiff_t* local_n1,
    ptrdiff_t* local_1_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_transposed)(int rnk, const ptrdiff_t* n, MPI_Comm comm,
    ptrdiff_t* local_n0, ptrdiff_t* local_0_start, ptrdiff_t* local_n1, ptrdiff_t* local_1_start);
ptrdiff_t DFFT_FFTW(mpi_local_size_many_transposed)(int rnk, const ptrdiff_t* n, ptrdiff_t howmany,
    ptrdiff_t block0, ptrdiff_t block1, MPI_Comm comm, ptrdiff_t* local_n0,
    ptrdiff_t* local_0_start, ptrdiff_t* local_n1, ptrdiff_t* local_1_start);

/* Complex to complex */
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_1d)(ptrdiff_t n0, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, MPI_Comm comm, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_2d)(ptrdiff_t n0, ptrdiff_t n1, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, MPI_Comm comm, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2,
    DFFT_FFTW(complex)* in, DFFT_FFTW(complex)* out, MPI_Comm comm, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft)(int rnk, const ptrdiff_t* n, DFFT_FFTW(complex)* in,
    DFFT_FFTW(complex)* out, MPI_Comm comm, int sign, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_many_dft)(int rnk, const ptrdiff_t* n, ptrdiff_t howmany,
    ptrdiff_t block, ptrdiff_t tblock, DFFT_FFTW(complex)* in, DFFT_FFTW(complex)* out,
    MPI_Comm comm, int sign, unsigned flags);
void DFFT_FFTW(mpi_execute_dft)(DFFT_FFTW(plan) p, DFFT_FFTW(complex)* in, DFFT_FFTW(complex)* out);

/* Real to complex */
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_r2c_2d)(ptrdiff_t n0, ptrdiff_t n1, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_r2c_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2,
    DFFT_FFTW_REAL* in, DFFT_FFTW(complex)* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_r2c)(int rnk, const ptrdiff_t* n, DFFT_FFTW_REAL* in,
    DFFT_FFTW(complex)* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_many_dft_r2c)(int rnk, const ptrdiff_t* n, ptrdiff_t howmany,
    ptrdiff_t iblock, ptrdiff_t oblock, DFFT_FFTW_REAL* in, DFFT_FFTW(complex)* out, MPI_Comm comm,
    unsigned flags);
void DFFT_FFTW(mpi_execute_dft_r2c)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* in, DFFT_FFTW(complex)* out);

/* Complex to real */
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_c2r_2d)(ptrdiff_t n0, ptrdiff_t n1, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_c2r_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2,
    DFFT_FFTW(complex)* in, DFFT_FFTW_REAL* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_dft_c2r)(int rnk, const ptrdiff_t* n, DFFT_FFTW(complex)* in,
    DFFT_FFTW_REAL* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_many_dft_c2r)(int rnk, const ptrdiff_t* n, ptrdiff_t howmany,
    ptrdiff_t iblock, ptrdiff_t oblock, DFFT_FFTW(complex)* in, DFFT_FFTW_REAL* out, MPI_Comm comm,
    unsigned flags);
void DFFT_FFTW(mpi_execute_dft_c2r)(DFFT_FFTW(plan) p, DFFT_FFTW(complex)* in, DFFT_FFTW_REAL* out);

/* Real to real */
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_r2r_2d)(ptrdiff_t n0, ptrdiff_t n1, DFFT_FFTW_REAL* in,
    DFFT_FFTW_REAL* out, MPI_Comm comm, DFFT_FFTW(r2r_kind) kind0, DFFT_FFTW(r2r_kind) kind1,
    unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_r2r_3d)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t n2,
    DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out, MPI_Comm comm, DFFT_FFTW(r2r_kind) kind0,
    DFFT_FFTW(r2r_kind) kind1, DFFT_FFTW(r2r_kind) kind2, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_r2r)(int rnk, const ptrdiff_t* n, DFFT_FFTW_REAL* in,
    DFFT_FFTW_REAL* out, MPI_Comm comm, const DFFT_FFTW(r2r_kind)* kind, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_many_r2r)(int rnk, const ptrdiff_t* n, ptrdiff_t howmany,
    ptrdiff_t iblock, ptrdiff_t oblock, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out, MPI_Comm comm,
    const DFFT_FFTW(r2r_kind)* kind, unsigned flags);
void DFFT_FFTW(mpi_execute_r2r)(DFFT_FFTW(plan) p, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out);

/* Transposes, which run as real-to-real plans */
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_transpose)(ptrdiff_t n0, ptrdiff_t n1, DFFT_FFTW_REAL* in,
    DFFT_FFTW_REAL* out, MPI_Comm comm, unsigned flags);
DFFT_FFTW(plan) DFFT_FFTW(mpi_plan_many_transpose)(ptrdiff_t n0, ptrdiff_t n1, ptrdiff_t howmany,
    ptrdiff_t block0, ptrdiff_t block1, DFFT_FFTW_REAL* in, DFFT_FFTW_REAL* out, MPI_Comm comm,
    unsigned flags);
