find_package(Threads REQUIRED)

add_library(dfft_private_headers INTERFACE)
target_include_directories(dfft_private_headers INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# Not for nvcc, which would cut it at the commas.
target_compile_definitions(dfft_private_headers INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:DFFT_BUILT_ISAS=Isa::${dfft_built_isas}>)

# Each folder is a static library, dfft_<name>, that the shared library and the tests link.
function(dfft_layer name)
  add_library(dfft_${name} STATIC ${ARGN})
  target_link_libraries(dfft_${name} PUBLIC dfft_private_headers)
endfunction()

add_subdirectory(core)
add_subdirectory(device)
add_subdirectory(cpu)
add_subdirectory(cpu/reduce)
add_subdirectory(cpu/pipeline)
add_subdirectory(gpu)
add_subdirectory(comm)
add_subdirectory(transport)
if(DFFT_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(program)
add_subdirectory(plan)
add_subdirectory(runtime)
