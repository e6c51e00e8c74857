# It reaches CUDA through the Gpu that it is given, and so links no runtime.
dfft_module(nccl communicator.cpp nccl_transport.cpp requirements.cpp teardown.cpp)
target_link_libraries(dfft_module_nccl PRIVATE dfft_cuda_headers ${DFFT_NCCL_LIBRARY} ${CMAKE_DL_LIBS})
