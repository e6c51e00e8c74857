dfft_layer(cpu
  cpu_device.cpp isa.cpp thread_pool.cpp
  fft/nd_fft_executor.cpp fft/nd_fft_plan.cpp fft/axis_transform.cpp fft/engine.cpp fft/line_planner.cpp
  fft/cosine_lines.cpp fft/lines_as_rows.cpp fft/lines_in_lanes.cpp fft/prefetch_loop.cpp
  fft/algorithms/bluestein.cpp fft/algorithms/column_fft.cpp fft/algorithms/cosine_row.cpp
  fft/algorithms/factor_search.cpp fft/algorithms/four_step.cpp fft/algorithms/narrow_four_step.cpp
  fft/algorithms/rader.cpp fft/algorithms/real_four_step.cpp fft/algorithms/real_row.cpp
  fft/algorithms/register_row.cpp
  pointwise/copies.cpp pointwise/products.cpp)
target_link_libraries(dfft_cpu PUBLIC dfft_device)
dfft_simd_sources(dfft_cpu simd/passes.cpp simd/data.cpp simd/register_rows.cpp)
