# The Python package, in the Python that tests/plan/spectral has found.
if(NOT DFFT_PEERS_PYTHON)
  return()
endif()

set(DFFT_PYTHON ${DFFT_PEERS_PYTHON})
dfft_python_loads_library()
dfft_python_tests(abi collectives defaults lifetimes plans processes transforms)

if(TARGET simulated)
  dfft_python_tests(gpu)
  set(folder ${PROJECT_BINARY_DIR}/simulated)
  set_property(TEST python.gpu APPEND PROPERTY ENVIRONMENT
    ${kernel_cache}
    SIMULATED_GPUS=2 LD_LIBRARY_PATH=${folder} DFFT_TEST_LIBRARY=${folder}/libdfft.so.1)
endif()
