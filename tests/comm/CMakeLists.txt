dfft_test(comm SOURCES cost_test.cpp model_test.cpp reduce_test.cpp schedule_test.cpp
  LIBRARIES dfft_comm dfft_cpu dfft_cpu_reduce)
