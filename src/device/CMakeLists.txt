dfft_layer(device
  conveyor.cpp fleet.cpp passes.cpp pipeline.cpp stage.cpp tile_loop.cpp tiled_pipeline.cpp
  trigonometric_terms.cpp worker.cpp)
target_link_libraries(dfft_device PUBLIC dfft_core)
