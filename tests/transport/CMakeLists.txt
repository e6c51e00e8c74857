# One suite for every transport. Each test launches a group once, and runs all the cases in it.

add_library(dfft_test_contract STATIC
  fault_cases.cpp movement_cases.cpp plan_cases.cpp reduction_cases.cpp suite.cpp
  training_cases.cpp)
target_link_libraries(dfft_test_contract PUBLIC dfft_test_transforms)
target_compile_options(dfft_test_contract PRIVATE -O1)
add_executable(contract contract.cpp)
target_link_libraries(contract PRIVATE dfft_test_contract)
set(contract $<TARGET_FILE:contract>)

function(contract_test name transport)
  add_test(NAME ranks.${name} COMMAND ${ARGN})
  set_tests_properties(ranks.${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
    ENVIRONMENT "DFFT_TRANSPORT=${transport};DFFT_TIMEOUT=60;${mpi_environment}")
endfunction()

set(sizes 1 2 3 5 8)
foreach(size IN LISTS sizes)
  contract_test(threads.${size} auto ${contract} threads ${size} shm)
endforeach()
foreach(size 4 6 7)
  contract_test(threads.${size} auto ${contract} threads ${size} shm only training)
endforeach()

# The sanitizers would report on MPI and Gloo, which are built without them.
set(transports shm)
if(TARGET dfft_module_gloo AND NOT DFFT_SANITIZE MATCHES thread)
  list(APPEND transports gloo)
  contract_test(gloo.two_hosts auto ${CMAKE_CURRENT_SOURCE_DIR}/across_hosts.sh ${contract} gloo)
endif()

if(TARGET dfft_cli)
  set(run $<TARGET_FILE:dfft_cli> run -n)
  foreach(transport IN LISTS transports)
    foreach(size IN LISTS sizes)
      contract_test(${transport}.${size} ${transport}
        ${run} ${size} -- ${contract} processes ${size} ${transport} fork death)
    endforeach()
  endforeach()
  if(NOT DFFT_SANITIZE)
    contract_test(shm.huge shm ${run} 2 -- ${contract} processes 2 shm only huge)
    set_tests_properties(ranks.shm.huge PROPERTIES RUN_SERIAL ON)
  endif()
endif()

if(TARGET dfft_mpi_c AND MPIEXEC_EXECUTABLE AND NOT DFFT_SANITIZE)
  set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  set(run ${MPIEXEC_EXECUTABLE} -n)
  foreach(size IN LISTS sizes)
    contract_test(mpi.${size} mpi ${run} ${size} ${contract} processes ${size} mpi fork)
  endforeach()
  contract_test(mpi.auto auto ${run} 4 ${contract} processes 4 shm)
  # Without the kernel's single copy, a message moves only while both ends work, as on a network.
  contract_test(mpi.stall mpi ${run} 2 ${contract} processes 2 mpi only stall)
  set_property(TEST ranks.mpi.stall APPEND PROPERTY ENVIRONMENT
    OMPI_MCA_btl_vader_single_copy_mechanism=none)
  contract_test(mpi.huge mpi ${run} 2 ${contract} processes 2 mpi only huge)
  set_tests_properties(ranks.mpi.huge PROPERTIES RUN_SERIAL ON)
  contract_test(mpi.two_hosts auto
    ${CMAKE_CURRENT_SOURCE_DIR}/across_hosts.sh ${contract} mpi ${MPIEXEC_EXECUTABLE})

  add_executable(contract_in_callers_mpi callers_mpi.cpp)
  target_link_libraries(contract_in_callers_mpi PRIVATE dfft_test_contract dfft_mpi_c)
  contract_test(mpi.callers auto ${run} 4 $<TARGET_FILE:contract_in_callers_mpi>)
endif()
