dfft_layer(program executor.cpp program.cpp)
target_link_libraries(dfft_program PUBLIC dfft_comm)
