include(${CMAKE_CURRENT_LIST_DIR}/dfftTargets.cmake)
# The FFTW-compatible libraries may be in a package of their own.
include(${CMAKE_CURRENT_LIST_DIR}/dfftFftwTargets.cmake OPTIONAL)
