! The constants of dfft.h.
module dfft_constants
  use, intrinsic :: iso_c_binding, only: c_int32_t
  implicit none
  private :: c_int32_t

  integer(c_int32_t), parameter :: DFFT_MAX_DIMS = 32
  integer(c_int32_t), parameter :: DFFT_OK = 0
  integer(c_int32_t), parameter :: DFFT_ERROR_ARGUMENT = 1
  integer(c_int32_t), parameter :: DFFT_ERROR_UNSUPPORTED = 2
  integer(c_int32_t), parameter :: DFFT_ERROR_MEMORY = 3
  integer(c_int32_t), parameter :: DFFT_ERROR_UNAVAILABLE = 4
  integer(c_int32_t), parameter :: DFFT_ERROR_MISMATCH = 5
  integer(c_int32_t), parameter :: DFFT_ERROR_TIMEOUT = 6
  integer(c_int32_t), parameter :: DFFT_ERROR_PEER = 7
  integer(c_int32_t), parameter :: DFFT_ERROR_DEVICE = 8
  integer(c_int32_t), parameter :: DFFT_ERROR_STATE = 9
  integer(c_int32_t), parameter :: DFFT_ERROR_INTERNAL = 10
  integer(c_int32_t), parameter :: DFFT_FLOAT32 = 1
  integer(c_int32_t), parameter :: DFFT_FLOAT64 = 2
  integer(c_int32_t), parameter :: DFFT_COMPLEX64 = 3
  integer(c_int32_t), parameter :: DFFT_COMPLEX128 = 4
  integer(c_int32_t), parameter :: DFFT_FLOAT16 = 5
  integer(c_int32_t), parameter :: DFFT_BFLOAT16 = 6
  integer(c_int32_t), parameter :: DFFT_INT8 = 7
  integer(c_int32_t), parameter :: DFFT_UINT8 = 8
  integer(c_int32_t), parameter :: DFFT_INT32 = 9
  integer(c_int32_t), parameter :: DFFT_UINT32 = 10
  integer(c_int32_t), parameter :: DFFT_INT64 = 11
  integer(c_int32_t), parameter :: DFFT_UINT64 = 12
  integer(c_int32_t), parameter :: DFFT_FORWARD = -1
  integer(c_int32_t), parameter :: DFFT_INVERSE = 1
  integer(c_int32_t), parameter :: DFFT_SIGNAL = 0
  integer(c_int32_t), parameter :: DFFT_SPECTRUM = 1
  integer(c_int32_t), parameter :: DFFT_RESPONSE = 2
  integer(c_int32_t), parameter :: DFFT_SUM = 1
  integer(c_int32_t), parameter :: DFFT_PROD = 2
  integer(c_int32_t), parameter :: DFFT_MIN = 3
  integer(c_int32_t), parameter :: DFFT_MAX = 4
  integer(c_int32_t), parameter :: DFFT_MEAN = 5
  integer(c_int32_t), parameter :: DFFT_MEMORY_HOST = 0
  integer(c_int32_t), parameter :: DFFT_MEMORY_PINNED = 1
  integer(c_int32_t), parameter :: DFFT_MEMORY_DEVICE = 2
  integer(c_int32_t), parameter :: DFFT_MEMORY_MANAGED = 3
  integer(c_int32_t), parameter :: DFFT_LOG_ERROR = 1
  integer(c_int32_t), parameter :: DFFT_LOG_WARN = 2
  integer(c_int32_t), parameter :: DFFT_LOG_INFO = 3
  integer(c_int32_t), parameter :: DFFT_LOG_DEBUG = 4
end module
