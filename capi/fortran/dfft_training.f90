! Lists of arrays, reducers and broadcasters. These keep addresses, so arrays must be targets.
module dfft_training
  use dfft_support
  use dfft_c_collectives
  implicit none
  private

  public :: dfft_array, dfft_array_of, dfft_allreduce_many, dfft_broadcast_many
  public :: dfft_reducer, dfft_reducer_create, dfft_reducer_add, dfft_reducer_finish
  public :: dfft_reducer_destroy
  public :: dfft_broadcaster, dfft_broadcaster_create, dfft_broadcaster_update
  public :: dfft_broadcaster_version, dfft_broadcaster_reset, dfft_broadcaster_destroy

  ! An entry of a list.
  type, bind(c) :: dfft_array
    type(array_info), private :: info
  end type

  type, bind(c) :: dfft_reducer
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: dfft_broadcaster
    type(c_ptr) :: handle = c_null_ptr
  end type

contains

  type(dfft_array) function dfft_array_of(buffer) bind(c, name="")
    type(*), intent(inout), target, asynchronous :: buffer(..)
    dfft_array_of%info = info_of(buffer)
  end function

  subroutine run_list(collective, context, buffers, op_or_root, options, request, status)
    procedure(c_allreduce_many) :: collective
    type(dfft_context), intent(in) :: context
    type(dfft_array), intent(in) :: buffers(:)
    integer, intent(in) :: op_or_root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    type(c_ptr) :: addresses(size(buffers))
    integer(c_int64_t) :: counts(size(buffers)), i
    integer(c_int32_t) :: dtypes(size(buffers))
    if (refused("", status, context, request)) return
    do i = 1, size(buffers)
      if (refused(misfit("entry "//trim(decimal(i)), buffers(i)%info), status, context)) return
      addresses(i) = buffers(i)%info%address
      counts(i) = buffers(i)%info%count
      dtypes(i) = buffers(i)%info%dtype
    end do
    call report(collective(context%handle, addresses, counts, dtypes, size(buffers, kind=c_int64_t), &
                           op_or_root, handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_allreduce_many(context, buffers, op, options, request, status)
    type(dfft_context), intent(in) :: context
    type(dfft_array), intent(in) :: buffers(:)
    integer, intent(in) :: op
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    call run_list(c_allreduce_many, context, buffers, op, options, request, status)
  end subroutine

  subroutine dfft_broadcast_many(context, buffers, root, options, request, status)
    type(dfft_context), intent(in) :: context
    type(dfft_array), intent(in) :: buffers(:)
    integer, intent(in) :: root
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    call run_list(c_broadcast_many, context, buffers, root, options, request, status)
  end subroutine

  ! A collective call on a reducer or a broadcaster.
  subroutine run_on(collective, handle, options, request, status)
    procedure(c_reducer_finish) :: collective
    type(c_ptr), intent(in) :: handle
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    integer(c_int32_t) :: ignored
    ! With a wrong handle for its options, the call fails on the other ranks too.
    if (in_use(request) /= "") ignored = collective(handle, handle)
    if (refused("", status, request=request)) return
    call report(collective(handle, handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_reducer_create(context, op, reducer, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: op
    type(dfft_reducer), intent(out) :: reducer
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_reducer_create(context%handle, op, handle_of(options), reducer%handle), status)
  end subroutine

  subroutine dfft_reducer_add(reducer, buffer, options, status) bind(c, name="")
    type(dfft_reducer), intent(in) :: reducer
    type(*), intent(inout), target, asynchronous :: buffer(..)
    type(dfft_options), intent(in), optional :: options
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a
    integer(c_int32_t) :: code
    logical :: fits
    a = info_of(buffer)
    fits = len_trim(misfit("buffer", a)) == 0
    ! An add that fails makes the finish fail on every rank.
    code = c_reducer_add(reducer%handle, a%address, merge(a%count, -1_c_int64_t, fits), a%dtype, &
                         handle_of(options))
    if (.not. refused(misfit("buffer", a), status)) call report(code, status)
  end subroutine

  subroutine dfft_reducer_finish(reducer, options, request, status)
    type(dfft_reducer), intent(in) :: reducer
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    call run_on(c_reducer_finish, reducer%handle, options, request, status)
  end subroutine

  subroutine dfft_reducer_destroy(reducer)
    type(dfft_reducer), intent(inout) :: reducer
    call c_reducer_destroy(reducer%handle)
    reducer%handle = c_null_ptr
  end subroutine

  subroutine dfft_broadcaster_create(context, buffer, root, broadcaster, options, status) &
      bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(inout), target, asynchronous :: buffer(..)
    integer(c_int), intent(in) :: root
    type(dfft_broadcaster), intent(out) :: broadcaster
    type(dfft_options), intent(in), optional :: options
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a
    a = info_of(buffer)
    if (refused(misfit("buffer", a), status)) return
    call report(c_broadcaster_create(context%handle, a%address, a%count, a%dtype, root, &
                                     handle_of(options), broadcaster%handle), status)
  end subroutine

  subroutine dfft_broadcaster_update(broadcaster, options, request, status)
    type(dfft_broadcaster), intent(in) :: broadcaster
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer, intent(out), optional :: status
    call run_on(c_broadcaster_update, broadcaster%handle, options, request, status)
  end subroutine

  integer(c_int64_t) function dfft_broadcaster_version(broadcaster, status)
    type(dfft_broadcaster), intent(in) :: broadcaster
    integer, intent(out), optional :: status
    call report(c_broadcaster_version(broadcaster%handle, dfft_broadcaster_version), status)
  end function

  subroutine dfft_broadcaster_reset(broadcaster, status)
    type(dfft_broadcaster), intent(in) :: broadcaster
    integer, intent(out), optional :: status
    call report(c_broadcaster_reset(broadcaster%handle), status)
  end subroutine

  subroutine dfft_broadcaster_destroy(broadcaster)
    type(dfft_broadcaster), intent(inout) :: broadcaster
    call c_broadcaster_destroy(broadcaster%handle)
    broadcaster%handle = c_null_ptr
  end subroutine

end module
