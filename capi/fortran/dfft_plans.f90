! Plans. Shapes are column-major and indices count from 1, so dfft.h sees both reversed.
module dfft_plans
  use dfft_support
  implicit none
  private

  public :: dfft_plan
  public :: dfft_plan_fft, dfft_plan_dct, dfft_plan_dst, dfft_plan_redistribute, dfft_plan_halo
  public :: dfft_plan_stft, dfft_plan_welch, dfft_plan_bins, dfft_plan_convolve
  public :: dfft_plan_filter, dfft_plan_analytic, dfft_plan_czt, dfft_plan_wavenumbers
  public :: dfft_plan_shape, dfft_plan_layout, dfft_plan_bytes, dfft_plan_workspace_bytes
  public :: dfft_plan_query, dfft_plan_describe, dfft_plan_frames, dfft_plan_frequencies
  public :: dfft_exec, dfft_plan_destroy, dfft_frequencies, dfft_next_fast_length, dfft_plan_mel_weights

  type, bind(c) :: dfft_plan
    type(c_ptr) :: handle = c_null_ptr
  end type

contains

  ! All axes by default. The one that is listed first is halved, and dfft.h lists that last.
  subroutine read_axes(ndim, axes, c_axes, fault)
    integer, intent(in) :: ndim
    integer, intent(in), optional :: axes(:)
    integer(c_int32_t), allocatable, intent(out) :: c_axes(:)
    character(fault_length), intent(out) :: fault
    integer :: i
    fault = ""
    c_axes = [(i, i=0, ndim - 1)]
    if (.not. present(axes)) return
    c_axes = ndim - axes(size(axes):1:-1)
    if (any(axes < 1 .or. axes > ndim)) fault = "axes must be from 1 to "//trim(decimal(widened(ndim)))
  end subroutine

  subroutine plan_on_axes(planner, context, dtype, shape, plan, axes, options, status)
    procedure(c_plan_fft) :: planner
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    integer(c_int32_t), allocatable :: c_axes(:)
    character(fault_length) :: fault
    call read_axes(size(shape), axes, c_axes, fault)
    if (refused(fault, status, context)) return
    call report(planner(context%handle, dtype, size(shape), reversed(wide(shape)), size(c_axes), &
                        c_axes, handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_fft(context, dtype, shape, plan, axes, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call plan_on_axes(c_plan_fft, context, dtype, shape, plan, axes, options, status)
  end subroutine

  subroutine dfft_plan_dct(context, dtype, shape, plan, axes, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call plan_on_axes(c_plan_dct, context, dtype, shape, plan, axes, options, status)
  end subroutine

  subroutine dfft_plan_dst(context, dtype, shape, plan, axes, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call plan_on_axes(c_plan_dst, context, dtype, shape, plan, axes, options, status)
  end subroutine

  subroutine dfft_plan_filter(context, dtype, shape, plan, axes, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call plan_on_axes(c_plan_filter, context, dtype, shape, plan, axes, options, status)
  end subroutine

  subroutine dfft_plan_analytic(context, dtype, shape, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_plan_analytic(context%handle, dtype, size(shape), reversed(wide(shape)), &
                                handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_czt(context, dtype, shape, count, first, step, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    class(*), intent(in) :: count
    real(c_double), intent(in) :: first, step
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_plan_czt(context%handle, dtype, size(shape), reversed(wide(shape)), &
                           widened(count), first, step, handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_redistribute(context, dtype, shape, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_plan_redistribute(context%handle, dtype, size(shape), reversed(wide(shape)), &
                                    handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_stft(context, dtype, shape, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_plan_stft(context%handle, dtype, size(shape), reversed(wide(shape)), &
                            handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_welch(context, dtype, shape, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_plan_welch(context%handle, dtype, size(shape), reversed(wide(shape)), &
                             handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_halo(context, dtype, shape, widths, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    class(*), intent(in) :: widths(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    if (size(widths) /= size(shape)) then
      if (refused("pass one of widths for each axis of shape", status, context)) return
    end if
    call report(c_plan_halo(context%handle, dtype, size(shape), reversed(wide(shape)), &
                            reversed(wide(widths)), handle_of(options), plan%handle), status)
  end subroutine

  subroutine dfft_plan_bins(context, dtype, shape, frequencies, plan, options, status)
    type(dfft_context), intent(in) :: context
    integer, intent(in) :: dtype
    class(*), intent(in) :: shape(:)
    type(dfft_plan), intent(out) :: plan
    real(c_double), intent(in) :: frequencies(:)
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    call report(c_plan_bins(context%handle, dtype, size(shape), reversed(wide(shape)), &
                            size(frequencies, kind=c_int64_t), frequencies, handle_of(options), &
                            plan%handle), status)
  end subroutine

  ! The signal has the filter's type. By default, the filter runs along the signal's first axes. With
  ! `dtype` and `filter_shape` in place of `filter`, each execution gives its own.
  subroutine dfft_plan_convolve(context, signal_shape, filter, plan, axes, options, status, dtype, &
                                filter_shape)
    type(dfft_context), intent(in) :: context
    class(*), intent(in) :: signal_shape(:)
    type(*), intent(in), optional, target :: filter(..)
    type(dfft_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:), dtype
    type(dfft_options), intent(in), optional :: options
    integer, intent(out), optional :: status
    class(*), intent(in), optional :: filter_shape(:)
    integer(c_int32_t), allocatable :: c_axes(:)
    integer(c_int64_t), allocatable :: extents(:)
    character(fault_length) :: fault
    type(array_info) :: taps
    integer :: i
    if (any([present(dtype), present(filter_shape)] .eqv. present(filter))) then
      if (refused("pass either filter, or dtype and filter_shape", status, context)) return
    end if
    if (present(filter)) then
      taps = info_of(filter)
      allocate (extents, source=shape(filter, c_int64_t))
      if (refused(misfit("filter", taps), status, context)) return
    else
      taps%dtype = dtype
      allocate (extents, source=wide(filter_shape))
    end if
    call read_axes(size(signal_shape), [(i, i=1, size(extents))], c_axes, fault)
    if (present(axes)) call read_axes(size(signal_shape), axes, c_axes, fault)
    if (size(c_axes) /= size(extents)) fault = "pass one of axes for each axis of filter"
    if (refused(fault, status, context)) return
    call report(c_plan_convolve(context%handle, taps%dtype, size(signal_shape), &
                                reversed(wide(signal_shape)), size(c_axes), c_axes, &
                                reversed(extents), taps%address, handle_of(options), plan%handle), &
                status)
  end subroutine

  subroutine dfft_plan_shape(plan, side, shape, dtype, status)
    type(dfft_plan), intent(in) :: plan
    integer, intent(in) :: side
    integer(c_int64_t), allocatable, intent(out), optional :: shape(:)
    integer, intent(out), optional :: dtype, status
    integer(c_int64_t) :: extents(DFFT_MAX_DIMS)
    integer(c_int32_t) :: ndim
    ndim = 0
    call report(c_plan_shape(plan%handle, side, dtype, ndim, extents), status)
    if (present(shape)) shape = extents(ndim:1:-1)
  end subroutine

  ! This rank holds the indices from `lower` to `upper`.
  subroutine dfft_plan_layout(plan, side, lower, upper, extent, strides, status)
    type(dfft_plan), intent(in) :: plan
    integer, intent(in) :: side
    integer(c_int64_t), allocatable, dimension(:), intent(out), optional :: lower, upper, extent
    integer(c_int64_t), allocatable, intent(out), optional :: strides(:)
    integer, intent(out), optional :: status
    integer(c_int64_t), dimension(DFFT_MAX_DIMS) :: starts, extents, steps
    integer(c_int32_t) :: ndim
    ndim = 0
    call report(c_plan_layout(plan%handle, side, ndim, starts, extents, steps), status)
    if (present(lower)) lower = starts(ndim:1:-1) + 1
    if (present(upper)) upper = starts(ndim:1:-1) + extents(ndim:1:-1)
    if (present(extent)) extent = extents(ndim:1:-1)
    if (present(strides)) strides = steps(ndim:1:-1)
  end subroutine

  integer(c_int64_t) function dfft_plan_bytes(plan, side, status)
    type(dfft_plan), intent(in) :: plan
    integer, intent(in) :: side
    integer, intent(out), optional :: status
    call report(c_plan_bytes(plan%handle, side, dfft_plan_bytes), status)
  end function

  integer(c_int64_t) function dfft_plan_workspace_bytes(plan, status)
    type(dfft_plan), intent(in) :: plan
    integer, intent(out), optional :: status
    call report(c_plan_workspace_bytes(plan%handle, dfft_plan_workspace_bytes), status)
  end function

  real(c_double) function dfft_plan_query(plan, key, status)
    type(dfft_plan), intent(in) :: plan
    character(*), intent(in) :: key
    integer, intent(out), optional :: status
    call report(c_plan_query(plan%handle, c_text(key), dfft_plan_query), status)
  end function

  function dfft_plan_describe(plan, status) result(text)
    type(dfft_plan), intent(in) :: plan
    integer, intent(out), optional :: status
    character(:), allocatable :: text
    type(c_ptr) :: address
    address = c_null_ptr
    call report(c_plan_describe(plan%handle, address), status)
    text = text_at(address)
  end function

  integer(c_int64_t) function dfft_plan_frames(plan, samples, status)
    type(dfft_plan), intent(in) :: plan
    class(*), intent(in) :: samples
    integer, intent(out), optional :: status
    call report(c_plan_frames(plan%handle, widened(samples), dfft_plan_frames), status)
  end function

  function dfft_plan_frequencies(plan, status) result(frequencies)
    type(dfft_plan), intent(in) :: plan
    integer, intent(out), optional :: status
    real(c_double), allocatable :: frequencies(:)
    real(c_double) :: length
    if (c_plan_query(plan%handle, c_text("frequencies"), length) /= DFFT_OK) length = 0
    allocate (frequencies(int(length, c_int64_t)))
    call report(c_plan_frequencies(plan%handle, frequencies), status)
  end function

  ! Of the shape (bins, bands).
  function dfft_plan_mel_weights(plan, status) result(weights)
    type(dfft_plan), intent(in) :: plan
    integer, intent(out), optional :: status
    real(c_double), allocatable :: weights(:, :)
    real(c_double) :: length, bands
    if (c_plan_query(plan%handle, c_text("length"), length) /= DFFT_OK) length = 0
    if (c_plan_query(plan%handle, c_text("mels"), bands) /= DFFT_OK) bands = 0
    allocate (weights(int(length)/2 + 1, int(bands)))
    call report(c_plan_mel_weights(plan%handle, weights), status)
  end function

  function dfft_plan_wavenumbers(plan, axis, spacing, status) result(wavenumbers)
    type(dfft_plan), intent(in) :: plan
    integer, intent(in) :: axis
    real(c_double), intent(in) :: spacing
    integer, intent(out), optional :: status
    real(c_double), allocatable :: wavenumbers(:)
    integer(c_int64_t), allocatable :: extent(:)
    integer :: found
    call dfft_plan_layout(plan, DFFT_RESPONSE, extent=extent, status=found)
    if (found /= DFFT_OK) call dfft_plan_layout(plan, DFFT_SPECTRUM, extent=extent, status=found)
    allocate (wavenumbers(sum(extent(max(axis, 1):min(axis, size(extent))))))
    call report(c_plan_wavenumbers(plan%handle, merge(-axis, DFFT_MAX_DIMS, axis > 0), spacing, &
                                   wavenumbers), status)
  end function

  function dfft_frequencies(dtype, length, sample_rate, status) result(frequencies)
    integer, intent(in) :: dtype
    class(*), intent(in) :: length
    real(c_double), intent(in) :: sample_rate
    integer, intent(out), optional :: status
    real(c_double), allocatable :: frequencies(:)
    integer(c_int64_t) :: n
    n = widened(length)
    allocate (frequencies(merge(n/2 + 1, n, dtype == DFFT_FLOAT32 .or. dtype == DFFT_FLOAT64)))
    call report(c_frequencies(dtype, n, sample_rate, frequencies), status)
  end function

  integer(c_int64_t) function dfft_next_fast_length(length, status)
    class(*), intent(in) :: length
    integer, intent(out), optional :: status
    call report(c_next_fast_length(widened(length), dfft_next_fast_length), status)
  end function

  ! Why the array cannot hold that box, or nothing.
  function misshapen(name, array, count, extent, strides) result(fault)
    character(*), intent(in) :: name
    type(array_info), intent(in) :: array
    integer(c_int64_t), intent(in) :: count, extent(:), strides(:)
    character(fault_length) :: fault
    fault = ""
    if (has_layout(array, count, extent, strides)) return
    fault = name//" has the shape "//trim(tuple(array%extent(:array%ndim)))// &
            "; pass this rank's part, of extent "//trim(tuple(extent))//" and strides "// &
            tuple(strides)
  end function

  ! Why the array cannot be that side of the plan, or nothing. One element stands for the first of
  ! this rank's box in a larger array, whose size is then not known.
  function side_misfit(name, array, plan, side) result(fault)
    character(*), intent(in) :: name
    type(array_info), intent(in) :: array
    type(dfft_plan), intent(in) :: plan
    integer, intent(in) :: side
    character(fault_length) :: fault
    integer(c_int64_t) :: bytes, each, extent(DFFT_MAX_DIMS), strides(DFFT_MAX_DIMS)
    integer(c_int32_t) :: dtype, ndim
    fault = ""
    if (c_plan_shape(plan%handle, side, dtype) /= DFFT_OK) return  ! and so will dfft_exec fail
    call report(c_plan_bytes(plan%handle, side, bytes))
    call report(c_dtype_bytes(dtype, each))
    call report(c_plan_layout(plan%handle, side, ndim, extent=extent, strides=strides))
    if (array%ndim == 0) bytes = min(bytes, each)
    fault = misfit(name, array, dtype, bytes/each)
    if (array%ndim == 0) return
    if (bytes > 0 .and. any(strides(:ndim) < 0 .and. extent(:ndim) > 1)) then
      fault = name//" has negative strides; pass its first element"
    else if (fault == "") then
      fault = misshapen(name, array, bytes/each, reversed(extent(:ndim)), reversed(strides(:ndim)))
    end if
  end function

  ! Without `out`, it works in place, and the array may have the type of either side.
  subroutine dfft_exec(plan, direction, in, out, options, request, status) bind(c, name="")
    type(dfft_plan), intent(in) :: plan
    integer(c_int), intent(in) :: direction
    type(*), target, asynchronous :: in(..)
    type(*), intent(inout), optional, target, asynchronous :: out(..)
    type(dfft_options), intent(in), optional :: options
    type(dfft_request), intent(inout), optional, target :: request
    integer(c_int), intent(out), optional :: status
    type(array_info) :: from, to
    character(fault_length) :: fault
    integer :: source, result
    source = merge(DFFT_SIGNAL, DFFT_SPECTRUM, direction == DFFT_FORWARD)
    result = merge(DFFT_SPECTRUM, DFFT_SIGNAL, direction == DFFT_FORWARD)
    from = info_of(in)
    fault = side_misfit("in", from, plan, source)
    if (present(out)) then
      to = info_of(out)
      if (fault == "") fault = side_misfit("out", to, plan, result)
    else
      to = from
      if (len_trim(side_misfit("in", from, plan, result)) == 0) fault = ""
    end if
    if (fault == "") fault = in_use(request)
    if (len_trim(fault) > 0) then
      call report(c_refuse_exec(plan%handle, c_text(fault)), status)
    else
      call report(c_exec(plan%handle, direction, from%address, to%address, handle_of(options), &
                         slot(request)), status)
    end if
  end subroutine

  subroutine dfft_plan_destroy(plan)
    type(dfft_plan), intent(inout) :: plan
    call c_plan_destroy(plan%handle)
    plan%handle = c_null_ptr
  end subroutine

end module
