dfft_layer(shm segment.cpp shm_collectives.cpp shm_transport.cpp)
target_link_libraries(dfft_shm PUBLIC dfft_comm)
