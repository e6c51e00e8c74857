! The functions of dfft.h for contexts, options, memory and plans, as they are: c_NAME is dfft_NAME.
! Outputs are intent(inout), since a call that fails leaves them as they were.
module dfft_c_plans
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int32_t) function c_version() bind(c, name="dfft_version")
      import
    end function
    type(c_ptr) function c_last_error() bind(c, name="dfft_last_error")
      import
    end function
    type(c_ptr) function c_status_name(status) bind(c, name="dfft_status_name")
      import
      integer(c_int32_t), value :: status
    end function
    integer(c_int32_t) function c_dtype_bytes(dtype, bytes) bind(c, name="dfft_dtype_bytes")
      import
      integer(c_int32_t), value :: dtype
      integer(c_int64_t), intent(inout) :: bytes
    end function
    integer(c_int32_t) function c_set_log_callback(callback, user) &
        bind(c, name="dfft_set_log_callback")
      import
      type(c_funptr), value :: callback
      type(c_ptr), value :: user
    end function
    integer(c_int32_t) function c_module_load(name) bind(c, name="dfft_module_load")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int32_t) function c_options_create(options) bind(c, name="dfft_options_create")
      import
      type(c_ptr), intent(inout) :: options
    end function
    integer(c_int32_t) function c_options_set(options, key, text) &
        bind(c, name="dfft_options_set")
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*), text(*)
    end function
    integer(c_int32_t) function c_options_set_ints(options, key, values, count) &
        bind(c, name="dfft_options_set_ints")
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*)
      integer(c_int64_t), intent(in) :: values(*)
      integer(c_int64_t), value :: count
    end function
    integer(c_int32_t) function c_options_set_doubles(options, key, values, count) &
        bind(c, name="dfft_options_set_doubles")
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: key(*)
      real(c_double), intent(in) :: values(*)
      integer(c_int64_t), value :: count
    end function
    integer(c_int32_t) function c_options_set_pointer(options, key, pointer) &
        bind(c, name="dfft_options_set_pointer")
      import
      type(c_ptr), value :: options, pointer
      character(kind=c_char), intent(in) :: key(*)
    end function
    subroutine c_options_destroy(options) bind(c, name="dfft_options_destroy")
      import
      type(c_ptr), value :: options
    end subroutine
    integer(c_int32_t) function c_option_count() bind(c, name="dfft_option_count")
      import
    end function
    integer(c_int32_t) function c_option_info(index, field, text) &
        bind(c, name="dfft_option_info")
      import
      integer(c_int32_t), value :: index
      character(kind=c_char), intent(in) :: field(*)
      type(c_ptr), intent(inout) :: text
    end function
    integer(c_int32_t) function c_init(options, context) bind(c, name="dfft_init")
      import
      type(c_ptr), value :: options
      type(c_ptr), intent(inout) :: context
    end function
    integer(c_int32_t) function c_init_allgather(rank, size, callback, user, options, context) &
        bind(c, name="dfft_init_allgather")
      import
      integer(c_int32_t), value :: rank, size
      type(c_funptr), value :: callback
      type(c_ptr), value :: user, options
      type(c_ptr), intent(inout) :: context
    end function
    integer(c_int32_t) function c_init_threads(options, count, contexts) &
        bind(c, name="dfft_init_threads")
      import
      type(c_ptr), value :: options
      integer(c_int32_t), value :: count
      type(c_ptr), intent(inout) :: contexts(*)
    end function
    integer(c_int32_t) function c_split(context, color, key, options, subgroup) &
        bind(c, name="dfft_split")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: color, key
      type(c_ptr), intent(inout) :: subgroup
    end function
    integer(c_int32_t) function c_rank(context, rank) bind(c, name="dfft_rank")
      import
      type(c_ptr), value :: context
      integer(c_int32_t), intent(inout) :: rank
    end function
    integer(c_int32_t) function c_size(context, size) bind(c, name="dfft_size")
      import
      type(c_ptr), value :: context
      integer(c_int32_t), intent(inout) :: size
    end function
    integer(c_int32_t) function c_query(context, key, value) bind(c, name="dfft_query")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: key(*)
      integer(c_int64_t), intent(inout) :: value
    end function
    integer(c_int32_t) function c_query_text(context, key, text) bind(c, name="dfft_query_text")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: key(*)
      type(c_ptr), intent(inout) :: text
    end function
    integer(c_int32_t) function c_abort(context) bind(c, name="dfft_abort")
      import
      type(c_ptr), value :: context
    end function
    integer(c_int32_t) function c_finalize(context) bind(c, name="dfft_finalize")
      import
      type(c_ptr), value :: context
    end function
    integer(c_int32_t) function c_buffer_create(context, memory, bytes, options, buffer) &
        bind(c, name="dfft_buffer_create")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: memory
      integer(c_int64_t), value :: bytes
      type(c_ptr), intent(inout) :: buffer
    end function
    integer(c_int32_t) function c_buffer_pointer(buffer, pointer) &
        bind(c, name="dfft_buffer_pointer")
      import
      type(c_ptr), value :: buffer
      type(c_ptr), intent(inout) :: pointer
    end function
    subroutine c_buffer_destroy(buffer) bind(c, name="dfft_buffer_destroy")
      import
      type(c_ptr), value :: buffer
    end subroutine
    integer(c_int32_t) function c_copy(context, from, to, bytes, options, request) &
        bind(c, name="dfft_copy")
      import
      type(c_ptr), value :: context, from, to, options
      integer(c_int64_t), value :: bytes
      type(c_ptr), intent(inout), optional :: request
    end function
    integer(c_int32_t) function c_plan_fft(context, dtype, ndim, shape, naxes, axes, options, &
        plan) bind(c, name="dfft_plan_fft")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim, naxes
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int32_t), intent(in) :: axes(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_redistribute(context, dtype, ndim, shape, options, plan) &
        bind(c, name="dfft_plan_redistribute")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_halo(context, dtype, ndim, shape, widths, options, plan) &
        bind(c, name="dfft_plan_halo")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*), widths(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_shape(plan, side, dtype, ndim, shape) &
        bind(c, name="dfft_plan_shape")
      import
      type(c_ptr), value :: plan
      integer(c_int32_t), value :: side
      integer(c_int32_t), intent(inout), optional :: dtype, ndim
      integer(c_int64_t), intent(inout), optional :: shape(*)
    end function
    integer(c_int32_t) function c_plan_layout(plan, side, ndim, lower, extent, strides) &
        bind(c, name="dfft_plan_layout")
      import
      type(c_ptr), value :: plan
      integer(c_int32_t), value :: side
      integer(c_int32_t), intent(inout), optional :: ndim
      integer(c_int64_t), intent(inout), optional :: lower(*), extent(*), strides(*)
    end function
    integer(c_int32_t) function c_plan_bytes(plan, side, bytes) bind(c, name="dfft_plan_bytes")
      import
      type(c_ptr), value :: plan
      integer(c_int32_t), value :: side
      integer(c_int64_t), intent(inout) :: bytes
    end function
    integer(c_int32_t) function c_plan_workspace_bytes(plan, bytes) &
        bind(c, name="dfft_plan_workspace_bytes")
      import
      type(c_ptr), value :: plan
      integer(c_int64_t), intent(inout) :: bytes
    end function
    integer(c_int32_t) function c_plan_query(plan, key, value) bind(c, name="dfft_plan_query")
      import
      type(c_ptr), value :: plan
      character(kind=c_char), intent(in) :: key(*)
      real(c_double), intent(inout) :: value
    end function
    integer(c_int32_t) function c_plan_describe(plan, text) bind(c, name="dfft_plan_describe")
      import
      type(c_ptr), value :: plan
      type(c_ptr), intent(inout) :: text
    end function
    integer(c_int32_t) function c_exec(plan, direction, in, out, options, request) &
        bind(c, name="dfft_exec")
      import
      type(c_ptr), value :: plan, in, out, options
      integer(c_int32_t), value :: direction
      type(c_ptr), intent(inout), optional :: request
    end function
    subroutine c_plan_destroy(plan) bind(c, name="dfft_plan_destroy")
      import
      type(c_ptr), value :: plan
    end subroutine
    integer(c_int32_t) function c_plan_stft(context, dtype, ndim, shape, options, plan) &
        bind(c, name="dfft_plan_stft")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_welch(context, dtype, ndim, shape, options, plan) &
        bind(c, name="dfft_plan_welch")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_bins(context, dtype, ndim, shape, nfrequencies, &
        frequencies, options, plan) bind(c, name="dfft_plan_bins")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int64_t), value :: nfrequencies
      real(c_double), intent(in) :: frequencies(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_convolve(context, dtype, ndim, shape, naxes, axes, &
        filter_shape, filter, options, plan) bind(c, name="dfft_plan_convolve")
      import
      type(c_ptr), value :: context, filter, options
      integer(c_int32_t), value :: dtype, ndim, naxes
      integer(c_int64_t), intent(in) :: shape(*), filter_shape(*)
      integer(c_int32_t), intent(in) :: axes(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_dct(context, dtype, ndim, shape, naxes, axes, options, &
        plan) bind(c, name="dfft_plan_dct")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim, naxes
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int32_t), intent(in) :: axes(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_dst(context, dtype, ndim, shape, naxes, axes, options, &
        plan) bind(c, name="dfft_plan_dst")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim, naxes
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int32_t), intent(in) :: axes(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_filter(context, dtype, ndim, shape, naxes, axes, options, &
        plan) bind(c, name="dfft_plan_filter")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim, naxes
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int32_t), intent(in) :: axes(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_analytic(context, dtype, ndim, shape, options, plan) &
        bind(c, name="dfft_plan_analytic")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_czt(context, dtype, ndim, shape, count, first, step, &
        options, plan) bind(c, name="dfft_plan_czt")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype, ndim
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int64_t), value :: count
      real(c_double), value :: first, step
      type(c_ptr), intent(inout) :: plan
    end function
    integer(c_int32_t) function c_plan_wavenumbers(plan, axis, spacing, wavenumbers) &
        bind(c, name="dfft_plan_wavenumbers")
      import
      type(c_ptr), value :: plan
      integer(c_int32_t), value :: axis
      real(c_double), value :: spacing
      real(c_double), intent(inout) :: wavenumbers(*)
    end function
    integer(c_int32_t) function c_plan_frames(plan, samples, frames) &
        bind(c, name="dfft_plan_frames")
      import
      type(c_ptr), value :: plan
      integer(c_int64_t), value :: samples
      integer(c_int64_t), intent(inout) :: frames
    end function
    integer(c_int32_t) function c_plan_frequencies(plan, frequencies) &
        bind(c, name="dfft_plan_frequencies")
      import
      type(c_ptr), value :: plan
      real(c_double), intent(inout) :: frequencies(*)
    end function
    integer(c_int32_t) function c_plan_mel_weights(plan, weights) &
        bind(c, name="dfft_plan_mel_weights")
      import
      type(c_ptr), value :: plan
      real(c_double), intent(inout) :: weights(*)
    end function
    integer(c_int32_t) function c_frequencies(dtype, length, sample_rate, frequencies) &
        bind(c, name="dfft_frequencies")
      import
      integer(c_int32_t), value :: dtype
      integer(c_int64_t), value :: length
      real(c_double), value :: sample_rate
      real(c_double), intent(inout) :: frequencies(*)
    end function
    integer(c_int32_t) function c_next_fast_length(length, fast) &
        bind(c, name="dfft_next_fast_length")
      import
      integer(c_int64_t), value :: length
      integer(c_int64_t), intent(inout) :: fast
    end function
    integer(c_int32_t) function c_stream_create(context, dtype, channels, options, stream) &
        bind(c, name="dfft_stream_create")
      import
      type(c_ptr), value :: context, options
      integer(c_int32_t), value :: dtype
      integer(c_int64_t), value :: channels
      type(c_ptr), intent(inout) :: stream
    end function
    integer(c_int32_t) function c_stream_create_filter(context, dtype, channels, taps, filter, &
        options, stream) bind(c, name="dfft_stream_create_filter")
      import
      type(c_ptr), value :: context, filter, options
      integer(c_int32_t), value :: dtype
      integer(c_int64_t), value :: channels, taps
      type(c_ptr), intent(inout) :: stream
    end function
    integer(c_int32_t) function c_stream_input(stream, dtype, shape) &
        bind(c, name="dfft_stream_input")
      import
      type(c_ptr), value :: stream
      integer(c_int32_t), intent(inout), optional :: dtype
      integer(c_int64_t), intent(inout), optional :: shape(*)
    end function
    integer(c_int32_t) function c_stream_shape(stream, count, last, dtype, shape) &
        bind(c, name="dfft_stream_shape")
      import
      type(c_ptr), value :: stream
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: last
      integer(c_int32_t), intent(inout), optional :: dtype
      integer(c_int64_t), intent(inout), optional :: shape(*)
    end function
    integer(c_int32_t) function c_stream_push(stream, samples, count, last, out, options, &
        request) bind(c, name="dfft_stream_push")
      import
      type(c_ptr), value :: stream, samples, out, options
      integer(c_int64_t), value :: count
      integer(c_int32_t), value :: last
      type(c_ptr), intent(inout), optional :: request
    end function
    subroutine c_stream_destroy(stream) bind(c, name="dfft_stream_destroy")
      import
      type(c_ptr), value :: stream
    end subroutine
    integer(c_int32_t) function c_refuse(context, reason) bind(c, name="dfft_refuse")
      import
      type(c_ptr), value :: context
      character(kind=c_char), intent(in) :: reason(*)
    end function
    integer(c_int32_t) function c_refuse_exec(plan, reason) bind(c, name="dfft_refuse_exec")
      import
      type(c_ptr), value :: plan
      character(kind=c_char), intent(in) :: reason(*)
    end function
  end interface
end module
