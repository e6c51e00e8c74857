# The same programs run on real GPUs, as gpu.real.*, and on the simulator, as gpu.simulated.*. The
# first are skipped where there are none, or too few.
#
# Each new length compiles a kernel, so the suites that try hundreds run with fuse=0. Their forms with
# fuse=1, *.fused, run only under `ctest -C Long`.

add_executable(test_gpu gpu_test.cpp fused_test.cpp)
target_link_libraries(test_gpu PRIVATE dfft_test_main dfft_test_transforms CUDA::cudart)

# gpu_test(NAME GPUS counts... COMMAND ...): once on real GPUs, and on each number of simulated ones.
# It also becomes a line of `suites`, which the bundle runs.
function(gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GPUS;ENVIRONMENT;COMMAND")
  set(environment DFFT_TIMEOUT=60 DFFT_FUSE=0 ${arg_ENVIRONMENT})
  add_test(NAME gpu.real.${name} COMMAND ${arg_COMMAND})
  set_tests_properties(gpu.real.${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
    "${environment};${kernel_cache};DFFT_TEST_MODULE=$<TARGET_FILE:dfft_module_cuda>")
  string(JOIN " " line ${name} ${environment} ${arg_COMMAND})
  string(REPLACE TARGET_FILE: TARGET_FILE_NAME: line "${line}")
  set(suites "${suites}${line}\n" PARENT_SCOPE)
  foreach(count IN LISTS arg_GPUS)
    simulated_test(${name}.on_${count} ${count} "${environment}" ${arg_COMMAND})
  endforeach()
endfunction()

set(contract $<TARGET_FILE:contract>)
gpu_test(device GPUS 1 2 4 COMMAND test_device)
gpu_test(plans GPUS 1 2 4 COMMAND test_gpu ~[ranks]~[fused])
gpu_test(fused GPUS 1 COMMAND test_gpu [fused])
gpu_test(ranks GPUS 2 4 COMMAND test_gpu [ranks])
gpu_test(alone GPUS 1 COMMAND ${contract} threads 1 none cuda)
foreach(size IN ITEMS 2 4)
  gpu_test(nccl.${size} GPUS ${size} ENVIRONMENT DFFT_TRANSPORT=nccl
    COMMAND ${contract} threads ${size} nccl+shm cuda)
endforeach()
if(TARGET dfft_cli)
  set(run $<TARGET_FILE:dfft_cli> run -n 2 -- ${contract} processes 2)
  gpu_test(staged.processes GPUS 1 ENVIRONMENT DFFT_TRANSPORT=shm COMMAND ${run} staged+shm cuda)
  # The simulator's NCCL stays within one process.
  gpu_test(nccl.processes ENVIRONMENT DFFT_TRANSPORT=nccl COMMAND ${run} nccl+shm cuda)
  foreach(size RANGE 2 5)
    gpu_test(nccl.one_gpu.${size} ENVIRONMENT DFFT_TRANSPORT=nccl COMMAND
      $<TARGET_FILE:dfft_cli> run -n ${size} -- ${contract} processes ${size} nccl+shm cuda one_gpu)
  endforeach()
endif()
add_subdirectory(kernels)
gpu_test(kernels COMMAND $<TARGET_FILE:test_kernels>)
gpu_test(kernels.example COMMAND $<TARGET_FILE:low_pass>)
file(GENERATE OUTPUT suites CONTENT "${suites}")

if(TARGET dfft_cli AND TARGET bench-gpu)
  dfft_python_tests(bundle)
endif()

if(TARGET simulated)
  add_executable(test_gpu_faults cold_start_test.cpp faults_test.cpp nccl_test.cpp)
  target_link_libraries(test_gpu_faults PRIVATE dfft_test_main dfft_test_transforms gpu_simulator)
  simulated_test(faults 4 "DFFT_FUSE=0;NVTX_INJECTION64_PATH=$<TARGET_FILE:gpu_simulator>"
    test_gpu_faults ~[alone]~[cold])
  simulated_test(cold_start 40 DFFT_FUSE=0 test_gpu_faults [cold])
  simulated_test(benchmark 4 "" bench-gpu --brief)
  simulated_test(guest 4 "" test_gpu_faults [alone])

  add_executable(test_gpu_counts counts_test.cpp)
  target_link_libraries(test_gpu_counts PRIVATE dfft_test_main dfft_test_transforms gpu_simulator)
  simulated_test(counts 2 "" test_gpu_counts ~[profile])
  simulated_test(traffic 1 SIMULATOR_PROFILES=1 test_gpu_counts [profile])

  add_executable(test_gpu_scale scale_test.cpp)
  target_link_libraries(test_gpu_scale PRIVATE dfft_test_main dfft_test_transforms gpu_simulator)
  simulated_test(scale 8 "" test_gpu_scale ~[profile])
  simulated_test(traffic.ranks 8 SIMULATOR_PROFILES=1 test_gpu_scale [profile])

  dfft_python_tests(cache choice nvrtc)
  set_tests_properties(gpu.nvrtc PROPERTIES TIMEOUT 1800)
  if(TARGET dfft_cli)
    dfft_python_tests(command)
    set_property(TEST gpu.command APPEND PROPERTY ENVIRONMENT ${kernel_cache})
  endif()
endif()
