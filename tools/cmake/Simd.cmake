# Compiles kernel sources once for each instruction set. The names match those of Isa.

find_package(hwy 1.0 CONFIG REQUIRED)

set(dfft_isas portable)
set(dfft_isa_flags_portable -DHWY_COMPILE_ONLY_SCALAR)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND dfft_isas sse4 avx2 avx512)
  set(dfft_isa_flags_sse4 -DHWY_COMPILE_ONLY_STATIC -msse4.2 -mno-avx)
  set(dfft_isa_flags_avx2 -DHWY_COMPILE_ONLY_STATIC
    -mavx2 -mfma -mbmi -mbmi2 -mf16c -mprfchw -mno-avx512f -mtune=skylake)
  set(dfft_isa_flags_avx512 -DHWY_COMPILE_ONLY_STATIC
    -mavx512f -mavx512cd -mavx512vl -mavx512dq -mavx512bw -mfma -mbmi -mbmi2 -mf16c -mprfchw
    -mtune=skylake-avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND dfft_isas neon)
  # Highway 1.0 inlines only into code with this extension. No kernel uses its instructions.
  set(dfft_isa_flags_neon -DHWY_COMPILE_ONLY_STATIC -march=armv8-a+crypto)
endif()

set(DFFT_SKIP_ISAS "" CACHE STRING "Instruction sets to leave out, for a quicker build")
set(DFFT_FULLY_CHECKED_ISA portable CACHE STRING "Whose kernels get all of the sanitizers' checks")
list(REMOVE_ITEM dfft_isas "" ${DFFT_SKIP_ISAS})
if(NOT portable IN_LIST dfft_isas)
  message(FATAL_ERROR "DFFT_SKIP_ISAS names portable, which every build needs")
endif()
list(JOIN dfft_isas ",Isa::" dfft_built_isas)

# Each copy sees its instruction set as DFFT_ISA. Kernel sources keep everything but their table in
# a namespace of that name: the linker merges inline functions of one name, and could pick the AVX-512
# copy for every caller. They are optimised in every build, so that library helpers are inlined too.
function(dfft_simd_sources target)
  foreach(isa IN LISTS dfft_isas)
    set(kernels ${target}_${isa})
    add_library(${kernels} OBJECT ${ARGN})
    set_target_properties(${kernels} PROPERTIES UNITY_BUILD OFF)  # these are slow by themselves
    target_link_libraries(${kernels} PRIVATE dfft_private_headers hwy::hwy)
    target_compile_definitions(${kernels} PRIVATE DFFT_ISA=${isa} HWY_DISABLE_PCLMUL_AES NDEBUG)
    target_compile_options(${kernels} PRIVATE -O2 -g0 ${dfft_isa_flags_${isa}})
    # Checks of arithmetic and of the stack make a vector kernel take ten minutes to compile, so
    # only one copy of the source gets them.
    if(DFFT_SANITIZE MATCHES address AND NOT isa STREQUAL DFFT_FULLY_CHECKED_ISA)
      target_compile_options(${kernels} PRIVATE -fno-sanitize=undefined
        -fno-sanitize-address-use-after-scope $<$<CXX_COMPILER_ID:GNU>:--param=asan-stack=0>)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${kernels}>)
  endforeach()
endfunction()
