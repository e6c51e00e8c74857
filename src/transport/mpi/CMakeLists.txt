find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "dfft: no MPI module; on Debian, install libopenmpi-dev and openmpi-bin")
  return()
endif()

# MPI's C interface from C++, for the module and for the tests and benchmarks that call MPI.
add_library(dfft_mpi_c INTERFACE)
target_link_libraries(dfft_mpi_c INTERFACE MPI::MPI_C)
target_compile_definitions(dfft_mpi_c INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

dfft_module(mpi mpi_library.cpp mpi_transport.cpp start_conditions.cpp)
target_link_libraries(dfft_module_mpi PRIVATE dfft_mpi_c ${CMAKE_DL_LIBS})
