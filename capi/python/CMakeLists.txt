# What the wheel carries beside the Python package. pyproject.toml starts here.
cmake_minimum_required(VERSION 3.22)
project(dfft_wheel LANGUAGES C CXX)

set(source ${CMAKE_CURRENT_SOURCE_DIR}/source)  # in the source distribution
if(NOT EXISTS ${source})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/../..)
endif()
set(CMAKE_INSTALL_LIBDIR lib)
option(DFFT_BUILD_TOOLS "" OFF)
option(DFFT_BUILD_TESTS "" OFF)
option(DFFT_WITH_FFTW_INTERFACE "" ON)
add_subdirectory(${source} dfft)

get_target_property(version dfft VERSION)
if(NOT version STREQUAL SKBUILD_PROJECT_VERSION)
  message(FATAL_ERROR "pyproject.toml must have the library's version, ${version}")
endif()

# A wheel holds no links, so each library goes under its soname alone.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME wheel)
install(PROGRAMS $<TARGET_FILE:dfft> RENAME libdfft.so.1 DESTINATION dfft/lib)
foreach(name IN ITEMS mpi gloo cuda nccl)
  if(TARGET dfft_module_${name})
    install(TARGETS dfft_module_${name} LIBRARY DESTINATION dfft/lib/dfft)
  endif()
endforeach()
if(TARGET dfft_second_cuda)
  install(DIRECTORY ${dfft_BINARY_DIR}/second_cuda/lib/dfft DESTINATION dfft/lib)
endif()
if(TARGET dfft_fftw_libraries)
  get_target_property(libraries dfft_fftw_libraries MANUALLY_ADDED_DEPENDENCIES)
  install(TARGETS ${libraries} LIBRARY DESTINATION dfft/lib/dfft/fftw NAMELINK_SKIP)
endif()
if(TARGET dfft_cli)
  install(TARGETS dfft_cli RUNTIME DESTINATION dfft/bin)
  install(PROGRAMS command.py RENAME dfft DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
# For dfft.device, which compiles it with NVRTC.
install(DIRECTORY ${source}/include/dfft DESTINATION dfft/include
  FILES_MATCHING PATTERN *.cuh PATTERN cxx EXCLUDE)
