# The CUDA toolkit and NCCL, if they are there. Sets DFFT_HAS_CUDA, and DFFT_HAS_NCCL with it.

option(DFFT_WITH_CUDA "Build the CUDA and NCCL modules, if the toolkit and NCCL are found" ON)
set(DFFT_SECOND_CUDA_ROOT "" CACHE PATH "A toolkit of the other major version, for a second module")
if(NOT DFFT_WITH_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.4 QUIET)
if(CUDAToolkit_FOUND AND NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT CUDAToolkit_FOUND OR NOT CMAKE_CUDA_COMPILER OR NOT TARGET CUDA::cufft)
  message(STATUS "dfft: no CUDA module; install CUDA 12.4 or later, or set CUDAToolkit_ROOT")
  return()
endif()
set(DFFT_HAS_CUDA ON)
set(dfft_cuda_module cuda${CUDAToolkit_VERSION_MAJOR})

set(architectures 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100 120)
endif()
set(DFFT_CUDA_ARCHITECTURES ${architectures} CACHE STRING
  "GPUs to compile for, oldest first. Others get their code from the driver when first used.")
list(GET DFFT_CUDA_ARCHITECTURES 0 oldest)
set(CMAKE_CUDA_ARCHITECTURES ${oldest})
enable_language(CUDA)
# CMake before 3.25.2 knows no flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)

# The kernels use nothing newer than the oldest GPU has, so one PTX serves all.
list(TRANSFORM DFFT_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE machines)
list(JOIN machines "," machines)
set(dfft_nvcc_checks -Xptxas=-warn-spills -Xcompiler=-fvisibility=hidden,-Wall,-Wextra)
if(DFFT_WERROR)
  list(APPEND dfft_nvcc_checks -Werror=all-warnings -Xptxas=-Werror)
endif()
set(dfft_nvcc_flags -arch=compute_${oldest} -code=${machines},compute_${oldest} ${dfft_nvcc_checks})

# dfft_kernel_program(NAME SOURCE...): a test or benchmark of dfft/device.cuh, in the C++17 that
# the header promises. GPUs but sm_75 and sm_90 get their code from the driver.
function(dfft_kernel_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE CUDA::cudart)
  set_target_properties(${name} PROPERTIES
    CUDA_STANDARD 17 CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
  set(flags -arch=compute_75 -code=sm_75,sm_90,compute_75 -Xptxas=-warn-lmem-usage
    ${dfft_nvcc_checks})
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endfunction()

add_library(dfft_cuda_headers INTERFACE)
target_include_directories(dfft_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

find_path(DFFT_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(DFFT_NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
if(DFFT_NCCL_INCLUDE_DIR AND DFFT_NCCL_LIBRARY)
  set(DFFT_HAS_NCCL ON)
  target_include_directories(dfft_cuda_headers SYSTEM INTERFACE ${DFFT_NCCL_INCLUDE_DIR})
else()
  message(STATUS "dfft: no NCCL module; install NCCL, or set CMAKE_PREFIX_PATH")
endif()
