# Debian's GlooConfig.cmake is not used: it needs the packages of transports that we do not.
find_path(DFFT_GLOO_INCLUDE_DIR gloo/transport/tcp/device.h)
find_library(DFFT_GLOO_LIBRARY gloo)
if(NOT DFFT_GLOO_INCLUDE_DIR OR NOT DFFT_GLOO_LIBRARY)
  message(STATUS "dfft: no Gloo module; on Debian, install libgloo-dev")
  return()
endif()

dfft_module(gloo gloo_library.cpp gloo_transport.cpp)
target_include_directories(dfft_module_gloo SYSTEM PRIVATE ${DFFT_GLOO_INCLUDE_DIR})
target_link_libraries(dfft_module_gloo PRIVATE ${DFFT_GLOO_LIBRARY})
