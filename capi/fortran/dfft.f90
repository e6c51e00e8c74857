! dfft for Fortran 2018. Each procedure is the function of dfft.h with the same name.
!
! SPDX-License-Identifier: BSD-3-Clause
module dfft
  use dfft_constants
  use dfft_support, only: dfft_context, dfft_options, dfft_request
  use dfft_contexts
  use dfft_plans
  use dfft_streams
  use dfft_collectives
  use dfft_training
  implicit none
end module
