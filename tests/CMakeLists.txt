# Tests are laid out like the source. Each folder makes one or two programs.

find_package(Catch2 CONFIG REQUIRED)
find_package(Threads REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

# Catch2 and the helpers. dfft_test_main adds Catch2's main().
add_library(dfft_test_support INTERFACE)
target_include_directories(dfft_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(dfft_test_support INTERFACE Catch2::Catch2)
target_compile_options(dfft_test_support INTERFACE -O1)  # compiles in half the time of -O3

add_library(dfft_test_main STATIC support/main.cpp)
target_link_libraries(dfft_test_main PUBLIC dfft_test_support)

# Owners for the ABI's handles, the reference transform, and random cases.
add_library(dfft_test_transforms STATIC
  support/abi.cpp support/random_case.cpp support/reference.cpp support/transform_case.cpp)
target_include_directories(dfft_test_transforms PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(dfft_test_transforms PUBLIC dfft::dfft Threads::Threads PRIVATE fftw::fftw3l)
target_compile_options(dfft_test_transforms PRIVATE -O2)

# Sanitizers cannot run under a memory limit, nor start threads after a fork.
if(DFFT_SANITIZE)
  set(test_filter "~[no-sanitizer]")
endif()

# dfft_test(NAME SOURCES file... LIBRARIES target...): a Catch2 program, run as one test.
function(dfft_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE dfft_test_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name} ${test_filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# Keeps the tests' generated kernels out of the home folder.
set(kernel_cache DFFT_KERNEL_CACHE=${PROJECT_BINARY_DIR}/kernel_cache)

# simulated_test(NAME GPUS ENVIRONMENT COMMAND...): on so many simulated GPUs, if there is a simulator.
# A test whose environment has DFFT_FUSE=0 gets a twin with 1, NAME.fused, for `ctest -C Long`.
function(simulated_test name count environment)
  if(NOT TARGET simulated)
    return()
  endif()
  set(folder ${PROJECT_BINARY_DIR}/simulated)
  list(APPEND environment SIMULATED_GPUS=${count} LD_LIBRARY_PATH=${folder} ${kernel_cache}
    DFFT_TEST_LIBRARY=${folder}/libdfft.so.1 DFFT_TEST_MODULE=$<TARGET_FILE:simulated_cuda>)
  set(name gpu.simulated.${name})
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
  if(DFFT_FUSE=0 IN_LIST environment)
    list(TRANSFORM environment REPLACE DFFT_FUSE=0 DFFT_FUSE=1)
    add_test(NAME ${name}.fused CONFIGURATIONS Long COMMAND ${ARGN})
    set_tests_properties(${name}.fused PROPERTIES TIMEOUT 3600 ENVIRONMENT "${environment}")
  endif()
endfunction()

add_subdirectory(core)
add_subdirectory(cpu)
add_subdirectory(capi)
add_subdirectory(comm)
if(DFFT_HAS_NCCL AND NOT DFFT_SANITIZE)
  add_subdirectory(simulator)
endif()
add_subdirectory(transport)
add_subdirectory(plan)
add_subdirectory(device)

include(${PROJECT_SOURCE_DIR}/tools/cmake/PythonTests.cmake)
add_subdirectory(runtime)
add_subdirectory(stress)
add_subdirectory(plan/spectral)
add_subdirectory(abi)
add_subdirectory(bindings)
add_subdirectory(python)
add_subdirectory(install)
add_subdirectory(structure)
if(DFFT_WITH_FFTW_INTERFACE AND NOT DFFT_SANITIZE)
  add_subdirectory(fftw)
endif()
if(DFFT_HAS_CUDA AND NOT DFFT_SANITIZE)
  add_subdirectory(gpu)
endif()
if(DFFT_BUILD_TOOLS)
  add_subdirectory(cli)
  add_subdirectory(fuzz)
endif()
add_subdirectory(docs)
