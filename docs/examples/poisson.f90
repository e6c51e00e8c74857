! Solves laplacian(u) = f by second-order differences, across the ranks of an MPI program. The box
! is periodic in x and y, and has walls without flux at z = 0 and pi. On finer and finer grids, it
! prints the largest distance from the exact solution u = exp(sin x) cos 2y cos 3z.
program poisson
  use, intrinsic :: iso_c_binding, only: c_loc
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08, only: MPI_Init, MPI_Finalize, MPI_COMM_WORLD
  use dfft
  implicit none

  real(real64), parameter :: pi = acos(-1.0_real64)
  type(dfft_options) :: options
  type(dfft_context) :: context
  real(real64) :: error
  integer :: level

  call MPI_Init()
  call dfft_options_set_mpi_comm(options, MPI_COMM_WORLD)
  call dfft_init(context, options)
  call dfft_options_set(options, "kinds", "fft,fft,dct2")
  call dfft_options_set(options, "response_form", "reciprocal_sum")
  call dfft_options_set(options, "real_response", .true.)
  do level = 0, 2
    error = largest_error([20, 24, 15]*2**level)
    call dfft_allreduce(context, error, op=DFFT_MAX)
    if (dfft_rank(context) == 0) print '(a, es10.3)', "largest error ", error
  end do
  call dfft_options_destroy(options)
  call dfft_finalize(context)
  call MPI_Finalize()

contains

  real(real64) function largest_error(n)
    integer, intent(in) :: n(3)
    real(real64), allocatable :: f(:, :, :), u(:, :, :), exact(:, :, :)
    real(real64), allocatable, target :: eigenvalues(:)
    integer(int64), allocatable :: lo(:), hi(:)
    integer(int64) :: i, j, k
    integer :: axis
    real(real64) :: h(3), x(3)
    type(dfft_plan) :: plan

    h = [2, 2, 1]*pi/n
    call dfft_plan_filter(context, DFFT_FLOAT64, n, plan, options=options)
    ! Those of the second difference along each axis, the last axis first.
    allocate (eigenvalues(0))
    do axis = 3, 1, -1
      eigenvalues = [eigenvalues, &
                     -(2*sin(dfft_plan_wavenumbers(plan, axis, h(axis))*h(axis)/2)/h(axis))**2]
    end do
    call dfft_options_set_pointer(options, "response", c_loc(eigenvalues))

    call dfft_plan_layout(plan, DFFT_SIGNAL, lo, hi)
    allocate (f(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3)))
    allocate (u, exact, mold=f)
    do k = lo(3), hi(3)
      do j = lo(2), hi(2)
        do i = lo(1), hi(1)
          x = ([i, j, k] - 0.5_real64)*h
          exact(i, j, k) = exp(sin(x(1)))*cos(2*x(2))*cos(3*x(3))
          f(i, j, k) = (cos(x(1))**2 - sin(x(1)) - 13)*exact(i, j, k)
        end do
      end do
    end do

    call dfft_exec(plan, DFFT_FORWARD, f, u, options)
    largest_error = maxval(abs(u - exact))
    call dfft_plan_destroy(plan)
  end function
end program
