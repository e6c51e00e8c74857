! Streams. Samples are (channels, count), and frames (bins, channels, count).
module dfft_streams
  use dfft_support
  implicit none
  private

  public :: dfft_stream, dfft_stream_create, dfft_stream_create_filter, dfft_stream_input
  public :: dfft_stream_shape, dfft_stream_push, dfft_stream_destroy

  type, bind(c) :: dfft_stream
    type(c_ptr) :: handle = c_null_ptr
  end type

contains

  subroutine dfft_stream_create(context, dtype, channels, stream, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype, channels
    type(dfft_stream), intent(out) :: stream
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_stream_create(context%handle, dtype, widened(channels), handle_of(options), &
                                stream%handle), status)
  end subroutine

  ! The signal has the filter's type.
  subroutine dfft_stream_create_filter(context, channels, filter, stream, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: channels
    type(*), intent(in), target :: filter(..)
    type(dfft_stream), intent(out) :: stream
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    type(array_info) :: taps
    taps = info_of(filter)
    if (refused(misfit("filter", taps), status)) return
    call report(c_stream_create_filter(context%handle, taps%dtype, widened(channels), taps%count, &
                                       taps%address, handle_of(options), stream%handle), status)
  end subroutine

  subroutine dfft_stream_input(stream, shape, dtype, status)
    type(dfft_stream), intent(in) :: stream
    integer(c_int64_t), intent(out) :: shape(2)
    integer, intent(out), optional :: dtype, status
    shape = 1
    call report(c_stream_input(stream%handle, dtype, shape), status)
    shape = reversed(shape)
  end subroutine

  subroutine dfft_stream_shape(stream, count, last, shape, dtype, status)
    type(dfft_stream), intent(in) :: stream
    class(*), intent(in) :: count
    logical, intent(in) :: last
    integer(c_int64_t), intent(out) :: shape(3)
    integer, intent(out), optional :: dtype, status
    shape = 0
    call report(c_stream_shape(stream%handle, widened(count), merge(1, 0, last), dtype, shape), &
                status)
    shape = reversed(shape)
  end subroutine

  ! Why the array is not a sequence of frames of that extent, or nothing.
  function other_frames(name, array, frame) result(fault)
    character(*), intent(in) :: name
    type(array_info), intent(in) :: array
    integer(c_int64_t), intent(in) :: frame(:)
    character(fault_length) :: fault
    integer :: i
    fault = ""
    if (array%count <= 1 .or. product(frame) == 0) return
    if (has_layout(array, array%count, [frame, max(array%count/product(frame), 2_c_int64_t)], &
                   [(product(frame(:i)), i=0, size(frame))])) return
    fault = name//" has the shape "//trim(tuple(array%extent(:array%ndim)))// &
            "; its first extents must be "//tuple(frame)
  end function

  subroutine dfft_stream_push(stream, samples, last, out, options, request, status) bind(c, name="")
    type(dfft_stream), intent(in) :: stream
    type(*), intent(in), target, asynchronous :: samples(..)
    type(*), intent(in) :: last(..)  ! a logical, of a kind that C does not have
    type(*), intent(inout), target, asynchronous :: out(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: from, to
    integer(c_int64_t) :: count, each(2), shape(3)
    integer :: input_dtype, dtype, found
    from = info_of(samples)
    to = info_of(out)
    call dfft_stream_input(stream, each, input_dtype, found)
    if (found /= DFFT_OK) then
      call report(found, status)
      return
    end if
    count = (abs(from%count) + product(each) - 1)/product(each)
    ! If this fails, so will the push.
    call dfft_stream_shape(stream, count, truth_of(last) == 1, shape, dtype, found)
    if (refused(misfit("samples", from, input_dtype, count*product(each))// &
                misfit("out", to, dtype, product(shape))// &
                other_frames("samples", from, each(merge(2, 1, each(1) == 1):))// &
                other_frames("out", to, shape(:2)), status, request=request)) return
    call report(c_stream_push(stream%handle, from%address, count, truth_of(last), to%address, &
                              handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_stream_destroy(stream)
    type(dfft_stream), intent(inout) :: stream
    call c_stream_destroy(stream%handle)
    stream%handle = c_null_ptr
  end subroutine

end module
