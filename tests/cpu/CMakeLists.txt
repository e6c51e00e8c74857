dfft_test(cpu SOURCES accuracy_test.cpp bits_test.cpp thread_pool_test.cpp twiddle_test.cpp
  LIBRARIES dfft_cpu dfft_cpu_reduce dfft_test_transforms)
