# Language level, warnings and output folders for every target of the project.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# These are part of libc only since glibc 2.34.
foreach(language IN ITEMS C CXX)
  string(APPEND CMAKE_${language}_STANDARD_LIBRARIES " -pthread -ldl -lrt")
endforeach()

# A target is one translation unit, which takes a third of the time: most goes to standard headers.
# So names in unnamed namespaces must differ within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The build tree has the installed shape, so modules are found the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Without contraction, the source alone decides which products are fused, and so a result's bits.
set(dfft_flags -Wall -Wextra -Wpedantic -Wshadow -Wfloat-conversion -ffp-contract=off)
if(DFFT_WERROR)
  list(APPEND dfft_flags -Werror)
endif()
if(DFFT_SANITIZE)
  list(APPEND dfft_flags -fno-omit-frame-pointer
    -fsanitize=${DFFT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${DFFT_SANITIZE})
endif()
if(DFFT_COVERAGE)
  list(APPEND dfft_flags --coverage)
  add_link_options(--coverage)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${dfft_flags}>")
# GCC takes the sources of a unity build for headers, which may not use unnamed namespaces.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
