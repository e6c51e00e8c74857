dfft_layer(device
  array_view.cpp generic_kernels.cpp pipeline.cpp stage.cpp tables.cpp
  tiled/line_lowering.cpp tiled/tile_loop.cpp tiled/tiled_pipeline.cpp tiled/trigonometric_terms.cpp)
target_link_libraries(dfft_device PUBLIC dfft_core)
