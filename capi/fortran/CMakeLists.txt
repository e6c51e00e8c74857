# A module serves only the compiler that made it. For another, add_subdirectory this folder to a
# project that has enabled C and Fortran and found dfft, and link dfft_fortran.
add_library(dfft_fortran STATIC
  dfft_arrays.c dfft_constants.f90 dfft_c_plans.f90 dfft_c_collectives.f90 dfft_support.f90
  dfft_contexts.f90 dfft_plans.f90 dfft_streams.f90 dfft_collectives.f90 dfft_training.f90
  dfft.f90)
set_target_properties(dfft_fortran PROPERTIES
  EXPORT_NAME fortran OUTPUT_NAME dfft-fortran POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF
  Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules)
target_include_directories(dfft_fortran PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/modules>)
target_link_libraries(dfft_fortran PUBLIC dfft::dfft)

# Array descriptors are the Fortran compiler's, so the header must be too, and it alone.
find_file(DFFT_FORTRAN_BINDING_HEADER ISO_Fortran_binding.h REQUIRED
  HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES})
configure_file(${DFFT_FORTRAN_BINDING_HEADER} binding/ISO_Fortran_binding.h COPYONLY)
target_include_directories(dfft_fortran SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/binding)
