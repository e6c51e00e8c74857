! The library, options, contexts, memory and requests.
module dfft_contexts
  use dfft_support
  use dfft_c_collectives
  implicit none
  private

  public :: dfft_buffer
  public :: dfft_version, dfft_last_error, dfft_status_name, dfft_dtype_bytes, dfft_module_load
  public :: dfft_set_log_callback, dfft_option_count, dfft_option_info
  public :: dfft_options_create, dfft_options_set, dfft_options_set_mpi_comm, dfft_options_destroy
  public :: dfft_options_set_pointer
  public :: dfft_init, dfft_init_threads, dfft_split, dfft_rank, dfft_size, dfft_query
  public :: dfft_init_allgather, dfft_query_text, dfft_abort, dfft_finalize
  public :: dfft_buffer_create, dfft_buffer_pointer, dfft_buffer_destroy, dfft_copy
  public :: dfft_wait, dfft_test, dfft_wait_all, dfft_request_destroy, dfft_request_detach
  public :: dfft_request_cancel

  type :: dfft_buffer
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! Types with bind(c), one name and the same components are one type, so this is mpi_f08's.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  interface dfft_options_set
    module procedure set_value, set_list
  end interface

  interface dfft_options_set_mpi_comm
    module procedure set_integer_comm, set_f08_comm
  end interface

contains

  integer function dfft_version()
    dfft_version = c_version()
  end function

  function dfft_last_error() result(text)
    character(:), allocatable :: text
    text = text_at(c_last_error())
  end function

  function dfft_status_name(status) result(text)
    integer, intent(in) :: status
    character(:), allocatable :: text
    text = text_at(c_status_name(status))
  end function

  integer(c_int64_t) function dfft_dtype_bytes(dtype)
    integer, intent(in) :: dtype
    call report(c_dtype_bytes(dtype, dfft_dtype_bytes))
  end function

  subroutine dfft_module_load(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    call report(c_module_load(c_text(name)), status)
  end subroutine

  subroutine dfft_set_log_callback(callback, user, status)
    type(c_funptr), intent(in) :: callback
    type(c_ptr), intent(in) :: user
    integer, intent(out), optional :: status
    call report(c_set_log_callback(callback, user), status)
  end subroutine

  integer function dfft_option_count()
    dfft_option_count = c_option_count()
  end function

  function dfft_option_info(index, field, status) result(text)
    integer, intent(in) :: index
    character(*), intent(in) :: field
    integer, intent(out), optional :: status
    character(:), allocatable :: text
    type(c_ptr) :: address
    call report(c_option_info(index - 1, c_text(field), address), status)
    text = text_at(address)
  end function

  logical function is_per_axis(key)
    character(*), intent(in) :: key
    type(c_ptr) :: address
    character(kind=c_char), pointer :: letters(:)
    integer :: index
    is_per_axis = .false.
    do index = 0, c_option_count() - 1
      call report(c_option_info(index, c_text("key"), address))
      call c_f_pointer(address, letters, [strlen(address)])
      if (size(letters) /= len_trim(key)) cycle
      if (any(letters /= transfer(key, letters, size(letters)))) cycle
      call report(c_option_info(index, c_text("per_axis"), address))
      call c_f_pointer(address, letters, [1])
      is_per_axis = letters(1) == "1"
    end do
  end function

  subroutine dfft_options_create(options, status)
    type(dfft_options), intent(out) :: options
    integer, intent(out), optional :: status
    call report(c_options_create(options%handle), status)
  end subroutine

  ! Text, an integer, a real or a logical. Options are created on first use.
  subroutine set_value(options, key, value, status)
    type(dfft_options), intent(inout) :: options
    character(*), intent(in) :: key
    class(*), intent(in) :: value
    integer, intent(out), optional :: status
    if (.not. c_associated(options%handle)) call dfft_options_create(options)
    select type (value)
    type is (character(*))
      call set_text(options, key, value, status)
    type is (logical)
      call set_list(options, key, [merge(1, 0, value)], status)
    type is (real(c_float))
      call set_list(options, key, [value], status)
    type is (real(c_double))
      call set_list(options, key, [value], status)
    type is (integer(c_int32_t))
      call set_list(options, key, [value], status)
    type is (integer(c_int64_t))
      call set_list(options, key, [value], status)
    class default
      if (refused("option "//key//" takes text, numbers or logicals here", status)) return
    end select
  end subroutine

  subroutine set_text(options, key, text, status)
    type(dfft_options), intent(inout) :: options
    character(*), intent(in) :: key, text
    integer, intent(out), optional :: status
    integer(c_int64_t), allocatable :: numbers(:)
    integer :: failure, i
    logical :: per_axis
    per_axis = is_per_axis(key)
    if ((per_axis .or. key == "channel_axes") .and. verify(text, "0123456789+-, ") == 0) then
      numbers = spread(-huge(0_c_int64_t), 1, 1 + count([(text(i:i) == ",", i=1, len(text))]))
      read (text, *, iostat=failure) numbers
      if (failure == 0 .and. all(numbers /= -huge(numbers))) then
        call set_list(options, key, numbers, status)
        return
      end if
    end if
    if (per_axis) then
      call report(c_options_set(options%handle, c_text(key), c_text(words_reversed(text))), status)
    else
      call report(c_options_set(options%handle, c_text(key), c_text(text)), status)
    end if
  end subroutine

  recursive function words_reversed(text) result(words)
    character(*), intent(in) :: text
    character(len(text)) :: words
    integer :: comma
    comma = index(text, ",")
    words = text
    if (comma > 0) words = trim(words_reversed(text(comma + 1:)))//","//text(:comma - 1)
  end function

  subroutine set_list(options, key, values, status)
    type(dfft_options), intent(inout) :: options
    character(*), intent(in) :: key
    class(*), intent(in) :: values(:)
    integer, intent(out), optional :: status
    integer(c_int64_t) :: numbers(size(values)), length
    if (.not. c_associated(options%handle)) call dfft_options_create(options)
    length = size(values)
    select type (values)
    type is (real(c_float))
      call report(c_options_set_doubles(options%handle, c_text(key), real(values, c_double), &
                                        length), status)
      return
    type is (real(c_double))
      call report(c_options_set_doubles(options%handle, c_text(key), values, length), status)
      return
    type is (logical)
      numbers = merge(1, 0, values)
    class default
      numbers = wide(values)
    end select
    if (is_per_axis(key)) numbers = reversed(numbers)
    if (key == "signal_lower" .or. key == "spectrum_lower") numbers = numbers - 1
    ! dfft.h counts from the end with negative numbers, and refuses the other value.
    if (key == "channel_axes") numbers = merge(-numbers, huge(numbers), numbers > 0)
    call report(c_options_set_ints(options%handle, c_text(key), numbers, length), status)
  end subroutine

  subroutine dfft_options_set_pointer(options, key, address, status)
    type(dfft_options), intent(inout) :: options
    character(*), intent(in) :: key
    type(c_ptr), intent(in) :: address
    integer, intent(out), optional :: status
    if (.not. c_associated(options%handle)) call dfft_options_create(options)
    call report(c_options_set_pointer(options%handle, c_text(key), address), status)
  end subroutine

  subroutine set_integer_comm(options, comm, status)
    type(dfft_options), intent(inout) :: options
    integer, intent(in) :: comm
    integer, intent(out), optional :: status
    call set_list(options, "mpi_comm", [comm], status)
  end subroutine

  subroutine set_f08_comm(options, comm, status)
    type(dfft_options), intent(inout) :: options
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out), optional :: status
    call set_integer_comm(options, comm%MPI_VAL, status)
  end subroutine

  subroutine dfft_options_destroy(options)
    type(dfft_options), intent(inout) :: options
    call c_options_destroy(options%handle)
    options%handle = c_null_ptr
  end subroutine

  subroutine dfft_init(context, options, status)
    type(dfft_context), intent(out) :: context
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_init(handle_of(options), context%handle), status)
  end subroutine

  ! `allgather` is c_funloc of a bind(c) function with the arguments of dfft_allgather_callback.
  subroutine dfft_init_allgather(context, rank, size, allgather, user, options, status)
    type(dfft_context), intent(out) :: context
    integer, intent(in) :: rank, size
    type(c_funptr), intent(in) :: allgather
    type(c_ptr), intent(in) :: user
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_init_allgather(rank, size, allgather, user, handle_of(options), context%handle), &
      status)
  end subroutine

  subroutine dfft_init_threads(contexts, options, status)
    type(dfft_context), intent(out) :: contexts(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    type(c_ptr) :: handles(size(contexts))
    call report(c_init_threads(handle_of(options), size(contexts), handles), status)
    contexts%handle = handles
  end subroutine

  subroutine dfft_split(context, color, key, subgroup, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: color, key
    type(dfft_context), intent(out) :: subgroup
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_split(context%handle, color, key, handle_of(options), subgroup%handle), status)
  end subroutine

  integer function dfft_rank(context, status)
    type(dfft_context), intent(in) :: context
    integer, intent(out), optional :: status
    dfft_rank = 0
    call report(c_rank(context%handle, dfft_rank), status)
  end function

  integer function dfft_size(context, status)
    type(dfft_context), intent(in) :: context
    integer, intent(out), optional :: status
    dfft_size = 1
    call report(c_size(context%handle, dfft_size), status)
  end function

  integer(c_int64_t) function dfft_query(context, key, status)
    type(dfft_context), intent(in) :: context
    character(*), intent(in) :: key
    integer, intent(out), optional :: status
    call report(c_query(context%handle, c_text(key), dfft_query), status)
  end function

  function dfft_query_text(context, key, status) result(text)
    type(dfft_context), intent(in) :: context
    character(*), intent(in) :: key
    integer, intent(out), optional :: status
    character(:), allocatable :: text
    type(c_ptr) :: address
    call report(c_query_text(context%handle, c_text(key), address), status)
    text = text_at(address)
  end function

  subroutine dfft_abort(context, status)
    type(dfft_context), intent(in) :: context
    integer, intent(out), optional :: status
    call report(c_abort(context%handle), status)
  end subroutine

  subroutine dfft_finalize(context, status)
    type(dfft_context), intent(inout) :: context
    integer, intent(out), optional :: status
    call report(c_finalize(context%handle), status)
    context%handle = c_null_ptr
  end subroutine

  subroutine dfft_buffer_create(context, memory, bytes, buffer, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: memory
    class(*), intent(in) :: bytes
    type(dfft_buffer), intent(out) :: buffer
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_buffer_create(context%handle, memory, widened(bytes), handle_of(options), &
                                buffer%handle), status)
  end subroutine

  ! c_f_pointer makes an array of it, also on a GPU: only dfft then reads the elements.
  type(c_ptr) function dfft_buffer_pointer(buffer, status)
    type(dfft_buffer), intent(in) :: buffer
    integer, intent(out), optional :: status
    call report(c_buffer_pointer(buffer%handle, dfft_buffer_pointer), status)
  end function

  subroutine dfft_buffer_destroy(buffer)
    type(dfft_buffer), intent(inout) :: buffer
    call c_buffer_destroy(buffer%handle)
    buffer%handle = c_null_ptr
  end subroutine

  subroutine dfft_copy(context, from, to, options, request, status) bind(c, name="")
    type(dfft_context), intent(in) :: context
    type(*), intent(in), target, asynchronous :: from(..)
    type(*), intent(inout), target, asynchronous :: to(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: a, b
    a = info_of(from)
    b = info_of(to)
    if (refused(misfit("from", a)//misfit("to", b, a%dtype, a%count), status, &
                request=request)) return
    call report(c_copy(context%handle, a%address, b%address, a%count*dfft_dtype_bytes(a%dtype), &
                       handle_of(options), slot(request)), status)
  end subroutine

  subroutine dfft_wait(request, status)
    type(dfft_request), intent(inout) :: request
    integer, intent(out), optional :: status
    call report(c_wait(request%handle), status)
    request%handle = c_null_ptr
  end subroutine

  logical function dfft_test(request, status)
    type(dfft_request), intent(in) :: request
    integer, intent(out), optional :: status
    integer(c_int32_t) :: done
    done = 0
    call report(c_test(request%handle, done), status)
    dfft_test = done /= 0
  end function

  subroutine dfft_wait_all(requests, status)
    type(dfft_request), intent(inout) :: requests(:)
    integer, intent(out), optional :: status
    type(c_ptr) :: handles(size(requests))
    handles = requests%handle
    call report(c_wait_all(handles, size(handles, kind=c_int64_t)), status)
    requests%handle = handles
  end subroutine

  subroutine dfft_request_cancel(request, status)
    type(dfft_request), intent(in) :: request
    integer, intent(out), optional :: status
    call report(c_request_cancel(request%handle), status)
  end subroutine

  subroutine dfft_request_detach(request)
    type(dfft_request), intent(inout) :: request
    call c_request_detach(request%handle)
    request%handle = c_null_ptr
  end subroutine

  subroutine dfft_request_destroy(request)
    type(dfft_request), intent(inout) :: request
    call c_request_destroy(request%handle)
    request%handle = c_null_ptr
  end subroutine

end module
