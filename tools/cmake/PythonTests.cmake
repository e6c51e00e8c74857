# Tests that are written in Python, with unittest and NumPy.

# The first python3 on PATH is often a private one, without the system's packages.
if(NOT DFFT_PYTHON)
  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST folders)
  foreach(folder IN LISTS folders ITEMS /usr/bin)
    execute_process(COMMAND ${folder}/python3 -c "import numpy"
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(DFFT_PYTHON ${folder}/python3 CACHE FILEPATH "A Python that has NumPy" FORCE)
      break()
    endif()
  endforeach()
endif()
if(NOT DFFT_PYTHON)
  message(FATAL_ERROR "The tests need a python3 that has NumPy. Install python3-numpy, set "
    "DFFT_PYTHON, or configure with -DDFFT_BUILD_TESTS=OFF.")
endif()

# For a folder whose interpreters load the library. AddressSanitizer must then come first, and would
# take their own memory for leaks.
function(dfft_python_loads_library)
  if(DFFT_SANITIZE MATCHES address)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
      OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(sanitizer_environment LD_PRELOAD=${runtime}:libstdc++.so.6
      ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PARENT_SCOPE)
  endif()
endfunction()

# dfft_python_tests(NAME...): each NAME is a file NAME_test.py in the current folder, or
# NAME.Class for one class of it, and is run as the test <folder>.NAME. If any of its cases is
# skipped, CTest reports a skip.
function(dfft_python_tests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(environment
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${CMAKE_CURRENT_SOURCE_DIR}
    PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache  # or each test would compile SciPy anew
    DFFT_TEST_BUILD=${PROJECT_BINARY_DIR}
    ${sanitizer_environment})
  foreach(name IN LISTS ARGN)
    string(REGEX REPLACE "^([^.]+)(.*)$" "\\1_test\\2" cases ${name})
    add_test(NAME ${folder}.${name} COMMAND ${DFFT_PYTHON} -m run_unittest ${cases})
    set_tests_properties(${folder}.${name} PROPERTIES
      ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endfunction()
