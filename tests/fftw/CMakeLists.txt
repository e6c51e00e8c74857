# Python loads dfft's libraries beside FFTW's. tools/fftw-clients has the checks that take minutes.
dfft_python_tests(interface plans behaviour)

# The tests build it with FFTW's headers and with dfft's. This gives it the warnings and linters.
if(TARGET dfft_fftw3_mpi)
  add_library(fftw_mpi_client OBJECT mpi_client.c)
  target_link_libraries(fftw_mpi_client PRIVATE dfft::fftw3_mpi dfft_mpi_c)
endif()
