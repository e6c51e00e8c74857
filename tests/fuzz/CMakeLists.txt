# The quick form. run.sh builds the long one.
include(sources.cmake)
add_executable(test_fuzz ${fuzz_sources} quick.cpp)
set_target_properties(test_fuzz PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(quick.cpp PROPERTIES UNITY_GROUP library)
target_link_libraries(test_fuzz PRIVATE dfft_runtime dfft_cli_input)
string(COMPARE NOTEQUAL "${DFFT_SANITIZE}" "" sanitized)
target_compile_definitions(test_fuzz PRIVATE DFFT_SANITIZED=${sanitized})
target_compile_options(test_fuzz PRIVATE -O0)  # compiles in half the time
add_test(NAME fuzz COMMAND test_fuzz)
set_tests_properties(fuzz PROPERTIES TIMEOUT 600)
