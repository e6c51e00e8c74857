# The same .cu files for the simulator. They have a folder of their own because a source has one
# language in each. Without optimisation they compile fastest, and keep every access of the source.

set(benchmark ${PROJECT_SOURCE_DIR}/tools/bench/kernels.cu)
set_source_files_properties(many_cases.cu blocks_test.cu ../every_case.cu ${example} ${benchmark}
  PROPERTIES LANGUAGE CXX)
include_directories(${PROJECT_SOURCE_DIR}/include)
link_libraries(simulated_device_code)
add_compile_options(-O0)

add_executable(simulated_low_pass ${example})
simulated_test(kernels.example 1 "" simulated_low_pass)

add_executable(simulated_bench_kernels ${benchmark})
target_link_libraries(simulated_bench_kernels PRIVATE dfft_bench_support)
simulated_test(kernels.benchmark 1 "" simulated_bench_kernels --brief)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(counts_banks ON)
  add_compile_options(-fsanitize=kernel-address --param=asan-stack=0 --param=asan-globals=0
    --param=asan-instrumentation-with-call-threshold=0)
  add_library(kernel_blocks OBJECT blocks_test.cu)
endif()

# The objects NAME, and the programs NAME_accuracy and NAME_blocks that test their cases.
function(simulated_cases name source)
  add_library(${name} OBJECT ${ARGN} ${source})
  add_executable(${name}_accuracy ${ARGN})
  target_link_libraries(${name}_accuracy PRIVATE ${name} kernel_accuracy)
  if(counts_banks)
    add_executable(${name}_blocks ${ARGN})
    target_link_libraries(${name}_blocks PRIVATE ${name} kernel_blocks)
  endif()
endfunction()

simulated_cases(many_cases many_cases.cu)
foreach(order IN ITEMS forward reversed shuffled)
  simulated_test(kernels.${order} 1 SIMULATOR_THREADS=${order} many_cases_accuracy)
  if(counts_banks)
    simulated_test(order.${order} 1 SIMULATOR_THREADS=${order} many_cases_blocks)
  endif()
endforeach()
if(counts_banks)
  simulated_test(kernels.banks 1 "" many_cases_blocks)
endif()

add_custom_target(sweep_simulated_kernels)
foreach(part RANGE 1 ${parts})
  set(name simulated_sweep_${part})
  simulated_cases(${name} ../every_case.cu EXCLUDE_FROM_ALL)
  target_compile_definitions(${name} PRIVATE DFFT_PART=${part} DFFT_PARTS=${parts})
  add_custom_command(TARGET sweep_simulated_kernels POST_BUILD COMMAND ${name}_accuracy)
  if(counts_banks)
    add_custom_command(TARGET sweep_simulated_kernels POST_BUILD COMMAND ${name}_blocks)
  endif()
endforeach()
