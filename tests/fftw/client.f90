! Finds a plane wave through each of FFTW's Fortran interfaces.
program client
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
  include 'fftw3-mpi.f03'
  integer, parameter :: nx = 6, ny = 10
  real(c_double), parameter :: pi = acos(-1d0)
  complex(c_double_complex) :: wave(nx, ny), peak(nx, ny)
  integer :: x, y, status

  do concurrent(x=1:nx, y=1:ny)
    wave(x, y) = exp(cmplx(0, 2*pi*(1d0*(x - 1)/nx + 7d0*(y - 1)/ny), c_double))
  end do
  peak = 0
  peak(2, 8) = nx*ny
  call MPI_Init(status)
  call legacy()
  call guru_in_single_precision()
  call across_ranks()
  call MPI_Finalize(status)
  print "(a)", "right"

contains

  subroutine legacy()
    integer(c_int64_t) :: plan
    complex(c_double_complex) :: out(nx, ny)
    call dfftw_plan_dft_2d(plan, nx, ny, wave, out, FFTW_FORWARD, FFTW_ESTIMATE)
    call dfftw_execute_dft(plan, wave, out)
    call dfftw_destroy_plan(plan)
    if (.not. all(abs(out - peak) < 1d-12)) error stop "legacy"
  end subroutine

  ! A cosine has half the peak.
  subroutine guru_in_single_precision()
    type(c_ptr) :: plan
    real(c_float) :: in(nx, ny)
    complex(c_float_complex) :: out(nx/2 + 1, ny)
    type(fftwf_iodim) :: dims(2), none(0)
    real(c_double) :: add, mul, fmas
    dims = [fftwf_iodim(ny, nx, nx/2 + 1), fftwf_iodim(nx, 1, 1)]
    plan = fftwf_plan_guru_dft_r2c(2, dims, 0, none, in, out, flags=FFTW_ESTIMATE)
    in = real(wave, c_float)
    call fftwf_execute_dft_r2c(plan, in, out)
    call fftwf_flops(plan, add, mul, fmas)
    call fftwf_destroy_plan(plan)
    if (.not. all(abs(out - peak(:nx/2 + 1, :)/2) < 1e-4) .or. add < nx*ny) error stop "guru"
  end subroutine

  subroutine across_ranks()
    integer(c_intptr_t), parameter :: n0 = ny, n1 = nx
    integer(c_intptr_t) :: room, rows, first
    type(c_ptr) :: plan, memory
    complex(c_double_complex), pointer :: data(:, :)
    call fftw_mpi_init()
    room = fftw_mpi_local_size_2d(n0, n1, MPI_COMM_WORLD, rows, first)
    memory = fftw_alloc_complex(room)
    call c_f_pointer(memory, data, [n1, rows])
    plan = fftw_mpi_plan_dft_2d(n0, n1, data, data, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_MEASURE)
    data = wave(:, first + 1:first + rows)
    call fftw_mpi_execute_dft(plan, data, data)
    if (.not. all(abs(data - peak(:, first + 1:first + rows)) < 1d-12)) error stop "MPI"
    call fftw_destroy_plan(plan)
    call fftw_free(memory)
  end subroutine
end program
