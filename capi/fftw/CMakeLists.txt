# Libraries with FFTW's names and interface, on dfft's C ABI. They lie in a folder of their own.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/dfft/fftw)
set(folder ${CMAKE_INSTALL_LIBDIR}/dfft/fftw)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/dfft/fftw)
set(fortran_headers ${CMAKE_CURRENT_BINARY_DIR}/include)

include(FortranInterfaces.cmake)
write_fortran_interfaces(${CMAKE_CURRENT_SOURCE_DIR}/include ${fortran_headers})
install(DIRECTORY include/ ${fortran_headers}/ DESTINATION ${header_folder})

add_custom_target(dfft_fftw_libraries)

# The libraries find each other in their folder, even where a distribution wants no other path.
set(CMAKE_INSTALL_RPATH $ORIGIN)
if(NOT CMAKE_SKIP_INSTALL_RPATH)
  list(APPEND CMAKE_INSTALL_RPATH $ORIGIN/../..)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
set(CMAKE_SKIP_INSTALL_RPATH OFF)

# A library binds to its own functions, so a process may load FFTW too.
function(fftw_library name)
  set(target dfft_${name})
  add_library(${target} SHARED ${ARGN})
  add_library(dfft::${name} ALIAS ${target})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} EXPORT_NAME ${name} SOVERSION 3 C_VISIBILITY_PRESET hidden)
  add_dependencies(dfft_fftw_libraries ${target})
  install(TARGETS ${target} EXPORT dfft_fftw LIBRARY DESTINATION ${folder})
endfunction()

# Its time goes to libdfft. nodelete: its fork handlers and its report outlive a dlclose.
fftw_library(fftw_core core/plan.cpp core/problem.cpp core/report.cpp core/wisdom.cpp)
target_compile_options(dfft_fftw_core PRIVATE -O1)
target_link_libraries(dfft_fftw_core PRIVATE dfft::dfft)
target_link_options(dfft_fftw_core PRIVATE LINKER:-z,nodelete)
set_target_properties(dfft_fftw_core PROPERTIES OUTPUT_NAME dfft-fftw SOVERSION ${PROJECT_VERSION})

function(entry_points name)
  fftw_library(${name} ${ARGN})
  set(target dfft_${name})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${fortran_headers}>"
    $<INSTALL_INTERFACE:${header_folder}>)
  string(REGEX MATCH "^fftw3f" single ${name})
  target_compile_definitions(${target} PRIVATE DFFT_FFTW_SINGLE=$<BOOL:${single}>)
  target_compile_options(${target} PRIVATE -O1 -Wno-unused-parameter)
  target_link_libraries(${target} PRIVATE dfft_fftw_core)
endfunction()

foreach(name IN ITEMS fftw3 fftw3f)
  entry_points(${name} entry/plans.c entry/utilities.c entry/legacy_fortran.c)
  set(companions ${name}_threads ${name}_omp)
  entry_points(${name}_threads entry/threads.c)
  entry_points(${name}_omp entry/threads.c)
  if(TARGET dfft_mpi_c)
    list(APPEND companions ${name}_mpi)
    entry_points(${name}_mpi entry/mpi.c entry/mpi_layout.c entry/mpi_ranks.c)
    target_link_libraries(dfft_${name}_mpi PRIVATE dfft::dfft $<BUILD_INTERFACE:dfft_mpi_c>)
  endif()
  foreach(companion IN LISTS companions)
    target_link_libraries(dfft_${companion} PUBLIC dfft_${name})
    target_link_options(dfft_${companion} PRIVATE LINKER:--no-as-needed)
  endforeach()
endforeach()
install(EXPORT dfft_fftw NAMESPACE dfft:: FILE dfftFftwTargets.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/dfft)

# dfft-fftw.pc is found by default. Those with FFTW's own names are found only on request.
function(pkg_config_file package libraries destination)
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${full} OUTPUT_VARIABLE to_prefix)
  configure_file(fftw.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${destination})
endfunction()
pkg_config_file(dfft-fftw "-lfftw3_threads -lfftw3f_threads -lfftw3 -lfftw3f"
  ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
pkg_config_file(fftw3 -lfftw3 ${folder}/pkgconfig)
pkg_config_file(fftw3f -lfftw3f ${folder}/pkgconfig)
