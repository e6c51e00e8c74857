dfft_layer(comm
  collective.cpp digest_exchange.cpp group.cpp point_to_point.cpp progress_engine.cpp
  rendezvous.cpp routed_transport.cpp shared_memory.cpp topology.cpp
  gpu/call_order.cpp gpu/gpu_group.cpp gpu/gpu_lists.cpp gpu/staged_transport.cpp
  schedule/algorithms.cpp schedule/allreduce_algorithms.cpp schedule/executor.cpp
  schedule/schedule.cpp schedule/striped_broadcast.cpp
  training/broadcaster.cpp training/buffer_list.cpp training/reducer.cpp training/sparse_delta.cpp
  tuning/algorithm_selector.cpp tuning/algorithm_costs.cpp tuning/cost.cpp tuning/round_loads.cpp tuning/tuner.cpp tuning/tuning_file.cpp)
target_link_libraries(dfft_comm PUBLIC dfft_device)
