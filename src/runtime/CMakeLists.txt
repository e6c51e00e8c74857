dfft_layer(runtime
  background_work.cpp
  connect.cpp context.cpp cpu_share.cpp file_rendezvous.cpp launch.cpp location.cpp modules.cpp
  gpu_execution.cpp gpus.cpp thread_rendezvous.cpp)
target_link_libraries(dfft_runtime PUBLIC dfft_cpu dfft_spectral dfft_shm PRIVATE ${CMAKE_DL_LIBS})
