dfft_layer(cpu_pipeline stages.cpp)
dfft_simd_sources(dfft_cpu_pipeline lines.cpp)
target_link_libraries(dfft_cpu PRIVATE dfft_cpu_pipeline)
