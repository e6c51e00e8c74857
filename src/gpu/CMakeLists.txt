dfft_layer(gpu gpu_set.cpp host_streamer.cpp host_tiling.cpp)
target_link_libraries(dfft_gpu PUBLIC dfft_device)
