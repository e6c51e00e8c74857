# The kernels, which the simulator in tests/ compiles a second time, for the host.
set(kernels kernels/copy.cu kernels/cross_spectra.cu kernels/pointwise.cu kernels/reduce.cu
  kernels/stages.cu)
list(TRANSFORM kernels PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY DFFT_CUDA_KERNELS ${kernels})

# What NVRTC gets ahead of each generated kernel, with every header after those that it includes.
set(library complex plan chirp butterfly exchange passes)
list(TRANSFORM library REPLACE .+ ${PROJECT_SOURCE_DIR}/include/dfft/device/\\0.cuh)
set(parts block access load transforms trigonometric filter epilogue store overlap_add sums
  projection planes)
list(TRANSFORM parts REPLACE .+ jit/parts/\\0.cuh)
set(headers jit/parts/prologue.cuh ../core/index.hpp ../core/options/option_values.hpp
  ../device/stage_values.hpp ../device/response.hpp kernels/formats.cuh jit/arguments.hpp
  ${library} ${PROJECT_SOURCE_DIR}/include/dfft/device.cuh ${parts})
set(joined ${CMAKE_CURRENT_BINARY_DIR}/kernel_parts.cpp)
add_custom_command(OUTPUT ${joined}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${joined} "-DHEADERS=${headers}" -P jit/JoinParts.cmake
  DEPENDS ${headers} jit/JoinParts.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
set_source_files_properties(${joined} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)

add_library(dfft_cuda_host OBJECT
  copies.cpp cuda_device.cpp stages.cpp transform.cpp runtime/runtime.cpp
  cufft/cufft_steps.cpp cufft/cufft_sequence.cpp
  jit/design.cpp jit/disk_cache.cpp jit/fft_setting.cpp jit/fused_pipeline.cpp
  jit/fused_transform.cpp jit/kernel_loader.cpp jit/nvrtc.cpp jit/plane_design.cpp
  jit/row_order.cpp jit/step_tables.cpp
  ${joined})
target_link_libraries(dfft_cuda_host PUBLIC dfft_device dfft_cuda_headers ${CMAKE_DL_LIBS})

# With a runtime of its own, the module leaves its host's cudaGetLastError alone.
dfft_module(cuda ${kernels})
target_link_libraries(dfft_module_cuda PRIVATE dfft_cuda_host CUDA::cudart_static CUDA::cufft)
set_target_properties(dfft_module_cuda PROPERTIES OUTPUT_NAME ${dfft_cuda_module}
  CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
target_compile_options(dfft_module_cuda PRIVATE ${dfft_nvcc_flags})

# A build has one CUDA compiler, so the other version's module comes from a build of its own.
if(DFFT_SECOND_CUDA_ROOT)
  include(ExternalProject)
  set(second ${PROJECT_BINARY_DIR}/second_cuda)
  ExternalProject_Add(dfft_second_cuda
    SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${second} PREFIX ${second}/steps BUILD_ALWAYS ON
    CMAKE_ARGS -DCUDAToolkit_ROOT=${DFFT_SECOND_CUDA_ROOT}
      -DCMAKE_CUDA_COMPILER=${DFFT_SECOND_CUDA_ROOT}/bin/nvcc -DCMAKE_BUILD_TYPE=Release
      -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_SKIP_RPATH=${CMAKE_SKIP_INSTALL_RPATH}
      -DDFFT_BUILD_TOOLS=OFF -DDFFT_BUILD_TESTS=OFF -DDFFT_WITH_FORTRAN=OFF -DDFFT_WITH_MPI=OFF
      -DDFFT_WITH_GLOO=OFF
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --target dfft_module_cuda
    INSTALL_COMMAND ${CMAKE_COMMAND} -E copy_directory lib/dfft
      ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/dfft)
  add_dependencies(dfft_modules dfft_second_cuda)
  install(DIRECTORY ${second}/lib/dfft DESTINATION ${CMAKE_INSTALL_LIBDIR} USE_SOURCE_PERMISSIONS)
endif()
