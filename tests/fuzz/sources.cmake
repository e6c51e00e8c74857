# What the quick form and the long one share. The library's internal names are also those of
# dfft.hpp, which the command's readers use, so the two lists are compiled apart.
set(library_fuzzers
  cpus.cpp launch.cpp options.cpp rank_records.cpp records.cpp topology.cpp tuning.cpp libfuzzer.cpp
  parser.cpp)
set(command_fuzzers message.cpp npy.cpp sigmf.cpp sound.cpp table.cpp)
set(fuzz_sources ${library_fuzzers} ${command_fuzzers})
list(TRANSFORM fuzz_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
list(TRANSFORM command_fuzzers PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set_source_files_properties(${command_fuzzers} PROPERTIES UNITY_GROUP command)
list(TRANSFORM library_fuzzers PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set_source_files_properties(${library_fuzzers} PROPERTIES UNITY_GROUP library)
