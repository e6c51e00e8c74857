! The functions of dfft.h for collectives and requests, as they are: c_NAME is dfft_NAME.
module dfft_c_collectives
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int32_t) function c_barrier(context, options, request) bind(c, name="dfft_barrier")
      import
      type(c_ptr), value :: context, options
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_allreduce(context, send, recv, count, dtype, op, options, &
        request) bind(c, name="dfft_allreduce")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, op
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_reduce(context, send, recv, count, dtype, op, root, options, &
        request) bind(c, name="dfft_reduce")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, op, root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_reduce_scatter(context, send, recv, count, dtype, op, options, &
        request) bind(c, name="dfft_reduce_scatter")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, op
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_broadcast(context, buffer, count, dtype, root, options, &
        request) bind(c, name="dfft_broadcast")
      import
      type(c_ptr), value :: context, buffer, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_allgather(context, send, recv, count, dtype, options, request) &
        bind(c, name="dfft_allgather")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_allgatherv(context, send, recv, counts, offsets, dtype, &
        options, request) bind(c, name="dfft_allgatherv")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int64_t), intent(in), optional :: offsets(*)
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_gather(context, send, recv, count, dtype, root, options, &
        request) bind(c, name="dfft_gather")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_gatherv(context, send, recv, counts, offsets, dtype, root, &
        options, request) bind(c, name="dfft_gatherv")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int64_t), intent(in), optional :: offsets(*)
      integer(c_int32_t), value :: dtype, root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_scatter(context, send, recv, count, dtype, root, options, &
        request) bind(c, name="dfft_scatter")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_scatterv(context, send, recv, counts, offsets, dtype, root, &
        options, request) bind(c, name="dfft_scatterv")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int64_t), intent(in), optional :: offsets(*)
      integer(c_int32_t), value :: dtype, root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_alltoall(context, send, recv, count, dtype, options, request) &
        bind(c, name="dfft_alltoall")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_alltoallv(context, send, send_counts, send_offsets, recv, &
        recv_counts, recv_offsets, dtype, options, request) bind(c, name="dfft_alltoallv")
      import
      type(c_ptr), value :: context, send, recv, options
      integer(c_int64_t), intent(in) :: send_counts(*), recv_counts(*)
      integer(c_int64_t), intent(in), optional :: send_offsets(*), recv_offsets(*)
      integer(c_int32_t), value :: dtype
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_send(context, buffer, count, dtype, peer, options, request) &
        bind(c, name="dfft_send")
      import
      type(c_ptr), value :: context, buffer, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, peer
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_recv(context, buffer, count, dtype, peer, options, request) &
        bind(c, name="dfft_recv")
      import
      type(c_ptr), value :: context, buffer, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, peer
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_allreduce_many(context, buffers, counts, dtypes, length, op, &
        options, request) bind(c, name="dfft_allreduce_many")
      import
      type(c_ptr), value :: context, options
      type(c_ptr), intent(in) :: buffers(*)
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int32_t), intent(in) :: dtypes(*)
      integer(c_int64_t), value :: length
      integer(c_int32_t), value :: op
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_broadcast_many(context, buffers, counts, dtypes, length, root, &
        options, request) bind(c, name="dfft_broadcast_many")
      import
      type(c_ptr), value :: context, options
      type(c_ptr), intent(in) :: buffers(*)
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int32_t), intent(in) :: dtypes(*)
      integer(c_int64_t), value :: length
      integer(c_int32_t), value :: root
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_reducer_create(context, op, options, reducer) &
        bind(c, name="dfft_reducer_create")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: op
      type(c_ptr), intent(inout) :: reducer
    end function
    integer(c_int32_t) function c_reducer_add(reducer, buffer, count, dtype, options) &
        bind(c, name="dfft_reducer_add")
      import
      type(c_ptr), value :: reducer, buffer, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype
    end function
    integer(c_int32_t) function c_reducer_finish(reducer, options, request) &
        bind(c, name="dfft_reducer_finish")
      import
      type(c_ptr), value :: reducer, options
      type(c_ptr), intent(inout), optional :: request
    end function
    subroutine c_reducer_destroy(reducer) bind(c, name="dfft_reducer_destroy")
      import
      type(c_ptr), value :: reducer
    end subroutine
    integer(c_int32_t) function c_broadcaster_create(context, buffer, count, dtype, root, &
        options, broadcaster) bind(c, name="dfft_broadcaster_create")
      import
      type(c_ptr), value :: context, buffer, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype, root
      type(c_ptr), intent(inout) :: broadcaster
    end function
    integer(c_int32_t) function c_broadcaster_update(broadcaster, options, request) &
        bind(c, name="dfft_broadcaster_update")
      import
      type(c_ptr), value :: broadcaster, options
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_broadcaster_version(broadcaster, version) &
        bind(c, name="dfft_broadcaster_version")
      import
      type(c_ptr), value :: broadcaster
      integer(c_int64_t), intent(inout) :: version
    end function
    integer(c_int32_t) function c_broadcaster_reset(broadcaster) &
        bind(c, name="dfft_broadcaster_reset")
      import
      type(c_ptr), value :: broadcaster
    end function
    subroutine c_broadcaster_destroy(broadcaster) bind(c, name="dfft_broadcaster_destroy")
      import
      type(c_ptr), value :: broadcaster
    end subroutine
    integer(c_int32_t) function c_tune(context, max_bytes, path) bind(c, name="dfft_tune")
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: max_bytes
      character(kind=c_char), intent(in), optional :: path(*)
    end function
    integer(c_int32_t) function c_predict(context, collective, count, dtype, options, seconds, &
        algorithm, segment_bytes) bind(c, name="dfft_predict")
      import
      type(c_ptr), value :: context, options
      character(kind=c_char), intent(in) :: collective(*)
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: dtype
      real(c_double), intent(inout), optional :: seconds
      type(c_ptr), intent(inout), optional :: algorithm
      integer(c_int64_t), intent(inout), optional :: segment_bytes
    end function
    integer(c_int32_t) function c_wait(request) bind(c, name="dfft_wait")
      import
      type(c_ptr), value :: request
    end function
    integer(c_int32_t) function c_test(request, done) bind(c, name="dfft_test")
      import
      type(c_ptr), value :: request
      integer(c_int32_t), intent(inout) :: done
    end function
    integer(c_int32_t) function c_wait_all(requests, count) bind(c, name="dfft_wait_all")
      import
      type(c_ptr), intent(inout) :: requests(*)
      integer(c_int64_t), value :: count
    end function
    integer(c_int32_t) function c_request_cancel(request) bind(c, name="dfft_request_cancel")
      import
      type(c_ptr), value :: request
    end function
    subroutine c_request_detach(request) bind(c, name="dfft_request_detach")
      import
      type(c_ptr), value :: request
    end subroutine
    subroutine c_request_destroy(request) bind(c, name="dfft_request_destroy")
      import
      type(c_ptr), value :: request
    end subroutine
  end interface
end module
