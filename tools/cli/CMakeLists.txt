find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET
  sndfile>=1.1 libmpg123 ogg soxr jansson glib-2.0 cairo pugixml)
find_library(DFFT_CSV_LIBRARY csv REQUIRED)

# The readers of files, and what they stand on. tests/fuzz links them too.
add_library(dfft_cli_input STATIC
  support/command.cpp support/failure.cpp support/file.cpp
  input/sample_encoding.cpp input/npy.cpp input/radio.cpp input/resample.cpp input/selection.cpp
  input/settings.cpp input/signal_array.cpp input/sound.cpp input/mpeg.cpp input/file_array.cpp
  input/table/reader.cpp input/table/data_block.cpp input/table/cell.cpp input/table/columns.cpp
  input/table/rows.cpp input/table/sample_rate.cpp
)
target_link_libraries(dfft_cli_input PUBLIC dfft::dfft PkgConfig::cli_libraries ${DFFT_CSV_LIBRARY})
target_include_directories(dfft_cli_input PUBLIC .)

add_executable(dfft_cli
  main.cpp parser.cpp input/input_file.cpp commands/batch.cpp support/ranks.cpp
  commands/bench.cpp commands/convolve.cpp commands/demo.cpp commands/fft.cpp commands/info.cpp
  commands/model.cpp commands/run.cpp commands/stft.cpp commands/psd_and_bins.cpp commands/tune.cpp
  out_of_core/four_step.cpp out_of_core/tiles.cpp out_of_core/transform.cpp
  out_of_core/transpose.cpp
  output/drawing.cpp output/output_file.cpp output/plot.cpp output/result.cpp
)
set_target_properties(dfft_cli PROPERTIES OUTPUT_NAME dfft)
target_link_libraries(dfft_cli PRIVATE dfft_cli_input CLI11::CLI11)

# The library does the arithmetic.
target_compile_options(dfft_cli_input PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(dfft_cli PRIVATE $<$<CONFIG:Release>:-O2>)

# CLI11 runs once, and is slow to optimise.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
