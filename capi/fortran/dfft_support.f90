! Handles, and the conversions and checks that all calls share.
!
! Every procedure that takes the caller's arrays has bind(c). To any other, gfortran passes a
! component such as s%x as a packed copy, which it frees on return while dfft may still use it.
module dfft_support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  use dfft_constants
  use dfft_c_plans
  implicit none

  ! A fault is blank, or says what is wrong with an argument. Its length is fixed because gfortran
  ! keeps that of a function's deferred result in a static variable, which threads would share.
  integer, parameter :: fault_length = 160

  ! Each holds a handle of dfft.h. Assignment copies the handle, not what it stands for.
  type, bind(c) :: dfft_context
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, bind(c) :: dfft_options
    type(c_ptr) :: handle = c_null_ptr
  end type
  type, bind(c) :: dfft_request
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: array_info
    type(c_ptr) :: address = c_null_ptr
    integer(c_int64_t) :: count = 0  ! -1 for an assumed size
    integer(c_int32_t) :: dtype = 0
    integer(c_int32_t) :: contiguous = 1
    integer(c_int32_t) :: ndim = 0
    integer(c_int64_t) :: extent(15) = 0
  end type

  interface
    type(array_info) function info_of(array) bind(c, name="dfft_fortran_inspect")
      import
      type(*), intent(in), optional, target :: array(..)
    end function
    ! `index` counts from 0.
    integer(c_int64_t) function integer_at(list, index) bind(c, name="dfft_fortran_integer_at")
      import
      type(*), intent(in) :: list(..)
      integer(c_int32_t), value :: index
    end function
    integer(c_int32_t) function truth_of(flag) bind(c, name="dfft_fortran_truth")
      import
      type(*), intent(in) :: flag(..)
    end function
    pure integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! As with stat= of allocate, a failure that the caller does not ask about ends the program.
  subroutine report(code, status)
    integer(c_int32_t), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) then
      status = code
    else if (code /= DFFT_OK) then
      write (error_unit, "(a)") text_at(c_last_error())
      flush (error_unit)
      error stop 1
    end if
  end subroutine

  ! Reports the first of `faults`, if any, or a request that is in use. With a context, the call
  ! fails on the other ranks too.
  logical function refused(faults, status, context, request)
    character(*), intent(in) :: faults
    integer, intent(out), optional :: status
    type(dfft_context), intent(in), optional :: context
    type(dfft_request), intent(in), optional :: request
    type(c_ptr) :: handle
    character(fault_length) :: fault
    fault = adjustl(faults//in_use(request))
    refused = len_trim(fault) > 0
    handle = c_null_ptr
    if (present(context)) handle = context%handle
    if (refused) call report(c_refuse(handle, c_text(fault)), status)
  end function

  function text_at(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

  function c_text(text)
    character(*), intent(in) :: text
    character(len=len_trim(text) + 1, kind=c_char) :: c_text
    c_text = trim(text)//c_null_char
  end function

  character(20) function decimal(number)
    integer(c_int64_t), intent(in) :: number
    write (decimal, "(i0)") number
  end function

  type(c_ptr) function handle_of(options)
    type(dfft_options), intent(in), optional :: options
    handle_of = c_null_ptr
    if (present(options)) handle_of = options%handle
  end function

  ! Where a call writes its request. Passed on while not associated, this counts as absent.
  function slot(request)
    type(dfft_request), intent(inout), optional, target :: request
    type(c_ptr), pointer :: slot
    slot => null()
    if (present(request)) slot => request%handle
  end function

  ! Why a call cannot write its request there, or nothing. The earlier one would never be heard of,
  ! and cannot be waited for here, since the caller may have copied it.
  function in_use(request) result(fault)
    type(dfft_request), intent(in), optional :: request
    character(fault_length) :: fault
    fault = ""
    if (.not. present(request)) return
    if (.not. c_associated(request%handle)) return
    fault = "request still stands for earlier work; call dfft_wait on it first, or set it to "// &
            "dfft_request() if you have copied it"
  end function

  ! Integers of either usual kind. Anything else becomes a value that the library refuses.
  elemental integer(c_int64_t) function widened(number)
    class(*), intent(in) :: number
    select type (number)
    type is (integer(c_int32_t))
      widened = number
    type is (integer(c_int64_t))
      widened = number
    class default
      widened = -huge(widened)
    end select
  end function

  function wide(numbers)
    class(*), intent(in) :: numbers(:)
    integer(c_int64_t) :: wide(size(numbers))
    select type (numbers)
    type is (integer(c_int32_t))
      wide = numbers
    type is (integer(c_int64_t))
      wide = numbers
    class default
      wide = -huge(wide)
    end select
  end function

  ! From column-major order to row-major, or back.
  function reversed(numbers)
    integer(c_int64_t), intent(in) :: numbers(:)
    integer(c_int64_t) :: reversed(size(numbers))
    reversed = numbers(size(numbers):1:-1)
  end function

  character(10) function type_name(dtype)
    integer(c_int32_t), intent(in) :: dtype
    character(10), parameter :: names(0:12) = [character(10) :: "other type", "float32", &
      "float64", "complex64", "complex128", "float16", "bfloat16", "int8", "uint8", "int32", &
      "uint32", "int64", "uint64"]
    type_name = names(dtype)
  end function

  ! Such as "(8, 4)".
  function tuple(numbers) result(text)
    integer(c_int64_t), intent(in) :: numbers(:)
    character(fault_length) :: text
    integer :: i
    text = "("
    do i = 1, size(numbers)
      text(len_trim(text) + min(i, 2):) = trim(decimal(numbers(i)))// &
                                          merge(")", ",", i == size(numbers))
    end do
  end function

  ! Why dfft cannot use the array, or nothing. With `dtype`, it must hold `count` of those.
  function misfit(name, array, dtype, count) result(fault)
    character(*), intent(in) :: name
    type(array_info), intent(in) :: array
    integer(c_int32_t), intent(in), optional :: dtype
    integer(c_int64_t), intent(in), optional :: count
    character(fault_length) :: fault
    fault = ""
    if (present(count)) then
      if (count <= 0) return
    end if
    if (array%contiguous == 0) then
      fault = name//" is not contiguous; pass a copy"
    else if (array%count < 0) then
      fault = name//" has an assumed size; pass a section with its bounds"
    else if (present(dtype)) then
      if (array%dtype /= dtype .or. array%count < count) then
        fault = name//" has "//trim(decimal(array%count))//" elements of "// &
                trim(type_name(array%dtype))//"; pass "//trim(decimal(count))//" of "// &
                type_name(dtype)
      end if
    else if (array%dtype == 0) then
      fault = name//" has a type that dfft does not; pass reals, complex numbers or integers"
    end if
  end function

  ! The steps from one column, plane and so on to the next. Axes of extent 1 take none.
  function outer_steps(extent, strides) result(steps)
    integer(c_int64_t), intent(in) :: extent(:), strides(:)
    integer(c_int64_t), allocatable :: steps(:)
    steps = pack(strides, extent > 1 .and. strides > minval(strides, extent > 1))
  end function

  ! Whether the array is a box of that extent and those strides, but for axes that it joins or
  ! splits. It may also hold the padding after the box, and one element in place of none.
  logical function has_layout(array, count, extent, strides)
    type(array_info), intent(in) :: array
    integer(c_int64_t), intent(in) :: count, extent(:), strides(:)
    integer(c_int64_t), allocatable :: own(:), wanted(:)
    integer :: i
    has_layout = array%count <= max(1_c_int64_t, count, maxval(strides*extent, count > 0))
    if (count == 0) return
    allocate (own, source=outer_steps(array%extent(:array%ndim), &
                                      [(product(array%extent(:i - 1)), i=1, array%ndim)]))
    allocate (wanted, source=outer_steps(extent, strides))
    has_layout = has_layout .and. (all([(any(wanted == own(i)), i=1, size(own))]) .or. &
                                   all([(any(own == wanted(i)), i=1, size(wanted))]))
  end function

end module
