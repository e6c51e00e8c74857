# The long form, for Clang; see ../run.sh. It compiles only the parsers and what they call, and the
# linker drops the functions that would need the rest of the library.
cmake_minimum_required(VERSION 3.22)
project(dfft_fuzz LANGUAGES CXX)

set(DFFT_SANITIZE fuzzer,address,undefined,float-cast-overflow)
set(root ${PROJECT_SOURCE_DIR}/../../..)
include(${root}/tools/cmake/Compiler.cmake)
include(../sources.cmake)
find_package(spdlog CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(readers REQUIRED IMPORTED_TARGET sndfile libmpg123 ogg jansson glib-2.0)
link_libraries(PkgConfig::readers csv)

include_directories(${root}/include ${root}/src ${root}/tools/cli)
add_compile_definitions(_GLIBCXX_ASSERTIONS DFFT_RELEASE="fuzz" DFFT_VERSION_NUMBER=0)
add_compile_options(-gline-tables-only -ffunction-sections -fdata-sections -Wno-deprecated-declarations)

# unit(NAME FOLDER SOURCE...)
function(unit name folder)
  list(TRANSFORM ARGN PREPEND ${root}/${folder}/)
  list(TRANSFORM ARGN APPEND .cpp)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(fuzz PRIVATE ${name})
endfunction()

add_executable(fuzz ${fuzz_sources})
set_target_properties(fuzz PROPERTIES UNITY_BUILD_MODE GROUP)
target_link_options(fuzz PRIVATE LINKER:--gc-sections,-z,start-stop-gc)
target_compile_options(fuzz PRIVATE -fno-sanitize=undefined)  # compiles sooner

unit(parsers src core/error core/options/option_table core/options/options core/text
  comm/rendezvous comm/topology comm/tuning/tuning_file
  runtime/bootstrap/cpu_share runtime/bootstrap/launch runtime/bootstrap/launcher
  runtime/bootstrap/location core/os/cgroup)
unit(readers tools/cli input/formats input/mpeg input/npy input/radio input/sample_encoding
  input/signal_array input/sound input/table/cell input/table/columns input/table/data_block
  input/table/names input/table/reader input/table/rows)

# Not instrumented.
unit(library_rest . src/core/dtype src/core/os/fork src/core/os/log src/comm/collective
  src/comm/schedule/algorithms src/comm/schedule/allreduce_algorithms src/comm/schedule/schedule
  src/comm/schedule/striped_broadcast src/comm/tuning/algorithm_selector src/comm/tuning/cost
  src/runtime/context capi/guard capi/library)
unit(command_rest tools/cli input/settings support/command support/file)
target_compile_options(readers PRIVATE -O1)
target_link_libraries(library_rest PRIVATE spdlog::spdlog_header_only)
target_compile_definitions(library_rest PRIVATE FMT_HEADER_ONLY DFFT_BUILT_ISAS=Isa::portable)
target_compile_options(library_rest PRIVATE -O0 -g0 -fno-sanitize=all)
target_compile_options(command_rest PRIVATE -O0 -g0 -fno-sanitize=all)
