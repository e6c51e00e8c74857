dfft_layer(runtime
  background_work.cpp context.cpp gpu_execution.cpp gpus.cpp modules.cpp
  bootstrap/ancestry.cpp bootstrap/callback_rendezvous.cpp bootstrap/connect.cpp
  bootstrap/cpu_share.cpp bootstrap/file_rendezvous.cpp bootstrap/launch.cpp bootstrap/launcher.cpp
  bootstrap/location.cpp bootstrap/thread_rendezvous.cpp)
target_link_libraries(dfft_runtime PUBLIC dfft_cpu dfft_gpu dfft_plan dfft_shm PRIVATE ${CMAKE_DL_LIBS})
