# Benchmarks, through the C ABI. They link FFTW, so they are never installed.

add_library(dfft_bench_support STATIC local_case.cpp measure.cpp)
target_link_libraries(dfft_bench_support PUBLIC dfft::dfft)

add_library(dfft_bench_peers STATIC local_contenders.cpp peer_ducc.cpp peer_fftw.cpp
  peer_ipp.cpp peer_mkl.cpp)
target_link_libraries(dfft_bench_peers PUBLIC dfft_bench_support ${CMAKE_DL_LIBS}
  fftw::fftw3_threads fftw::fftw3f_threads fftw::fftw3 fftw::fftw3f)
foreach(name IN ITEMS filter local)
  add_executable(bench-${name} ${name}.cpp)
  target_link_libraries(bench-${name} PRIVATE dfft_bench_peers)
endforeach()

foreach(name IN ITEMS accuracy growth planning scaling training)
  add_executable(bench-${name} ${name}.cpp)
  target_link_libraries(bench-${name} PRIVATE dfft_bench_support)
endforeach()
target_link_libraries(bench-accuracy PRIVATE fftw::fftw3 fftw::fftw3f fftw::fftw3l)

add_executable(bench-scale scale.cpp)
target_link_libraries(bench-scale PRIVATE dfft_bench_support dfft_runtime)

if(TARGET dfft_mpi_c)
  add_executable(bench-collectives collectives.cpp)
  target_link_libraries(bench-collectives PRIVATE dfft_bench_support dfft_mpi_c)

  find_library(FFTW_fftw3_mpi fftw3_mpi)
  if(FFTW_fftw3_mpi)
    foreach(name IN ITEMS distributed methods)
      add_executable(bench-${name} ${name}.cpp)
      target_link_libraries(bench-${name} PRIVATE
        dfft_bench_support dfft_mpi_c ${FFTW_fftw3_mpi} fftw::fftw3)
    endforeach()
  endif()
endif()

if(DFFT_HAS_CUDA AND NOT DFFT_SANITIZE)
  dfft_kernel_program(bench-kernels kernels.cu)
  target_link_libraries(bench-kernels PRIVATE dfft_bench_support CUDA::cufft)
endif()

if(DFFT_HAS_NCCL)
  add_executable(bench-gpu gpu.cpp gpu_pipelines.cpp)
  target_compile_options(bench-gpu PRIVATE -O1)
  target_link_libraries(bench-gpu PRIVATE dfft_bench_support dfft_cuda_headers
    CUDA::cudart CUDA::cufft ${DFFT_NCCL_LIBRARY})
endif()

add_library(fftw_timer MODULE EXCLUDE_FROM_ALL fftw_timer.c)
target_link_libraries(fftw_timer PRIVATE ${CMAKE_DL_LIBS})
