# The quick forms of what tools/stress runs at length.

add_library(dfft_test_workload STATIC workload.cpp)
target_link_libraries(dfft_test_workload PUBLIC dfft_test_transforms)
target_compile_options(dfft_test_workload PRIVATE -O1)

set(sources huge_test.cpp soak_test.cpp)
# These replace operator new, as the sanitizers do.
if(NOT DFFT_SANITIZE)
  list(APPEND sources exhaustion_test.cpp needy_rank_test.cpp scarcity.cpp)
endif()
dfft_test(stress SOURCES ${sources} LIBRARIES dfft_test_workload ${CMAKE_DL_LIBS})

add_executable(busy_rank busy_rank.cpp)
target_link_libraries(busy_rank PRIVATE dfft_test_workload)
target_compile_options(busy_rank PRIVATE -O1)
dfft_python_tests(faults)
set_tests_properties(stress.faults PROPERTIES TIMEOUT 7200)  # for the long form

if(TARGET bench-scale)
  add_test(NAME stress.scale COMMAND bench-scale 64)
endif()
