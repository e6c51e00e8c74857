dfft_test(core SOURCES cgroup_test.cpp log_test.cpp lru_cache_test.cpp overlap_test.cpp
  LIBRARIES dfft_core)
