find_package(spdlog CONFIG REQUIRED)

dfft_layer(core
  box.cpp buffer.cpp dtype.cpp error.cpp layout.cpp overlap.cpp text.cpp
  options/option_table.cpp options/options.cpp
  os/cgroup.cpp os/fork.cpp os/log.cpp os/nvidia_libraries.cpp os/thread.cpp os/timers.cpp
  os/worker.cpp)

# spdlog and fmt are compiled in, so the library needs neither at run time.
target_link_libraries(dfft_core PUBLIC Threads::Threads PRIVATE spdlog::spdlog_header_only)
set_source_files_properties(os/log.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
# A module is loaded only by the version of the library that it was built with.
target_compile_definitions(dfft_core PUBLIC DFFT_RELEASE="${PROJECT_VERSION}")
