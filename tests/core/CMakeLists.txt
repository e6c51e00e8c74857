dfft_test(core SOURCES log_test.cpp lru_cache_test.cpp overlap_test.cpp LIBRARIES dfft_core)
