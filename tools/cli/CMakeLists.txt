find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET
  sndfile>=1.1 libmpg123 ogg soxr jansson glib-2.0 cairo pugixml)
find_path(DFFT_CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(DFFT_CSV_LIBRARY csv REQUIRED)

add_compile_options($<$<CONFIG:Release>:-O2>)  # the library does the arithmetic

# The readers of files, and what they stand on. tests/fuzz links them too.
add_library(dfft_cli_input STATIC
  support/command.cpp support/file.cpp
  input/formats.cpp input/mpeg.cpp input/npy.cpp input/radio.cpp input/resample.cpp
  input/sample_encoding.cpp input/selection.cpp input/settings.cpp input/signal_array.cpp
  input/sound.cpp input/table/cell.cpp input/table/columns.cpp input/table/data_block.cpp
  input/table/names.cpp input/table/reader.cpp input/table/rows.cpp
)
target_link_libraries(dfft_cli_input PUBLIC dfft::dfft PkgConfig::cli_libraries Iconv::Iconv
  ${DFFT_CSV_LIBRARY})
target_include_directories(dfft_cli_input PUBLIC . ${DFFT_CSV_INCLUDE_DIR})

add_executable(dfft_cli
  main.cpp support/ranks.cpp input/input_file.cpp
  commands/batch.cpp commands/bench.cpp commands/convolve.cpp commands/demo.cpp commands/fft.cpp
  commands/fftw.cpp commands/info.cpp commands/model.cpp commands/psd_and_bins.cpp commands/run.cpp
  commands/stft.cpp commands/tune.cpp
  out_of_core/four_step.cpp out_of_core/tiles.cpp out_of_core/transform.cpp
  output/drawing.cpp output/output_file.cpp output/plot.cpp output/result.cpp
)
set_target_properties(dfft_cli PROPERTIES OUTPUT_NAME dfft)
target_link_libraries(dfft_cli PRIVATE dfft_cli_input CLI11::CLI11)

# CLI11 runs once, and is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
