# The simulator, and the folder simulated/ that puts it under any program: with that folder as
# LD_LIBRARY_PATH, the program gets the simulator for CUDA, cuFFT, NVRTC and NCCL, and a copy of
# libdfft whose CUDA module has kernels for the host. Nothing here is installed.

set(folder ${PROJECT_BINARY_DIR}/simulated)
math(EXPR cufft_major "${CUDAToolkit_VERSION_MAJOR} - 1")
set(cudart libcudart.so.${CUDAToolkit_VERSION_MAJOR})
set(cufft libcufft.so.${cufft_major})
file(CONFIGURE OUTPUT versions.map CONTENT
  "${cudart} { global: cuda*; };\n${cufft} { global: cufft*; };\n")

add_library(gpu_simulator SHARED
  cuda.cpp cufft.cpp graphs.cpp machine.cpp modules.cpp nccl.cpp nccl_clique.cpp nvrtc.cpp nvtx.cpp
  profile.cpp threads.cpp)
list(JOIN CUDAToolkit_INCLUDE_DIRS "' -I'" includes)
set(builtins ${CMAKE_CURRENT_SOURCE_DIR}/nvrtc_builtins.hpp)
target_compile_definitions(gpu_simulator PRIVATE
  "SIMULATOR_COMPILER=\"'${CMAKE_CXX_COMPILER}' -I'${includes}' -include '${builtins}'\""
  "SIMULATOR_LIBRARY=\"'${folder}/libgpu_simulator.so'\"")
# Its date is part of the key of a cached kernel.
set_target_properties(gpu_simulator PROPERTIES LINK_DEPENDS ${builtins})
target_include_directories(gpu_simulator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gpu_simulator PUBLIC dfft_cuda_headers PRIVATE fftw::fftw3 Threads::Threads
  ${CMAKE_DL_LIBS})
target_compile_options(gpu_simulator PRIVATE -O1)
target_link_options(gpu_simulator PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map LINKER:-z,nodelete)
set_target_properties(gpu_simulator PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} CXX_VISIBILITY_PRESET default)

# For .cu files whose LANGUAGE is CXX. A GPU faults on a misaligned access, which the host would let
# pass.
add_library(simulated_device_code INTERFACE)
target_link_libraries(simulated_device_code INTERFACE gpu_simulator)
target_compile_options(simulated_device_code INTERFACE -include simulator/device_code.hpp
  -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error)

get_property(kernels GLOBAL PROPERTY DFFT_CUDA_KERNELS)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(simulated_cuda MODULE ${kernels})
target_compile_options(simulated_cuda PRIVATE -O1)
target_compile_definitions(simulated_cuda PRIVATE SIMULATOR_NO_LAZY_LOADING)
target_link_libraries(simulated_cuda PRIVATE dfft_cuda_host simulated_device_code)
set_target_properties(simulated_cuda PROPERTIES
  PREFIX "" OUTPUT_NAME ${dfft_cuda_module} LIBRARY_OUTPUT_DIRECTORY ${folder}/dfft)

# libdfft looks for modules beside its own file, so that must be a copy.
set(links)
foreach(name IN ITEMS ${cudart} ${cufft} libnvrtc.so.${CUDAToolkit_VERSION_MAJOR} libnccl.so.2
    libcuda.so.1)
  list(APPEND links COMMAND ${CMAKE_COMMAND} -E create_symlink libgpu_simulator.so ${folder}/${name})
endforeach()
foreach(name IN ITEMS nccl mpi gloo)
  if(TARGET dfft_module_${name})
    list(APPEND links COMMAND ${CMAKE_COMMAND} -E create_symlink
      ../../lib/dfft/${name}.so ${folder}/dfft/${name}.so)
  endif()
endforeach()
add_custom_command(OUTPUT ${folder}/libdfft.so.1
  COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}/dfft
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:dfft> ${folder}/libdfft.so.1
  ${links}
  DEPENDS dfft
  VERBATIM)
add_custom_target(simulated ALL DEPENDS ${folder}/libdfft.so.1)
add_dependencies(simulated simulated_cuda)
