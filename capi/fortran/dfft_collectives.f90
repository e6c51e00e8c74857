! Collectives. Counts and types are those of the arrays. Ranks and offsets count from 0, as in MPI.
module dfft_collectives
  use dfft_support
  use dfft_c_collectives
  use dfft_contexts, only: dfft_rank, dfft_size
  implicit none
  private

  public :: dfft_barrier, dfft_allreduce, dfft_reduce, dfft_reduce_scatter, dfft_broadcast
  public :: dfft_allgather, dfft_allgatherv, dfft_gather, dfft_gatherv, dfft_scatter, dfft_scatterv
  public :: dfft_alltoall, dfft_alltoallv, dfft_send, dfft_recv, dfft_tune, dfft_predict

  ! Each rank's part of a buffer.
  type :: parts
    integer(c_int64_t), allocatable :: counts(:), offsets(:)
    integer(c_int64_t) :: own = 0, reach = 0  ! this rank's count, and the elements that all need
    character(fault_length) :: fault
  end type

contains

  ! For a context that is not one, these give any answer: the call itself then says what is wrong.
  integer function ranks_of(context)
    type(dfft_context), intent(in) :: context
    integer :: ignored
    ranks_of = dfft_size(context, ignored)
  end function

  integer function rank_in(context)
    type(dfft_context), intent(in) :: context
    integer :: ignored
    rank_in = dfft_rank(context, ignored)
  end function

  integer(c_int64_t) function on_root(context, root, count)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: root
    integer(c_int64_t), intent(in) :: count
    on_root = merge(count, 0_c_int64_t, rank_in(context) == root)
  end function

  type(parts) function parts_of(context, counts, offsets) result(p)
    type(dfft_context), intent(in) :: context
    type(*), intent(in) :: counts(..)
    type(*), intent(in), optional :: offsets(..)
    integer :: r
    p%fault = "pass a count, and an offset or none, for each rank"
    if (rank(counts) /= 1) return
    if (size(counts) /= ranks_of(context)) return
    p%counts = [(integer_at(counts, r), r=0, size(counts) - 1)]
    p%offsets = 0*p%counts
    do r = 2, size(counts)
      p%offsets(r) = p%offsets(r - 1) + p%counts(r - 1)
    end do
    if (present(offsets)) then
      if (rank(offsets) /= 1 .or. size(offsets) /= size(counts)) return
      p%offsets = [(integer_at(offsets, r), r=0, size(counts) - 1)]
    end if
    p%fault = ""
    p%own = p%counts(rank_in(context) + 1)
    p%reach = maxval(p%offsets + p%counts, p%counts > 0)
  end function

  ! Why the array is not an equal part for each rank, or nothing.
  function uneven(context, name, array) result(fault)
    type(dfft_context), intent(in) :: context
    character(*), intent(in) :: name
    type(array_info), intent(in) :: array
    character(fault_length) :: fault
    fault = misfit(name, array)
    if (fault /= "") return
    if (mod(array%count, widened(ranks_of(context))) == 0) return
    fault = name//" has "//trim(decimal(array%count))//" elements; pass as many for each rank"
  end function

  subroutine dfft_barrier(context, options, request, status)
    type(dfft_context), intent(in) :: context
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    if (refused("", status, context, request)) return
    call report(c_barrier(context%handle, handle_of(options), slot(request)), status)
  end subroutine

  ! Without `recv`, this and the other reductions work in place.
  subroutine dfft_allreduce(context, send, recv, op, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), target, asynchronous :: send(..)
    type(*), intent(inout), optional, target, asynchronous :: recv(..)
    integer(c_int), intent(in) :: op
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    a = info_of(send)
    b = merge(info_of(recv), a, present(recv))
    if (refused(misfit("send", a)//misfit("recv", b, a%dtype, a%count), &
                status, context, request)) return
    call report(c_allreduce(context%handle, a%address, b%address, a%count, a%dtype, op, &
                            handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_reduce(context, send, recv, op, root, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), target, asynchronous :: send(..)
    type(*), intent(inout), optional, target, asynchronous :: recv(..)
    integer(c_int), intent(in) :: op, root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    a = info_of(send)
    b = merge(info_of(recv), a, present(recv))
    if (refused(misfit("send", a)//misfit("recv", b, a%dtype, on_root(context, root, a%count)), &
                status, context, request)) return
    call report(c_reduce(context%handle, a%address, b%address, a%count, a%dtype, op, root, &
                         handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_reduce_scatter(context, send, recv, op, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), target, asynchronous :: send(..)
    type(*), intent(inout), optional, target, asynchronous :: recv(..)
    integer(c_int), intent(in) :: op
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    integer(c_int64_t) :: count
    a = info_of(send)
    b = merge(info_of(recv), a, present(recv))
    count = a%count/ranks_of(context)
    if (refused(uneven(context, "send", a)//misfit("recv", b, a%dtype, count), &
                status, context, request)) return
    call report(c_reduce_scatter(context%handle, a%address, b%address, count, a%dtype, op, &
                                 handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_broadcast(context, buffer, root, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(inout), target, asynchronous :: buffer(..)
    integer(c_int), intent(in) :: root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a
    a = info_of(buffer)
    if (refused(misfit("buffer", a), status, context, request)) return
    call report(c_broadcast(context%handle, a%address, a%count, a%dtype, root, &
                            handle_of(options), slot(request)), status)
  end subroutine

  ! Without `send`, this rank's part is already where it belongs in `recv`.
  subroutine dfft_allgather(context, send, recv, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), optional, target, asynchronous :: send(..)
    type(*), intent(inout), target, asynchronous :: recv(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    integer(c_int64_t) :: count
    b = info_of(recv)
    a = merge(info_of(send), b, present(send))
    count = merge(a%count, b%count/ranks_of(context), present(send))
    if (present(send)) then
      if (refused(misfit("send", a)//misfit("recv", b, a%dtype, count*ranks_of(context)), status, &
                  context, request)) return
    else
      if (refused(uneven(context, "recv", b), status, context, request)) return
    end if
    call report(c_allgather(context%handle, a%address, b%address, count, a%dtype, &
                            handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_allgatherv(context, send, recv, counts, offsets, options, request, status) &
      bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), optional, target, asynchronous :: send(..)
    type(*), intent(inout), target, asynchronous :: recv(..)
    type(*), intent(in) :: counts(..)
    type(*), intent(in), optional :: offsets(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    type(parts) :: p
    b = info_of(recv)
    a = merge(info_of(send), b, present(send))
    p = parts_of(context, counts, offsets)
    if (refused(p%fault//misfit("send", a, b%dtype, p%own)//misfit("recv", b, b%dtype, p%reach), &
                status, context, request)) return
    call report(c_allgatherv(context%handle, a%address, b%address, p%counts, p%offsets, b%dtype, &
                             handle_of(options), slot(request)), status)
  end subroutine

  ! Only the root needs `recv`.
  subroutine dfft_gather(context, send, recv, root, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), target, asynchronous :: send(..)
    type(*), intent(inout), optional, target, asynchronous :: recv(..)
    integer(c_int), intent(in) :: root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    a = info_of(send)
    b = info_of(recv)
    if (refused(misfit("send", a)// &
                misfit("recv", b, a%dtype, on_root(context, root, a%count*ranks_of(context))), &
                status, context, request)) return
    call report(c_gather(context%handle, a%address, b%address, a%count, a%dtype, root, &
                         handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_gatherv(context, send, recv, counts, offsets, root, options, request, status) &
      bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), target, asynchronous :: send(..)
    type(*), intent(inout), optional, target, asynchronous :: recv(..)
    type(*), intent(in) :: counts(..)
    type(*), intent(in), optional :: offsets(..)
    integer(c_int), intent(in) :: root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    type(parts) :: p
    a = info_of(send)
    b = info_of(recv)
    p = parts_of(context, counts, offsets)
    if (refused(p%fault//misfit("send", a, a%dtype, p%own)// &
                misfit("recv", b, a%dtype, on_root(context, root, p%reach)), &
                status, context, request)) return
    call report(c_gatherv(context%handle, a%address, b%address, p%counts, p%offsets, a%dtype, root, &
                          handle_of(options), slot(request)), status)
  end subroutine

  ! Only the root needs `send`.
  subroutine dfft_scatter(context, send, recv, root, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), optional, target, asynchronous :: send(..)
    type(*), intent(inout), target, asynchronous :: recv(..)
    integer(c_int), intent(in) :: root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    a = info_of(send)
    b = info_of(recv)
    if (refused(misfit("recv", b)// &
                misfit("send", a, b%dtype, on_root(context, root, b%count*ranks_of(context))), &
                status, context, request)) return
    call report(c_scatter(context%handle, a%address, b%address, b%count, b%dtype, root, &
                          handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_scatterv(context, send, recv, counts, offsets, root, options, request, status) &
      bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), optional, target, asynchronous :: send(..)
    type(*), intent(inout), target, asynchronous :: recv(..)
    type(*), intent(in) :: counts(..)
    type(*), intent(in), optional :: offsets(..)
    integer(c_int), intent(in) :: root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    type(parts) :: p
    a = info_of(send)
    b = info_of(recv)
    p = parts_of(context, counts, offsets)
    if (refused(p%fault//misfit("recv", b, b%dtype, p%own)// &
                misfit("send", a, b%dtype, on_root(context, root, p%reach)), &
                status, context, request)) return
    call report(c_scatterv(context%handle, a%address, b%address, p%counts, p%offsets, b%dtype, &
                           root, handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_alltoall(context, send, recv, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), target, asynchronous :: send(..)
    type(*), intent(inout), optional, target, asynchronous :: recv(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    a = info_of(send)
    b = merge(info_of(recv), a, present(recv))
    if (refused(uneven(context, "send", a)//misfit("recv", b, a%dtype, a%count), &
                status, context, request)) return
    call report(c_alltoall(context%handle, a%address, b%address, a%count/ranks_of(context), &
                           a%dtype, handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_alltoallv(context, send, send_counts, recv, recv_counts, send_offsets, &
                            recv_offsets, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), target, asynchronous :: send(..)
    type(*), intent(inout), target, asynchronous :: recv(..)
    type(*), intent(in) :: send_counts(..), recv_counts(..)
    type(*), intent(in), optional :: send_offsets(..), recv_offsets(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    type(parts) :: p, q
    a = info_of(send)
    b = info_of(recv)
    p = parts_of(context, send_counts, send_offsets)
    q = parts_of(context, recv_counts, recv_offsets)
    if (refused(p%fault//q%fault//misfit("send", a, a%dtype, p%reach)// &
                misfit("recv", b, a%dtype, q%reach), status, context, request)) return
    call report(c_alltoallv(context%handle, a%address, p%counts, p%offsets, b%address, q%counts, &
                            q%offsets, a%dtype, handle_of(options), slot(request)), status)
  end subroutine

  subroutine run_transfer(transfer, context, a, peer, options, request, status)
    procedure(c_send) :: transfer
    type(dfft_context), intent(in) :: context
    type(array_info), intent(in) :: a
    integer, intent(in) :: peer
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    integer(c_int32_t) :: ignored
    ! A transfer that the library refuses fails at the other end too.
    if (misfit("buffer", a)//in_use(request) /= "") then
      ignored = transfer(context%handle, c_null_ptr, -1_c_int64_t, DFFT_INT8, peer, c_null_ptr)
    end if
    if (refused(misfit("buffer", a), status, request=request)) return
    call report(transfer(context%handle, a%address, a%count, a%dtype, peer, handle_of(options), &
                         slot(request)), status)
  end subroutine

  subroutine dfft_send(context, buffer, peer, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), target, asynchronous :: buffer(..)
    integer(c_int), intent(in) :: peer
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    call run_transfer(c_send, context, info_of(buffer), peer, options, request, status)
  end subroutine

  subroutine dfft_recv(context, buffer, peer, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(inout), target, asynchronous :: buffer(..)
    integer(c_int), intent(in) :: peer
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    call run_transfer(c_recv, context, info_of(buffer), peer, options, request, status)
  end subroutine

  subroutine dfft_tune(context, max_bytes, path, status)
    type(dfft_context), intent(in) :: context
    class(*), intent(in) :: max_bytes
    character(*), intent(in), optional :: path
    integer, intent(out), optional :: status
    if (present(path)) then
      call report(c_tune(context%handle, widened(max_bytes), c_text(path)), status)
    else
      call report(c_tune(context%handle, widened(max_bytes)), status)
    end if
  end subroutine

  subroutine dfft_predict(context, collective, count, dtype, seconds, algorithm, segment_bytes, &
                          options, status)
    type(dfft_context), intent(in) :: context
    character(*), intent(in) :: collective
    class(*), intent(in) :: count
    integer, intent(in) :: dtype
    real(c_double), intent(out), optional :: seconds
    character(:), allocatable, intent(out), optional :: algorithm
    integer(c_int64_t), intent(out), optional :: segment_bytes
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    type(c_ptr) :: name
    name = c_null_ptr
    call report(c_predict(context%handle, c_text(collective), widened(count), dtype, &
                          handle_of(options), seconds, name, segment_bytes), status)
    if (present(algorithm)) algorithm = text_at(name)
  end subroutine

end module
