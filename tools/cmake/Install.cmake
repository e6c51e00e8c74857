# What `cmake --install` writes; modules carry their own rules. Every installed file finds the others
# by a relative path, so the prefix can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS dfft EXPORT dfft LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/dfft DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(DFFT_BUILD_TOOLS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET dfft_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS dfft_cli RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dfft)
install(EXPORT dfft NAMESPACE dfft:: FILE dfftTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(dfftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/dfftConfig.cmake ${PROJECT_BINARY_DIR}/dfftConfigVersion.cmake
  DESTINATION ${package_dir})

foreach(dir IN ITEMS LIBDIR INCLUDEDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${dir}
    BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE prefix_to_${dir})
endforeach()
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pkgconfig_to_prefix)
configure_file(${CMAKE_CURRENT_LIST_DIR}/dfft.pc.in dfft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dfft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
