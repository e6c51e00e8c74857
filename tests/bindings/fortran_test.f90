! The Fortran module, on two ranks of MPI. Transforms are compared with the sums that define them.
module host_group
  use, intrinsic :: iso_c_binding
  use mpi, only: MPI_Allgather, MPI_BYTE
  implicit none
contains
  integer(c_int32_t) function gather_bytes(send, recv, bytes, communicator) bind(c)
    integer(c_int8_t) :: send(*), recv(*)
    integer(c_int64_t), value :: bytes
    integer(c_int) :: communicator
    call MPI_Allgather(send, int(bytes), MPI_BYTE, recv, int(bytes), MPI_BYTE, communicator, &
      gather_bytes)
  end function
end module

program fortran_test
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi, only: MPI_Init, MPI_Finalize, MPI_COMM_WORLD
  use dfft
  use host_group
  implicit none

  real(real64), parameter :: pi = acos(-1.0_real64)
  type(dfft_context) :: context, alone
  integer :: rank, status

  call MPI_Init(status)
  block
    type(dfft_options) :: options
    call dfft_options_set_mpi_comm(options, MPI_COMM_WORLD)
    call dfft_options_set(options, "timeout", 20.0)
    call dfft_init(context, options)
    call dfft_options_destroy(options)
  end block
  rank = dfft_rank(context)
  call dfft_split(context, rank, 0, alone)
  call expect(dfft_size(context) == 2, "size")
  call expect(dfft_size(alone) == 1, "split")

  call test_library()
  call test_allgather_start()
  call test_axes()
  call test_boxes()
  call test_spectral()
  call test_filters()
  call test_collectives()
  call test_training()
  call test_faults()
  call test_shapes()
  call test_components()
  call test_requests()

  call dfft_finalize(alone)
  call dfft_finalize(context)
  call MPI_Finalize(status)
  print '(a)', "passed"

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop "failed: "//what
  end subroutine

  subroutine test_allgather_start()
    integer(c_int), target :: world
    type(dfft_context) :: own
    world = MPI_COMM_WORLD
    call dfft_init_allgather(own, rank, 2, c_funloc(gather_bytes), c_loc(world))
    call expect(dfft_query(own, "host_size") == 2, "a start from an all-gather")
    call dfft_finalize(own)
  end subroutine

  subroutine expect_failure(code, words)
    integer, intent(in) :: code
    character(*), intent(in) :: words
    character(:), allocatable :: message
    message = dfft_last_error()
    call expect(status == code .and. index(message, words) > 0, words//" in "//message)
  end subroutine

  subroutine test_library()
    type(dfft_buffer) :: buffer
    real, pointer :: memory(:)
    real(real64) :: seconds
    character(:), allocatable :: algorithm
    call expect(dfft_status_name(DFFT_ERROR_PEER) == "DFFT_ERROR_PEER", "status name")
    call expect(dfft_option_info(1, "key") == "rendezvous", "first option")
    call expect(len(dfft_option_info(dfft_option_count(), "key")) > 0, "last option")
    call expect(index(dfft_query_text(context, "devices"), "cpu") == 1, "devices")
    call expect(dfft_query(context, "host_size") == 2, "host size")
    call expect(dfft_next_fast_length(97) == 100, "fast length")
    call dfft_predict(context, "allreduce", 1000, DFFT_FLOAT32, seconds, algorithm)
    call expect(seconds > 0 .and. len(algorithm) > 0, "prediction")
    call dfft_buffer_create(context, DFFT_MEMORY_HOST, 2*dfft_dtype_bytes(DFFT_FLOAT32), buffer)
    call c_f_pointer(dfft_buffer_pointer(buffer), memory, [2])
    call dfft_copy(context, [1.0, 2.0], memory)
    call expect(all(nint(memory) == [1, 2]), "copy")
    call dfft_buffer_destroy(buffer)
  end subroutine

  ! The first of `axes` is halved, and `length` follows `axes`.
  subroutine test_axes()
    real(real64) :: x(3, 2, 5)
    complex(real64) :: found(4, 2, 4), expected(4, 2, 4)
    integer(int64), allocatable :: extents(:)
    type(dfft_options) :: options
    type(dfft_plan) :: plan
    type(dfft_request) :: request
    integer :: i, k, p, q, dtype
    call random_number(x)
    expected = 0
    do concurrent(p=1:4, q=1:4, i=1:3, k=1:5)
      expected(p, :, q) = expected(p, :, q) + x(i, :, k)* &
                          exp(cmplx(0, -2*pi*((p - 1)*(i - 1)/4d0 + (q - 1)*(k - 1)/6d0), real64))
    end do
    call dfft_options_set(options, "length", "6, 4")
    call dfft_plan_fft(alone, DFFT_FLOAT64, shape(x), plan, [3, 1], options)
    call dfft_plan_shape(plan, DFFT_SPECTRUM, extents, dtype)
    call expect(all(extents == shape(found)) .and. dtype == DFFT_COMPLEX128, "spectrum's shape")
    call dfft_exec(plan, DFFT_FORWARD, x, found, request=request)
    call expect(c_associated(request%handle), "request")
    call dfft_wait(request)
    call expect(maxval(abs(found - expected)) < 1e-13_real64, "padded real transform")
    call dfft_plan_destroy(plan)
    call dfft_options_destroy(options)
  end subroutine

  ! Each rank has two columns of a 2 x 4 array, inside a halo.
  subroutine test_boxes()
    integer :: padded(0:3, 0:3), rows(1, 4), j
    integer(int64), allocatable :: lower(:), upper(:)
    type(dfft_options) :: options
    type(dfft_plan) :: plan
    padded = 0
    padded(1:2, 1:2) = reshape([1, 2, 3, 4] + 4*rank, [2, 2])
    call dfft_options_set(options, "signal_lower", [1, 1 + 2*rank])
    call dfft_options_set(options, "signal_extent", [2_int64, 2_int64])
    call dfft_options_set(options, "signal_strides", [1, 4])
    call dfft_options_set(options, "spectrum_lower", [1 + rank, 1])
    call dfft_options_set(options, "spectrum_extent", shape(rows))
    call dfft_plan_redistribute(context, DFFT_INT32, [2, 4], plan, options)
    call dfft_plan_layout(plan, DFFT_SPECTRUM, lower, upper)
    call expect(all(lower == [1 + rank, 1]) .and. all(upper == [1 + rank, 4]), "layout")
    call dfft_exec(plan, DFFT_FORWARD, padded(1, 1), rows)
    call expect(all(rows(1, :) == [(2*j - 1 + rank, j=1, 4)]), "transpose")
    call dfft_plan_destroy(plan)
    call dfft_options_destroy(options)

    call dfft_options_set(options, "periodic", [.false., .true.])
    call dfft_plan_halo(context, DFFT_INT32, [2, 4], [1, 1], plan, options)
    call dfft_exec(plan, DFFT_FORWARD, padded)
    call expect(all(padded(:, 0) == [0, 7 - 4*rank, 8 - 4*rank, 0]), "halo")
    call dfft_plan_destroy(plan)
    call dfft_options_destroy(options)
  end subroutine

  subroutine test_spectral()
    real(real64) :: full(4, 2), power(3, 1, 1)
    integer(int64) :: extents(3)
    type(dfft_options) :: options
    type(dfft_plan) :: plan
    type(dfft_stream) :: stream
    call dfft_plan_convolve(alone, [3, 2], [1d0, -1d0], plan)
    call dfft_exec(plan, DFFT_FORWARD, [1d0, 4d0, 9d0, 0d0, 1d0, 0d0], full)
    call expect(maxval(abs([full] - [1, 3, 5, -9, 0, 1, -1, 0])) < 1e-13_real64, "convolution")
    call dfft_plan_destroy(plan)

    call dfft_options_set(options, "length", 4)
    call dfft_options_set(options, "center", .false.)
    call dfft_options_set(options, "window_values", [1d0, 1d0, 1d0, 1d0])
    call dfft_options_set(options, "output", "power")
    call dfft_options_set(options, "sample_rate", 8)
    call dfft_plan_stft(alone, DFFT_FLOAT64, [8], plan, options)
    call expect(all(nint(dfft_plan_frequencies(plan)) == [0, 2, 4]), "the plan's frequencies")
    call expect(all(nint(dfft_frequencies(DFFT_COMPLEX64, 4, 8d0)) == [0, 2, -4, -2]), "frequencies")
    call expect(dfft_plan_frames(plan, 8) == 5, "frames")
    call dfft_plan_destroy(plan)

    call dfft_stream_create(alone, DFFT_FLOAT64, 1, stream, options)
    call dfft_stream_shape(stream, 4, .true., extents)
    call expect(all(extents == shape(power)), "the stream's shape")
    call dfft_stream_push(stream, [1d0, 2d0, 3d0, 4d0], .true., power)
    call expect(all(nint([power]) == [100, 8, 4]), "stream")
    call dfft_stream_destroy(stream)
    call dfft_options_destroy(options)
  end subroutine

  subroutine test_filters()
    real(real64), target :: kernels(2, 2)
    real(real64) :: full(4, 2)
    complex(real64) :: points(4)
    type(dfft_options) :: options
    type(dfft_plan) :: plan
    type(dfft_stream) :: stream
    kernels = reshape([1, -1, 0, 2], [2, 2])
    call dfft_options_set(options, "channel_axes", 2)
    call dfft_plan_convolve(alone, [3, 2], plan=plan, options=options, dtype=DFFT_FLOAT64, &
                            filter_shape=[2])
    call dfft_options_set_pointer(options, "response", c_loc(kernels))
    call dfft_exec(plan, DFFT_FORWARD, [1d0, 4d0, 9d0, 0d0, 1d0, 0d0], full, options)
    call expect(maxval(abs([full] - [1, 3, 5, -9, 0, 0, 2, 0])) < 1e-13_real64, "kernels")
    call dfft_plan_destroy(plan)
    call dfft_options_destroy(options)

    call dfft_options_set(options, "kinds", "fft,dst2")
    call dfft_plan_fft(alone, DFFT_FLOAT64, [4, 2], plan, options=options)
    call expect(all(nint(dfft_plan_wavenumbers(plan, 1, pi/2)) == [0, 1, 2]), "an FFT's wavenumbers")
    call expect(all(nint(dfft_plan_wavenumbers(plan, 2, pi/2)) == [1, 2]), "a DST's wavenumbers")
    call dfft_plan_destroy(plan)
    call dfft_options_destroy(options)

    call dfft_plan_analytic(alone, DFFT_FLOAT64, [4], plan)
    call dfft_exec(plan, DFFT_FORWARD, [1d0, 0d0, -1d0, 0d0], points)
    call expect(abs(points(2) - (0, 1)) < 1e-14_real64, "the analytic signal")
    call dfft_plan_destroy(plan)
    call dfft_plan_czt(alone, DFFT_FLOAT64, [4], 4, 0.25d0, 0.01d0, plan)
    call dfft_exec(plan, DFFT_FORWARD, [1d0, 2d0, 3d0, 4d0], points)
    call expect(abs(points(1) - (-2, 2)) < 1e-14_real64, "chirp-z")
    call dfft_plan_destroy(plan)

    call dfft_stream_create_filter(alone, 1, [1d0, -1d0], stream)
    call dfft_stream_push(stream, [1d0, 4d0, 9d0], .true., full(:, 1))
    call expect(maxval(abs(full(:, 1) - [1, 3, 5, -9])) < 1e-13_real64, "a filter's stream")
    call dfft_stream_destroy(stream)
  end subroutine

  subroutine test_collectives()
    integer, asynchronous :: own(2), got(4)
    type(dfft_request) :: requests(2)
    own = 10*rank + [1, 2]
    call dfft_allreduce(context, own, got(:2), DFFT_SUM)
    call expect(all(got(:2) == [12, 14]), "allreduce")
    call dfft_reduce(context, own, got(:2), DFFT_MAX, 1)
    call expect(rank == 0 .or. all(got(:2) == [11, 12]), "reduce")
    call dfft_reduce_scatter(context, own, got(1), DFFT_PROD)
    call expect(got(1) == 11 + 13*rank, "reduce_scatter")
    call dfft_allgather(context, own, got)
    call expect(all(got == [1, 2, 11, 12]), "allgather")
    got = rank
    call dfft_allgather(context, recv=got)
    call expect(all(got == [0, 0, 1, 1]), "allgather in place")
    call dfft_allgatherv(context, own, got, [2, 1], [1, 0])
    call expect(all(got(:3) == [11, 1, 2]), "allgatherv")
    call dfft_gather(context, own, got, 0)
    call expect(rank == 1 .or. all(got == [1, 2, 11, 12]), "gather")
    call dfft_gatherv(context, own, got, [1, 2], root=1)
    call expect(rank == 0 .or. all(got(:3) == [1, 11, 12]), "gatherv")
    call dfft_scatter(context, own, got(1), 1)
    call expect(got(1) == 11 + rank, "scatter")
    call dfft_scatterv(context, [7, 8, 9], got, [2, 1], root=0)
    call expect(got(1) == 7 + 2*rank, "scatterv")
    call dfft_alltoall(context, own, got(:2))
    call expect(all(got(:2) == [1, 11] + rank), "alltoall")
    call dfft_alltoallv(context, own, [1, 1], got, [1, 1], recv_offsets=[1, 0])
    call expect(all(got(:2) == [11, 1] + rank), "alltoallv")
    call dfft_send(context, own, 1 - rank, request=requests(1))
    call dfft_recv(context, got(:2), 1 - rank, request=requests(2))
    call dfft_wait_all(requests)
    call expect(all(got(:2) == [11, 12] - 10*rank), "send and recv")
    call dfft_broadcast(context, own, 1)
    call expect(all(own == [11, 12]), "broadcast")
  end subroutine

  subroutine test_training()
    real, target :: weights(2, 2)
    integer(int64), target :: steps
    type(dfft_reducer) :: reducer
    type(dfft_broadcaster) :: broadcaster
    weights = rank + 1
    steps = rank + 3
    call dfft_allreduce_many(context, [dfft_array_of(weights), dfft_array_of(steps)], DFFT_SUM)
    call expect(all(nint(weights) == 3) .and. steps == 7, "allreduce_many")
    call dfft_reducer_create(context, DFFT_SUM, reducer)
    call dfft_reducer_add(reducer, weights)
    call dfft_reducer_finish(reducer)
    call expect(all(nint(weights) == 6), "reducer")
    call dfft_reducer_destroy(reducer)
    weights = rank
    call dfft_broadcaster_create(context, weights, 1, broadcaster)
    call dfft_broadcaster_update(broadcaster)
    call expect(all(nint(weights) == 1), "broadcaster")
    call expect(dfft_broadcaster_version(broadcaster) == 1, "version")
    call dfft_broadcaster_destroy(broadcaster)
  end subroutine

  ! Only rank 1 is at fault, and both hear why.
  subroutine test_faults()
    complex :: x(8, 4), y(8, 4)
    logical :: flags(2)
    type(dfft_plan) :: plan
    integer :: code
    x = 0
    flags = .true.
    code = merge(DFFT_ERROR_ARGUMENT, DFFT_ERROR_PEER, rank == 1)
    call dfft_allreduce(context, x(1:2 + rank:1 + rank, 1), op=DFFT_SUM, status=status)
    call expect_failure(code, "send is not contiguous")
    call dfft_plan_fft(context, DFFT_COMPLEX64, [8, 8], plan, [1, 2 + rank], status=status)
    call expect_failure(code, "axes must be from 1 to 2")
    call dfft_plan_fft(context, DFFT_COMPLEX64, [8, 8], plan)
    call dfft_exec(plan, DFFT_FORWARD, x, y(:, 1 + rank:), status=status)
    call expect_failure(code, "out has 24 elements of complex64; pass 32 of complex64")
    call dfft_plan_destroy(plan)
    call dfft_broadcast(context, flags, 0, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "a type that dfft does not")
    call dfft_barrier(context)
  end subroutine

  subroutine test_shapes()
    real :: signal(8, 4), turned(4, 8), batches(8, 2, 2), padded(10, 4), samples(3, 2)
    complex :: half(5, 4), full(8, 4), frames(3, 2, 1)
    type(dfft_options) :: options
    type(dfft_plan) :: plan
    type(dfft_stream) :: stream
    signal = 1
    turned = 1
    batches = 2
    padded = 3
    samples = 0
    call dfft_plan_fft(alone, DFFT_FLOAT32, [8, 4], plan, [1])
    call dfft_exec(plan, DFFT_FORWARD, signal, full, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "out has the shape (8, 4); pass this rank's part, "// &
                        "of extent (5, 4) and strides (1, 5)")
    call dfft_exec(plan, DFFT_FORWARD, turned, half, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "in has the shape (4, 8)")
    call dfft_exec(plan, DFFT_FORWARD, batches, half)
    call expect(all(nint(real(half(1, :))) == 16), "a batch of two axes")
    call dfft_plan_destroy(plan)

    call dfft_options_set(options, "in_place", .true.)
    call dfft_plan_fft(alone, DFFT_FLOAT32, [8, 4], plan, [1], options)
    call dfft_exec(plan, DFFT_FORWARD, padded)
    call expect(all(nint(padded(1, :)) == 24), "padded columns in place")
    call dfft_plan_destroy(plan)
    call dfft_options_destroy(options)

    ! Each rank holds two of the columns.
    call dfft_plan_fft(context, DFFT_FLOAT32, [8, 4], plan, [1])
    call dfft_exec(plan, DFFT_FORWARD, signal, half(:, :2), status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "of extent (8, 2)")
    call dfft_plan_destroy(plan)

    call dfft_options_set(options, "length", 4)
    call dfft_options_set(options, "center", .false.)
    call dfft_stream_create(alone, DFFT_FLOAT32, 2, stream, options)
    call dfft_stream_push(stream, samples, .false., frames, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "samples has the shape (3, 2)")
    call dfft_stream_destroy(stream)
    call dfft_options_destroy(options)
  end subroutine

  ! A compiler could pass a component as a copy, which would not outlive the call.
  subroutine test_components()
    type point
      complex :: z
      real :: x
    end type
    type(point), target, asynchronous :: s(4)
    real, pointer :: alias(:)
    integer :: counts(3)
    real :: joined(2)
    type(dfft_reducer) :: reducer
    type(dfft_broadcaster) :: broadcaster
    type(dfft_request) :: request
    type(dfft_plan) :: plan
    s = point(1, 2)
    alias => s%x
    call dfft_reducer_create(context, DFFT_SUM, reducer)
    call dfft_reducer_add(reducer, s%x, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "buffer is not contiguous")
    call dfft_reducer_finish(reducer, status=status)
    call expect(status /= DFFT_OK, "the finish after a refused component")
    call dfft_reducer_destroy(reducer)
    call dfft_allreduce(context, alias, op=DFFT_SUM, request=request, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "send is not contiguous")
    call dfft_allreduce_many(context, [dfft_array_of(s%z)], DFFT_SUM, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "entry 1 is not contiguous")
    call dfft_broadcaster_create(context, s%x, 0, broadcaster, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "buffer is not contiguous")
    call dfft_allgatherv(context, joined, s%x, [2, 2], request=request, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "recv is not contiguous")
    call dfft_plan_fft(alone, DFFT_COMPLEX64, [4], plan)
    call dfft_exec(plan, DFFT_FORWARD, s%z, request=request, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "in is not contiguous")
    call dfft_plan_destroy(plan)
    if (rank == 0) then
      call dfft_send(context, joined, 1, status=status)
      call expect_failure(DFFT_ERROR_PEER, "failed on rank 1")
    else
      call dfft_recv(context, s%x, 0, request=request, status=status)
      call expect_failure(DFFT_ERROR_ARGUMENT, "buffer is not contiguous")
    end if
    ! One element has no gaps, and counts may have them.
    counts = [1, 9, 1]
    call dfft_allgatherv(context, s(2)%x, joined, counts(::2))
    call expect(all(nint(joined) == 2), "a component of one element")
  end subroutine

  subroutine test_requests()
    integer, asynchronous :: data(2)
    type(dfft_request) :: request
    data = 1
    call dfft_allreduce(context, data(:1 + rank), op=DFFT_SUM, request=request)
    call dfft_barrier(context, request=request, status=status)
    call expect_failure(DFFT_ERROR_ARGUMENT, "request still stands for earlier work")
    call dfft_request_detach(request)
    call dfft_barrier(context, status=status)
    call expect_failure(DFFT_ERROR_MISMATCH, "an earlier dfft_allreduce failed")
    call dfft_recv(context, data, rank, request=request)
    call dfft_request_cancel(request)
    call dfft_wait(request, status)
    call expect_failure(DFFT_ERROR_STATE, "cancelled")
    call dfft_barrier(context)
  end subroutine

end program
