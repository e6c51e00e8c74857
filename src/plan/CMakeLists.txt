dfft_layer(plan
  autotune.cpp axis_spec.cpp axis_steps.cpp fft.cpp plan.cpp plan_tiles.cpp planner.cpp
  problem.cpp
  distributed/distributed_fft.cpp distributed/packed_exchange.cpp distributed/redistribution.cpp
  distributed/reshape.cpp distributed/split_axis_fft.cpp
  geometry/cover.cpp geometry/decomposition.cpp geometry/distributed_view.cpp
  geometry/fft_phases.cpp geometry/partition.cpp
  spectral/averages.cpp spectral/conventions.cpp spectral/convolution.cpp spectral/fused_fft.cpp
  spectral/partitions.cpp spectral/request.cpp spectral/round_trips.cpp spectral/stft.cpp
  spectral/stft_adjoint.cpp spectral/stream.cpp spectral/stream_blocks.cpp spectral/weights.cpp)
target_link_libraries(dfft_plan PUBLIC dfft_program)
